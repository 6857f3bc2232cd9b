"""The loop of one turn: ask the model, run its tools, check its answer."""

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import httpx2
from pydantic_ai import messages as m

from sempkg_agent.answering.llm import prompts
from sempkg_agent.answering.llm.citations import EvidenceSet, mark_relocated
from sempkg_agent.answering.llm.completion import Completion, output_text
from sempkg_agent.answering.llm.provider import Provider
from sempkg_agent.answering.llm.reply import Draft, Review
from sempkg_agent.answering.llm.tokens import Meter, clip_to_tokens, estimate_tokens
from sempkg_agent.answering.llm.tools import Tools
from sempkg_agent.backends.base import ScopedBackend
from sempkg_agent.contract.answers import Clarification, Result
from sempkg_agent.contract.events import AnswerDelta, AnswerReset, Event, Reasoning
from sempkg_agent.errors import BudgetError, ModelError, StateError
from sempkg_agent.retrieval.evidence import Evidence
from sempkg_agent.settings import Settings

EVIDENCE_TOKENS = 4_200  # with the instructions and the question, some 14,000 characters
PASSAGE_TOKENS = 1_200
EVIDENCE_SHARE = 0.75  # of a small window's room. The rest is for a tool's result or a corrective round
CATALOG_TOKENS = 600
MIN_FREE_TOKENS = 200  # less is of no use to a tool's result
NO_BACKING = "The model's answer was set aside, because it cited nothing that holds."

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())  # where no log is kept, the answer's own warning says it once


@dataclass(frozen=True)
class _Attempt:
    """One answer of the model's, checked."""

    review: Review
    shortfall: str | None
    """Why it is incomplete, if it is."""


