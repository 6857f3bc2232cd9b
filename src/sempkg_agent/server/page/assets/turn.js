// One question with its answer and evidence.

import { pairIn } from "./corpus.js";
import { divider } from "./divider.js";
import { arrange, el, fill, rendered } from "./dom.js";
import { DraftView } from "./draft.js";
import { clarification, failure, refusal } from "./errors.js";
import { evidence } from "./evidence.js";
import { FooterView, sharedFooter } from "./footer.js";
import { announce, notice, warnings } from "./notices.js";
import { relatedPassages } from "./related.js";
import { upgradeAddress } from "./routes.js";
import { labelsOf, scopeText } from "./scope.js";
import { StepsView } from "./steps.js";
import { whenChanged } from "./store.js";
import { allPlain } from "./wording.js";

const HEADLINE_CHARS = 200; // a longer question is set as body text, and scrolls

export class TurnView {
  #scope = el("p.scope");
  #outcome = el("div.outcome");
  #steps;
  #draft = new DraftView();
  #footer = null;
  #turn = null;

  /** A shared turn has no `key`, and offers no actions. Its `subject` is the question that it follows. */
  constructor({ request, subject }) {
    const isLong = request.prompt.includes("\n") || request.prompt.length > HEADLINE_CHARS;
    const question = el(isLong ? "h2.long" : "h2", { tabindex: isLong && 0, dir: "auto" }, request.prompt);
    const follows = subject && el("p.subject.muted", {}, "A follow-up to ", el("q", { dir: "auto" }, subject));
    this.#steps = new StepsView(scopeText(labelsOf(request)) || "the packages");
    const header = el("header.question", {}, follows, question, this.#scope);
    this.element = el("article.turn", {}, el("div.answer", {}, header, this.#steps.element, this.#outcome));
  }

  show(turn) {
    const wasRunning = Boolean(this.#turn?.progress);
    this.#turn = turn;
    this.#showOutcome(turn.answer, turn.failure);
    this.#steps.show(turn.progress?.steps ?? turn.steps, turn.progress);
    this.#draft.show(turn.progress);
    this.#footer?.show(turn);
    if (wasRunning !== Boolean(turn.progress)) announce(turn.progress ? "Searching." : this.#spokenText());
  }

  #showOutcome = whenChanged((answer, failed) => {
    const turn = this.#turn;
    const scope = scopeText(answer?.kept_scope ?? labelsOf(turn.request));
    fill(this.#scope, scope).hidden = !scope;
    if (!answer) return fill(this.#outcome, failed ? failure(turn) : this.#draft.element);
    const [said, beside] = answer.result ? result(turn) : [clarification(turn), []];
    this.#footer = turn.key && new FooterView(turn);
    fill(this.#outcome, said, this.#footer?.element ?? sharedFooter(answer));
    arrange(this.element, this.element.firstChild, beside);
  });

  #spokenText() {
    const parts = [...this.#outcome.children].filter((part) => !part.matches("footer"));
    return parts.map((part) => part.innerText).join("\n");
  }
}

/** Return what a result says, and what stands beside that. */
function result(turn) {
  const { result: found, usage } = turn.answer;
  const { html, cards = [], related = [] } = turn.rendering ?? {};
  const [isQuoted, pair] = [usage.model === "local", pairIn(found.packages_searched)];
  const prose = html === undefined ? el("div.prose.plain", {}, found.answer) : rendered("div.prose", html);
  const more = [pair && upgradeLinks(pair), relatedPassages(found, related)];
  if (found.status === "not_found") return [[refusal(turn, isQuoted ? null : prose), ...more], []];
  const beside = found.findings.length ? [!pair && divider(), evidence(found, cards, prose, isQuoted && !pair)] : [];
  return [[...caveats(found), prose, ...more], beside];
}

function caveats({ status, warnings: messages }) {
  if (status === "answered") return warnings(messages);
  const text = allPlain(messages).map((reason) => el("p", {}, reason));
  return [notice({ tone: "warning", symbol: "alert", title: "Incomplete answer", text })];
}

const upgradeLinks = (pair) =>
  el(
    "div.actions",
    {},
    el("a.button", { href: upgradeAddress("changes", pair) }, "See every change"),
    el("a.button", { href: upgradeAddress("check", pair) }, "Check your code"),
  );
