// Telling the reader what happened.

import { byId, el, icon } from "./dom.js";

const TOAST_MS = 6000;

let toastTimer;

/** Announce `text` to screen readers only. Nothing else on the page is live, so nothing is heard twice. */
export function announce(text) {
  byId("announcer").replaceChildren(el("p", {}, text));
}

export function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
}

/** Build a notice box. `tone` is "plain", "asking", "warning" or "error". */
export function notice({ tone, symbol, title, text, actions = [] }) {
  return el(
    `div.notice.${tone}`,
    {},
    icon(symbol),
    el(
      "div",
      {},
      title && el("p.notice-title", {}, title),
      typeof text === "string" ? el("p", {}, text) : text,
      actions.some(Boolean) && el("div.actions", {}, actions),
    ),
  );
}

export const warning = (text) => notice({ tone: "warning", symbol: "alert", text });
