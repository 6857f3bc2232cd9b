"""The gap report as `gaps --json` and `/v1/admin/gaps` give it, and as a spreadsheet."""

import csv
import io
from datetime import date, datetime

from sempkg_agent.contract.base import Message

DEFAULT_DAYS, MAX_DAYS = 30, 3_660
DEFAULT_GAPS, MAX_GAPS = 50, 1_000


class Activity(Message, frozen=True):
    """What was asked in some period."""

    questions: int = 0
    answered: int = 0
    refused: int = 0
    answered_share: float | None = None
    """Null when nothing was asked."""
    up: int = 0
    down: int = 0
    cost_usd: float | None = 0.0
    """Null when the price of some request is unknown."""


class Day(Activity, frozen=True):
    """One day, in UTC."""

    date: date


class Gap(Message, frozen=True):
    """Similar questions that were refused or voted down."""

    question: str
    """Their most common wording."""
    count: int
    refused: int
    downvoted: int
    wordings: list[str]
    """A few of the others, the most common first."""
    comments: list[str]
    """The latest few."""
    last_asked: datetime
    nearest_bundle: str | None
    """The `package@version` of the best passage. Null when no passage shares a word with the question."""
    answered_now: bool | None
    """Whether the corpus has changed since, and now gives a source that it did not. Null when not checked."""
    source: str | None
    """That source, as `package@version path:lines`."""
    packages: list[str] = []
    """Those that the questions were asked about. Empty if they were asked of all."""
    subject: str | None = None
    """The earlier question that they lean on, if they are follow-ups."""


class GapReport(Message, frozen=True):
    """What people ask that the corpus does not answer."""

    corpus_digest: str
    totals: Activity
    days: list[Day]
    """Every day of the period, oldest first."""
    gaps: list[Gap]
    """The most asked first."""
    total_gaps: int
    """Including those past the limit."""
    warnings: list[str]


def as_csv(report: GapReport) -> bytes:
    """Return a CSV file with one row for each gap. The byte order mark makes Excel read it as UTF-8."""
    text = io.StringIO()
    rows = csv.writer(text, quoting=csv.QUOTE_ALL)
    rows.writerow(Gap.model_fields)
    rows.writerows([_escape_cell(value) for _, value in gap] for gap in report.gaps)
    return text.getvalue().encode("utf-8-sig")


def _escape_cell(value: object) -> object:
    """Format `value` so that a spreadsheet shows it unchanged.

    A spreadsheet runs what opens with a sign, and reads a lone `1.10` or `3/4` as a number or a date.
    """
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    value = "\n".join(value) if isinstance(value, list) else value
    if not isinstance(value, str) or not value:
        return value
    opens_with_word = value[0].isalpha() and value.lower() not in ("true", "false")
    return value if opens_with_word else f"'{value}"
