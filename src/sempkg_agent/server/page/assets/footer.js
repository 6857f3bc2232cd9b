// Under an answer: how it was made, and what the reader can do with it.

import { copy } from "./clipboard.js";
import { el, iconButton } from "./dom.js";
import { feedback } from "./feedback.js";
import { counted, dollars, duration, listed } from "./format.js";
import { sharing } from "./sharing.js";

const CONFIDENCE_MEANING = "The estimated chance that these lines answer the question";

export function footer({ answer, rating, comment, shareId }, askAgain) {
  const { thumbs, commentBox } = feedback(answer.answer_id, { rating, comment });
  const { shareButton, linkBox } = sharing(answer.answer_id, shareId);
  const facts = [originFacts(answer.usage.model, answer.result), usageFacts(answer.usage)];
  const tools = [copyButton(answer), shareButton, iconButton("retry", "Ask again", askAgain), thumbs];
  return el("footer", {}, row(facts, tools), commentBox, linkBox);
}

/** A link tells neither what the answer cost nor how it was rated. */
export const sharedFooter = (shared) =>
  el("footer", {}, row(originFacts(shared.model, shared.result), [copyButton(shared)]));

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
