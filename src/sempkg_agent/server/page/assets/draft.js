// The answer as it is being written. The server renders it, one request at a time.

import { post } from "./api.js";
import { byId, el, fill, rendered } from "./dom.js";

const PAUSE_MS = 120; // between renderings: smooth to read, and light on the server
const SLACK_PX = 48; // a reader who has scrolled further than this from the end is left alone

const UNCHECKED = "Draft: not checked yet.";
const CORRECTING = "The first draft said things that its sources do not bear out, so it is being written again.";

export class DraftView {
  #label = el("p.draft-label");
  #body = el("div");
  #end = el("div");
  #text = "";
  #isRendering = false;

  element = el("div.draft", {}, this.#label, this.#body, this.#end);

  show(progress) {
    const { text = "", isCorrection = false } = progress ?? {};
    const label = [isCorrection && CORRECTING, text && UNCHECKED].filter(Boolean).join(" ");
    if (label !== this.#label.textContent) this.#label.textContent = label;
    this.#text = text;
    if (!text) fill(this.#body);
    else if (!this.#isRendering) this.#render();
  }

  async #render() {
    this.#isRendering = true;
    for (let text = ""; this.#text && text !== this.#text;) {
      text = this.#text;
      const reply = await post("v1/page/draft", { text }).catch(() => null); // the last rendering then stands
      if (reply && this.#text.startsWith(text)) this.#follow(() => fill(this.#body, rendered("div.prose", reply.html)));
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    this.#isRendering = false;
  }

  /** Make a change, and keep the end of the draft in sight if it was. */
  #follow(change) {
    const wasInSight = this.#end.getBoundingClientRect().top < byId("dock").getBoundingClientRect().top + SLACK_PX;
    change();
    if (wasInSight) this.#end.scrollIntoView({ block: "nearest" });
  }
}
