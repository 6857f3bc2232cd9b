// Starts the page, and routes by its address.

import { signIn, signInAgain, showGate, signOut } from "./access.js";
import { get, whenSignedOut } from "./api.js";
import { focusQuestion, startComposer } from "./composer.js";
import { loadCorpus } from "./corpus.js";
import { button, byId, el } from "./dom.js";
import { showGaps } from "./gaps.js";
import { refreshHistory } from "./history.js";
import { showPackages } from "./landing.js";
import { toast } from "./notices.js";
import { showModels, pick, picked } from "./pickers.js";
import { showShared } from "./shared.js";
import { toggleTheme } from "./theme.js";
import { ask, closeConversation, openConversation, stop } from "./thread.js";
import { showDrawer, showView } from "./views.js";

async function start() {
  whenSignedOut(signInAgain);
  await signIn();
  await Promise.all([get("v1/models").then(showModels), loadCorpus(showCorpus)]);
  showGate(null);
  listen();
  route();
  startComposer({ onSend: ask, onStop: stop }); // last: a kept question is measured at the width of its view
}

function showCorpus(warnings) {
  showPackages(warnings);
  pick(picked());
}

function listen() {
  addEventListener("hashchange", () => loadCorpus(showCorpus).catch((error) => toast(error.message)));
  addEventListener("hashchange", route);
  addEventListener("keydown", (event) => event.key === "Escape" && showDrawer(false));
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#/']");
    if (link) showDrawer(false);
    if (link?.hash === location.hash) route(); // a first question that failed has no address of its own
  });
  matchMedia("(width < 56rem)").addEventListener("change", () => showDrawer(false));
  byId("menu").addEventListener("click", () => showDrawer(true));
  byId("scrim").addEventListener("click", () => showDrawer(false));
  byId("skip").addEventListener("click", focusQuestion);
  byId("theme").addEventListener("click", toggleTheme);
  byId("sign-out").addEventListener("click", () => signOut().catch((error) => toast(error.message)));
}

function route() {
  const [, view, id] = location.hash.split("/");
  closeConversation();
  pick({});
  refreshHistory();
  if (view === "gaps") return showGaps();
  if (view === "s") return showShared(id);
  if (view === "c" && id) openConversation(new URLSearchParams(`id=${id}`).get("id"));
  else showView("landing");
  if (matchMedia("(hover: hover)").matches) focusQuestion(); // on a phone, the keyboard would cover the page
}

start().catch((error) =>
  showGate(
    el("p", {}, error.message),
    button("Try again", () => location.reload()),
  ),
);
