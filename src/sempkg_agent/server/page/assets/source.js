// One source: where it stands, how it was checked, and its lines in their context.

import { get } from "./api.js";
import { button, el, fill, icon, rendered } from "./dom.js";
import { toast } from "./notices.js";

const WRAP_FROM = 130; // characters in a line: such text was written to be wrapped, and code is not

const CHECKS = {
  exact: ["check", "Exact quotation: these lines were re-read from the file"],
  relocated: ["check", "Exact quotation: found at these lines, not where first cited"],
  seen: ["info", "Seen in a search result, but not re-read"],
  failed: ["alert", "Unverified: the cited text was not found. Do not rely on it."],
};
const CHANGES = {
  changed: "This package has changed since the answer. These are the lines as they were then.",
  gone: "This version is no longer installed. These are the lines as they were then.",
};

export function sourceCard(number, finding, view, { asProse }) {
  const { package: name, version, file, start_line: start, end_line: end, locator, check, side } = finding;
  const [symbol, checkText] = CHECKS[check];
  const folder = file.slice(0, file.lastIndexOf("/") + 1);
  const place = [
    side ? `${side}: ${name}@${version}` : `${name}@${version}`,
    start === end ? `line ${start}` : `lines ${start}–${end}`,
    locator,
  ];
  return el(
    `div.source.${check}`,
    { role: "group", tabindex: -1, "aria-label": `Source ${number}` },
    el(
      "header",
      {},
      el("button.number", { "aria-label": `Back to citation ${number}` }, number),
      el(
        "div",
        {},
        el("p.path", {}, folder, el("b", {}, file.slice(folder.length))),
        el("p.muted", {}, place.filter(Boolean).join(" · ")),
      ),
      finding.verified && upstream(finding),
    ),
    el("p.verdict", {}, icon(symbol), checkText),
    CHANGES[view?.state] && el("p.changed", {}, icon("alert"), CHANGES[view.state]),
    finding.verified && (view ? viewer(finding, view, asProse) : el("pre.saved", {}, finding.snippet)),
  );
}

function upstream({ url }) {
  if (!/^https?:\/\//.test(url)) return null;
  return el("a.quiet", { href: url, target: "_blank", rel: "noreferrer" }, "Upstream", icon("external"));
}

/** The passage as prose, as lines or within its whole file, with a button for each that is on offer. */
function viewer(finding, view, asProse) {
  const { package: name, version, file, digest } = finding;
  const wholeFile = () => get("v1/page/file", { package: name, version, file, digest });
  const modes = [
    view.prose && ["Text", () => rendered("div.prose", view.prose)],
    ["Lines", () => numbered(view, finding)],
    view.total_lines > view.lines.length && ["Whole file", async () => numbered(await wholeFile(), finding)],
  ].filter(Boolean);
  const first = view.prose && !asProse ? 1 : 0;
  const pane = el("div.pane", { tabindex: 0, role: "group", "aria-label": `Content of ${file}` }, modes[first][1]());

  const buttons = modes.map(([label, make], n) => button(label, () => choose(n, make), "quiet"));
  const mark = (chosen) => buttons.forEach((each, n) => each.setAttribute("aria-pressed", n === chosen));
  async function choose(n, make) {
    try {
      fill(pane, await make());
      mark(n);
      pane.scrollTop = (pane.querySelector(".cited")?.offsetTop ?? 0) - pane.clientHeight / 4;
    } catch (error) {
      toast(error.message);
    }
  }
  mark(first);
  return [pane, modes.length > 1 && el("div.modes", {}, buttons)].filter(Boolean);
}

function numbered({ lines, first_line: first }, { start_line: start, end_line: end }) {
  const listing = el("div.lines");
  lines.forEach((html, n) => {
    const line = rendered(first + n >= start && first + n <= end ? "div.cited" : "div", `<code>${html}</code>`);
    line.dataset.line = first + n;
    listing.append(line);
  });
  const isWide = [...listing.children].some((line) => line.textContent.length > WRAP_FROM);
  listing.classList.toggle("wrapped", isWide);
  listing.style.setProperty("--digits", String(first + lines.length).length);
  return listing;
}
