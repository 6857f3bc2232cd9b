"""The page with no model."""

import csv
import re
import shlex

from playwright.sync_api import expect
from support.page import PHONE, RETRIES, TIMEOUT, proxy
from support.servers import COMMAND, service

OFF_TOPIC = "Who painted the Sistine Chapel?"


def test_the_landing_says_what_is_known_and_its_starters_are_answered(acme, serve, visit):
    chat = visit(serve(ui_title="Parcels <b>& co", ui_subtitle="Ask $away").base_url)
    expect(chat.page).to_have_title("Parcels <b>& co")
    expect(chat("#hero")).to_have_text("Parcels <b>& coAsk $away")
    card = chat(".package").first
    expect(card).to_contain_text("Sends parcels.")
    expect(card.locator(".version")).to_have_text(["2.0", "1.0"])
    expect(chat(".privacy")).to_contain_text("can see your questions and feedback")

    card.get_by_role("button", name="What about retries?").click()
    expect(chat.question).to_be_focused()
    chat.page.keyboard.press("Enter")
    expect(chat.answered().locator(".source").first).to_contain_text("docs/retries.rst")


def test_an_empty_workspace_says_how_to_add_a_package(serve, visit):
    expect(visit(serve().base_url)("#packages")).to_contain_text("sempkg-agent add")


def test_an_mcp_backend_is_described_and_its_sources_are_not_called_missing(acme, workspace, tmp_path, visit):
    (empty := tmp_path / "empty").mkdir()
    with service(
        empty, "chat", mcp_command=shlex.join([*COMMAND, "-C", str(workspace), "mcp"]), mcp_pool_size=1
    ) as client:
        chat = visit(client.base_url)
        expect(chat("#packages")).to_contain_text("Sends parcels.")
        expect(chat.ask(TIMEOUT).locator(".source").first).to_contain_text("TIMEOUT_SECONDS = 30")
        expect(chat(".changed")).to_have_count(0)
        chat.page.close()


def test_a_hundred_packages_can_be_filtered_and_only_those_in_sight_get_starters(acme, serve, visit):
    client = serve()
    chat, corpus, asked = visit(client.base_url), client.get("/v1/corpus").json(), []
    corpus["bundles"] = [corpus["bundles"][0] | {"name": f"package-{n}"} for n in range(100)]
    chat.page.route("**/v1/corpus", lambda route: route.fulfill(json=corpus))
    chat.page.route("**/starters?package=package*", lambda route: (asked.append(1), route.fulfill(json=["Why?"])))
    chat.page.reload()
    expect(chat(".package")).to_have_count(100)
    chat.page.get_by_label("Filter packages").fill("package-99")
    expect(chat(".package:visible .starter")).to_have_text(["Why?"])
    assert len(asked) < 20


def test_a_chip_leads_to_the_lines_in_their_context_and_to_the_whole_file(chat):
    chat.page.get_by_label("Package", exact=True).select_option("acme")
    chat.page.get_by_label("Version").select_option("1.0")
    turn = chat.ask(TIMEOUT)
    card = turn.locator(".source").first
    turn.locator(".cite").first.press("Enter")
    expect(card).to_be_focused()
    expect(card).to_contain_text("Exact quotation: these lines were re-read")
    expect(card.locator("[data-line='43']")).to_have_text("TIMEOUT_SECONDS = 5")
    expect(card.locator(".cited[data-line='43'] .t-number")).to_have_text("5")
    expect(card.locator(".lines > :not(.cited)").first).to_be_attached()
    expect(card.get_by_role("link")).to_have_attribute("href", re.compile(r"https://example.com/acme/config.py#L\d+"))
    expect(turn.locator(".facts")).to_contain_text("Searched acme@1.0")
    chat.page.keyboard.press("Escape")
    expect(turn.locator(".cite").first).to_be_focused()

    card.get_by_role("button", name="Whole file").click()
    expect(card.locator(".lines > *")).to_have_count(1843)
    expect(card.locator(".cited").first).to_be_in_viewport()
    before = card.bounding_box()["width"]
    turn.get_by_role("separator").press("ArrowLeft")
    assert card.bounding_box()["width"] > before


