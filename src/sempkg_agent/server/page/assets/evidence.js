// The sources beside an answer. A chip leads to its card, and the card back to the chip.

import { pairIn } from "./corpus.js";
import { el } from "./dom.js";
import { sourceCard } from "./source.js";

const SIDES = { old: "Old", new: "New" };

/** `views` are the server's renderings of `findings`. A quoted answer has shown the prose, so its cards show lines. */
export function evidence({ findings, packages_searched: searched }, views, prose, isQuoted) {
  const cards = findings.map((finding, n) => sourceCard(n + 1, finding, views[n], { asProse: !isQuoted }));
  cards.forEach((card, n) => link(card, [...prose.querySelectorAll(`.cite[data-n="${n + 1}"]`)]));
  const verified = findings.filter((finding) => finding.verified).length;
  const flags = prose.querySelectorAll(".flag").length; // what is unverified and has no card
  const tally = el(
    verified < findings.length || flags ? "span.problem" : "span",
    {},
    `${verified} of ${findings.length} match their files`,
    flags > 0 && `; ${flags} more unverified`,
  );
  const shown = pairIn(searched) ? sideBySide(cards, findings, searched) : el("div.cards", {}, cards);
  return el("div.evidence", {}, el("header", {}, el("h3.label", {}, "Sources"), tally), shown);
}

/** A column for each version. A citation of neither cannot have been verified, and stands under both. */
function sideBySide(cards, findings, searched) {
  const on = (side) => cards.filter((_, n) => (findings[n].side ?? null) === side);
  const column = (side, n) =>
    el(
      `div.side.${side}`,
      { role: "group", "aria-label": `${SIDES[side]} version, ${searched[n]}` },
      el("h4", {}, el("span.side-tag", {}, SIDES[side]), " ", searched[n]),
      on(side).length ? on(side) : el("p.muted", {}, "Nothing is cited from this version."),
    );
  return el("div.cards.sides", {}, Object.keys(SIDES).map(column), on(null));
}

function link(card, chips) {
  const group = [card, ...chips];
  const light = (isLit) => () => group.forEach((each) => each.classList.toggle("lit", isLit));
  for (const each of group) {
    for (const type of ["pointerenter", "focusin"]) each.addEventListener(type, light(true));
    for (const type of ["pointerleave", "focusout"]) each.addEventListener(type, light(false));
  }
  let origin = chips[0];
  for (const chip of chips) {
    chip.addEventListener("click", () => {
      origin = chip;
      card.focus({ preventScroll: true });
      card.scrollIntoView({ block: "nearest", behavior: "smooth" });
    });
  }
  card.querySelector(".number").addEventListener("click", () => origin?.focus());
  card.addEventListener("keydown", (event) => event.key === "Escape" && origin?.focus());
}
