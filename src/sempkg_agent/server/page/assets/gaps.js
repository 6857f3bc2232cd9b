// For the operator: what people ask that the corpus does not answer. The admin token is held in memory only.

import { json, latestOnly, send } from "./api.js";
import { chart } from "./chart.js";
import { button, byId, el, fill, icon } from "./dom.js";
import { counted, dollars } from "./format.js";
import { tokenForm } from "./gate.js";
import { loadError, toast, warnings as warningNotices } from "./notices.js";

const PERIODS = [7, 30, 90];

let token = null;
let days = 30;

const fetching = latestOnly();
const fetchReport = (bearer, query, signal) =>
  send("v1/admin/gaps", { headers: { Authorization: `Bearer ${bearer}` }, query: { days, ...query }, signal });

export function openGaps() {
  if (token) return reload();
  const form = tokenForm("Admin token", "Show the gaps", async (given) => {
    const report = await fetchReport(given).then(json, (error) => {
      throw error.code === "caller"
        ? new Error("That is not the admin token. Whoever runs this service has it.")
        : error;
    });
    token = given;
    show(...sections(report));
  });
  fill(byId("gaps"), heading(), form);
  form.elements.token.focus();
}

/** Load the report. If that fails the last one goes, since it is not of the period that is picked. */
function reload() {
  byId("gaps").setAttribute("aria-busy", "true");
  fetching(
    async (signal) => show(...sections(await fetchReport(token, {}, signal).then(json))),
    (error) => show(loadError("The report could not be loaded", error)),
  );
}

function show(...content) {
  const [picker, wasPicking] = [periodPicker(), document.activeElement.matches("select")];
  fill(byId("gaps"), heading(picker, button("Download CSV", download)), ...content).removeAttribute("aria-busy");
  (wasPicking ? picker : byId("gaps").querySelector("h1")).focus();
}

function sections({ totals, days: daily, gaps, total_gaps: total, warnings }) {
  return [
    figures(totals),
    chart(daily),
    warningNotices(warnings),
    el(
      "h2.label",
      {},
      gaps.length < total ? `The ${gaps.length} most asked of ${counted(total, "gap")}` : counted(total, "gap"),
    ),
    gaps.length
      ? el("ol.gap-list", {}, gaps.map(row))
      : el("p.muted", {}, "Nothing was refused or voted down in this period."),
  ];
}

function heading(...tools) {
  const words = el(
    "div",
    {},
    el("h1", { tabindex: -1 }, "Gaps"),
    el("p.muted", {}, "What people ask that the corpus does not answer."),
  );
  return el("header", {}, words, el("div.actions", {}, tools));
}

function periodPicker() {
  function onchange({ target }) {
    days = Number(target.value);
    reload();
  }
  const options = PERIODS.map((each) => el("option", { value: each, selected: each === days }, `Last ${each} days`));
  return el("select.button", { "aria-label": "Period", onchange }, options);
}

function figures({ questions, answered_share: share, up, down, cost_usd: cost }) {
  const shown = {
    Questions: questions.toLocaleString("en"),
    Answered: share === null ? "–" : `${Math.round(100 * share)}%`,
    "Votes up / down": `${up} / ${down}`,
    Spend: cost === null ? "unknown" : dollars(cost),
  };
  return el(
    "dl.figures",
    {},
    Object.entries(shown).map(([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value))),
  );
}

function row(gap) {
  const facts = [
    gap.packages.length && `about ${gap.packages.join(", ")}`,
    gap.refused && `${gap.refused} refused`,
    gap.downvoted && `${gap.downvoted} voted down`,
    gap.nearest_bundle && `nearest: ${gap.nearest_bundle}`,
    `last asked ${new Date(gap.last_asked).toLocaleDateString("en", { dateStyle: "medium" })}`,
  ];
  const today = { true: "Answered now", false: "Still open", null: "Not checked" }[gap.answered_now];
  return el(
    "li",
    {},
    el("span.count", {}, `${gap.count}×`),
    el(
      "div",
      {},
      el("h3", {}, gap.question),
      gap.subject && el("p.muted", {}, "A follow-up to ", el("q", {}, gap.subject)),
      el("p.muted", {}, facts.filter(Boolean).join(" · ")),
      gap.wordings.length > 0 && el("p.muted", {}, `Also asked as: ${gap.wordings.join(" · ")}`),
      gap.comments.map((comment) => el("blockquote", {}, comment)),
      gap.source && el("p.muted", {}, `Now in ${gap.source}`),
    ),
    el(gap.answered_now ? "span.today.closed" : "span.today", {}, gap.answered_now && icon("check"), today),
  );
}

async function download() {
  try {
    const href = URL.createObjectURL(await (await fetchReport(token, { format: "csv", limit: 1000 })).blob());
    el("a", { href, download: "gaps.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    toast(error.message);
  }
}