def test_a_mention_is_completed_and_the_conversation_is_shown_to_keep_its_scope(chat):
    chat.question.press_sequentially("@ac")
    expect(chat("#mentions [role=option] span")).to_have_text(["acme", "acme@2.0", "acme@1.0"])
    for key in ("ArrowUp", "Enter", "Shift+Enter"):
        chat.question.press(key)
    expect(chat.question).to_have_value("@acme@1.0 \n")

    expect(chat.ask(f"@acme@1.0 {TIMEOUT}")).to_contain_text("TIMEOUT_SECONDS = 5")
    expect(chat("#package option:checked")).to_have_text("As before: acme@1.0")
    chat("#package").select_option(label="All packages, in a new conversation")
    expect(chat.ask(TIMEOUT)).to_contain_text("TIMEOUT_SECONDS = 30")
    expect(chat(".turn")).to_have_count(1)


def test_documentation_reads_as_prose_is_announced_once_and_copies_with_its_links(chat):
    chat.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    quotation = chat.ask(RETRIES).locator("figure").first
    expect(quotation.locator("code")).to_have_text("Courier")
    assert ":class:" not in quotation.inner_text()
    heard = chat("[role=status], [role=alert], [role=log], [aria-live]").all_text_contents()
    assert "".join(heard).count("three times") == 1

    chat.button("Copy as Markdown").click()
    expect(chat("#toast")).to_contain_text("Copied")
    assert "https://example.com/docs/retries.rst#L" in chat.page.evaluate("navigator.clipboard.readText()")


def test_a_refusal_has_no_sources_and_offers_a_wider_search(chat):
    chat("#package").select_option("acme")
    turn = chat.ask("How do I descale the kettle?")
    expect(turn).to_contain_text("No answer in these packages")
    expect(turn.locator(".source")).to_have_count(0)
    chat.button("Search all packages").click()
    expect(turn.locator(".source")).to_contain_text("citric acid")


def test_an_unsure_reply_shows_the_nearest_passages_and_a_sure_one_its_confidence(chat):
    turn = chat.ask("Which DELIVERY_JITTER does a retried delivery get?")
    expect(turn).to_contain_text("Not sure")
    expect(turn.locator(".source")).to_have_count(0)
    expect(turn.locator(".related")).to_contain_text("three times")
    assert chat.accessibility_violations() == []
    expect(chat.ask(TIMEOUT).locator("footer")).to_contain_text(re.compile(r"\d+%"))


def test_a_docstring_reads_as_prose_under_its_signature(add, serve, visit):
    add({"pump.py": 'def prime(seconds):\n    """Prime the pump before :func:`~acme.start`, <b>always</b>."""\n'})
    quotation = visit(serve().base_url).ask("How do I prime the pump?").locator("figure").first
    expect(quotation.locator("pre")).to_have_text("def prime(seconds):")
    expect(quotation.locator("p")).to_have_text("Prime the pump before start, <b>always</b>.")


def test_a_lost_connection_keeps_the_question_and_rolls_back_a_vote(chat):
    chat.expected.add("ERR_INTERNET_DISCONNECTED")
    chat.ask(TIMEOUT)
    chat.page.context.set_offline(True)
    chat.button("Helpful").click()
    expect(chat("#toast")).to_contain_text("not saved")
    expect(chat.button("Helpful")).to_have_attribute("aria-pressed", "false")
    chat.send(RETRIES)
    expect(chat.turn).to_contain_text("Connection lost")
    expect(chat.question).to_have_value(RETRIES)

    chat.page.context.set_offline(False)
    chat.turn.get_by_role("button", name="Retry").click()
    expect(chat.answered()).to_contain_text("three times")
    expect(chat(".turn")).to_have_count(2)
    expect(chat.question).to_have_value("")


def test_conversations_are_searched_renamed_deleted_and_kept_from_other_browsers(chat, visit):
    chat.ask(TIMEOUT)
    chat.page.get_by_role("link", name="New conversation").click()
    chat.ask(RETRIES)
    titles = chat("#history a")
    expect(titles).to_have_text([RETRIES, TIMEOUT])
    stranger = visit(chat.address)
    stranger.expected.add("404")
    stranger.page.goto(chat.page.url)
    expect(stranger("#thread")).to_contain_text("No such conversation")

    chat.page.get_by_label("Search conversations").fill("delivery")
    expect(titles).to_have_text([RETRIES])
    chat.page.get_by_label("Search conversations").fill("")
    expect(titles).to_have_count(2)
    chat.button("Rename").press("Enter")
    chat.page.keyboard.type("Waiting\n")
    expect(titles).to_have_text([RETRIES, "Waiting"])
    titles.last.click()
    expect(chat.turn).to_contain_text("TIMEOUT_SECONDS = 30")
    expect(titles.last).to_have_attribute("aria-current", "page")
    chat.button("Delete").press("Enter")
    expect(chat("#history")).to_contain_text("Delete Waiting? Its answers, votes and shared links go too.")
    chat.button("Delete for good").click()
    expect(titles).to_have_text([RETRIES])
    expect(chat("#hero")).to_be_visible()


