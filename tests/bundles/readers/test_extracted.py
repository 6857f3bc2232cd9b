"""PDF, Word and notebooks: the text is extracted, and cited by page, heading or cell."""

import io
import json
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from fpdf import FPDF
from PIL import Image
from support.files import write_files, zip_of

from sempkg_agent.bundles.readers.registry import read_document

BOLTS = [("Bolt", "Torque"), ("M6", "10 Nm"), ("M8", "25 Nm")]


def pdf_of(*pages, password=None):
    """A page is a text, a table, a picture or nothing."""
    pdf = FPDF()
    pdf.set_font("helvetica")
    for page in pages:
        pdf.add_page()
        if isinstance(page, list):
            pdf.start_section("Tightening")
            pdf.cell(text="4.2 Tightening", new_x="LMARGIN", new_y="NEXT")
            with pdf.table(page):
                pass
        elif isinstance(page, str):
            pdf.multi_cell(0, text=page)
        elif page:
            pdf.image(page)
    if password:
        pdf.set_encryption(owner_password="owner", user_password=password)
    return bytes(pdf.output())


def saved(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()


def notebook_of(*cells):
    return json.dumps({"nbformat": 4, "metadata": {"language_info": {"name": "python"}}, "cells": cells})


def test_a_pdf_table_is_answered_with_its_page(add, cli):
    add({"Manual.PDF": pdf_of("Read this first.", None, BOLTS, "Dispose of the oil.")})
    (finding,) = cli.json("ask", "What is the torque for M8?")["result"]["findings"]
    assert "M8 25 Nm" in finding["snippet"].split("\n")
    assert (finding["locator"], finding["symbol"]) == ("page 3", "4.2 Tightening")
    assert "oil" not in finding["snippet"]


def test_no_passage_runs_over_a_page(find):
    hits = find({"a.pdf": pdf_of("grease one", "grease two")}, "grease")
    assert {hit["locator"]: hit["snippet"] for hit in hits} == {"page 1": "grease one", "page 2": "grease two"}


def test_scanned_pages_among_others_are_noted(tmp_path):
    write_files(tmp_path, {"a.pdf": pdf_of("Typed", Image.new("L", (9, 9)), None)})
    document = read_document(tmp_path / "a.pdf", "a.pdf")
    assert document.omissions == ("no text layer on 1 of 3 pages; run OCR on it",)
    assert not document.has_own_lines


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


def test_word_keeps_headings_rows_and_accepted_changes(find):
    document = docx.Document()
    document.add_heading("Service", 1)
    document.add_heading("Tightening", 2)
    document.add_paragraph("# of bolts: 4")
    document.add_paragraph("Clean the thread", style="List Bullet")
    table = document.add_table(0, 2)
    for row in BOLTS:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    changed = "<w:del><w:r><w:delText>dry</w:delText></w:r></w:del><w:ins><w:r><w:t>oiled</w:t></w:r></w:ins>"
    control = f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p>{changed}</w:p></w:sdtContent></w:sdt>"
    document.element.body.append(parse_xml(control))

    (hit,) = find({"manual.docx": saved(document)}, "M8")

    assert hit["symbol"] == "Service > Tightening"
    assert hit["snippet"].endswith(
        "\\# of bolts: 4\n\n- Clean the thread\n\n| Bolt | Torque |\n| M6 | 10 Nm |\n| M8 | 25 Nm |\n\noiled"
    )


def test_late_rows_of_a_word_table_keep_its_header(find):
    document = docx.Document()
    document.add_heading("Parts", 1)
    table = document.add_table(0, 2)
    for row in [BOLTS[0], *((f"M{size}", f"{3 * size} Nm") for size in range(200))]:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text

    hit = find({"parts.docx": saved(document)}, "torque of M150")[0]

    assert (hit["symbol"], "| M150 | 450 Nm |" in hit["snippet"]) == ("Parts > Bolt | Torque", True)


def test_word_footnotes_are_read(find):
    with zipfile.ZipFile(io.BytesIO(saved(docx.Document()))) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships/footnotes"
    relation = f'<Relationship Id="n" Type="{kind}" Target="footnotes.xml"/></Relationships>'.encode()
    relations = "word/_rels/document.xml.rels"
    parts[relations] = parts[relations].replace(b"</Relationships>", relation)
    note = "<w:footnote><w:p><w:r><w:t>Measured cold.</w:t></w:r></w:p></w:footnote>"
    parts["word/footnotes.xml"] = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>"
    assert find({"a.docx": zip_of(parts)}, "cold")[0]["snippet"] == "Measured cold."


def word_bomb():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", b" " * 100_000_001)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("path", "make", "reason"),
    [
        ("scan.pdf", lambda: pdf_of(Image.new("L", (9, 9))), "no text layer; run OCR"),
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
        ("parts.xlsx", lambda: "x", "save each sheet as CSV"),
        ("talk.pptx", lambda: "x", "save it as PDF"),
    ],
)
def test_a_file_that_cannot_be_read_is_reported_with_the_fix(refusal, path, make, reason):
    assert reason in refusal(path, make())
