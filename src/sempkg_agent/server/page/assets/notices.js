// Telling the reader what happened.

import { mayPass } from "./api.js";
import { byId, el, icon, withCode } from "./dom.js";
import { allPlain } from "./wording.js";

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
export function notice({ tone, symbol, title, text, actions }) {
  return el(
    `div.notice.${tone}`,
    {},
    icon(symbol),
    el(
      "div",
      {},
      title && el("p.notice-title", {}, title),
      typeof text === "string" ? el("p", {}, text) : text,
      actions?.some(Boolean) && el("div.actions", {}, actions),
    ),
  );
}

/** A notice for each of the server's warnings. */
export const warnings = (messages) =>
  allPlain(messages).map((text) => notice({ tone: "warning", symbol: "alert", text: el("p", {}, withCode(text)) }));

/** Say why something could not be fetched. While the cause may pass, the page tries again by itself. */
export const whyNotLoaded = (error) => `${error.message}${mayPass(error) ? " Trying again…" : ""}`;

export const loadError = (title, error) => notice({ tone: "error", symbol: "alert", title, text: whyNotLoaded(error) });
