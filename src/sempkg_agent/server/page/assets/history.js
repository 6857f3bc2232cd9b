// The reader's own conversations: list, search, rename, delete.

import { get, request } from "./api.js";
import { button, byId, el, fill, iconButton } from "./dom.js";
import { period } from "./format.js";
import { toast } from "./notices.js";

const PAGE = 50;
const TYPING_MS = 150;

const [list, search] = ["history", "history-search"].map(byId);
let latest = 0;
let typing;

search.addEventListener("input", () => {
  clearTimeout(typing);
  typing = setTimeout(refreshHistory, TYPING_MS);
});

export const addressOf = (id) => `#/c/${encodeURIComponent(id)}`;

/** List the first page, or the page after the conversations that are `shown`. */
export async function refreshHistory(shown = []) {
  const mine = (latest += 1);
  const q = search.value.trim();
  try {
    const page = await get("v1/sessions", { q, limit: PAGE, offset: shown.length });
    if (mine !== latest) return;
    const sessions = [...shown, ...page.sessions];
    const groups = [...Map.groupBy(sessions, (session) => period(session.updated_at))];
    fill(
      list,
      groups.flatMap(([name, members]) => [el("p.label", {}, name), el("ul", {}, members.map(row))]),
      !sessions.length && el("p.muted", {}, q ? "No conversation matches." : "No conversations yet."),
      sessions.length < page.total && button("Show older", () => refreshHistory(sessions), "quiet"),
    );
  } catch (error) {
    fill(
      list,
      el("p.muted", {}, `History is not available. ${error.message}`),
      button("Retry", () => refreshHistory(), "quiet"),
    );
  }
}

function row({ session_id: id, title }) {
  const item = el("li");
  const link = el(
    "a",
    { href: addressOf(id), title, "aria-current": location.hash === addressOf(id) && "page" },
    title,
  );
  const parts = [link, iconButton("pencil", "Rename", rename), iconButton("trash", "Delete", confirmDeletion)];

  function cancel() {
    fill(item, parts);
    link.focus();
  }

  async function change(method, body) {
    try {
      await request(`v1/sessions/${encodeURIComponent(id)}`, { method, body });
      if (method === "DELETE" && location.hash === addressOf(id)) location.replace("#/");
      await refreshHistory();
      ([...list.querySelectorAll("a")].find((each) => each.hash === addressOf(id)) ?? search).focus();
    } catch (error) {
      toast(error.message);
    }
  }

  function rename() {
    const input = el("input", { value: title, required: true, maxlength: 300, "aria-label": "Title" });
    function onsubmit(event) {
      event.preventDefault();
      change("PATCH", { title: input.value });
    }
    fill(item, el("form", { onsubmit }, input, el("button.quiet", {}, "Save")));
    input.select();
  }

  function confirmDeletion() {
    const keep = button("Keep", cancel, "quiet");
    fill(
      item,
      el(
        "div.confirm",
        {},
        button("Delete for good", () => change("DELETE"), "quiet.problem"),
        keep,
      ),
    );
    keep.focus();
  }

  item.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || link.isConnected) return;
    event.stopPropagation(); // or the drawer would close too
    cancel();
  });
  return fill(item, parts);
}
