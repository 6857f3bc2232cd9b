// Asking a question, and what can be done with it afterwards. A turn runs on whatever the tab shows meanwhile.
//
// A turn is `{ key, request, place }`, and then has one of: `progress` while it runs; `failure`; or `answer`, with its
// `rendering`, its `vote` and its `shareId`. The request is fixed when the turn is made, so it can be sent again.

import { ApiError, frames } from "./api.js";
import { conversationsChanged } from "./conversations.js";
import { refreshCorpus } from "./corpus.js";
import { conversationAddress, go } from "./routes.js";
import { draftOf, lastSaved, nextScope } from "./scope.js";
import { openId, state, turnsOf, until, update, updateEntry, updateTurn, withEntry } from "./store.js";

const NO_PROGRESS = { steps: [], text: "", isCorrection: false };

const controllers = new Map();

export const isBusy = (id) => turnsOf(id).some((turn) => turn.progress);

/** Send what is in the question box, with the scope that the pickers show. */
export async function sendDraft() {
  const [id, { route, drafts }] = [openId(), state];
  const status = () => state.conversations.get(id)?.status;
  await until(() => status() !== "loading" || state.route !== route);
  const prompt = draftOf(id).text.trim();
  const hasMovedOn = state.route !== route || state.drafts !== drafts; // then the text stays in the box
  if (hasMovedOn || !prompt || isBusy(id) || status() === "failed") return;
  const { fields, isAnew } = nextScope();
  const question = { ...fields, prompt, model: state.model };
  const unanswered = turnsOf(id).find(({ failure, request }) => failure && isSame(question, request));
  if (unanswered && !isAnew) retry(unanswered);
  else if (isAnew) begin(question, "");
  else begin(question, id, lastSaved(id)?.answer.answer_id);
  updateEntry("drafts", id, null);
}

/** Send a turn that got no answer again, under the same id. If the server did answer it, that answer comes. */
export function retry(turn) {
  if (!isBusy(turn.request.session_id)) run(turn.key);
}

/** Ask an answered question once more, going on from the turn that it went on from. */
export function askAgain({ key, request }) {
  const turns = turnsOf(request.session_id).filter((turn) => turn.answer?.saved || turn.key === key);
  const before = turns[turns.findIndex((turn) => turn.key === key) - 1];
  if (!isBusy(request.session_id)) begin(request, request.session_id, request.follows ?? before?.answer.answer_id);
}

/** Ask a turn's question in a new conversation, which has a scope and a budget of its own. */
export function askAnew(turn, changes) {
  if (turn.failure) discard(turn);
  begin({ ...turn.request, ...changes }, "");
}

export function stop(id) {
  for (const { key } of turnsOf(id)) controllers.get(key)?.abort();
}

/** Remove a turn that got no answer. If that leaves no conversation, what was typed there moves to a new one. */
export function discard({ key, request: { session_id: id } }) {
  updateEntry("turns", key, null);
  if (turnsOf(id).length) return;
  const text = [draftOf("").text, draftOf(id).text].filter(Boolean).join("\n");
  update({ drafts: withEntry(withEntry(state.drafts, id, null), "", { text }) });
  go("#/", { replace: true });
}

/** Go on with the turns that a reload cut off. */
export function resume() {
  for (const turn of state.turns.values()) if (!turn.failure) run(turn.key);
}

/** Make a turn in the conversation `id`, or in a new one if that is empty. It `follows` an answer's id, or nothing. */
function begin(question, id, follows) {
  const [key, sessionId] = [randomId(), id || randomId()];
  const request = { ...question, session_id: sessionId, turn_id: key, follows: follows ?? "" };
  update({
    turns: withEntry(state.turns, key, { key, request, place: turnsOf(sessionId).length, progress: NO_PROGRESS }),
    conversations: withEntry(state.conversations, sessionId, { status: "ready" }),
  });
  if (!id) go(conversationAddress(sessionId));
  run(key);
}

async function run(key) {
  const { request } = state.turns.get(key);
  controllers.set(key, new AbortController());
  updateTurn(key, { progress: NO_PROGRESS, failure: null });
  try {
    const onProgress = (progress) => updateTurn(key, { progress });
    updateTurn(key, { progress: null, ...(await receive(request, controllers.get(key).signal, onProgress)) });
  } catch (error) {
    const { code, message, retryAt } = error.name === "AbortError" ? { code: "stopped" } : error;
    updateTurn(key, { progress: null, failure: { code, message, retryAt } });
  } finally {
    controllers.delete(key);
    conversationsChanged();
    refreshCorpus();
  }
}

async function receive(request, signal, onProgress) {
  let progress = NO_PROGRESS;
  for await (const frame of frames(request, signal)) {
    const { rendering, ...answer } = frame;
    if (frame.type === "final") return { answer, rendering, steps: progress.steps };
    if (frame.type === "clarification") return { answer: { ...answer, clarification: frame }, steps: progress.steps };
    if (frame.type === "error") throw new ApiError(frame.code ?? "failed", frame.message, frame.retry_after ?? 0);
    onProgress((progress = advanced(progress, frame)));
  }
  throw new ApiError("unreachable");
}

function advanced(progress, frame) {
  if (frame.type === "answer_delta") return { ...progress, text: progress.text + frame.text };
  if (frame.type === "answer_reset" && !frame.reason) return { ...progress, text: "" };
  if (frame.type === "answer_reset") return { steps: [...progress.steps, frame], text: "", isCorrection: true };
  const isStep = ["reasoning", "tool_call", "tool_error"].includes(frame.type);
  return isStep ? { ...progress, steps: [...progress.steps, frame] } : progress;
}

const isSame = (question, request) => Object.entries(question).every(([name, value]) => request[name] === value);

/** `crypto.randomUUID` is not there on plain HTTP. */
const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
