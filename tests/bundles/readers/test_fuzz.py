"""Damaged input to every reader that we wrote: it is read or refused, and never crashes.

The runs are seeded and short. `FUZZ_ROUNDS=5000 pytest -k damaged` looks harder.
"""

import json
import os
import random
import re
import tarfile

import docx
import pytest
from fpdf import FPDF
from pptx import Presentation
from support.documents import saved, workbook_of
from support.files import tar_of, unzipped, write_files, zip_of

from sempkg_agent import Curator, SempkgAgentError
from sempkg_agent.answering.llm.citations import EvidenceSet
from sempkg_agent.answering.llm.reply import Draft, Review
from sempkg_agent.answering.markdown import render
from sempkg_agent.bundles.fingerprint import checksums_of
from sempkg_agent.bundles.workspace import Workspace
from sempkg_agent.retrieval.corpus import Corpus

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))

NOTEBOOK = {"nbformat": 4, "cells": [{"cell_type": "code", "source": ["a\n"], "outputs": [{"text": ["x"]}]}]}
SAMPLES = {
    "md": "---\na: 1\n---\n# T\n\n```\n# x\n```\nA\n===\n",
    "mdx": 'import X from "x"\n\n# T\n<X a={1}>\nhi\n</X>\n',
    "rst": "===\nT\n===\n\n.. _a:\n\nB\n---\n\n.. py:data:: X\n\n   y\n",
    "html": "<html><script>a<b</script>\n<body><h1>A &amp; b</h1>\n<pre>x\ny</pre></body></html>",
    "json": '{"a": [1, {"b": "\\u00e9"}],\n"c": null}',
    "yaml": "a: &x\n  - b: 1\nc: *x\n---\n? [a]\n: |\n  t\n",
    "csv": 'title\n\na;b\n1;"x\ny"\n;;\n2;3\n',
    "ipynb": json.dumps(NOTEBOOK),
    "py": "from . import a as b\n@d\nclass A(B):\n  def f(self): self.g()\n",
    "ts": 'import a from "./x"; export default class A extends B { f = () => this.g() }',
    "rs": "use a::{b, c as d};\nimpl T for A { fn f(&self) { self.g(); A::h() } }",
}
SPLINTERS = [
    *(bytes([byte]) for byte in b'\n\r\f\t"{}[]<>`\xff'),
    *(b"\\ud800", b"&#xd800;", b"\\u0000", b"null", b"<![", b"[1]", b"```", b"<citations>"),
    *(piece * 1_500 for piece in (b"9", b"[", b"(", b"<div>", b"> ", b"a.", b"`")),
]


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 4)):
        start = chance.randrange(len(data) + 1)
        data[start : start + chance.choice([0, 0, 1, 9])] = chance.choice([b"", chance.randbytes(1), *SPLINTERS])
    return bytes(data)


def office_samples():
    word, pdf = docx.Document(), FPDF()
    word.add_heading("Title")
    word.add_table(2, 2).cell(0, 0).text = "cell"
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.cell(text="page")
    deck = Presentation()
    deck.slides.add_slide(deck.slide_layouts[1]).shapes.title.text = "Title"
    workbook = workbook_of([["Bolt", "Torque"], ["M8", 25]], lambda sheet: sheet.merge_cells("A3:B4"))
    return {"docx": saved(word), "pdf": bytes(pdf.output()), "xlsx": workbook, "pptx": saved(deck)}


def damaged_inside(data, chance):
    """An office file whose zip is sound, and one of whose parts has lost an attribute or an element's name."""
    parts = unzipped(data)
    victim = chance.choice([name for name in parts if re.search(r"document|sheet|slides/|book|Types|styles\.", name)])
    start, end = chance.choice(list(re.finditer(rb'(?<==")[^"]*| [\w:]+="[^"]*"|<[^<>]*/>', parts[victim]))).span()
    replacement = chance.choice([b"", b"", b"-1", b"x", b"99999999999"])
    return zip_of(parts | {victim: parts[victim][:start] + replacement + parts[victim][end:]})


def test_every_damaged_file_is_indexed_or_reported(add, workspace):
    chance = random.Random(1)
    samples = {suffix: text.encode() for suffix, text in SAMPLES.items()} | office_samples()
    files = {f"{n}.{suffix}": damaged(data, chance) for suffix, data in samples.items() for n in range(ROUNDS)}
    zipped = {suffix: data for suffix, data in samples.items() if data.startswith(b"PK")}
    files |= {
        f"in-{n}.{suffix}": damaged_inside(data, chance) for suffix, data in zipped.items() for n in range(ROUNDS)
    }
    added = add(files)
    (bundle,), _ = Workspace(workspace).open_bundles()
    assert {*bundle.texts.paths, *(skip.path for skip in added.skipped)} == set(files)
    assert not [skip for skip in added.skipped if skip.reason.startswith("unreadable")]


def test_a_damaged_sembundle_is_installed_whole_or_refused(add, workspace, tmp_path):
    add({"a.py": SAMPLES["py"], "b.md": SAMPLES["md"]})
    with tarfile.open(Curator(workspace).pack("acme", tmp_path).file) as tar:
        sound = {member.name.partition("/")[2]: tar.extractfile(member).read() for member in tar}
    manifest, chance = json.loads(sound.pop("manifest.json")), random.Random(2)
    for number in range(ROUNDS // 2):
        victim = chance.choice([path for path in sound if not path.startswith(("lance/", "code/"))])
        files = sound | {victim: damaged(sound[victim], chance)}
        checksums = checksums_of(write_files(tmp_path / "resealed", files))
        files["manifest.json"] = json.dumps(manifest | {"checksums": checksums})
        archive = tar_of({f"acme-1.0/{path}": data for path, data in files.items()})
        curator = Curator(tmp_path / f"receiver-{number}")
        try:
            expected = [curator.add(write_files(tmp_path, {"a.sembundle": archive}) / "a.sembundle").bundle]
        except SempkgAgentError:
            expected = []
        assert curator.corpus().bundles == expected


@pytest.mark.parametrize("drop", [False, True])
def test_damaged_citations_never_point_at_other_lines(add, workspace, drop):
    lines = [f"setting_{n} = {n}" for n in range(1, 10)]
    add({"a.py": "\n".join(lines)})
    shown, chance = EvidenceSet(Corpus.load(Workspace(workspace)).scope()), random.Random(3)
    sound = b"Use `x[1]` [1], acme@1.0 a.py:2-3.\n<citations>\n[1] acme@1.0 a.py:2-3\n> setting_2 = 2\n</citations>"
    for _ in range(5 * ROUNDS):
        reply, draft = damaged(sound, chance).decode(errors="replace"), Draft()
        streamed = "".join(map(draft.add, re.findall(".{1,400}", reply, re.DOTALL)))
        result = Review(reply, shown, 12, reread=True, drop=drop).result()
        assert reply.startswith(streamed)
        assert ("### Sources" in render(result)) == bool(result.findings)
        for finding in result.findings:
            held = "\n".join(lines[finding.start_line - 1 : finding.end_line])
            assert finding.snippet == (held if finding.verified else "")
