// The rows of a list of changes or of findings.

import { button, el, fill } from "./dom.js";
import { placeOf } from "./format.js";

const PAGE = 100;

/** A line that unfolds into the excerpts of the old and the new version. */
export function cited(summary, { old, new: newer }) {
  const side = (name, excerpt) =>
    excerpt &&
    el(
      `div.side.${name.toLowerCase()}`,
      {},
      el("p.muted", {}, el("span.side-tag", {}, name), " ", placeOf(excerpt)),
      el("pre.saved", { tabindex: 0 }, excerpt.snippet),
    );
  return el("details", {}, el("summary", {}, summary), el("div.cards.sides", {}, side("Old", old), side("New", newer)));
}

/** The rows of the first items, and a button that gives way to the next. */
export function pages(items, toRow) {
  const more = el("li.more");
  function showMore() {
    const rows = pages(items.slice(PAGE), toRow).filter(Boolean);
    more.replaceWith(...rows);
    rows[0].querySelector("summary").focus();
  }
  const left = items.length - PAGE;
  return [
    ...items.slice(0, PAGE).map(toRow),
    left > 0 && fill(more, button(`Show more (${left.toLocaleString("en")} left)`, showMore)),
  ];
}
