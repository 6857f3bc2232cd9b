// The caller's conversations on the server: listing, opening, renaming and deleting them.

import { get, latestOnly, mayPass, post, request } from "./api.js";
import { go } from "./routes.js";
import { openId, state, turnsOf, update, updateEntry, updatePart, withEntry } from "./store.js";
import { tellOtherTabs } from "./tabs.js";

const PAGE = 50;
const MAX_LISTED = 200; // by the server, at once

const [listing, opening] = [latestOnly(), latestOnly()];
const pathOf = (id) => `v1/sessions/${encodeURIComponent(id)}`;

/** List the conversations again: as many as are listed now, or `count`. */
export function refreshHistory(count = state.history.sessions?.length ?? 0) {
  const query = { q: state.history.query.trim() };
  return listing(
    async (signal) => {
      const { items, total } = await paged("v1/sessions", "sessions", query, Math.max(count, PAGE), signal);
      updatePart("history", { sessions: items, total, error: null });
    },
    (error) => updatePart("history", { error }),
  );
}

export const listOlder = () => refreshHistory(state.history.sessions.length + PAGE);

export function conversationsChanged() {
  tellOtherTabs("conversations");
  return refreshHistory();
}

/** Fetch the open conversation, and keep the turns that only this tab has. */
export function refreshConversation() {
  const id = openId();
  const isShown = state.conversations.get(id)?.status === "ready";
  if (!id || (isShown && turnsOf(id).every((turn) => turn.progress))) return; // the server has nothing yet
  if (!isShown) updateEntry("conversations", id, { status: "loading" });
  return opening(
    (signal) => load(id, signal),
    (error) =>
      state.conversations.get(id).status === "ready" || updateEntry("conversations", id, { status: "failed", error }),
  );
}

export async function rename(id, title) {
  const renamed = await request(pathOf(id), { method: "PATCH", body: { title } });
  if (state.conversations.has(id)) updateEntry("conversations", id, { title: (await renamed.json()).title });
  await conversationsChanged();
}

export async function remove(id) {
  await request(pathOf(id), { method: "DELETE" }).catch(unlessGone);
  update({
    turns: new Map([...state.turns].filter(([, turn]) => turn.request.session_id !== id)),
    drafts: withEntry(state.drafts, id, null),
    conversations: withEntry(state.conversations, id, { status: "missing" }),
  });
  if (openId() === id) go("#/", { replace: true });
  await conversationsChanged();
}

/** Have the server render a result. One that is too large for that gives null, and is shown as plain text. */
export function render(result, model, signal) {
  if (!result) return null;
  const { answer: text, findings, related, unsupported } = result;
  return post("v1/page/answer", { text, findings, related, unsupported, is_quoted: model === "local" }, signal).catch(
    (error) => (mayPass(error) || signal.aborted ? Promise.reject(error) : null),
  );
}

export function unlessGone(error) {
  if (error.code !== "not_found") throw error;
}

async function load(id, signal) {
  const before = state.turns;
  const found = await get(pathOf(id), null, signal).catch(unlessGone);
  const stored = found ? await storedTurns(id, found.turns, signal) : [];
  const turns = merged(stored, turnsOf(id), (turn) => turn.progress || turn !== before.get(turn.key));
  const others = [...state.turns.values()].filter((turn) => turn.request.session_id !== id);
  const status = turns.length ? "ready" : "missing";
  update({
    turns: new Map([...others, ...turns].map((turn) => [turn.key, turn])),
    conversations: withEntry(state.conversations, id, { status, title: found?.title }),
  });
}

/** Join the server's turns with this tab's. Of those, one counts if it is not saved, or `isNewer` than the reply. */
function merged(stored, here, isNewer) {
  const turns = [...stored];
  for (const turn of here) {
    const at = turns.findIndex(({ key }) => key === turn.key);
    if (at >= 0 && isNewer(turn)) turns[at] = turn;
    if (at < 0 && (isNewer(turn) || !turn.answer?.saved)) turns.splice(turn.place ?? turns.length, 0, turn);
  }
  return turns;
}

async function storedTurns(id, past, signal) {
  const { items: shares } = await paged("v1/shares", "shares", { session_id: id }, Infinity, signal);
  const turns = past.map(async ({ request: asked, answer, rating, comment }) => {
    const key = asked.turn_id ?? answer.answer_id;
    const shown = state.turns.get(key);
    return {
      ...(shown?.answer ? shown : { answer, rendering: await render(answer.result, answer.usage.model, signal) }),
      key,
      request: { ...asked, session_id: id },
      vote: { rating, comment },
      shareId: shares.find((share) => share.answer_id === answer.answer_id)?.share_id,
    };
  });
  return Promise.all(turns);
}

/** Fetch the first `count` items of a list that comes in pages. */
async function paged(path, name, query, count, signal) {
  const items = [];
  for (;;) {
    const limit = Math.min(count - items.length, MAX_LISTED);
    const page = await get(path, { ...query, limit, offset: items.length }, signal);
    items.push(...page[name]);
    if (page[name].length < limit || items.length >= count) return { items, total: page.total };
  }
}
