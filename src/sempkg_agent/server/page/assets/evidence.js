// The sources beside an answer. A chip leads to its card, and the card back to the chip.

import { el } from "./dom.js";
import { sourceCard } from "./source.js";

/** `views` are the server's renderings of `findings`. A quoted answer has shown the prose, so its cards show lines. */
export function evidence(findings, views, prose, isQuoted) {
  const cards = findings.map((finding, n) => sourceCard(n + 1, finding, views[n], { asProse: !isQuoted }));
  cards.forEach((card, n) => link(card, [...prose.querySelectorAll(`.cite[data-n="${n + 1}"]`)]));
  const verified = findings.filter((finding) => finding.verified).length;
  const tally = el(
    verified < findings.length ? "span.problem" : "span",
    {},
    `${verified} of ${findings.length} verified`,
  );
  return el("div.evidence", {}, el("header", {}, el("h3.label", {}, "Sources"), tally), el("div.cards", {}, cards));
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
