// For the operator: what people ask that the corpus does not answer. The admin token is held in memory only.

import { tokenForm } from "./access.js";
import { request } from "./api.js";
import { chart } from "./chart.js";
import { button, byId, el, fill, icon } from "./dom.js";
import { counted, dollars } from "./format.js";
import { toast, warning } from "./notices.js";
import { showView } from "./views.js";

const PERIODS = [7, 30, 90];

let token = null;
let days = 30;

const fetchReport = (query) => request("v1/admin/gaps", { token, query: { days, ...query } });

export function showGaps() {
  showView("gaps", "Gaps");
  if (token) return reload();
  const form = tokenForm("Admin token", "Show the gaps", async (given) => {
    token = given;
    await load().catch((error) => {
      token = null;
      throw error.status === 401
        ? new Error("That is not the admin token. It is set in SEMPKG_AGENT_ADMIN_TOKEN.")
        : error;
    });
  });
  fill(byId("gaps"), heading(), form);
  form.elements.token.focus();
}

const reload = () => load().catch((error) => toast(error.message));

async function load() {
  byId("gaps").setAttribute("aria-busy", "true");
  const response = await fetchReport().finally(() => byId("gaps").removeAttribute("aria-busy"));
  const { totals, days: daily, gaps, total_gaps: total, warnings } = await response.json();
  const picker = periodPicker();
  const wasPicking = document.activeElement.matches("select");
  fill(
    byId("gaps"),
    heading(picker, button("Download CSV", download)),
    figures(totals),
    chart(daily),
    warnings.map(warning),
    el(
      "h2.label",
      {},
      gaps.length < total ? `The ${gaps.length} most asked of ${counted(total, "gap")}` : counted(total, "gap"),
    ),
    gaps.length
      ? el("ol.gap-list", {}, gaps.map(row))
      : el("p.muted", {}, "Nothing was refused or voted down in this period."),
  );
  (wasPicking ? picker : byId("gaps").querySelector("h1")).focus();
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
    const href = URL.createObjectURL(await (await fetchReport({ format: "csv", limit: 1000 })).blob());
    el("a", { href, download: "gaps.csv" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch (error) {
    toast(error.message);
  }
}
