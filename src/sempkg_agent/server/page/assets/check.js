// Checking pasted code, or chosen files, against an upgrade.

import { post } from "./api.js";
import { byId, el, fill, withCode } from "./dom.js";
import { counted, listed } from "./format.js";
import { announce, notice, warnings } from "./notices.js";
import { cited, pages } from "./rows.js";
import { state, update, updatePart, watch } from "./store.js";
import { chosenUpgrade } from "./upgrade.js";

const MAX_BYTES = 15 << 20; // of the 20 MiB that a request may have; escaping takes some of the rest
const CODE = /\.(py[iwx]?|[cm]?[jt]s|[jt]sx|ipynb|vue|svelte|astro)$/i; // the server names those that it cannot read
const NOT_ONES_OWN = /\/(\.[^/]+|node_modules|site-packages|__pycache__)\//;
const SEVERITIES = { breaks: "Breaks", maybe: "May break", deprecated: "Deprecated" };

const [form, code, language] = ["check-form", "check-code", "check-language"].map(byId);

export function startCheck() {
  code.addEventListener("input", () => updatePart("pasted", { text: code.value }));
  language.addEventListener("change", () => updatePart("pasted", { suffix: language.value }));
  for (const kind of ["files", "folder"]) {
    const input = byId(`check-${kind}`);
    input.addEventListener("change", () => choose(input));
    byId(`choose-${kind}`).addEventListener("click", () => input.click());
  }
  byId("check-clear").addEventListener("click", () => update({ chosen: { files: [], leftOut: 0 } }));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    run();
  });
  watch(({ pasted, chosen }) => [pasted, chosen, currentCheck()], showForm);
  watch(() => [currentCheck()], showOutcome);
}

/** Of a folder, only the code is taken, and not that of its dependencies. */
function choose(input) {
  const isWanted = ({ webkitRelativePath: path }) => !path || (CODE.test(path) && !NOT_ONES_OWN.test(path));
  const files = [...input.files].filter(isWanted);
  update({ chosen: { files, leftOut: input.files.length - files.length } });
  input.value = ""; // so that the same files can be chosen again, once they are edited
}

const inputs = () => [JSON.stringify(chosenUpgrade()), state.pasted, state.chosen];

/** The last check, unless the upgrade or the code has changed since. */
const currentCheck = () => (inputs().every((each, n) => each === state.check?.isFor[n]) ? state.check : null);

async function run() {
  const [isFor, { pasted, chosen }] = [inputs(), state];
  const running = { isFor, isRunning: true };
  update({ check: running });
  let outcome;
  try {
    const upgrade = chosenUpgrade();
    const files = await read(chosen.files);
    if (pasted.text.trim()) files[`pasted.${pasted.suffix}`] = pasted.text;
    outcome = { result: await post("v1/check", { ...upgrade, files }), files };
  } catch (error) {
    outcome = { error };
  }
  if (state.check === running) update({ check: { isFor, ...outcome } });
  byId("check-outcome").firstElementChild?.scrollIntoView({ block: "nearest" });
  announce(outcome.result?.summary ?? outcome.error.message);
}

/** Return each file's text by its path. A `FileReader` follows a byte order mark, which `File.text` does not. */
async function read(files) {
  const readable = files.filter((file) => CODE.test(file.name));
  if (readable.reduce((bytes, file) => bytes + file.size, 0) > MAX_BYTES) {
    throw new Error(`These files hold over ${MAX_BYTES >> 20} MB of code. Check a part of them at a time.`);
  }
  const textOf = (file) =>
    new Promise((resolve, reject) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result);
      reader.onerror = () => reject(new Error(`${file.name} has changed or cannot be read. Choose the files again.`));
      reader.readAsText(file);
    });
  const texts = files.map(async (file) => [pathOf(file), CODE.test(file.name) ? await textOf(file) : ""]);
  return Object.fromEntries(await Promise.all(texts));
}

const pathOf = (file) => file.webkitRelativePath || file.name;

function showForm({ text, suffix }, { files, leftOut }, check) {
  if (code.value !== text) code.value = text;
  language.value = suffix;
  const taken = `${counted(files.length, "file")}${files.length ? `: ${listed(files.map(pathOf), 3)}` : ""}.`;
  const rest = leftOut > 0 && ` Left out as not code, hidden, or a dependency's: ${leftOut.toLocaleString("en")}.`;
  fill(byId("check-chosen"), taken, rest).parentElement.hidden = !files.length && !leftOut;
  byId("check-run").disabled = !(text.trim() || files.length) || Boolean(check?.isRunning);
}

function showOutcome(check) {
  const { isRunning, error, result, files } = check ?? {};
  fill(
    byId("check-outcome"),
    isRunning && el("p.muted", {}, "Checking…"),
    error && notice({ tone: "error", symbol: "alert", title: "The code was not checked", text: error.message }),
    result && [
      el("p", {}, result.summary),
      ...warnings(result.warnings),
      el(
        "ol.change-list",
        {},
        pages(result.findings, (finding) => row(finding, files)),
      ),
    ],
  );
}

function row(finding, files) {
  const { file, line, severity, summary, replacement } = finding;
  const text = el(
    "span",
    {},
    el("b", {}, `${file}:${line}`),
    el("code.line", {}, files[file]?.split(/\r\n?|\n/)[line - 1]?.trim()),
    withCode(summary),
    replacement && el("span.advice", {}, withCode(replacement)),
  );
  return el("li", {}, cited([el(`span.tag.${severity}`, {}, SEVERITIES[severity]), text], finding));
}
