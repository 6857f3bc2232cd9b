// Which view fills the page, and the drawer that holds the sidebar on a narrow screen.

import { byId } from "./dom.js";

const TITLE = document.title;

/** `name` is "landing", "thread", "shared" or "gaps". */
export function showView(name, title) {
  for (const part of document.querySelectorAll("[data-view]")) part.hidden = !part.dataset.view.includes(name);
  byId("main").className = name;
  byId("scroller").scrollTop = 0;
  document.title = title ? `${title.slice(0, 80)} · ${TITLE}` : TITLE;
}

export function showDrawer(isOpen) {
  if (isOpen === byId("main").inert) return;
  byId("app").classList.toggle("drawer-open", isOpen);
  byId("main").inert = isOpen;
  byId("menu").setAttribute("aria-expanded", isOpen);
  (isOpen ? document.querySelector(".brand") : byId("menu")).focus();
}
