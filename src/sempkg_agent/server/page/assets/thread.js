// The open conversation.

import { arrange, byId, el } from "./dom.js";
import { loadError, notice } from "./notices.js";
import { openId, state, turnsOf, watch } from "./store.js";
import { TurnView } from "./turn.js";
import { titleOf } from "./views.js";

const thread = byId("thread");
const heading = el("h1.unseen");

let views = new Map();

export function startThread() {
  for (const skip of document.querySelectorAll(".to-answer")) skip.addEventListener("click", focusAnswer);
  watch(({ turns, conversations, comments, packages }) => [openId(), turns, conversations, comments, packages], show);
}

function show(id) {
  const [conversation, before] = [state.conversations.get(id), views];
  const turns = conversation?.status === "loading" ? [] : turnsOf(id);
  views = new Map(turns.map((turn) => [turn.key, before.get(turn.key) ?? new TurnView(turn)]));
  heading.textContent = titleOf(id) ?? "Conversation";
  const elements = [...views.values()].map((view) => view.element);
  arrange(thread, heading, trouble(conversation), elements);
  for (const turn of turns) views.get(turn.key).show(turn);

  const last = turns.at(-1);
  const isOpening = !turns.some((turn) => before.has(turn.key));
  if (last && !before.has(last.key) && (isOpening || last.progress)) elements.at(-1).scrollIntoView();
  for (const skip of document.querySelectorAll(".to-answer")) skip.hidden = !last;
}

/** Move the focus to the last answer's first citation, or else to the first thing in it that can be used. */
function focusAnswer() {
  const outcome = thread.lastElementChild.querySelector(".outcome");
  (outcome.querySelector(".cite") ?? outcome.querySelector("button:enabled, a, summary"))?.focus();
}

function trouble({ status, error } = {}) {
  if (status === "failed") return el("div.turn", {}, loadError("The conversation could not be opened", error));
  if (status !== "missing") return null;
  const missing = notice({
    tone: "plain",
    symbol: "info",
    title: "No such conversation",
    text: "It was deleted, or it belongs to someone else or to another browser.",
    actions: [el("a.button", { href: "#/" }, "Start a new one")],
  });
  return el("div.turn", {}, missing);
}
