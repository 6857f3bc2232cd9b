// The page's addresses. They stand in the fragment, which reaches no proxy's log and no `Referer`.

import { update } from "./store.js";

const address = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;
const decoded = (part) => new URLSearchParams(`part=${part}`).get("part"); // which no stray % makes fail

export const conversationAddress = (id) => address("c", id);
export const shareAddress = (id) => address("s", id);

/** `view` is "changes" or "check". */
export const upgradeAddress = (view, { package: name, old, new: newer }) => address(view, name, old, newer);

/** Put the route that the address names into the state. */
export function readAddress() {
  update({ route: parse(location.hash.split("/").slice(1).map(decoded)), isDrawerOpen: false });
}

export function go(hash, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  readAddress();
}

function parse([view, id = "", old, newer]) {
  if (view === "c" && id) return { view: "thread", id };
  if (view === "s") return { view: "shared", id };
  if (view === "changes" || view === "check") return { view, package: id, old, new: newer };
  return { view: view === "gaps" ? view : "landing" };
}
