// Starts the page: finds out who the caller is, connects each view to the state, and fetches what the address names.

import { followCaller, identify } from "./access.js";
import { get, latestOnly } from "./api.js";
import { resume } from "./asking.js";
import { startChanges } from "./changes.js";
import { startCheck } from "./check.js";
import { focusQuestion, startComposer } from "./composer.js";
import { refreshConversation, refreshHistory } from "./conversations.js";
import { loadCorpus, refreshCorpus } from "./corpus.js";
import { byId } from "./dom.js";
import { openGaps } from "./gaps.js";
import { startGate } from "./gate.js";
import { startHistory } from "./history.js";
import { startLanding } from "./landing.js";
import { restore } from "./persistence.js";
import { startPickers } from "./pickers.js";
import { readAddress } from "./routes.js";
import { openShared, startShared } from "./shared.js";
import { state, until, update, watch } from "./store.js";
import { whenToldOf } from "./tabs.js";
import { toggleTheme } from "./theme.js";
import { startThread } from "./thread.js";
import { startUpgrade } from "./upgrade.js";
import { startViews } from "./views.js";

async function connect() {
  await identify();
  const [{ models, default: model }] = await Promise.all([get("v1/models"), loadCorpus()]);
  update({ models, model, startError: null });
}

function start() {
  restore();
  readAddress();
  startViews();
  startComposer();
  startPickers();
  startLanding();
  startThread();
  startShared();
  startHistory();
  startUpgrade();
  startChanges();
  startCheck();
  resume();
  listen();
  watch(({ route }) => [route], enter);
  refreshHistory();
}

function listen() {
  addEventListener("hashchange", readAddress);
  addEventListener("hashchange", refreshCorpus);
  addEventListener("click", ignoreSecondClick, { capture: true });
  byId("skip").addEventListener("click", focusQuestion);
  byId("theme").addEventListener("click", toggleTheme);
  whenToldOf("conversations", catchUp);
  addEventListener("visibilitychange", () => document.hidden || catchUp());
}

/** Fetch what another tab, another device or the operator may have changed. */
function catchUp() {
  refreshHistory();
  refreshConversation();
  refreshCorpus();
}

function enter() {
  const { view, id } = state.route;
  if (view === "thread") refreshConversation();
  if (view === "shared") openShared(id);
  if (view === "gaps") openGaps();
}

/** A double click counts once: its first half may have put another button under the pointer, as Send does Stop. */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}

followCaller();
startGate();
latestOnly()(connect, (startError) => update({ startError }));
until(({ models }) => models.length).then(start);
