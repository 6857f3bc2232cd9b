"""Examples that are derived by script from the labelled ones, for what those lack.

They are tiny and halved corpora, questions on definitions, pasted errors, and questions from another field.
"""

import re
import tempfile
from pathlib import Path

from sempkg_agent.bundles.fingerprint import digest_of
from sempkg_agent.retrieval.roles import Role, role_of
from training.examples import Example
from training.packages import indexed, passages_of

EXCERPT_SIZES = (1, 2, 4, 12)  # how many labelled spans make up a tiny corpus
DEFINITIONS = 4
ERRORS = 3
STRANGERS = 6  # of each kind, for software
PROSE_STRANGERS = 50

_DEFINITION_QUESTIONS = (
    "Where is {name} defined?",
    "Where is the {kind} {name} implemented?",
    "Show me the code of `{name}`",
    "What is the signature of {dotted}?",
    "Which file defines {dotted}?",
    "{dotted}",
)
_MISSING_NAME_ERRORS = (
    "TypeError: __init__() got an unexpected keyword argument '{name}'",
    "TypeError: {symbol}() got an unexpected keyword argument '{name}'",
    "AttributeError: '{symbol}' object has no attribute '{name}'",
    "AttributeError: module '{package}' has no attribute '{name}'",
    "ImportError: cannot import name '{name}' from '{package}'",
    "TypeError: {package}.{name} is not a function",
)
_REMOVAL = re.compile(r"(?i)\b(?:removed?|renamed?|drop(?:ped)?)\b[^`\n]{0,30}`~?(?:[\w.]+\.)?(\w{5,})(?:\(\))?`")
_RAISE = re.compile(r"""(?:raise|throw new) (?:\w+\.)*(\w+)\(\s*["']([^"'\n%{\\]{25,})["']""")


def on_excerpts(package, chance):
    """Yield examples on tiny corpora that consist of a few labelled spans. Other questions are unanswerable there."""
    bundle, answerable = package.index.bundle, [row for row in package.questions if row["answerable"]]
    for size in EXCERPT_SIZES:
        rows = chance.sample(answerable, size)
        texts = {}
        for row in rows:
            file, first, last = row["spans"][0]
            texts[f"{row['id']}/{file}"] = bundle.document(file).excerpt(first, last)
        index = _index_of(bundle.name, texts)
        for row, file in zip(rows, texts, strict=True):
            yield Example(row | {"spans": [[file, 1, texts[file].count("\n") + 1]]}, index)
        for row in chance.sample(package.questions, 1 + size // 4):
            if not Example(row, index).is_answered_by("\n".join(texts.values())):
                yield Example(row | {"answerable": False}, index)


def on_halves(package, chance):
    """Yield examples on each half of the files of a manual. Questions on the other half become unanswerable."""
    bundle = package.index.bundle
    files = chance.sample(sorted(bundle.texts.paths), len(bundle.texts.paths))
    for half in (files[::2], files[1::2]) if len(files) > 1 and not bundle.graph.symbol_count else ():
        texts = {file: bundle.document(file).text for file in half}
        index = _index_of(bundle.name, texts)
        for row in (each for each in package.questions if each["answerable"]):
            if any(file in texts for file, _, _ in row["spans"]):
                yield Example(row, index)
            elif not Example(row, index).is_answered_by("\n".join(texts.values())):
                yield Example(row | {"answerable": False}, index)


def on_definitions(package, chance):
    """Yield questions that ask for a symbol whose name is unique in its package."""
    bundle, by_name = package.index.bundle, {}
    for file in bundle.texts.paths:
        for symbol in bundle.graph.symbols_in(file) if role_of(file, "code") is Role.CODE else ():
            by_name.setdefault(symbol.name, []).append(symbol)
    unique = [each[0] for name, each in by_name.items() if len(each) == 1 and each[0].signature and len(name) > 4]
    for symbol in chance.sample(unique, min(DEFINITIONS, len(unique))):
        lines = bundle.document(symbol.file).lines[symbol.start_line - 1 : symbol.end_line]
        question = chance.choice(_DEFINITION_QUESTIONS).format(
            name=symbol.name, kind=symbol.kind, dotted=symbol.dotted_name
        )
        row = {
            "package": bundle.name,
            "question": question,
            "category": "definition",
            "answerable": True,
            "facts": [line.strip() for line in lines if symbol.name in line][:1],
            "spans": [[symbol.file, symbol.start_line, symbol.end_line]],
        }
        yield Example(row, package.index)


def on_errors(package, chance):
    """Yield pasted errors: those that the code raises, and those that a removal in the changelog would cause."""
    bundle, raised, removed = package.index.bundle, [], []
    symbols = [symbol.name for file in bundle.texts.paths for symbol in bundle.graph.symbols_in(file)] or ["Client"]
    for passage in passages_of(package.index):
        role = role_of(passage.file, passage.kind)
        if role is Role.CODE and (match := _RAISE.search(passage.text)):
            raised.append((f"{match[1]}: {match[2]}", match[2], passage))
        elif role is Role.HISTORY and (match := _REMOVAL.search(passage.text)) and match[1] not in symbols:
            error = chance.choice(_MISSING_NAME_ERRORS)
            removed.append(
                (error.format(name=match[1], symbol=chance.choice(symbols), package=bundle.name), match[0], passage)
            )
    for found in raised, removed:
        for question, fact, passage in chance.sample(found, min(ERRORS, len(found))):
            row = {"package": bundle.name, "question": question, "category": "error", "answerable": True}
            yield Example(row | {"facts": [fact], "spans": [[passage.file, passage.start, passage.end]]}, package.index)


def from_strangers(package, packages, chance):
    """Yield off-topic questions, borrowed from the made-up corpora and from other software.

    Of the latter only unanswerable ones are put to software: many packages could say how to set a timeout.
    """
    others = [other for other in packages if other is not package]
    on_prose = [row for other in others if other.is_made_up for row in other.questions]
    on_software = [row for other in others if not other.is_made_up for row in other.questions]
    if not package.is_made_up:
        on_software = [row for row in on_software if row["category"] in ("off-topic", "neighbour")]
    asked = {"package": package.index.bundle.name, "answerable": False, "category": "off-topic"}
    for rows in on_prose, on_software:
        for row in chance.sample(rows, PROSE_STRANGERS if package.is_made_up else STRANGERS):
            yield Example(row | asked, package.index)


def _index_of(name, texts):
    with tempfile.TemporaryDirectory() as folder:
        for file, text in texts.items():
            Path(folder, file).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, file).write_text(text, "utf-8")
        return indexed(name, f"0+{digest_of(texts)[:12]}", Path(folder))
