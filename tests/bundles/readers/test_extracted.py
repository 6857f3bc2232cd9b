"""Notebooks and wiki exports, and the files of any format from which no text can be extracted."""

import io
import json
import zipfile

import docx
import pytest
from PIL import Image
from support.documents import pdf_of, saved, word_of, workbook_of
from support.files import unzipped, write_files, zip_of

from sempkg_agent import Curator, SempkgAgentError


def notebook_of(*cells):
    return json.dumps({"nbformat": 4, "metadata": {"language_info": {"name": "python"}}, "cells": cells})


def test_a_notebook_cell_is_searchable_and_its_picture_is_left_out(find, cli):
    picture = {"output_type": "display_data", "data": {"image/png": "iVBORw0K" * 131_072, "text/plain": "<Figure>"}}
    printed = {"output_type": "stream", "text": ["\x1b[1mpeak 7.1\x1b[0m\n"]}
    notebook = notebook_of(
        {"cell_type": "markdown", "source": ["# Vibration\n", "Half a pair: \ud83d"]},
        {"cell_type": "code", "source": [], "outputs": []},
        {"cell_type": "code", "source": ["# not a heading\n", "plot(spectrum)"], "outputs": [picture, printed]},
    )
    (hit,) = find({"study.ipynb": notebook}, "spectrum")
    assert (hit["locator"], hit["symbol"]) == ("cell 3", "Vibration")
    assert hit["snippet"] == "```python\n# not a heading\nplot(spectrum)\n```\n\n```output\npeak 7.1\n```"
    assert cli.json("search", "iVBORw0K")["hits"] == []


def test_a_notebook_may_be_larger_than_a_text_file(find):
    cell = {"cell_type": "code", "source": "plot()", "outputs": [{"data": {"image/png": "A" * 11_000_000}}]}
    assert find({"a.ipynb": notebook_of(cell)}, "plot")


WIKI = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/"><page><title>Boiler</title>
<revision><timestamp>2024-05-01</timestamp><text>== Descaling ==\nDescale monthly.</text></revision>
<revision><timestamp>2020-05-01</timestamp><text>Descale yearly.</text></revision></page>
<page><title>Pump</title><revision><text>Grease it.</text></revision></page></mediawiki>"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_wiki_is_cited_by_page_in_its_latest_revision(find, encoding):
    (hit,) = find({"dump.XML": WIKI.encode(encoding)}, "descale")
    assert (hit["locator"], hit["symbol"]) == ("page Boiler", "Boiler > Descaling")
    assert hit["snippet"].endswith("Descale monthly.")


def test_an_export_in_zipped_parts_is_read_but_for_a_damaged_part(cli, tmp_path):
    parts = {f"Part-{n}.zip": zip_of({"Home.md": f"Descale boiler {n}."}) for n in (1, 2)}
    added = cli.json("add", write_files(tmp_path, {"wiki.zip": zip_of(parts | {"Part-3.zip": b"PK"})}) / "wiki.zip")
    assert "Part-3.zip is cut short" in added["notes"][0]
    assert {hit["file"] for hit in cli.json("search", "descale")["hits"]} == {
        "Part-1.zip/Home.md",
        "Part-2.zip/Home.md",
    }


def test_the_finders_notes_are_dropped_from_every_part(workspace, tmp_path):
    part = zip_of({"Home.md": "Descale it.", "__MACOSX/._Home.md": "Finder"})
    export = write_files(tmp_path, {"wiki.zip": zip_of({"1.zip": part, "2.zip": part})}) / "wiki.zip"
    assert Curator(workspace).add(export).bundle.files == 2


def test_zips_nested_too_deep_are_refused(workspace, tmp_path):
    data = zip_of({"a.md": "Text"})
    for _ in range(3):
        data = zip_of({"inner.zip": data})
    with pytest.raises(SempkgAgentError, match="more than 3 deep"):
        Curator(workspace).add(write_files(tmp_path, {"wiki.zip": data}) / "wiki.zip")


def all_merged():
    parts = unzipped(workbook_of([["a"]]))
    merge = b'</sheetData><mergeCells><mergeCell ref="A1:XFD1048576"/></mergeCells>'
    return zip_of({name: data.replace(b"</sheetData>", merge) for name, data in parts.items()})


def word_bomb():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * 100_000_001)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("path", "make", "reason"),
    [
        ("scan.pdf", lambda: pdf_of(Image.new("L", (9, 9))), "page 1 not read: no text layer"),
        ("locked.pdf", lambda: pdf_of("Secret", password="word"), "encrypted"),
        ("cut.pdf", lambda: pdf_of("Whole")[:200], "not a valid PDF"),
        ("nothing.pdf", lambda: b"", "empty"),
        ("locked.docx", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "encrypted"),
        ("cut.docx", lambda: saved(docx.Document())[:9_000], "not a valid Word"),
        ("other.docx", lambda: zip_of({"a.txt": "x"}), "not a valid Word"),
        ("blank.docx", lambda: saved(docx.Document()), "no text"),
        ("bomb.docx", word_bomb, "too large once unzipped"),
        ("cut.ipynb", lambda: '{"cells": [', "not a valid notebook"),
        ("odd.ipynb", lambda: '{"cells": [7]}', "not a valid notebook"),
        ("deep.ipynb", lambda: "[" * 100_000, "not a valid notebook"),
        ("old.ipynb", lambda: '{"worksheets": []}', "save it in Jupyter"),
        ("old.doc", lambda: "x", "save it as .docx"),
        ("deep.docx", lambda: word_of("<w:sdt>" * 5_000 + "</w:sdt>" * 5_000), "not a valid Word"),
        ("old.xls", lambda: "x", "save it as .xlsx"),
        ("locked.XLSX", lambda: b"\xd0\xcf\x11\xe0" + bytes(600), "save it as .xlsx without a password"),
        ("cut.xlsx", lambda: workbook_of([["a"]])[:900], "not a valid workbook"),
        ("word.xlsx", lambda: saved(docx.Document()), "not a valid workbook"),
        ("merged.xlsx", all_merged, "million cells"),
        ("word.pptx", lambda: saved(docx.Document()), "not a valid presentation"),
        ("cut.xml", lambda: WIKI[:-30], "export it again"),
        ("inner.zip", lambda: zip_of({"a.md": "x"}), "add it by itself"),
    ],
)
def test_a_file_that_cannot_be_read_is_reported_with_the_fix(refusal, path, make, reason):
    assert reason in refusal(path, make())
