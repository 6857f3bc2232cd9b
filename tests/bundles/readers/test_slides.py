"""PowerPoint files, cited by slide."""

from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from support.documents import saved


def add_slide(deck, title, text=""):
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = title, text
    return slide


def test_a_slide_is_cited_by_its_number_and_a_hidden_one_is_reported(add, cli):
    deck = Presentation()
    add_slide(deck, "Draft", "Grease yearly.").element.set("show", "0")
    add_slide(deck, "Care", "Grease monthly.").notes_slide.notes_text_frame.text = "Use lithium."
    add_slide(deck, "", "Grease nothing else.")

    assert [skip.reason for skip in add({"talk.pptx": saved(deck)}).skipped] == ["hidden slides, left out"]

    hits = {hit["locator"]: hit for hit in cli.json("search", "grease")["hits"]}
    assert hits["slide 2"]["snippet"] == "# Care\n\nGrease monthly.\n\n[Speaker's notes] Use lithium."
    assert (sorted(hits), hits["slide 3"]["symbol"]) == (["slide 2", "slide 3"], None)


def test_shapes_are_read_by_their_places_and_not_in_the_order_they_were_made(read):
    deck = Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    for text, left, top in [("Old", 0, 0), ("New", 500, 0), ("Flow 20", 500, 110), ("Flow 10", 0, 110)]:
        shapes.add_textbox(left, top, 300, 100).text = text
    assert [line for line in read("a.pptx", saved(deck)).lines[1:] if line] == ["Old", "Flow 10", "New", "Flow 20"]


def test_groups_numbers_and_charts_are_read(read):
    deck, data = Presentation(), CategoryChartData(number_format="0%")
    slide = add_slide(deck, "Steps", "Stop\nDrain")
    for paragraph in slide.placeholders[1].text_frame.paragraphs:
        properties = paragraph._p.get_or_add_pPr()
        properties.append(properties.makeelement(properties.tag.replace("pPr", "buAutoNum"), type="alphaLcParenR"))
    box = slide.shapes.add_textbox(500_000, 6_300_000, 9, 9)
    box.text = "Wear gloves"
    slide.shapes.add_group_shape([box])
    data.categories = ["May", "June"]
    data.add_series("Load", [0.5, None])
    data.add_series("Wear", [0.1, 0.2])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, 500_000, 6_500_000, 9, 9, data)
    assert [line for line in read("a.pptx", saved(deck)).lines if line] == [
        *("# Steps", "a) Stop", "b) Drain", "Wear gloves", "[Chart]"),
        *("|  | Load | Wear |", "|---|---|---|", "| May | 50% | 10% |", "| June |  | 20% |"),
    ]
