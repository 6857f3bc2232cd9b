// Which view fills the page, its title, and the drawer that holds the sidebar on a narrow screen.

import { byId } from "./dom.js";
import { state, turnsOf, update, watch } from "./store.js";

const TITLE = document.title;
const TITLE_CHARS = 80;

export function startViews() {
  const close = () => update({ isDrawerOpen: false });
  byId("menu").addEventListener("click", () => update({ isDrawerOpen: true }));
  byId("close-drawer").addEventListener("click", close);
  byId("scrim").addEventListener("click", close);
  addEventListener("keydown", (event) => event.key === "Escape" && close());
  addEventListener("click", (event) => event.target.closest("a[href^='#/']") && close());
  matchMedia("(width < 56rem)").addEventListener("change", close);

  watch(({ route }) => [route.view, route.id], showView);
  watch(({ isDrawerOpen }) => [isDrawerOpen], showDrawer);
  watch(
    ({ caller, needsToken }) => [caller && !needsToken && titleOfView(caller)],
    (title) => (document.title = title ? `${title.slice(0, TITLE_CHARS)} · ${TITLE}` : TITLE),
  );
}

export const titleOf = (id) => state.conversations.get(id)?.title ?? turnsOf(id)[0]?.request.prompt;

/** A title stays in the browser's history, so where people sign in it gives no question away. */
function titleOfView({ locked }) {
  const { view, id } = state.route;
  if (view === "thread" && !locked) return titleOf(id);
  return {
    thread: "Conversation",
    shared: "Shared answer",
    gaps: "Gaps",
    changes: "Changes",
    check: "Check your code",
  }[view];
}

function showView(name) {
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = !part.dataset.view.includes(name);
  byId("main").className = name;
  byId("scroller").scrollTop = 0;
}

function showDrawer(isOpen) {
  if (isOpen === byId("main").inert) return;
  byId("app").classList.toggle("drawer-open", isOpen);
  byId("main").inert = isOpen;
  byId("menu").setAttribute("aria-expanded", isOpen);
  byId(isOpen ? "close-drawer" : "menu").focus();
}
