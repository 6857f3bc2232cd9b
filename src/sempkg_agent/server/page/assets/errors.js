// Each way in which a question gets no answer, with what to do next.

import { focusQuestion, suggest } from "./composer.js";
import { packages } from "./corpus.js";
import { button, el } from "./dom.js";
import { listed } from "./format.js";
import { notice } from "./notices.js";

const UNREACHABLE_STATUSES = [0, 502, 504];

/** The notice for a question that has no answer. Without `askAgain` it offers no actions. */
export function refusal({ request, result, prose, askAgain }) {
  const searchedAll = new Set(result.packages_searched.map((label) => label.split("@")[0])).size >= packages.size;
  const [isNear, searched] = [result.related?.length > 0, listed(result.packages_searched) || "this workspace"];
  const fallbackText = isNear
    ? `I don't know. The passages below are the nearest in ${searched}, but they may not answer this.`
    : `I don't know. Nothing in ${searched} answers this.`;
  const widen = () => askAgain({ package: null, version: null, compare_to: null, session_id: null });
  return notice({
    tone: "plain",
    symbol: "search",
    title: isNear ? "Not sure" : "No answer in these packages",
    text: [prose ?? el("p", {}, fallbackText), ...result.warnings.map((reason) => el("p.muted", {}, reason))],
    actions: askAgain && [
      request.package && !searchedAll && button("Search all packages", widen),
      button("Rephrase", () => suggest(request.prompt)),
      el("a.button", { href: "#/" }, "See what is covered"),
    ],
  });
}

export function clarification({ question, rationale, warnings = [] }, canReply) {
  return notice({
    tone: "asking",
    symbol: "question",
    title: question,
    text: [el("p", {}, rationale), ...warnings.map((reason) => el("p.muted", {}, reason))],
    actions: [canReply && button("Reply", focusQuestion)],
  });
}

export function failure(error, { request, retry, askAgain }) {
  const again = button("Retry", retry);
  if (error.name === "AbortError") {
    return notice({ tone: "plain", symbol: "stop", title: "Stopped", text: "Nothing was saved.", actions: [again] });
  }
  if (error.status === 429 && /budget/i.test(error.message)) {
    const anew = /new conversation/i.test(error.message);
    const actions = [anew ? button("Ask in a new conversation", () => askAgain({ session_id: null })) : again];
    return notice({ tone: "warning", symbol: "alert", title: "Budget spent", text: error.message, actions });
  }
  if (error.status === 429) return rateLimitNotice(error, again);
  if (UNREACHABLE_STATUSES.includes(error.status)) {
    const text = "The answer did not arrive. Check your connection; your question is kept.";
    return notice({ tone: "error", symbol: "alert", title: "Connection lost", text, actions: [again] });
  }
  const actions = [again, button("Edit the question", () => suggest(request.prompt))];
  return notice({ tone: "error", symbol: "alert", title: "That did not work", text: error.message, actions });
}

/** The notice for a rate limit. It counts the wait down, and then enables `again`. */
function rateLimitNotice({ message, waitSeconds }, again) {
  const [cause] = message.split(/(?<=\.) /); // the rest is a wait that would go stale, and advice for the operator
  const [countdown, until] = [el("p"), Date.now() + waitSeconds * 1000];
  function tick() {
    const left = Math.ceil((until - Date.now()) / 1000);
    countdown.textContent = `Your question is kept. You can send it again ${left > 0 ? `in ${left} s` : "now"}.`;
    again.disabled = left > 0;
    if (left > 0) setTimeout(tick, 1000);
  }
  tick();
  const text = [el("p", {}, cause), countdown];
  return notice({ tone: "warning", symbol: "info", title: "Please wait a moment", text, actions: [again] });
}
