"""Building the gap report: clusters of questions that were refused or voted down. No model is asked."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, time, timedelta
from heapq import nlargest
from itertools import chain
from typing import Any

from sempkg_agent import work_queue
from sempkg_agent.assistant.assistant import Assistant
from sempkg_agent.contract.answers import Finding
from sempkg_agent.errors import NotInstalledError, UsageError
from sempkg_agent.evaluation.clustering import cluster_questions
from sempkg_agent.evaluation.gap_report import DEFAULT_DAYS, DEFAULT_GAPS, Activity, Day, Gap, GapReport
from sempkg_agent.retrieval.bm25 import search
from sempkg_agent.retrieval.corpus import Corpus
from sempkg_agent.retrieval.evidence import as_hit
from sempkg_agent.retrieval.follow_ups import Context, in_context
from sempkg_agent.retrieval.index import Index, Passage
from sempkg_agent.retrieval.query import Query
from sempkg_agent.retrieval.question import Question
from sempkg_agent.retrieval.selection import FOR_ANSWER, select_passages
from sempkg_agent.state import reports
from sempkg_agent.state.history import Turn
from sempkg_agent.state.reports import QuestionRow, Topic

MAX_GROUPED = 50_000  # the latest refused and downvoted questions
MAX_RECHECKS = 25  # for one report; each takes as long as a quoted answer
MAX_EXAMPLES = 10  # wordings, and comments, of one gap

_KINDS = ("questions", "answered", "refused", "up", "down")


class GapReporter:
    """Builds gap reports.

    It remembers its checks until the corpus changes, so each report reaches further down the list than the last.
    """

    def __init__(self, assistant: Assistant) -> None:
        self._assistant = assistant
        self._lock = asyncio.Lock()
        self._digest = ""
        self._sources: dict[str, str | None] = {}

    async def report(self, days: int = DEFAULT_DAYS, limit: int = DEFAULT_GAPS) -> GapReport:
        """Report the `limit` most asked gaps of the last `days` days, today included."""
        async with self._lock:
            with work_queue.admitted():
                return await self._report(days, limit)

    async def _report(self, days: int, limit: int) -> GapReport:
        corpus, transact = self._assistant.snapshot.corpus, self._assistant.database.transact
        since = datetime.combine(datetime.now(UTC).date() - timedelta(days - 1), time(), UTC)
        # Each read is a transaction of its own, so that users' turns are saved in between.
        counts = await transact(lambda connection: reports.daily_turns(connection, since))
        spend = await transact(lambda connection: reports.daily_spend(connection, since))
        asked = await transact(lambda connection: reports.unhelpful_questions(connection, since, MAX_GROUPED + 1))
        largest, total = await work_queue.run(_largest_groups, asked, corpus, limit)
        details = await transact(lambda connection: reports.unhelpful_turns(connection, list(chain(*largest))))
        groups = ([details[key] for key in ids if key in details] for ids in largest)
        shown = {_representative(group).id: group for group in groups if group}
        turns = await transact(lambda connection: reports.whole_turns(connection, list(shown)))
        found = [(asked[key][0], shown[key], turns[key]) for key in shown if key in turns]
        gaps = await work_queue.run(self._gaps, found, corpus)
        warnings = [f"Only the latest {MAX_GROUPED:,} such questions were grouped."] * (len(asked) > MAX_GROUPED)
        if unchecked := sum(gap.answered_now is None for gap in gaps):
            warnings.append(f"{unchecked:,} less common gaps were not checked against today's corpus.")
        daily = _daily(since.date(), days, counts, spend)
        return GapReport(
            corpus_digest=corpus.info.digest,
            totals=_totals(daily),
            days=daily,
            gaps=gaps,
            total_gaps=total,
            warnings=warnings,
        )

    def _gaps(self, groups: Sequence[tuple[Topic, list[QuestionRow], Turn]], corpus: Corpus) -> list[Gap]:
        if self._digest != corpus.info.digest:
            self._digest, self._sources = corpus.info.digest, {}
        gaps, max_sources = [], len(self._sources) + MAX_RECHECKS
        for topic, group, turn in groups:
            question, key = _reparse(turn, corpus), turn.answer.answer_id
            # An unchanged corpus has nothing new to say, even where quoting is bolder than the model that refused.
            is_same = turn.corpus_digest == corpus.info.digest
            if not is_same and key not in self._sources and len(self._sources) < max_sources:
                self._sources[key] = self._new_source(question, turn) if question else None
            source, is_known = self._sources.get(key), is_same or key in self._sources
            nearest = next((passage.bundle.label for passage in search(Query(question), 1)), None) if question else None
            gaps.append(_gap(topic, group, nearest, source, bool(source) if is_known else None))
        return gaps

    def _new_source(self, question: Question[Index], turn: Turn) -> str | None:
        """Return the citation of today's best passage, unless it is what was voted down."""
        rejected = turn.answer.result.findings if turn.answer.result else []
        best = select_passages(question, FOR_ANSWER, self._assistant.encoders).passages[:1]
        return next((as_hit(each).citation for each in best if not any(_repeats(each, old) for old in rejected)), None)


