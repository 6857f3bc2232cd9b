"""Asking across two versions in the page, listing their changes, and checking code against them."""

import re

import pytest
from playwright.sync_api import expect
from support.files import write_files
from support.page import PHONE, RETRIES
from support.releases import NEW, OLD


@pytest.fixture
def address(add, serve):
    add(OLD, version="1.0")
    add(NEW, version="2.0")
    return serve().base_url


def sides(turn):
    return [turn.get_by_role("group", name=name) for name in ("Old version, acme@1.0", "New version, acme@2.0")]


def test_the_picker_asks_across_two_versions_and_their_sources_stand_side_by_side(address, visit):
    chat = visit(address)
    compare = chat.page.get_by_label("Compare with")
    expect(compare).to_be_hidden()
    chat.page.get_by_label("Package", exact=True).select_option("acme")
    expect(compare.locator("option")).to_have_text(["Compare with…", "vs 1.0"])
    compare.select_option("1.0")
    old, new = sides(chat.ask(RETRIES))
    expect(old).to_contain_text("three times")
    expect(new).to_contain_text("five times")
    left, right = old.bounding_box(), new.bounding_box()
    assert (left["y"], left["x"] + left["width"] <= right["x"]) == (right["y"], True)
    chat.turn.locator(".cite", has_text="new").first.click()
    expect(new.locator(".source").first).to_be_focused()

    chat.page.reload()
    expect(compare).to_have_value("1.0")
    assert chat.accessibility_violations() == []
    compare.select_option("")
    expect(chat.ask("What are labels printed on?").locator(".side")).to_have_count(0)


def test_on_a_phone_the_sides_are_stacked_and_a_follow_up_keeps_what_the_question_named(address, visit):
    chat = visit(address, **PHONE)
    chat.page.get_by_label("Package", exact=True).select_option("acme")
    old, _ = sides(chat.ask("Where is track_parcel in acme 1.0 vs 2.0?"))
    expect(old).to_contain_text("Nothing is cited from this version.")
    upper, lower = (side.bounding_box() for side in sides(chat.ask(RETRIES)))
    assert (upper["x"], upper["y"] + upper["height"] <= lower["y"]) == (lower["x"], True)
    assert chat.accessibility_violations() == []


@pytest.mark.parametrize("width", [1280, 1920])
def test_the_last_source_of_a_comparison_can_be_scrolled_clear_of_the_question_box(width, address, visit):
    chat = visit(address, viewport={"width": width, "height": 600})
    chat.ask("What changed from acme 1.0 to 2.0?")
    chat("#scroller").evaluate("(scroller) => scroller.scrollTo(0, scroller.scrollHeight)")
    bottoms = [box["y"] + box["height"] for box in (source.bounding_box() for source in chat(".source").all())]
    assert max(bottoms) <= chat("#composer").bounding_box()["y"]


def test_an_answer_leads_to_every_change_and_those_can_be_filtered(add, address, visit, serve):
    add(NEW | {"acme/many.py": "".join(f"def extra_{n}():\n    pass\n" for n in range(150))}, version="3.0")
    client = serve()
    chat = visit(client.base_url)
    expect(chat.ask("What changed from acme 1.0 to 3.0?")).not_to_contain_text("sempkg-agent")
    chat.page.get_by_role("link", name="See every change").click()
    changes = client.post("/v1/diff", json={"package": "acme", "old": "1.0", "new": "3.0"}).json()["changes"]
    rows = chat("#changes-list summary")
    expect(chat("#changes-tally")).to_have_text(f"{len(changes)} changes")
    chat.page.get_by_role("button", name="Show more").click()
    expect(rows).to_have_count(len(changes))

    chat.page.get_by_label("Kind of change").select_option("breaking")
    expect(rows).to_have_count(sum(change["breaking"] for change in changes))
    chat.page.get_by_label("Filter the changes").fill("CANCEL courier")
    rows.click()
    expect(chat("#changes-list .side.old")).to_contain_text("def cancel(self)")
    assert chat.accessibility_violations() == []
    chat.page.get_by_label("From").select_option("3.0")
    expect(chat("#upgrade-new")).to_have_value("1.0")
    expect(chat("#changes-notices")).to_contain_text("older")


def test_pasted_code_and_chosen_files_are_checked_against_an_upgrade(address, visit, tmp_path):
    code = "from acme.courier import Courier\n\nCourier().before_dispatch('<b>')\n"
    files = {"app/main.py": code.replace("\n", "\r\n").encode("utf-16"), "node_modules/a/b.js": "", "logo.png": ""}
    chat = visit(address, **PHONE)
    chat.page.get_by_role("link", name="Changes in acme").click()
    chat.page.get_by_role("link", name="Check your code").click()
    chat.page.get_by_label("Your code").fill(code)
    chat.page.reload()
    expect(chat.page.get_by_label("Your code")).to_have_value(code)
    with chat.page.expect_file_chooser() as chooser:
        chat.button("Choose a folder").click()
    chooser.value.set_files(write_files(tmp_path / "shop", files))
    expect(chat("#check-chosen")).to_have_text(re.compile(r"1 file: shop/app/main.py. Left out .*: 2."))
    chat.button("Check").click()
    findings = chat("#check-outcome summary")
    expect(findings.locator("b")).to_have_text(["pasted.py:3", "shop/app/main.py:3"])
    expect(findings.last).to_contain_text(re.compile(r"Breaks.*Courier\(\).before_dispatch\('<b>'\).*on_dispatch"))
    assert chat.accessibility_violations() == []
    chat.page.get_by_label("Your code").fill("import acme")
    expect(findings).to_have_count(0)
