"""Whatever the format, every value of a table comes back under its own heading, and every run of text in its place."""

import random

import docx
import pytest
from fpdf import FPDF
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from pptx import Presentation
from support.documents import saved, workbook_of

ROUNDS = 25
WORDS = ["pump", "seal", "inlet", "valve", "oil", "dry", "KX-4410", "°C", "a|b", "#4", "<5", "12.5", "-20"]
SHIFTED = {1: "⁰¹²³⁴⁵⁶⁷⁸⁹", -1: "₀₁₂₃₄₅₆₇₈₉"}
ALIGNMENTS = {0: None, 1: "superscript", -1: "subscript"}


def word_file(runs, rows, _):
    document = docx.Document()
    paragraph = document.add_paragraph()
    for text, shift in runs:
        font = paragraph.add_run(text).font
        if shift:
            setattr(font, ALIGNMENTS[shift], True)
    table = document.add_table(0, len(rows[0]))
    for row in rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    return saved(document)


def workbook_file(runs, rows, chance):
    text = CellRichText([TextBlock(InlineFont(vertAlign=ALIGNMENTS[shift]), text) for text, shift in runs])
    margin = [None] * chance.randint(0, 2)
    return workbook_of([[text], [], *([*margin, *row] for row in rows)])


def slides_file(runs, rows, _):
    deck = Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    paragraph = shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    for text, shift in runs:
        run = paragraph.add_run()
        run.text = text
        run.font._element.set("baseline", str(30_000 * shift))
    table = shapes.add_table(len(rows), len(rows[0]), 0, 0, 900, 900).table
    for cell, text in zip(table.iter_cells(), (text for row in rows for text in row), strict=True):
        cell.text = text
    return saved(deck)


def pdf_file(runs, rows, chance):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font(chance.choice(["helvetica", "times"]), size=chance.randint(8, 11))
    for text, shift in runs:
        pdf.char_vpos = {0: "LINE", 1: "SUP", -1: "SUB"}[shift]
        pdf.write(text=text)
    pdf.char_vpos = "LINE"
    pdf.ln(15)
    borders, align = chance.choice(["ALL", "NONE", "HORIZONTAL_LINES"]), chance.choice(["LEFT", "RIGHT", "CENTER"])
    with pdf.table(rows, borders_layout=borders, text_align=align, padding=(0, 3)):
        pass
    return bytes(pdf.output())


def random_table(chance):
    width = chance.randint(3, 5)
    rows = [[f"Head{column}" for column in range(width)]]
    for _ in range(chance.randint(2, 8)):
        row = [" ".join(chance.sample(WORDS, chance.randint(1, 2))) for _ in range(width)]
        for column in chance.sample(range(width), chance.randint(0, width - 2)):
            row[column] = ""
        rows.append(row)
    return rows


def random_runs(chance):
    runs = [("Rated", 0)]
    for _ in range(chance.randint(1, 4)):
        runs += [(f" at {chance.randint(1, 99)}", 0), (str(chance.randint(0, 99)), chance.choice([0, 1, -1]))]
    return runs


@pytest.mark.parametrize(
    ("suffix", "make"), [("docx", word_file), ("xlsx", workbook_file), ("pptx", slides_file), ("pdf", pdf_file)]
)
def test_tables_and_runs_come_back_as_they_were_made(read, suffix, make):
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        runs, rows = random_runs(chance), random_table(chance)

        lines = read(f"a.{suffix}", make(runs, rows, chance)).lines

        table = [line[2:-2].split(" | ") for line in lines if line.startswith("| ")]
        assert [[cell.replace("\\|", "|") for cell in row] for row in table] == rows, seed
        shown = ("".join(SHIFTED[shift][int(digit)] for digit in text) if shift else text for text, shift in runs)
        assert "".join(shown) in lines, seed