def _largest_groups(questions: dict[int, tuple[Topic, str]], corpus: Corpus, limit: int) -> tuple[list[list[int]], int]:
    """Return the `limit` largest clusters as turn ids, and how many clusters there are in all.

    A cluster has one topic. Ids come newest first. Among clusters of one size, the most recent comes first.
    """
    ids, latest = list(questions), list(questions.values())[:MAX_GROUPED]
    groups: defaultdict[tuple[int, Topic], list[int]] = defaultdict(list)
    for cluster in cluster_questions([question for _, question in latest], corpus.packages):
        for position in cluster:
            groups[cluster[0], latest[position][0]].append(position)
    largest = nlargest(limit, groups.values(), key=lambda group: (len(group), -group[0]))
    return [[ids[position] for position in group] for group in largest], len(groups)


def _representative(group: Sequence[QuestionRow]) -> QuestionRow:
    """Return the latest question in the group's most common wording."""
    counts = Counter(each.question for each in group)
    return max(group, key=lambda each: counts[each.question])


def _reparse(turn: Turn, corpus: Corpus) -> Question[Index] | None:
    """Parse a turn's question as it would be searched today. Return None if its package or version is gone."""
    earlier = Context(turn.picked, turn.subject, awaits_reply=True) if turn.is_follow_up else None
    try:
        return in_context(turn.request, corpus.packages, earlier)[0]
    except (NotInstalledError, UsageError):
        return None


def _repeats(passage: Passage, old: Finding) -> bool:
    now, then = passage.text.strip(), old.snippet.strip()
    return passage.bundle.name == old.package and bool(then) and (now in then or then in now)


def _gap(
    topic: Topic, group: Sequence[QuestionRow], nearest: str | None, source: str | None, answered_now: bool | None
) -> Gap:
    question, *others = (text for text, _ in Counter(each.question for each in group).most_common(1 + MAX_EXAMPLES))
    return Gap(
        question=question,
        count=len(group),
        refused=sum(each.status == "not_found" for each in group),
        downvoted=sum(each.rating == "down" for each in group),
        wordings=others,
        comments=list(dict.fromkeys(each.comment for each in group if each.comment))[:MAX_EXAMPLES],
        last_asked=group[0].at,
        nearest_bundle=nearest,
        answered_now=answered_now,
        source=source,
        packages=topic.packages.split(),
        subject=topic.subject,
    )


def _daily(
    first: date, days: int, counts: Iterable[tuple[date, str, str | None, int]], spend: dict[date, float | None]
) -> list[Day]:
    tallies: defaultdict[date, Counter[str]] = defaultdict(Counter)
    for day, status, rating, count in counts:
        kinds = "questions", "refused" if status == "not_found" else status, rating or "unrated"
        tallies[day].update(dict.fromkeys(kinds, count))
    dates = (first + timedelta(offset) for offset in range(days))
    return [Day(date=day, cost_usd=spend.get(day, 0.0), **_activity_fields(tallies[day])) for day in dates]


def _totals(days: Sequence[Day]) -> Activity:
    costs = [day.cost_usd for day in days if day.cost_usd is not None]
    tally = Counter({kind: sum(getattr(day, kind) for day in days) for kind in _KINDS})
    return Activity(cost_usd=round(sum(costs), 9) if len(costs) == len(days) else None, **_activity_fields(tally))


def _activity_fields(tally: Counter[str]) -> dict[str, Any]:
    share = tally["answered"] / tally["questions"] if tally["questions"] else None
    return {"answered_share": share, **{kind: tally[kind] for kind in _KINDS}}
