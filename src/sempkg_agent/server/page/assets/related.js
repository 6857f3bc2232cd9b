// Passages that are not claimed to be the answer: the nearest ones in place of it, or further ones after it.

import { el, rendered } from "./dom.js";
import { placeOf } from "./format.js";

const OPEN_NEAREST = 2;

/** `views` are the server's renderings of `related`. */
export function relatedPassages({ status, related = [] }, views) {
  if (!related.length) return null;
  const isNearest = status === "not_found";
  const passage = (excerpt, n) =>
    el(
      "details",
      { open: isNearest && n < OPEN_NEAREST },
      el("summary", {}, el("b", {}, titleOf(excerpt)), " ", el("span.muted", {}, placeOf(excerpt))),
      views[n] ? rendered("div.prose", views[n]) : el("pre.saved", {}, excerpt.snippet),
    );
  return el("div.related", {}, el("h3.label", {}, isNearest ? "Nearest passages" : "Also see"), related.map(passage));
}

const titleOf = ({ symbol, file }) => (symbol ?? file).split(" > ").slice(-2).join(" > ");
