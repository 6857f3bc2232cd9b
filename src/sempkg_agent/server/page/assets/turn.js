// One question with its answer and evidence.

import { ApiError, frames, post } from "./api.js";
import { pairIn } from "./corpus.js";
import { el, fill, rendered } from "./dom.js";
import { divider } from "./divider.js";
import { Draft } from "./draft.js";
import { evidence } from "./evidence.js";
import { footer, sharedFooter } from "./footer.js";
import { notice, warning } from "./notices.js";
import { clarification, failure, refusal } from "./errors.js";
import { relatedPassages } from "./related.js";
import { Steps } from "./steps.js";

const HEADLINE_CHARS = 200; // a longer question is set as body text, and scrolls

export class Turn {
  #body = el("div.outcome");
  #request;
  #askAgain;

  /** `askAgain(changes)` asks the same question with those changes to the request. A shared turn has none. */
  constructor(request, askAgain) {
    this.#request = request;
    this.#askAgain = askAgain;
    const scope = request.package && el("p.scope", {}, scopeOf(request));
    const isLong = request.prompt.includes("\n") || request.prompt.length > HEADLINE_CHARS;
    const question = el(isLong ? "h2.long" : "h2", { tabindex: isLong && 0, dir: "auto" }, request.prompt);
    const column = el("div.answer", {}, el("header.question", {}, question, scope), this.#body);
    this.element = el("article.turn", {}, column);
  }

  /** What a screen reader should hear, once the turn has ended. */
  get screenReaderText() {
    return [...this.#body.children]
      .filter((part) => !part.matches("footer"))
      .map((part) => part.innerText)
      .join("\n");
  }

  /** Resolves to the answer, or to null once the reason for having none is shown. */
  async run(signal) {
    const steps = new Steps(scopeOf(this.#request));
    const draft = new Draft();
    this.#body.before(steps.element);
    fill(this.#body, draft.element);
    try {
      for await (const frame of frames(this.#request, signal)) {
        steps.handleFrame(frame);
        draft.handleFrame(frame);
        if (frame.type === "error") throw new ApiError(500, frame.message);
        if (frame.type === "final") return await this.show({ answer: frame });
        if (frame.type === "clarification") return await this.show({ answer: { ...frame, clarification: frame } });
      }
      throw new ApiError(0);
    } catch (error) {
      const askAgain = (changes) => this.#askAgain(changes, { replacing: this });
      fill(this.#body, failure(error, { request: this.#request, retry: () => askAgain({}), askAgain }));
      return null;
    } finally {
      draft.clear();
      steps.finish();
    }
  }

  /** `saved` is the answer, with its vote and the id of its link if it has them. */
  async show(saved) {
    const { answer } = saved;
    fill(
      this.#body,
      await this.#outcome(answer, answer.usage.model),
      footer(saved, () => this.#askAgain({})),
    );
    return answer;
  }

  async showShared(shared) {
    fill(this.#body, await this.#outcome(shared, shared.model), sharedFooter(shared));
  }

  #outcome({ result, clarification: asked }, model) {
    return result ? this.#renderResult(result, model === "local") : clarification(asked, Boolean(this.#askAgain));
  }

  async #renderResult(result, isQuoted) {
    const { answer: text, findings, related, unsupported } = result;
    const isAcross = Boolean(pairIn(result.packages_searched));
    const isLeadOnly = isAcross && isQuoted; // its quotations stand side by side below
    const asked = { text, findings, related, unsupported, lead_only: isLeadOnly };
    const { html, cards = [], related: views = [] } = await post("v1/page/answer", asked).catch(() => ({}));
    const others = relatedPassages(result, views);
    const prose = html === undefined ? el("div.prose.plain", {}, text) : rendered("div.prose", html);
    if (result.status === "not_found") {
      const details = { request: this.#request, result, prose: isQuoted ? null : prose, askAgain: this.#askAgain };
      return [refusal(details), others];
    }
    if (findings.length && !isAcross) this.element.append(divider());
    if (findings.length) this.element.append(evidence(result, cards, prose, isQuoted && !isAcross));
    if (result.status === "answered") return [...result.warnings.map(warning), prose, others];
    const reasons = result.warnings.map((reason) => el("p", {}, reason));
    return [notice({ tone: "warning", symbol: "alert", title: "Incomplete answer", text: reasons }), prose, others];
  }
}

function scopeOf({ package: name, version, compare_to: other }) {
  const asked = [name ?? "the packages", version].filter(Boolean).join("@");
  return other ? `${asked}${version ? "" : "@newest"} vs ${other}` : asked;
}
