"""Which two versions a question is asked across."""

import pytest

from sempkg_agent import AskRequest, SempkgAgentError
from sempkg_agent.backends.sempkg_output import ListedPackage, by_package
from sempkg_agent.retrieval.version_pairs import resolve_question_scope

LABELS = "flask@2.2.5 flask@3.0.3 flask@3.1.2 flask@4.0rc1 flask@main acme@1.0 acme@2.0 brew@1.0 brew@2.0 solo@2.2.5"
PACKAGES = by_package(ListedPackage(*label.split("@"), "") for label in LABELS.split())
FLASK, ACME = ["flask@2.2.5", "flask@3.1.2"], ["acme@1.0", "acme@2.0"]


def settled(prompt="Why?", held=(), **fields):
    return resolve_question_scope(PACKAGES, AskRequest(prompt=prompt, **fields), held)


@pytest.mark.parametrize(
    "prompt",
    [
        "What changed between Flask 2.2 and 3.1?",
        "sessions from 2.2.5 to 3.1.2",
        "@flask@2.2.5 vs @flask@3.1.2",
        "Flask 3.1 vs. 2.2: sessions",
        "flask 2.2 -> 3.1 sessions",
        "sessions in flask 2.2.x and 3.1.x",
        "It worked in Flask 2.2 but fails in 3.1 on Python 3.0.",
        "We upgraded flask from v2.2.5 to v3.1.2 and sessions fail",
        "What changed between Flask 2 and 3?",
        "What differs between versions 2.2 and 3.1 of Flask?",
    ],
)
def test_a_prompt_that_names_two_installed_versions_compares_them(prompt):
    scope = settled(prompt)
    assert (scope.labels, scope.warnings, scope.sides) == (FLASK, (), dict(zip(FLASK, ("old", "new"), strict=True)))
    assert "2.2" not in scope.topic(f"{prompt} please")


@pytest.mark.parametrize(
    "prompt",
    [
        "How do I raise acme's backoff from 1.0 to 2.0?",
        "I changed acme's timeout from 1.0 to 2.0 seconds",
        "Can I run acme 1 or 2 times?",
        "Does Flask 2.2 run on Python 3.1?",
        "What changed between Django 2.2 and 3.1?",
        "Does acme 1.0 work with brew 2.0?",
    ],
)
def test_other_numbers_compare_nothing(prompt):
    scope = settled(prompt)
    assert (scope.is_comparing, scope.warnings) == (False, ())


@pytest.mark.parametrize(
    ("prompt", "fields", "why"),
    [
        ("What changed between Flask 2.2 and 9.0?", {}, "flask 9.0 is not installed"),
        ("What changed between Flask 3.1 and 3.1.2?", {}, "both releases are flask@3.1.2"),
        ("What changed from 1.0 to 2.0?", {}, "it could be acme or brew"),
        ("What changed from 1.0 to 2.0?", {"package": "acme@1.0"}, "the request gives one version"),
    ],
)
def test_a_prompt_that_cannot_compare_says_why(prompt, fields, why):
    scope = settled(prompt, **fields)
    assert not scope.is_comparing
    assert why in scope.warnings[-1]


@pytest.mark.parametrize(
    ("asked", "labels"),
    [
        ({"compare_to": "2.2.5"}, FLASK),
        ({"compare_to": "v3.1.2", "version": "2.2.5"}, FLASK),
        ({"compare_to": "3.1.2", "prompt": "Why, in Flask 2.2?"}, FLASK),
        ({"compare_to": "3.1.2", "held": ["flask@2.2.5"]}, FLASK),
        ({"compare_to": "acme@1.0"}, ACME),
        ({"compare_to": "1.0", "prompt": "Why does acme fail?"}, ACME),
        ({"prompt": "What changed from 1.0 to 2.0?", "held": ["acme@2.0"]}, ACME),
        ({"compare_to": "4.0rc1"}, ["flask@3.1.2", "flask@4.0rc1"]),
        ({"compare_to": "main"}, ["flask@3.1.2", "flask@main"]),
    ],
)
def test_what_the_fields_leave_open_is_filled_in_and_the_older_comes_first(asked, labels):
    assert settled(**asked).labels == labels


def test_a_pasted_table_of_versions_is_read_only_at_its_beginning():
    scope = settled("What changed? " + "acme 1.0, 2.0 " * 1_000 + "acme 7.0")
    assert (scope.labels, scope.warnings) == (ACME, ())


def test_of_three_versions_the_outer_two_are_compared():
    scope = settled("What changed in Flask 2.2, 3.0 and 3.1?")
    assert scope.labels == FLASK
    assert scope.warnings == ("flask 3.0 was not searched; this compares flask@2.2.5 with flask@3.1.2.",)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"compare_to": "9", "package": "acme"}, "no version '9' of acme. Installed: acme@2.0, acme@1.0."),
        ({"compare_to": "1.0", "package": "acme@9"}, "no version '9' of acme"),
        ({"compare_to": "2.0.0", "package": "acme"}, "acme@2.0 cannot be compared with itself. Name another: 1.0."),
        ({"compare_to": "2.2.5", "package": "solo"}, "Add another version"),
        ({"compare_to": "1.0"}, "acme and brew each have a version 1.0. Say which package"),
        ({"compare_to": "brew@1.0", "package": "acme"}, "Only versions of one package"),
    ],
)
def test_fields_that_cannot_compare_are_refused(fields, message):
    with pytest.raises(SempkgAgentError, match=message):
        settled(**fields)