@dataclass
class Agent:
    """Answers one question with a model and its tools. Call `prepare`, then `answer`, once each."""

    settings: Settings
    provider: Provider
    backend: ScopedBackend[Any]
    meter: Meter
    emit: Callable[[Event], None]

    def __post_init__(self) -> None:
        self.window = self.provider.context_tokens
        self._tools = Tools(self.backend, self.settings, self.window, self.emit)
        self._shown = EvidenceSet(self.backend.scope)
        self._rereads = self.settings.verify_citations and self.settings.verify_lines
        self._messages: list[m.ModelMessage] = []
        self._reply_tokens = min(self.settings.max_tokens, self.window // 4)
        self._tokens_used = sum(
            estimate_tokens(f"{t.name}{t.description}{t.parameters_json_schema}") for t in self._tools.definitions
        )
        self._draft = Draft()
        self._truncation: str | None = None
        self._rounds, self._has_searched = 0, False

    @property
    def _tokens_left(self) -> int:
        return self.window - self._reply_tokens - self._tokens_used

    def prepare(
        self,
        system_prompt: str,
        cards: Mapping[str, str],
        earlier: list[tuple[str, str]],
        prompt: str,
        evidence: list[Evidence],
    ) -> None:
        """Write the first request. When room is short, the instructions and the question outrank the evidence."""
        scope = self.backend.scope
        system = prompts.system_message(system_prompt, cards, scope.labels, min(CATALOG_TOKENS, self._tokens_left // 8))
        self._add(m.ModelRequest([m.SystemPromptPart(system)]), system)
        prompt = clip_to_tokens(prompt, max(self._tokens_left // 2, MIN_FREE_TOKENS))
        scope_text = clip_to_tokens(" ".join([*scope.warnings, ", ".join(scope.labels)]), MIN_FREE_TOKENS)
        scope_text += prompts.comparison_note(*scope.labels) if scope.is_comparing else ""
        self._shown.asked = "\n".join([*(asked for asked, _ in earlier), prompt, scope_text])
        share = self._tokens_left // (6 * len(earlier) or 1)
        for asked, answered in ((clip_to_tokens(q, share), clip_to_tokens(a, share)) for q, a in earlier):
            self._add_user_message(asked)
            self._add(m.ModelResponse([m.TextPart(answered)]), answered)
        room = self._tokens_left - estimate_tokens(prompts.user_message(prompt, scope_text, []))
        budget = min(EVIDENCE_TOKENS, int(EVIDENCE_SHARE * room))
        blocks: list[str] = []
        for each in evidence:
            text = clip_to_tokens(each.rendered(scope.sides.get(each.label)), min(PASSAGE_TOKENS, budget * 3 // 4))
            block = f"[{len(blocks) + 1}] {text}"
            if estimate_tokens(*blocks, block) <= budget:
                blocks.append(block)
                self._shown.evidence.append(each)
        self._add_user_message(prompts.user_message(prompt, scope_text, blocks))

    async def answer(self, max_findings: int) -> Result | Clarification:
        """Run the model and its tools until it answers or asks back.

        Raises `ModelError` when the model gives nothing that can be shown, or under `retry` nothing with backing.
        """
        settings = self.settings
        policy = settings.unverified_policy or ("retry" if settings.mode == "human" else "flag")
        check = partial(
            Review, shown=self._shown, max_findings=max_findings, reread=self._rereads, drop=policy == "drop"
        )
        async with self.provider.connect() as http:
            attempt = await self._attempt(http, check)
            if isinstance(attempt, _Attempt) and policy == "retry" and settings.verify_citations:
                attempt = await self._corrected(attempt, http, check)
        if isinstance(attempt, Clarification):
            return attempt
        result = await self._confirm_findings(attempt.review)
        if attempt.shortfall:
            log.warning("%s", attempt.shortfall)
            return result.model_copy(update={"status": "incomplete", "warnings": [*result.warnings, attempt.shortfall]})
        return result

    async def _attempt(self, http: httpx2.AsyncClient, check: Callable[[str], Review]) -> _Attempt | Clarification:
        """Run the model's tools until it answers, and check that answer."""
        while True:
            self._rounds += 1
            if is_last := self._rounds >= self.settings.max_iterations or self._tokens_left < MIN_FREE_TOKENS:
                self._add_user_message(prompts.ANSWER_NOW)
            response = await self._request(http, may_call_tools=not is_last)
            if is_last or not response.tool_calls:
                review = await asyncio.to_thread(check, response.text or "")
                return _Attempt(review, self._shortfall(response, was_stopped=is_last and self._has_searched))
            if clarification := await self._run_tools(response):
                return clarification
            self._has_searched = True

    async def _corrected(
        self, first: _Attempt, http: httpx2.AsyncClient, check: Callable[[str], Review]
    ) -> _Attempt | Clarification:
        """Give a faulty answer its corrective round, and return the better of the two. It must have backing."""
        best, review = first, first.review
        if review.faults and self._tokens_left > 0:
            self.withdraw_draft("correction")
            self._add_user_message(
                prompts.correction(review.failed, review.unsupported, lacks_backing=review.lacks_backing)
            )
            try:
                second = await self._attempt(http, check)
            except (ModelError, BudgetError, StateError) as error:
                if review.lacks_backing:
                    raise
                review.warn(f"The answer could not be corrected. {error}")
            else:
                if isinstance(second, Clarification):
                    return second
                best = min(second, first, key=lambda each: (each.review.lacks_backing, each.review.faults))
            if best is first:
                self.withdraw_draft()
        if best.review.lacks_backing:
            raise ModelError(" ".join(filter(None, [NO_BACKING, best.shortfall])))
        return best

    async def _confirm_findings(self, review: Review) -> Result:
        """Return the result, with `seen` findings read again if a backend that holds no files can have that done."""
        result, findings = review.result(), []
        for finding in result.findings:
            again = await self.backend.confirm(finding) if self._rereads and finding.check == "seen" else finding
            findings.append(mark_relocated(again) if review.was_moved(finding) else again)
        return result.model_copy(update={"findings": findings})

    async def _request(self, http: httpx2.AsyncClient, *, may_call_tools: bool) -> m.ModelResponse:
        """Request one whole response, and add it to the conversation. The text of a failed try is withdrawn."""
        options = self.provider.options(self._reply_tokens)
        if not may_call_tools:
            options["tool_choice"] = "none"
        completion = Completion(
            self.provider,
            http,
            self.meter,
            self._messages,
            self._tokens_used,
            options,
            retries=max(self.settings.max_retries, 1),
            tools=self._tools.definitions,
            is_usable=lambda response: bool(self._draft.sent or (may_call_tools and response.tool_calls)),
            on_try=self.withdraw_draft,
            on_event=self._emit_stream_event,
        )
        response = await completion.response()
        self._truncation = completion.truncation_warning(response) or self._truncation
        self._add(response, output_text(response))
        return response

    def _emit_stream_event(self, event: m.ModelResponseStreamEvent) -> None:
        match event:
            case (
                m.PartStartEvent(part=m.TextPart(content=text))
                | m.PartDeltaEvent(delta=m.TextPartDelta(content_delta=text))
            ):
                if fresh := self._draft.add(text if self._draft.sent else text.lstrip()):
                    self.emit(AnswerDelta(text=fresh))
            case m.PartEndEvent(part=m.ThinkingPart(content=thought)) if thought.strip():
                self.emit(Reasoning(text=thought))

    async def _run_tools(self, response: m.ModelResponse) -> Clarification | None:
        self.withdraw_draft()
        if response.text:
            self.emit(Reasoning(text=response.text))
        calls = response.tool_calls
        outputs = await asyncio.gather(*map(self._tools.run, calls))
        share, returns = self._tokens_left // len(calls), []
        for call, output in zip(calls, outputs, strict=True):
            if isinstance(output, Clarification):
                return output
            self._shown.from_tools += output.evidence
            returns.append(m.ToolReturnPart(call.tool_name, clip_to_tokens(output.text, share), call.tool_call_id))
        self._add(m.ModelRequest(returns), *(str(each.content) for each in returns))
        return None

    def withdraw_draft(self, reason: Literal["correction"] | None = None) -> None:
        """Tell the client to discard the text streamed so far, and start a new draft."""
        if self._draft.sent:
            self.emit(AnswerReset(reason=reason))
        self._draft = Draft()

    def _add_user_message(self, text: str) -> None:
        self._add(m.ModelRequest([m.UserPromptPart(text)]), text)

    def _add(self, message: m.ModelMessage, *texts: str) -> None:
        self._messages.append(message)
        self._tokens_used += estimate_tokens(*texts)

    def _shortfall(self, response: m.ModelResponse, *, was_stopped: bool) -> str | None:
        if self._truncation:
            return self._truncation
        if response.finish_reason in ("length", "content_filter", "error"):
            return "The answer was cut short. It met SEMPKG_AGENT_MAX_TOKENS, or the provider ended it."
        if was_stopped:
            return "The search was stopped early. It met SEMPKG_AGENT_MAX_ITERATIONS or SEMPKG_AGENT_CONTEXT_TOKENS."
        return None
