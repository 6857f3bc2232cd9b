// The answer as it is being written. The server renders it, one request at a time.

import { post } from "./api.js";
import { el, rendered } from "./dom.js";

const PAUSE_MS = 120; // between renderings: smooth to read, and light on the server

export class Draft {
  element = el("div.draft");
  #text = "";
  #round = 0;
  #isRendering = false;

  handleFrame(frame) {
    if (frame.type === "answer_reset") this.clear();
    if (frame.type === "answer_delta") {
      this.#text += frame.text;
      if (!this.#isRendering) this.#render();
    }
  }

  clear() {
    this.#text = "";
    this.#round += 1;
    this.element.replaceChildren();
  }

  async #render() {
    this.#isRendering = true;
    let shown = "";
    while (this.#text && shown !== this.#text) {
      const round = this.#round;
      const text = this.#text;
      const prose = await post("v1/page/draft", { text }).then(
        ({ html }) => rendered("div.prose", html),
        () => el("div.prose.plain", {}, text),
      );
      if (round === this.#round) this.element.replaceChildren(prose, el("p.muted", {}, "Draft: not checked yet."));
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      shown = round === this.#round ? text : "";
    }
    this.#isRendering = false;
  }
}
