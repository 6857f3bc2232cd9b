// What the assistant is doing. The list is open while it works and folds when the answer begins.

import { el, icon } from "./dom.js";
import { counted } from "./format.js";

const TOOL_LABELS = {
  query: "Search",
  search_code: "Search the code",
  search_docs: "Search the docs",
  search_symbols: "Look up",
  read_code: "Read",
  read_docs: "Read",
  read_symbol: "Read",
  diff_versions: "Compare",
  ask_user: "Ask you",
};

export class Steps {
  #label = el("span", {}, "Working");
  #list = el("ol");
  #calls = new Map();
  #isUserToggled = false;

  element = el(
    "details.steps.working",
    { open: true },
    el("summary", { onclick: () => (this.#isUserToggled = true) }, icon("chevron"), this.#label),
    this.#list,
  );

  constructor(scope) {
    this.#add("Search", scope);
  }

  handleFrame(frame) {
    if (frame.type === "reasoning") this.#add("Think", frame.text);
    if (frame.type === "tool_call") this.#calls.set(frame.id, this.#add(toolLabel(frame.name), values(frame.input)));
    if (frame.type === "tool_error") this.#calls.get(frame.id)?.append(el("span.problem", {}, frame.error));
    if (frame.type === "answer_delta") this.#show("Writing", false);
    if (frame.type === "answer_reset") this.#show("Working", true);
  }

  finish() {
    this.#show(counted(this.#list.children.length, "step"), false);
    this.element.classList.remove("working");
    this.element.hidden = this.#list.children.length < 2;
  }

  #show(label, isOpen) {
    this.#label.textContent = label;
    if (!this.#isUserToggled) this.element.open = isOpen;
  }

  #add(name, detail) {
    return this.#list.appendChild(el("li", {}, el("b", {}, name), " ", detail));
  }
}

const toolLabel = (tool) => TOOL_LABELS[tool] ?? tool[0].toUpperCase() + tool.slice(1).replaceAll("_", " ");

function values(input) {
  try {
    return Object.values(JSON.parse(input)).join(" · ");
  } catch {
    return input; // long arguments arrive cut short
  }
}