def test_behind_a_proxy_a_login_a_conversation_and_its_vote_outlive_a_restart(acme, add, workspace, serve, visit):
    with proxy("/tools/kb/", lambda: client.base_url) as address:
        with service(workspace, "chat", auth_token="sesame") as client:
            chat = visit(address)
            chat.expected.add("401")
            chat.page.keyboard.type("wrong\n")
            expect(chat("#gate")).to_contain_text("not an access token")
            chat.page.keyboard.type("sesame\n")
            chat.ask(TIMEOUT)
            with chat.page.expect_response(lambda reply: "Too terse" in (reply.request.post_data or "")):
                chat.button("Not helpful").click()
                chat.page.get_by_label("Add a comment").fill("Too terse")
                chat.button("Save comment").click()
            chat.question.fill("Half a thou")
        assert "sesame" not in chat.page.evaluate("JSON.stringify([document.cookie, localStorage, sessionStorage])")

        add({"acme/config.py": "TIMEOUT_SECONDS = 99\n"}, version="2.0")
        client = serve(auth_token="sesame")
        chat.page.reload()
        card = chat.turn.locator(".source").first
        expect(card).to_contain_text("has changed since the answer")
        expect(card).to_contain_text("TIMEOUT_SECONDS = 30")
        expect(chat.turn.locator(".comment")).to_contain_text("Too terse")
        expect(chat.question).to_have_value("Half a thou")

        chat.button("Not helpful").click()
        with chat.page.expect_response("**/v1/feedback"):
            chat.button("Remove vote and comment").click()
        expect(chat.ask("And TIMEOUT_SECONDS today?")).to_contain_text("TIMEOUT_SECONDS = 99")
        chat.page.reload()
        expect(chat(".turn")).to_have_count(2)
        expect(chat(".tools [aria-pressed=true]")).to_have_count(0)
        chat.button("Sign out").click()
        expect(chat.page.get_by_label("Access token")).to_be_visible()
        assert chat.accessibility_violations() == []


def test_gaps_need_the_admin_token_and_download_as_csv(acme, serve, visit):
    chat = visit(serve(admin_token="root").base_url)
    chat.expected.add("401")
    chat.ask(OFF_TOPIC)
    chat.page.get_by_role("link", name="Gaps").click()
    for token, shown in (("wrong", "not the admin token"), ("root", OFF_TOPIC)):
        chat.page.get_by_label("Admin token").fill(token)
        chat.page.keyboard.press("Enter")
        expect(chat("#gaps")).to_contain_text(shown)
    expect(chat(".bars")).to_have_attribute("aria-label", re.compile("1 question, 0 answered"))
    chat.page.get_by_label("Period").select_option("7")
    expect(chat(".bars > div")).to_have_count(7)

    chat.expected.add("ERR_FAILED")
    chat.page.route("**/v1/admin/gaps*", lambda route: route.abort())
    chat.page.get_by_label("Period").select_option("90")
    expect(chat("#gaps")).to_contain_text("could not be loaded")
    expect(chat(".figures")).to_have_count(0)
    chat.page.unroute("**/v1/admin/gaps*")
    expect(chat(".bars > div")).to_have_count(90)

    with chat.page.expect_download() as download:
        chat.button("Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [row["question"] for row in rows] == [OFF_TOPIC]
    assert chat.accessibility_violations() == []


def test_a_phone_has_everything_and_the_theme_is_remembered(acme, serve, visit):
    chat = visit(serve().base_url, **PHONE)
    expect(chat(".starter").first).to_be_visible()
    assert chat.accessibility_violations() == []
    chat.ask(TIMEOUT).locator(".cite").first.tap()
    expect(chat(".source").first).to_be_in_viewport()
    assert chat.accessibility_violations() == []

    chat.button("Conversations").tap()
    expect(chat("#history a")).to_be_visible()
    light = chat("body").evaluate("(body) => getComputedStyle(body).backgroundColor")
    chat.button("Theme").tap()
    chat.page.reload()
    expect(chat("body")).not_to_have_css("background-color", light)
