"""A PDF's extract means what its page shows, or `add` says what it could not read."""

import io
import shutil

import pypdfium2
import pytest
from fpdf import FPDF
from PIL import Image
from support.documents import BOLTS, drawn_pdf, pdf_of

LIMITS = [("Point", "Alert", "Trip"), ("Outlet", "102", "110"), ("Bearing", "", "95"), ("Motor", "80", "")]
needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs `tesseract` on PATH")


def lines(*texts):
    return "BT /F 12 Tf 72 700 Td " + " 0 -14 Td ".join(f"({text}) Tj" for text in texts) + " ET"


def scan_of(pdf, degrees=0, stamp=None):
    picture, scan = io.BytesIO(), FPDF(orientation="L" if degrees == 90 else "P")
    pypdfium2.PdfDocument(pdf)[0].render(scale=3, grayscale=True).to_pil().rotate(
        degrees, Image.BICUBIC, degrees == 90, fillcolor="white"
    ).save(picture, "PNG")
    scan.add_page()
    scan.image(picture, 0, 0, scan.w, scan.h)
    if stamp:
        scan.set_font("helvetica")
        scan.text(10, scan.h - 5, stamp)
    return bytes(scan.output())


def test_a_pdf_table_is_answered_with_its_page(add, cli):
    add({"Manual.PDF": pdf_of("Read this first.", None, BOLTS, "Dispose of the oil.")})
    (finding,) = cli.json("ask", "What is the torque for M8?")["result"]["findings"]
    assert "| M8 | 25 Nm |" in finding["snippet"].split("\n")
    assert (finding["locator"], finding["symbol"]) == ("page 3", "4.2 Tightening")
    assert "oil" not in finding["snippet"]


def test_the_lines_of_an_extract_are_not_the_files_own(read):
    assert not read("a.pdf", pdf_of("Typed")).has_own_lines


def test_no_passage_runs_over_a_page(find):
    hits = find({"a.pdf": pdf_of("grease one", "grease two")}, "grease")
    assert {hit["locator"]: hit["snippet"] for hit in hits} == {"page 1": "grease one", "page 2": "grease two"}


@pytest.mark.parametrize(
    ("drawn", "shown"),
    [
        (["part KX-", "4410 only"], "part KX-4410 only"),
        (["pass --dry-", "run first"], "pass --dry-run first"),
        (["the lubri-", "cant is thin"], "the lubricant is thin"),
        (["re-cover it, and re-", "cover it"], "re-cover it, and re-cover it"),
        (["can not, cannot, can-", "not"], "can not, cannot, cannot"),
    ],
)
def test_a_hyphen_at_the_end_of_a_line_stays_if_it_belongs_to_the_word(read, drawn, shown):
    assert read("a.pdf", drawn_pdf(lines(*drawn))).text == shown + "\n"


def test_raised_and_lowered_digits_stay_apart_from_their_numbers(find, cli):
    drawn = "BT /F 12 Tf 72 700 Td (Rated 10) Tj /F 8 Tf 5 Ts (6) Tj /F 12 Tf 0 Ts ( cycles in H) Tj"
    (hit,) = find({"a.pdf": drawn_pdf(drawn + " /F 8 Tf -2 Ts (2) Tj /F 12 Tf 0 Ts (O.) Tj ET")}, "H2O")
    assert hit["snippet"] == "Rated 10⁶ cycles in H₂O."
    assert cli.json("search", "106")["hits"] == []


def test_a_number_drawn_in_kerned_pieces_stays_whole(read):
    pieces = "".join(f" BT /F 12 Tf {x} 700 Td (1) Tj ET" for x in (72, 77.8, 83.6))
    assert read("a.pdf", drawn_pdf(pieces)).text == "111\n"


def test_right_to_left_text_reads_forwards(read):
    text = "ضغط المضخة مرتفع"
    glyphs = (
        f"/Span << /ActualText <FEFF{ord(c):04X}> >> BDC (x) Tj EMC" if c != " " else "( ) Tj" for c in text[::-1]
    )
    drawn = " ".join(f"/ReversedChars BMC {glyph} EMC" for glyph in glyphs)
    assert read("a.pdf", drawn_pdf(f"BT /F 12 Tf 72 700 Td {drawn} ET")).text == text + "\n"


