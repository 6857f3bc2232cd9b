"""The scope that the page shows is the scope that is used."""

import random

from playwright.sync_api import expect
from support.page import LABELS, RETRIES, TIMEOUT

KETTLE = "How do I descale the kettle?"


def searched(turn):
    return turn.locator(".facts li", has_text="Searched")


def test_a_mention_overrules_the_picked_package_and_keeps_its_own_pin(chat):
    chat.pick(package="acme", version="1.0")
    chat.question.press_sequentially("@ac\t")
    chat.expect_picked("acme", "1.0", "Compare with…")
    expect(searched(chat.ask(f"@acme {TIMEOUT}"))).to_have_text("Searched acme@1.0")

    chat.pick(package="acme")
    chat.question.fill(f"@Brew {KETTLE}")
    chat.expect_picked("brew", "Default (1.0)")
    expect(chat.ask(f"@Brew {KETTLE}")).to_contain_text("citric acid")
    chat.expect_picked("As before: brew@1.0")
    chat.question.fill("@acme@1.0 or @brew, but not @property?")
    chat.expect_picked("As mentioned: acme@1.0, brew")


def test_a_card_lights_the_picked_version_and_the_compared_one_changes_places(chat):
    lit = chat(".package").first.locator("[aria-pressed=true]")
    expect(lit).to_have_text("2.0")
    chat.button("Ask about acme 1.0").click()
    expect(lit).to_have_text("1.0")
    chat.pick(compare="2.0", version="2.0")
    chat.expect_picked("acme", "2.0", "vs 1.0")
    expect(lit).to_have_text("2.0")


def test_asking_an_earlier_follow_up_again_keeps_its_own_subject_and_scope(chat):
    chat.ask(f"@acme@1.0 {RETRIES}")
    follow_up = chat.ask("And how do I change it?").locator(".outcome > :not(footer)").all_inner_texts()
    chat.ask(f"@brew {KETTLE}")
    chat(".turn").nth(1).get_by_role("button", name="Ask again").click()
    expect(chat(".turn")).to_have_count(4)
    assert chat.answered().locator(".outcome > :not(footer)").all_inner_texts() == follow_up
    expect(searched(chat.turn)).to_have_text("Searched acme@1.0")


def test_after_any_picks_and_mentions_the_pickers_name_what_is_searched(chat):
    chance = random.Random(3)
    for step in range(10):
        for picker in chance.sample(["#package", "#version", "#compare"], chance.randrange(4)):
            if chat(picker).is_visible() and chat(picker).is_enabled():
                chat(picker).select_option(index=chance.randrange(chat(f"{picker} option").count()))
        question = f"{chance.choice(['', '', '@acme ', '@acme@1.0 ', '@brew '])}{chance.choice([LABELS, TIMEOUT])}"
        chat.question.fill(question := question + "?" * step)
        package, *versions = chat("#composer select:visible:not(#model) option:checked").all_text_contents()
        if package.startswith("As before: "):
            shown = package.removeprefix("As before: ")
        elif package.startswith("All packages"):
            shown = "acme@2.0, brew@1.0"
        else:
            shown = ", ".join(sorted(f"{package}@{each.rstrip(')')[-3:]}" for each in versions if "." in each))
        expect(searched(chat.ask(question))).to_have_text(f"Searched {shown}")
