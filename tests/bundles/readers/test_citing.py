"""What searches and links make of text that is not the file's own."""

import json

LINKS = "https://github.com/acme/pump"


def test_a_web_page_is_found_by_what_it_shows_not_by_its_markup(cli, add):
    add({"a.html": '<html><body>\n<p class="banner">Open the caf&eacute; valve.</p>\n</body></html>\n'})
    assert cli.json("search", "café")["hits"][0]["file"] == "a.html"
    assert cli.json("search", "banner")["hits"] == []


def test_extracted_text_links_to_its_file_and_not_to_lines(cli, add):
    notebook = {"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "markdown", "source": "Prime the pump."}]}
    add({"a.ipynb": json.dumps(notebook)}, source_url=LINKS)
    assert cli.json("search", "prime")["hits"][0]["url"] == f"{LINKS}/blob/1.0/a.ipynb"


def test_a_txt_file_with_sphinx_markup_is_quoted_as_rst(cli, add):
    add({"a.txt": "Call :func:`prime` to fill the casing.\n", "b.txt": "Vent the pipe.\n"})
    assert "```rst\nCall" in cli.json("ask", "fill the casing")["result"]["answer"]
    assert "```text\nVent" in cli.json("ask", "vent the pipe")["result"]["answer"]
