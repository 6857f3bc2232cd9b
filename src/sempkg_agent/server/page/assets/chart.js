// Questions per day as bars, each split into those that were answered and the rest.

import { el } from "./dom.js";
import { counted } from "./format.js";

const dayOf = ({ date }) =>
  new Date(date).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

export function chart(days) {
  const most = Math.max(1, ...days.map((day) => day.questions));
  const describe = (day) => `${dayOf(day)}: ${counted(day.questions, "question")}, ${day.answered} answered`;
  function part(kind, count) {
    const element = el(`span.${kind}`);
    element.style.height = `${(100 * count) / most}%`;
    return element;
  }
  const bars = days.map((day) =>
    el(
      "div",
      { title: describe(day) },
      part("unanswered", day.questions - day.answered),
      part("answered", day.answered),
    ),
  );
  const summary =
    days
      .filter((day) => day.questions)
      .map(describe)
      .join("; ") || "No questions";
  return el(
    "figure.chart",
    {},
    el(
      "figcaption",
      {},
      el("span.label", {}, "Questions per day (UTC)"),
      el("span", {}, el("i.answered"), "Answered"),
      el("span", {}, el("i.unanswered"), "Not answered"),
    ),
    el("div.bars", { role: "img", "aria-label": summary, "data-most": most }, bars),
    el("div.axis", {}, el("span", {}, dayOf(days[0])), el("span", {}, dayOf(days.at(-1)))),
  );
}
