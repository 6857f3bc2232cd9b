"""Excel files: each value as its sheet shows it, cited by sheet and row."""

from datetime import date, time, timedelta

import pytest
from openpyxl.comments import Comment
from openpyxl.styles import Font
from support.documents import workbook_of


def test_a_row_is_answered_with_its_sheet_its_number_and_its_header(add, cli):
    rows = [["Plant list"], [], ["Bolt", "Torque"], *([f"M{size}", f"{3 * size} Nm"] for size in range(4, 40))]
    add({"Bolts.XLSX": workbook_of(rows)})
    finding = cli.json("ask", "What is the torque for M20?")["result"]["findings"][0]
    assert (finding["locator"], finding["symbol"]) == ("sheet Limits, row 20", "Limits > Bolt | Torque")
    assert finding["snippet"] == "| M20 | 60 Nm |"


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (0.155, "0.0%", "15.5%"),
        (2.5, "0", "3"),
        (42, "00000", "00042"),
        (1234.5, '#,##0.00 "rpm"', "1,234.50 rpm"),
        (-12.3, '"$"0.00_);[Red]\\("$"0.00\\)', "($12.30)"),
        (-5, "0;[Red]0", "-5"),
        (9, "[$€-407] 0.0#", "€ 9.0"),
        (1234567, '0.0,,"M"', "1.2M"),
        (0.00012, "0.0E+00", "1.2E-04"),
        (2.375, "# ?/?", "2 3/8"),
        (date(2024, 3, 4), "dd/mm/yy", "2024-03-04"),
        (time(7, 30), "h:mm", "07:30"),
        (timedelta(hours=30), "[h]:mm", "30:00:00"),
        (0.25, "[<1]0.0%;0", "25.0%"),
        ("four", '@" pcs"', "four pcs"),
        (True, "General", "TRUE"),
    ],
)
def test_a_value_reads_as_its_format_shows_it(read, value, code, shown):
    content = workbook_of([[value]], lambda sheet: setattr(sheet["A1"], "number_format", code))
    assert read("a.xlsx", content).lines[2] == shown


def test_each_table_of_a_sheet_has_its_own_header(find):
    rows = [["Point", "Limits"], [None, "Alert", "Trip"], ["Inlet", 80, 95], [], ["Outlet", None, 110], []]
    rows += [["Spares"], ["Part", "Stock"], ["Gasket", 4]]

    def merge(sheet):
        sheet.merge_cells("A1:A2")
        sheet.merge_cells("B1:C1")

    hits = find({"a.xlsx": workbook_of(rows, merge)}, "outlet gasket")
    assert {hit["locator"]: (hit["symbol"], hit["snippet"]) for hit in hits} == {
        "sheet Limits, row 5": ("Limits > Point | Limits Alert | Limits Trip", "| Outlet |  | 110 |"),
        "sheet Limits, row 9": ("Limits > Part | Stock", "| Gasket | 4 |"),
    }


def test_a_bold_header_of_years_begins_a_table_and_a_bold_total_does_not(read):
    def embolden(sheet):
        for cell in (*sheet[1], *sheet[3], *sheet[5]):
            cell.font = Font(bold=True)

    rows = [["Pump", "Flow"], ["P1", 10], ["Total", 10], [], ["Cost", 2024], ["Seals", 400]]
    lines = read("a.xlsx", workbook_of(rows, embolden)).lines
    assert [lines[at - 1] for at, line in enumerate(lines) if "---" in line] == ["| Pump | Flow |", "| Cost | 2024 |"]


def test_groups_above_a_header_join_its_names(read):
    rows = [["Part", "Limits"], ["Name", "Alert", "Trip"], ["Inlet", 80, 95]]
    document = read("a.xlsx", workbook_of(rows, lambda sheet: sheet.merge_cells("B1:C1")))
    assert document.lines[2] == "| Part Name | Limits Alert | Limits Trip |"


def test_what_a_sheet_does_not_show_is_reported(read):
    def edit(sheet):
        sheet["B2"].font = Font(strike=True)
        sheet["A2"].comment = Comment("Dry thread", "")
        sheet["XFD1048576"].font = Font(bold=True)
        hidden = sheet.parent.create_sheet()
        hidden["A1"], hidden.sheet_state = "Salaries", "hidden"

    document = read("a.xlsx", workbook_of([["Bolt", "Old", "New"], ["M8", 40, 25], ["M9", 1, "=B3*2"]], edit))
    assert document.lines[4:] == ["| M8 [Note: Dry thread] |  | 25 |", "| M9 | 1 |  |"]
    assert [omission.split()[0] for omission in document.omissions] == ["formulas", "hidden", "struck-out"]
