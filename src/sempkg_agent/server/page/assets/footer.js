// Under an answer: how it was made, and what the reader can do with it.

import { el, iconButton } from "./dom.js";
import { feedback } from "./feedback.js";
import { counted, dollars, duration, listed } from "./format.js";
import { toast } from "./notices.js";

export function footer(answer, vote, askAgain) {
  const { thumbs, commentBox } = feedback(answer.answer_id, vote);
  const tools = [
    iconButton("copy", "Copy as Markdown", () => copy(answer.markdown)),
    iconButton("retry", "Ask again", askAgain),
  ];
  return el("footer", {}, el("div.footer-row", {}, facts(answer), el("div.tools", {}, tools, thumbs)), commentBox);
}

function facts({ usage, result }) {
  const searched = result?.packages_searched ?? [];
  const isQuoted = usage.model === "local";
  const tokens = usage.input_tokens + usage.output_tokens;
  const fact = (text, title) => el("li", { title }, text);
  return el(
    "ul.facts",
    {},
    fact(isQuoted ? "Quoted, no model" : usage.model),
    searched.length > 0 && fact(`Searched ${listed(searched, 3)}`, searched.join(", ")),
    fact(duration(usage.elapsed_ms)),
    (tokens > 0 || !isQuoted) && [
      fact(counted(tokens, "token"), `${usage.input_tokens} in, ${usage.output_tokens} out`),
      fact(usage.cost_usd === null ? "cost unknown" : dollars(usage.cost_usd)),
    ],
    usage.cached && fact("cached"),
  );
}

async function copy(markdown) {
  try {
    await (navigator.clipboard ? navigator.clipboard.writeText(markdown) : copyWithoutHttps(markdown));
    toast("Copied as Markdown.");
  } catch {
    toast("The browser did not allow copying.");
  }
}

/** A page on plain HTTP, as many on an intranet are, has no clipboard API. */
function copyWithoutHttps(text) {
  function write(event) {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }
  document.addEventListener("copy", write, { once: true });
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", write);
  if (!isCopied) throw new Error("Copying is not allowed.");
}
