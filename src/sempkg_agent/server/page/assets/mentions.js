// Completing `@package` and `@package@version` in the question.

import { localOnly } from "./corpus.js";
import { byId, el, fill } from "./dom.js";
import { state } from "./store.js";

const MAX_SUGGESTIONS = 8;
const TYPED = /(?<=^|[\s(])@([\w./@+-]*)$/;

const [field, list] = ["question", "mentions"].map(byId);
let suggestions = [];
let active = 0;

field.addEventListener("input", () => show(matches()));
field.addEventListener("blur", () => show([]));
field.addEventListener("click", () => show([]));

/** Handle a key in the list of suggestions, and return whether the list used it. */
export function handleMentionKey(event) {
  if (!suggestions.length) return false;
  const step = { ArrowDown: 1, ArrowUp: suggestions.length - 1 }[event.key];
  if (step !== undefined) show(suggestions, (active + step) % suggestions.length);
  else if (["Enter", "Tab"].includes(event.key) && typed()) accept(suggestions[active]);
  else if (event.key === "Escape") show([]);
  else return false;
  event.preventDefault();
  return true;
}

const typed = () => TYPED.exec(field.value.slice(0, field.selectionStart));

function matches() {
  const start = typed()?.[1].toLowerCase();
  if (start === undefined) return [];
  return [...state.packages]
    .flatMap(([name, bundles]) => [
      {
        text: name,
        note: [localOnly(bundles), bundles[0].description ?? bundles[0].version].filter(Boolean).join(" · "),
      },
      ...(bundles.length > 1 || start.includes("@") ? bundles : []).map((bundle) => ({
        text: `${name}@${bundle.version}`,
        note: localOnly([bundle]),
      })),
    ])
    .filter(({ text }) => text.toLowerCase().startsWith(start))
    .slice(0, MAX_SUGGESTIONS);
}

function show(found, position = 0) {
  [suggestions, active] = [found, position];
  const option = (suggestion, n) =>
    el(
      "li",
      {
        id: `mention-${n}`,
        role: "option",
        "aria-selected": String(n === active),
        onmousedown(event) {
          event.preventDefault();
          accept(suggestion);
        },
      },
      el("span", {}, suggestion.text),
      el("small", {}, suggestion.note),
    );
  fill(list, suggestions.map(option)).hidden = !suggestions.length;
  if (suggestions.length) field.setAttribute("aria-activedescendant", `mention-${active}`);
  else field.removeAttribute("aria-activedescendant");
}

function accept({ text }) {
  field.setRangeText(`@${text} `, typed().index, field.selectionStart, "end");
  field.dispatchEvent(new Event("input"));
}
