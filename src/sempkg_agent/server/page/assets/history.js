// The list of the caller's conversations. It is one stop for the Tab key, and the arrows move within it.

import { stop } from "./asking.js";
import { listOlder, refreshHistory, remove, rename } from "./conversations.js";
import { arrange, button, byId, el, iconButton } from "./dom.js";
import { period } from "./format.js";
import { toast, whyNotLoaded } from "./notices.js";
import { conversationAddress } from "./routes.js";
import { openId, state, updatePart, watch } from "./store.js";
import { titleOf } from "./views.js";

const TYPING_MS = 150;
const MAX_TITLE_CHARS = 300;

const [list, search] = ["history", "history-search"].map(byId);
const older = button("Show older", listOlder, "quiet");

/** The elements that are shown, by what they show. Those that stay keep their focus and what was typed in them. */
let elements = new Map();

export function startHistory() {
  let typing;
  search.addEventListener("input", () => {
    updatePart("history", { query: search.value });
    clearTimeout(typing);
    typing = setTimeout(() => refreshHistory(0), TYPING_MS);
  });
  list.addEventListener("focusin", markTabStop);
  list.addEventListener("keydown", moveFocus);
  watch(({ history }) => [history, openId(), unsavedIds().join()], show);
}

/** The conversations with a question that the server does not hold. */
function unsavedIds() {
  const unsaved = [...state.turns.values()].filter((turn) => !turn.answer?.saved);
  return [...new Set(unsaved.map((turn) => turn.request.session_id))].reverse();
}

function show({ query, sessions, total, error, editing }, currentId) {
  const [before, unsaved] = [elements, unsavedIds()];
  function kept(key, make) {
    elements.set(key, before.get(key) ?? make());
    return elements.get(key);
  }
  function item({ session_id: id, title, isUnlisted }) {
    const mode = editing?.id === id && editing.mode;
    if (mode) return kept(`${mode} ${id}`, () => (mode === "rename" ? renaming : confirming)(id, title));
    const element = kept(`row ${id} ${isUnlisted} ${title}`, () => row(id, title, isUnlisted));
    element.firstChild.ariaCurrent = id === currentId ? "page" : null;
    element.classList.toggle("unsaved", unsaved.includes(id));
    return element;
  }
  elements = new Map();
  const unlisted = unsaved
    .filter((id) => !query && !sessions?.some((session) => session.session_id === id))
    .map((id) => ({ session_id: id, title: titleOf(id), isUnlisted: true }));
  const all = [...unlisted, ...(sessions ?? [])];
  const groups = Map.groupBy(all, (session) => (session.isUnlisted ? "Not saved yet" : period(session.updated_at)));
  arrange(
    list,
    error && el("p.muted", {}, `History is not available. ${whyNotLoaded(error)}`),
    [...groups].flatMap(([name, members]) => [
      kept(`label ${name}`, () => el("p.label", {}, name)),
      arrange(
        kept(`list ${name}`, () => el("ul")),
        members.map(item),
      ),
    ]),
    sessions && !all.length && el("p.muted", {}, query.trim() ? "No conversation matches." : "No conversations yet."),
    sessions && sessions.length < total && older,
  );
  markTabStop();
}

function row(id, title, isUnlisted) {
  function edit(mode) {
    updatePart("history", { editing: { id, mode } });
    list.querySelector("input, .confirm button:last-child").focus();
    list.querySelector("input")?.select();
  }
  const tools = [
    iconButton("pencil", "Rename", () => edit("rename")),
    iconButton("trash", "Delete", () => edit("delete")),
  ];
  return el("li", {}, el("a", { href: conversationAddress(id), title, dir: "auto" }, title), !isUnlisted && tools);
}

function renaming(id, title) {
  const input = el("input", { value: title, required: true, maxlength: MAX_TITLE_CHARS, "aria-label": "Title" });
  function onsubmit(event) {
    event.preventDefault();
    if (input.value.trim()) finish(id, rename(id, input.value), "The title was not changed.");
  }
  const actions = el(
    "div",
    {},
    el("button.quiet", {}, "Save"),
    button("Cancel", () => finish(id), "quiet"),
  );
  return editor(id, el("form", { onsubmit }, input, actions));
}

function confirming(id, title) {
  function confirm() {
    stop(id);
    finish(id, remove(id), "The conversation was not deleted.");
  }
  const question = el(
    "p",
    {},
    "Delete ",
    el("q", { dir: "auto" }, title),
    "? Its answers, votes and shared links go too.",
  );
  const actions = el(
    "div",
    {},
    button("Delete for good", confirm, "quiet.problem"),
    button("Keep", () => finish(id), "quiet"),
  );
  return editor(id, el("div.confirm", {}, question, actions));
}

function editor(id, content) {
  function onkeydown(event) {
    if (event.key !== "Escape") return;
    event.stopPropagation(); // or the drawer would close too
    finish(id);
  }
  return el("li.editing", { onkeydown }, content);
}

/** Close a conversation's editor once `change` is made. If that fails, it stays open with what was typed. */
async function finish(id, change, failed) {
  try {
    await change;
    updatePart("history", { editing: null });
    (links().find((link) => link.hash === conversationAddress(id)) ?? search).focus();
  } catch (error) {
    toast(`${failed} ${error.message}`);
  }
}

const links = () => [...list.querySelectorAll("a")];

function markTabStop() {
  const rows = links().map((link) => link.parentElement);
  const active =
    rows.find((each) => each.contains(document.activeElement)) ?? rows.find((each) => each.firstChild.ariaCurrent);
  for (const each of rows)
    for (const control of each.children) control.tabIndex = each === (active ?? rows[0]) ? 0 : -1;
}

function moveFocus(event) {
  const [all, step] = [links(), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  const at = all.findIndex((link) => link.parentElement.contains(event.target));
  if (!step || at < 0) return;
  event.preventDefault();
  all[at + step]?.focus();
}
