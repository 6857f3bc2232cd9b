"""A Word file's extract means what its page shows, or `add` says what it left out."""

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from support.documents import BOLTS, saved, word_of

RAISED = '<w:vertAlign w:val="superscript"/>'


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(content, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{content}</w:p>"


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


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
        "\\# of bolts: 4\n\n- Clean the thread\n\n| Bolt | Torque |\n|---|---|\n| M6 | 10 Nm |\n| M8 | 25 Nm |\n\noiled"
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


@pytest.mark.parametrize(
    ("content", "shown", "omitted"),
    [
        (run("10") + run("-", RAISED) + run("6", RAISED), "10⁻⁶", None),
        (run("10") + run("6", '<w:position w:val="8"/>'), "10⁶", None),
        (
            run("e") + run("kt", '<w:rStyle w:val="Power"/>') + run(" on the 1") + run("st", RAISED),
            "e^(kt) on the 1st",
            None,
        ),
        (
            '<w:r><w:sym w:font="Symbol" w:char="F02D"/></w:r>' + run("20 ") + run("m", '<w:rFonts w:ascii="Symbol"/>'),
            "−20 μ",
            None,
        ),
        ('<w:r><w:sym w:font="Own" w:char="F041"/></w:r>', "\ufffd", "unknown font"),
        (run("40", "<w:strike/>") + run("25", '<w:strike w:val="0"/>'), "25", "struck-out"),
        (run("Draft. ", "<w:vanish/>") + run("Final."), "Final.", "hidden"),
        (
            "<w:r><w:fldChar><w:ffData><w:checkBox><w:checked/></w:checkBox></w:ffData></w:fldChar></w:r>" + run(" no"),
            "☒ no",
            None,
        ),
        ('<w:r><w:drawing><wp:docPr descr="The drain plug"/></w:drawing></w:r>', "[Picture: The drain plug]", None),
        (run("Part") + "<w:r><w:object><OLEObject/></w:object></w:r>", "Part", "embedded"),
        (
            f"<m:oMath><m:f><m:num>{math('a+b')}</m:num><m:den><m:sSup><m:e>{math('r')}</m:e>"
            f"<m:sup>{math('2')}</m:sup></m:sSup></m:den></m:f></m:oMath>",
            "(a+b)/r²",
            None,
        ),
    ],
)
def test_a_run_reads_as_it_is_shown(read, content, shown, omitted):
    styles = f'<w:style w:styleId="Up"><w:rPr>{RAISED}</w:rPr></w:style>'
    styles += '<w:style w:styleId="Power"><w:basedOn w:val="Up"/></w:style>'
    document = read("a.docx", word_of(paragraph(content), styles=styles))
    assert document.text == shown + "\n"
    assert [omitted in each for each in document.omissions] == [True] * bool(omitted)


def test_clauses_have_the_numbers_that_word_shows(read):
    def item(text, level, items=1):
        return paragraph(run(text), f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{items}"/></w:numPr>')

    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for n, (style, text) in enumerate([("decimal", "%1"), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")])
    )
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>' + "".join(
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="0"/>{more}</w:num>' for n, more in ((1, ""), (2, restart))
    )
    styles = '<w:style w:styleId="K"><w:name w:val="heading 1"/>'
    styles += '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
    heading = paragraph(run("H"), '<w:pStyle w:val="K"/>')
    body = (
        heading
        + item("a", 1)
        + item("b", 2)
        + item("c", 2)
        + heading
        + item("d", 1)
        + item("e", 0, 2)
        + item("f", 0, 2)
    )
    text = read("a.docx", word_of(body, numbering=numbering, styles=styles)).text
    assert text.strip().split("\n\n") == ["# 1 H", "1.1 a", "(i) b", "(ii) c", "# 2 H", "2.1 d", "7 e", "8 f"]


def test_merged_and_skipped_cells_keep_each_value_under_its_heading(read):
    def row(*cells, properties=""):
        each = (f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(run(text))}</w:tc>" for text, merge in cells)
        return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(each)}</w:tr>"

    top, below, wide = '<w:vMerge w:val="restart"/>', "<w:vMerge/>", '<w:gridSpan w:val="2"/>'
    rows = [
        row(("Point", top), ("Limits", wide)),
        row(("", below), ("Alert", ""), ("Trip", "")),
        row(("Inlet", ""), ("80", ""), ("95", top)),
        row(("Gone", ""), properties="<w:del/>"),
        row(("85", ""), ("", below), properties='<w:gridBefore w:val="1"/>'),
    ]
    assert read("a.docx", word_of(f"<w:tbl>{''.join(rows)}</w:tbl>")).lines == [
        *("| Point | Limits Alert | Limits Trip |", "|---|---|---|"),
        *("| Inlet | 80 | 95 |", "|  | 85 | 95 |"),
    ]


def test_notes_diagrams_and_capitals_stand_with_their_paragraph(read):
    note = f'<w:r><w:rPr>{RAISED}</w:rPr><w:footnoteReference w:id="4"/></w:r>'
    body = paragraph(run("T"), '<w:framePr w:dropCap="drop"/>') + paragraph(run("ighten to 25") + note)
    body += paragraph('<w:r><w:drawing><d:relIds r:dm="diagramData"/></w:drawing></w:r>')
    parts = {
        "footnotes": f'<w:footnote w:id="4">{paragraph(run("Measured cold."))}</w:footnote>',
        "diagramData": "<d:pt><d:t><a:p><a:r><a:t>Call the foreman</a:t></a:r></a:p></d:t></d:pt>",
        "header": paragraph(run("Revision C")),
    }
    assert read("a.docx", word_of(body, **parts)).text.strip().split("\n\n") == [
        *("[On each page] Revision C", "Tighten to 25 [note 1]", "[note 1] Measured cold.", "- Call the foreman")
    ]
