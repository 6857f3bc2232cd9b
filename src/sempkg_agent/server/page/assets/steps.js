// What the assistant is doing. The list is open while it works and folds when the answer begins.

import { el, fill, icon } from "./dom.js";
import { counted } from "./format.js";
import { whenChanged } from "./store.js";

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

export class StepsView {
  #label = el("span");
  #list = el("ol");
  #scope;
  #isUserToggled = false;

  element = el(
    "details.steps",
    {},
    el("summary", { onclick: () => (this.#isUserToggled = true) }, icon("chevron"), this.#label),
    this.#list,
  );

  constructor(scope) {
    this.#scope = scope;
  }

  /** `frames` are those of the stream that are steps. `progress` is null once the turn has ended. */
  show(frames, progress) {
    this.#showList(frames);
    const count = this.#list.children.length;
    this.#label.textContent = progress ? (progress.text ? "Writing" : "Working") : counted(count, "step");
    this.element.classList.toggle("working", Boolean(progress));
    this.element.hidden = !progress && count < 2;
    if (!this.#isUserToggled) this.element.open = Boolean(progress) && !progress.text;
  }

  #showList = whenChanged((frames = []) => {
    const failed = new Set(frames.filter(({ type }) => type === "tool_error").map(({ id }) => id));
    const steps = frames.map((frame) => {
      if (frame.type === "reasoning") return step("Think", frame.text);
      if (frame.type === "answer_reset") return step("Correct", "the draft, which did not pass its check");
      const problem = failed.has(frame.id) && el("span.problem", {}, "That gave nothing.");
      return frame.type === "tool_call" && step(toolLabel(frame.name), values(frame.input), problem);
    });
    fill(this.#list, step("Search", this.#scope), steps);
  });
}

const step = (name, ...detail) => el("li", {}, el("b", {}, name), " ", detail);

const toolLabel = (tool) => TOOL_LABELS[tool] ?? tool[0].toUpperCase() + tool.slice(1).replaceAll("_", " ");

function values(input) {
  try {
    return Object.values(JSON.parse(input)).join(" · ");
  } catch {
    return input; // long arguments arrive cut short
  }
}
