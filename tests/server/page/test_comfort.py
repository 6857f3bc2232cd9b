"""The page with a long history, on a phone, and by keyboard."""

from playwright.sync_api import expect
from support.page import PHONE, RETRIES, TIMEOUT

MIN_TARGET_PX, MIN_TEXT_PX = 32, 12
SMALLEST_TEXT = """Math.min(...[...document.querySelectorAll("#app *")]
    .filter((each) => each.checkVisibility() && [...each.childNodes].some((node) => node.data?.trim()))
    .map((each) => parseFloat(getComputedStyle(each).fontSize)))"""


def fill_history(chat, count):
    for n in range(count):
        chat.page.request.post(f"{chat.address}/v1/ask", data={"prompt": TIMEOUT if n else "Is a blueprint retried?"})
    chat.page.reload()


def test_a_long_history_stays_open_is_one_tab_stop_and_is_searched_in_answers_too(chat):
    fill_history(chat, 60)
    titles = chat("#history a")
    chat.button("Show older").click()
    expect(titles).to_have_count(60)
    titles.last.click()
    expect(chat.turn).to_contain_text("blueprint")
    chat.button("Rename").press("Enter")
    chat.page.keyboard.type("The oldest\n")
    expect(titles.last).to_have_text("The oldest")
    expect(titles.last).to_be_focused()
    expect(titles).to_have_count(60)
    chat.page.keyboard.press("ArrowUp")
    expect(titles.nth(58)).to_be_focused()
    expect(chat("#history a[tabindex='0']")).to_have_count(1)

    chat.ask(RETRIES)
    for query in ("blueprints", "couriers"):  # of a question, and of an answer
        chat.page.get_by_label("Search conversations").fill("nothing like it")
        expect(titles).to_have_count(0)
        chat.page.get_by_label("Search conversations").fill(query)
        expect(titles).to_have_text(["The oldest"])


def test_a_citation_is_two_keys_from_the_question_box(chat):
    turn = chat.ask(RETRIES)
    for key in ("Shift+Tab", "Enter"):
        chat.page.keyboard.press(key)
    expect(turn.locator(".cite").first).to_be_focused()


def test_on_a_phone_nothing_is_tiny_the_keyboard_goes_and_editing_can_be_cancelled(acme, serve, visit):
    chat = visit(serve().base_url, **PHONE)
    chat.ask(TIMEOUT)
    expect(chat.question).not_to_be_focused()
    heights = [each.bounding_box()["height"] for each in chat("#main :is(button:not(.skip), select, a):visible").all()]
    assert min(heights) >= MIN_TARGET_PX
    assert chat.page.evaluate(SMALLEST_TEXT) >= MIN_TEXT_PX

    chat.button("Helpful").tap()
    chat.button("Cancel").tap()
    expect(chat(".comment input")).to_have_count(0)
    chat.button("Conversations").tap()
    chat.button("Rename").tap()
    chat.page.get_by_label("Title").fill("Not this")
    chat.button("Cancel").tap()
    expect(chat("#history a")).to_have_text([TIMEOUT])
    chat.button("Close").tap()
    expect(chat("#history")).to_be_hidden()
