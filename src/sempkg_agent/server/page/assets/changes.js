// Every change between two versions, with a filter.

import { latestOnly, post } from "./api.js";
import { byId, el, fill, offer, withCode } from "./dom.js";
import { counted } from "./format.js";
import { loadError, warnings } from "./notices.js";
import { cited, pages } from "./rows.js";
import { state, update, watch } from "./store.js";
import { chosenUpgrade } from "./upgrade.js";

const KINDS = {
  removed: "Removed",
  deprecated: "Deprecated",
  signature: "Signature",
  value: "Value",
  added: "Added",
  moved: "Moved",
  changelog: "Changelog",
  annotation: "Annotation",
  docs: "Docs",
  file: "File",
};

const [words, kindPicker, tally, list] = ["changes-filter", "changes-kind", "changes-tally", "changes-list"].map(byId);
const fetching = latestOnly();

export function startChanges() {
  words.addEventListener("input", showMatches);
  kindPicker.addEventListener("change", showMatches);
  watch(({ comparison }) => [comparison], show);
  watch(({ route, packages }) => [route.view === "changes" && JSON.stringify(chosenUpgrade()), packages], load);
}

function load() {
  const upgrade = state.route.view === "changes" && chosenUpgrade();
  update({ comparison: null });
  fetching(
    async (signal) => upgrade && update({ comparison: { result: await post("v1/diff", upgrade, signal) } }),
    (error) => update({ comparison: { error } }),
  );
}

function show(comparison) {
  const { result, error } = comparison ?? {};
  const count = (kind) => result?.changes.filter((change) => isOfKind(change, kind)).length;
  const kinds = Object.entries({ breaking: "Breaking", maybe: "May break", ...KINDS }).filter(([kind]) => count(kind));
  const options = kinds.map(([kind, label]) => [kind, `${label} (${count(kind).toLocaleString("en")})`]);
  offer(kindPicker, [["", "Every kind"], ...options], "");
  fill(
    byId("changes-notices"),
    error ? loadError("The versions could not be compared", error) : warnings(result?.warnings ?? []),
  );
  showMatches();
}

function showMatches() {
  const { result, error } = state.comparison ?? {};
  const wanted = words.value.toLowerCase().split(/\s+/);
  const matches = (result?.changes ?? []).filter((change) => {
    const text = [change.name, change.summary, ...change.names, (change.new ?? change.old)?.file]
      .join(" ")
      .toLowerCase();
    return isOfKind(change, kindPicker.value) && wanted.every((word) => text.includes(word));
  });
  const some = result && matches.length < result.changes.length ? `${matches.length.toLocaleString("en")} of ` : "";
  fill(tally, result ? `${some}${counted(result.changes.length, "change")}` : !error && "Comparing…");
  fill(list, pages(matches, row));
}

const isOfKind = (change, kind) => !kind || change.kind === kind || change[kind] === true;

function row(change) {
  const [tone, tag] = change.breaking ? ["breaks", "Breaking"] : change.maybe ? ["maybe", "May break"] : ["plain"];
  const summary = [el(`span.tag.${tone}`, {}, tag ?? KINDS[change.kind]), el("span", {}, withCode(change.summary))];
  return el("li", {}, cited(summary, change));
}
