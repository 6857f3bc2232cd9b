// The open conversation.

import { get } from "./api.js";
import { markSent, markFinished } from "./composer.js";
import { button, byId, el, fill } from "./dom.js";
import { addressOf, refreshHistory } from "./history.js";
import { announce, notice } from "./notices.js";
import { keepScope, leavesConversation, pick, picked } from "./pickers.js";
import { sharesIn } from "./sharing.js";
import { Turn } from "./turn.js";
import { showView } from "./views.js";

const thread = byId("thread");

let open = { id: null };
let working = null;

export function stop() {
  working?.abort();
}

/** Leave the open conversation, and stop its work. */
export function closeConversation() {
  stop();
  open = { id: null };
  fill(thread);
  keepScope([]);
}

export async function openConversation(id) {
  closeConversation();
  const opening = open;
  showView("thread");
  try {
    const { title, turns: past } = await get(`v1/sessions/${encodeURIComponent(id)}`);
    const shares = await sharesIn(id);
    const turns = past.map(({ request }) => newTurn(request));
    await Promise.all(turns.map((turn, n) => turn.show({ ...past[n], shareId: shares.get(past[n].answer.answer_id) })));
    if (open !== opening) return;
    open.id = id;
    showView("thread", title);
    fill(
      thread,
      el("h1.unseen", {}, title),
      turns.map((turn) => turn.element),
    );
    pick(past.at(-1)?.request ?? {});
    keepScope(past.findLast(({ answer }) => answer.result)?.answer.result.packages_searched ?? []);
    turns.at(-1)?.element.scrollIntoView();
  } catch (error) {
    if (open === opening) fill(thread, loadError(error, id));
  }
}

export async function ask(prompt, scope = picked()) {
  if (working) return;
  if (leavesConversation()) closeConversation();
  const conversation = open;
  const turn = newTurn({ ...scope, prompt, session_id: conversation.id });
  if (!thread.querySelector(".turn h2")) fill(thread, el("h1.unseen", {}, "Conversation"));
  thread.append(turn.element);
  if (!conversation.id) showView("thread", prompt);
  turn.element.scrollIntoView();
  markSent(prompt);
  announce("Searching.");

  working = new AbortController();
  const answer = await turn.run(working.signal);
  working = null;
  markFinished({ answered: Boolean(answer) });
  if (open !== conversation) return;
  announce(turn.screenReaderText);
  if (answer && !conversation.id) {
    conversation.id = answer.session_id;
    history.pushState(null, "", addressOf(answer.session_id));
  }
  if (answer?.result) keepScope(answer.result.packages_searched);
  if (answer) refreshHistory();
}

function newTurn(request) {
  return new Turn(request, (changes, { replacing } = {}) => {
    if (working) return;
    replacing?.element.remove();
    if (changes.session_id === null) closeConversation(); // a conversation keeps its scope and its budget
    if ("package" in changes) pick(changes);
    ask(request.prompt, { ...request, ...changes });
  });
}

function loadError(error, id) {
  const isGone = error.status === 404;
  const message = notice({
    tone: isGone ? "plain" : "error",
    symbol: "info",
    title: isGone ? "No such conversation" : "The conversation could not be opened",
    text: isGone ? "It was deleted, or it belongs to someone else or to another browser." : error.message,
    actions: [isGone ? el("a.button", { href: "#/" }, "Start a new one") : button("Retry", () => openConversation(id))],
  });
  return el("div.turn", {}, el("h1.unseen", {}, "Conversation"), message);
}
