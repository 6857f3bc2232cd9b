"""Asking across two versions in the page."""

import pytest
from playwright.sync_api import expect
from support.page import PHONE
from support.releases import NEW, OLD

RETRIES = "How often is a failed delivery retried?"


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
