// Each way in which a question gets no answer, with what to do next.

import { askAnew, discard, retry } from "./asking.js";
import { focusQuestion, settleFocus, suggest } from "./composer.js";
import { button, el } from "./dom.js";
import { notice } from "./notices.js";
import { UNPICKED, withoutMentions } from "./scope.js";
import { state } from "./store.js";
import { allPlain } from "./wording.js";

const MAX_NAMED = 4;
const KEPT = "Your question is kept.";

/** How each code of failure is told. Without a `text`, the failure's own message stands. */
const FAILURES = {
  stopped: { tone: "plain", symbol: "stop", title: "Stopped", text: KEPT },
  unreachable: { title: "Connection lost", text: `The answer did not arrive. Check your connection. ${KEPT}` },
  busy: { tone: "warning", symbol: "info", title: "Please wait a moment", waits: true },
  rate_limit: { tone: "warning", symbol: "info", title: "Please wait a moment", waits: true },
  budget: { tone: "warning", title: "Budget spent" },
  conversation_budget: { tone: "warning", title: "Budget spent", needsNewConversation: true },
  not_found: { title: "This conversation was deleted", text: KEPT, needsNewConversation: true },
};

const remarks = (messages) => allPlain(messages).map((text) => el("p.muted", {}, text));

/** The notice for a question that has no answer in the packages. `prose` is the model's, if there is one. */
export function refusal(turn, prose) {
  const { related = [], packages_searched: labels, summary, warnings } = turn.answer.result;
  const isNarrow = new Set(labels.map((label) => label.split("@")[0])).size < state.packages.size;
  const searched = labels.length > MAX_NAMED ? `the ${labels.length} packages` : labels.join(", ") || "this workspace";
  const text = related.length
    ? `I don't know. The passages below are the nearest in ${searched}, but they may not answer this.`
    : `I don't know. Nothing in ${searched} answers this.`;
  const reasons = prose || summary.startsWith("I don't know") ? warnings : [summary, ...warnings];
  return notice({
    tone: "plain",
    symbol: "search",
    title: related.length ? "Not sure" : "No answer in these packages",
    text: [prose ?? el("p", {}, text), ...remarks(reasons)],
    actions: turn.key && [
      turn.request.package && isNarrow && button("Search all packages", () => askAnew(turn, everywhere(turn))),
      button("Rephrase", () => suggest(turn.request.prompt)),
      el("a.button", { href: "#/" }, "See what is covered"),
    ],
  });
}

const everywhere = ({ request }) => ({ ...UNPICKED, prompt: withoutMentions(request.prompt) });

export function clarification({ key, answer }) {
  const { question, rationale, warnings = [] } = answer.clarification;
  return notice({
    tone: "asking",
    symbol: "question",
    title: question,
    text: [el("p", {}, rationale), ...remarks(warnings)],
    actions: [key && button("Reply", focusQuestion)],
  });
}

export function failure(turn) {
  const { code, message, retryAt } = turn.failure;
  const told = { tone: "error", symbol: "alert", title: "That did not work", text: message, ...FAILURES[code] };
  const action = (label, act, kind) =>
    button(
      label,
      () => {
        act(turn);
        settleFocus(); // the button is gone
      },
      kind,
    );
  const again = told.needsNewConversation ? action("Ask in a new conversation", askAnew) : action("Retry", retry);
  function edit() {
    const { prompt, package: name, version, compare_to: other } = turn.request;
    discard(turn);
    suggest(prompt, { package: name, version, compare_to: other });
  }
  return notice({
    ...told,
    text: [el("p", {}, told.text), told.waits && countdown(retryAt, again)].filter(Boolean),
    actions: [again, button("Edit the question", edit), action("Discard", discard, "quiet")],
  });
}

/** A line that counts down to `time`, and then enables `again`. */
function countdown(time, again) {
  const line = el("p");
  function tick() {
    const left = Math.ceil((time - Date.now()) / 1000);
    line.textContent = `${KEPT} You can send it again ${left > 0 ? `in ${left} s` : "now"}.`;
    again.disabled = left > 0;
    if (left > 0) setTimeout(tick, 1000);
  }
  tick();
  return line;
}
