// Under an answer: how it was made, and what the reader can do with it.

import { askAgain } from "./asking.js";
import { copy } from "./clipboard.js";
import { el, iconButton } from "./dom.js";
import { feedback } from "./feedback.js";
import { counted, dollars, duration, listed } from "./format.js";
import { sharing } from "./sharing.js";
import { state } from "./store.js";

const CONFIDENCE_MEANING = "The estimated chance that these lines answer the question";

export class FooterView {
  #parts;

  /** An answer that was not saved can be neither shared nor rated. */
  constructor({ key, answer }) {
    this.#parts = answer.saved ? [sharing(key), feedback(key)] : [];
    const [shares, votes] = this.#parts;
    const again = iconButton("retry", "Ask again", () => askAgain(state.turns.get(key)));
    const facts = [originFacts(answer.usage.model, answer.result), usageFacts(answer.usage)];
    const tools = [copyButton(answer), shares?.button, again, votes?.thumbs];
    this.element = el("footer", {}, row(facts, tools), votes?.box, shares?.box);
  }

  show(turn) {
    for (const part of this.#parts) part.show(turn);
  }
}

/** A link tells neither what the answer cost nor how it was rated. */
export const sharedFooter = (answer) =>
  el("footer", {}, row(originFacts(answer.usage.model, answer.result), [copyButton(answer)]));

const row = (facts, tools) => el("div.footer-row", {}, el("ul.facts", {}, ...facts), el("div.tools", {}, ...tools));

const copyButton = ({ markdown }) =>
  iconButton("copy", "Copy as Markdown", () => copy(markdown, "Copied as Markdown."));

const fact = (text, title) => el("li", { title }, text);

const confidenceText = (confidence) => `${Math.min(Math.round(100 * confidence), 99)}% sure`;

function originFacts(model, result) {
  const searched = result?.packages_searched ?? [];
  return [
    fact(model === "local" ? "Quoted, no model" : model),
    result?.status === "answered" && result.confidence && fact(confidenceText(result.confidence), CONFIDENCE_MEANING),
    searched.length > 0 && fact(`Searched ${listed(searched, 3)}`, searched.join(", ")),
  ];
}

function usageFacts(usage) {
  const tokens = usage.input_tokens + usage.output_tokens;
  const isSpent = tokens > 0 || usage.model !== "local";
  return [
    fact(duration(usage.elapsed_ms)),
    isSpent && fact(counted(tokens, "token"), `${usage.input_tokens} in, ${usage.output_tokens} out`),
    isSpent && fact(usage.cost_usd === null ? "cost unknown" : dollars(usage.cost_usd)),
    usage.cached && fact("cached"),
  ];
}