@pytest.mark.parametrize(("turn", "rotate"), [("1 0 0 1 0 0", 0), ("0 1 -1 0 800 0", 90), ("0 -1 1 0 0 800", 270)])
def test_a_table_without_rules_keeps_its_columns_whichever_way_up(read, turn, rotate):
    cells = ((100 + 90 * x, 700 - 16 * y, text) for y, row in enumerate(LIMITS) for x, text in enumerate(row) if text)
    drawn = f"{turn} cm " + " ".join(f"BT /F 12 Tf {x} {y} Td ({text}) Tj ET" for x, y, text in cells)
    assert read("a.pdf", drawn_pdf(drawn, rotate=rotate)).lines[-2:] == ["| Bearing |  | 95 |", "| Motor | 80 |  |"]


def test_ruled_tables_stay_apart_and_a_merged_cell_stands_in_each_of_its_rows(read):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    fuses = [["Model", "Volts", "Fuse"], [{"text": "P1", "rowspan": 2}, "230", "10 A"], ["400", "6 A"]]
    for rows in (fuses, LIMITS[:2]):
        with pdf.table(rows):
            pass
        pdf.ln(5)
    assert [line for line in read("a.pdf", bytes(pdf.output())).lines if "---" not in line] == [
        *("| Model | Volts | Fuse |", "| P1 | 230 | 10 A |", "| P1 | 400 | 6 A |", ""),
        *("| Point | Alert | Trip |", "| Outlet | 102 | 110 |"),
    ]


def test_rows_after_a_page_break_get_no_header_of_figures(read):
    assert read("a.pdf", pdf_of(LIMITS[1:])).lines[3:6] == ["|  |  |  |", "|---|---|---|", "| Outlet | 102 | 110 |"]


def test_two_columns_of_prose_are_no_table(read):
    words = [[f"{side} line {n} of the running text" for n in range(30)] for side in ("left", "right")]
    drawn = lines(*words[0]) + lines(*words[1]).replace("BT /F 12 Tf 72", " BT /F 12 Tf 400")
    assert read("a.pdf", drawn_pdf(drawn)).lines == words[0] + words[1]


def test_a_filled_form_and_a_reviewers_marks_are_read(read):
    annotations = [
        "/Subtype /Widget /FT /Tx /T (Text1) /V (6.5 bar) /Rect [150 696 250 712]",
        "/Subtype /Widget /FT /Tx /T (Signed) /V (yes) /Rect [150 96 250 112]",
        "/Subtype /Widget /FT /Btn /T (Box) /V /Yes /AS /Yes /AP << /N << /Yes 4 0 R >> >> /Rect [58 684 68 696]",
        "/Subtype /StrikeOut /Rect [70 668 87 684]",
        "/Subtype /Text /Contents (Check the gauge.) /Rect [0 0 9 9]",
    ]
    document = read("a.pdf", drawn_pdf(lines("Test pressure", "Passed", "40 25 Nm"), annotations=annotations))
    assert document.lines == [
        "Test pressure 6.5 bar",
        "☒ Passed",
        "25 Nm",
        "",
        "Signed: yes",
        "[Note: Check the gauge.]",
    ]
    assert document.omissions == ("struck-out text, left out",)


def test_a_file_that_had_to_be_repaired_is_read_and_reported(read):
    document = read("a.pdf", drawn_pdf(lines("Grease it.")).partition(b"startxref")[0])
    assert (document.text, document.omissions[0].split(",")[0]) == ("Grease it.\n", "damaged")


@needs_tesseract
@pytest.mark.parametrize("degrees", [0, 2, 90])
def test_a_scanned_table_is_read_and_marked_as_ocr(add, cli, degrees):
    page = FPDF()
    page.add_page()
    page.set_font("helvetica")
    page.multi_cell(0, 7, "The compressor stops by itself when one of these temperatures is reached. " * 6)
    page.ln()
    with page.table(LIMITS):
        pass
    assert add({"scan.pdf": scan_of(bytes(page.output()), degrees, stamp="Scanned by the office")}).skipped == []
    finding = cli.json("search", "bearing trip")["hits"][0]
    assert (finding["locator"], "| Bearing |  | 95 |" in finding["snippet"]) == ("page 1, OCR", True)
    assert "page 1, OCR" in cli("ask", "What is the trip temperature of the bearing?").out


def test_without_tesseract_the_scanned_pages_and_the_package_are_named(add, monkeypatch):
    monkeypatch.setenv("PATH", "")
    picture = Image.new("L", (9, 9))
    files = {
        "a.pdf": pdf_of("Typed", picture, picture, None, picture),
        "b.pdf": scan_of(pdf_of("Oil"), stamp="Scanned"),
    }
    mixed, stamped = add(files).skipped
    assert mixed.reason.startswith("pages 2-3, 5 not read")
    assert stamped.reason.startswith("page 1 not read")
    assert "tesseract-ocr" in mixed.reason
