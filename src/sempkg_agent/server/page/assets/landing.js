// What the assistant knows: a card for each package.

import { get } from "./api.js";
import { focusQuestion, suggest } from "./composer.js";
import { localOnly } from "./corpus.js";
import { button, byId, el, fill, icon } from "./dom.js";
import { counted } from "./format.js";
import { warnings } from "./notices.js";
import { upgradeAddress } from "./routes.js";
import { effectiveVersion, nextScope, pick, UNPICKED } from "./scope.js";
import { watch, whenChanged } from "./store.js";

const FILTER_FROM = 7; // packages; fewer fit on one screen
const MAX_STARTERS = 3;

// Finding starters takes the server's time, so they are fetched for one visible card after another.
let queue = Promise.resolve();

export function startLanding() {
  let cards = [];
  watch(
    ({ packages, corpusWarnings }) => [packages, corpusWarnings],
    (packages, corpusWarnings) => {
      cards = [...packages.values()].map(card);
      fill(byId("packages"), warnings(corpusWarnings), cards.length ? catalogue(cards) : emptyState());
    },
  );
  watch(
    ({ route, packages }) => {
      const { fields } = route.view === "landing" ? nextScope() : { fields: UNPICKED };
      return [fields.package, effectiveVersion(fields), packages];
    },
    (name, version) => cards.forEach(({ bundles, light }) => light(bundles[0].name === name ? version : null)),
  );
}

function catalogue(cards) {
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
      el("h2.label", {}, `Answers from ${counted(cards.length, "package")}`),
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
      pick({ ...UNPICKED, package: name, version: bundle.version });
      focusQuestion();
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
    el("p.size", {}, counted(files, "file"), symbols > 0 && ` · ${counted(symbols, "symbol")}`, changesLink(bundles)),
  );
  /** Mark the version that is picked, or else the default one, and offer its starters. */
  const light = whenChanged((picked) => {
    const lit = Math.max(
      0,
      bundles.findIndex((bundle) => bundle.version === picked),
    );
    versions.forEach((each, n) => each.setAttribute("aria-pressed", n === lit));
    if (bundles[lit].version !== (starters.dataset.version ?? bundles[0].version)) showStarters(starters, bundles[lit]);
  });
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
  return { bundles, element, light };
}

function changesLink([{ name }, other]) {
  if (!other) return null;
  const href = upgradeAddress("changes", { package: name, old: "", new: "" });
  return [" · ", el("a", { href, "aria-label": `Changes in ${name}` }, "Changes")];
}

async function showStarters(list, { name, version, starters: given }) {
  list.setAttribute("aria-busy", "true");
  list.dataset.version = version;
  const found = given.length ? given : await get("v1/page/starters", { package: name, version }).catch(() => []);
  if (list.dataset.version !== version) return;
  const choose = (question) => suggest(question, { ...UNPICKED, package: name, version });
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
