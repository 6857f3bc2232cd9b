// What the assistant knows: a card for each package.

import { get } from "./api.js";
import { suggest } from "./composer.js";
import { localOnly, packages } from "./corpus.js";
import { button, byId, el, fill, icon } from "./dom.js";
import { counted } from "./format.js";
import { warning } from "./notices.js";
import { pick } from "./pickers.js";

const FILTER_FROM = 7; // packages; fewer fit on one screen
const MAX_STARTERS = 3;

// Finding starters takes the server's time, so they are fetched for one visible card after another.
let queue = Promise.resolve();

export function showPackages(warnings) {
  fill(byId("packages"), warnings.map(warning), packages.size ? catalogue() : emptyState());
}

function catalogue() {
  const cards = [...packages.values()].map((bundles) => ({ bundles, element: card(bundles) }));
  const none = el("p.muted", { hidden: true }, "No package matches.");
  function oninput({ target }) {
    const query = target.value.trim().toLowerCase();
    for (const { bundles, element } of cards) {
      element.hidden = !`${bundles[0].name} ${bundles[0].description ?? ""}`.toLowerCase().includes(query);
    }
    none.hidden = cards.some(({ element }) => !element.hidden);
  }
  const filter = el("input", {
    type: "search",
    placeholder: "Filter packages",
    "aria-label": "Filter packages",
    oninput,
  });
  return [
    el(
      "header",
      {},
      el("h2.label", {}, `Answers from ${counted(packages.size, "package")}`),
      cards.length >= FILTER_FROM && filter,
    ),
    el(
      "div.package-grid",
      {},
      cards.map(({ element }) => element),
    ),
    none,
  ];
}

function card(bundles) {
  const [{ name, description, answers, files, symbols }] = bundles;
  const starters = el("ul.starters");
  const versions = bundles.map((bundle) => {
    function onclick() {
      pick({ package: name, version: bundle.version });
      byId("question").focus();
      showStarters(starters, bundle);
    }
    return el("button.version", { onclick, "aria-label": `Ask about ${name} ${bundle.version}` }, bundle.version);
  });
  const mark = localOnly(bundles);
  const tooltip = "Never sent to a hosted model";
  const element = el(
    "article.package",
    {},
    el("header", {}, el("h3", {}, name), mark && el("span.local", { title: tooltip }, icon("lock"), mark), versions),
    el("p.description", {}, description ?? (answers.join("; ") || null)),
    starters,
    el("p.size", {}, counted(files, "file"), symbols > 0 && ` · ${counted(symbols, "symbol")}`),
  );
  let isVisible = false;
  const observer = new IntersectionObserver((entries) => {
    isVisible = entries.at(-1).isIntersecting;
    queue = queue.then(() => {
      if (!isVisible || starters.hasAttribute("aria-busy")) return null;
      observer.disconnect();
      return showStarters(starters, bundles[0]);
    });
  });
  observer.observe(element);
  return element;
}

async function showStarters(list, { name, version, starters: given }) {
  list.setAttribute("aria-busy", "true");
  list.dataset.version = version;
  const found = given.length ? given : await get("v1/page/starters", { package: name, version }).catch(() => []);
  if (list.dataset.version !== version) return;
  function choose(question) {
    pick({ package: name, version });
    suggest(question);
  }
  fill(
    list,
    found.slice(0, MAX_STARTERS).map((each) =>
      el(
        "li",
        {},
        button(each, () => choose(each), "starter"),
      ),
    ),
  );
  list.setAttribute("aria-busy", "false");
}

/** The empty state. An MCP backend may have packages that the workspace lacks, and lists them only as text. */
function emptyState() {
  const box = el("div.package.empty");
  get("v1/page/outside").then(
    (listing) =>
      fill(box, listing === null ? howToAdd() : [el("h2", {}, "What it answers from"), el("pre", {}, listing)]),
    (error) => fill(box, error.message),
  );
  return box;
}

const howToAdd = () => [
  el("h2", {}, "Nothing to answer from yet"),
  el("p", {}, "Add a package, a repository or a folder to this workspace, then restart the server."),
  el("pre", {}, "sempkg-agent add pypi:flask==3.1.2\nsempkg-agent add ./docs --name handbook"),
];
