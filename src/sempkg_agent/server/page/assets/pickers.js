// Choosing the package, the version, a second version to compare it with, and the model.

import { localOnly, packages, pairIn } from "./corpus.js";
import { byId, fill } from "./dom.js";
import { listed } from "./format.js";

const EVERYTHING = "*";

const [packagePicker, versionPicker, comparePicker, modelPicker] = ["package", "version", "compare", "model"].map(byId);
let keptScope = [];

packagePicker.addEventListener("change", () => pick({ package: packagePicker.value }));
versionPicker.addEventListener("change", () => pick(picked()));

export function showModels({ default: usual, models }) {
  fill(
    modelPicker,
    models.map(({ id, label }) => new Option(id === "local" ? "Quotes only" : label || id, id)),
  );
  modelPicker.value = usual;
  modelPicker.disabled = models.length < 2;
}

/** Show the scope of a request, as far as it is installed. */
export function pick({ package: name, version, compare_to: other, model }) {
  const open = keptScope.length
    ? [
        new Option("All packages, in a new conversation", EVERYTHING),
        new Option(`As before: ${listed(keptScope, 2)}`, ""),
      ]
    : [new Option("All packages", "")];
  const versions = (packages.get(name) ?? []).map((bundle) => bundle.version);
  fill(
    packagePicker,
    open,
    [...packages].map(([each, bundles]) => new Option([each, localOnly(bundles)].filter(Boolean).join(" · "), each)),
  );
  choose(packagePicker, name);
  fill(
    versionPicker,
    new Option("Newest", ""),
    versions.map((each) => new Option(each)),
  );
  choose(versionPicker, version);
  versionPicker.hidden = !versions.length;
  const others = versions.filter((each) => each !== (versionPicker.value || versions[0]));
  fill(
    comparePicker,
    new Option("Compare with…", ""),
    others.map((each) => new Option(`vs ${each}`, each)),
  );
  choose(comparePicker, other);
  comparePicker.hidden = !others.length;
  choose(modelPicker, model, modelPicker.value);
}

/** Show the scope of the last answer. A conversation keeps it until another is named, so "all" would not be true. */
export function keepScope(searched) {
  const usual = [...packages].map(([name, [{ version }]]) => `${name}@${version}`);
  const pair = pairIn(searched);
  keptScope = !pair && usual.every((label) => searched.includes(label)) ? [] : searched;
  // A picked package starts a new scope, so two versions that the question named have to be picked with it.
  pick({ ...picked(), ...(pair?.package === packagePicker.value && !comparePicker.value && pair) });
}

export const picked = () => ({
  package: leavesConversation() ? null : packagePicker.value || null,
  version: versionPicker.value || null,
  compare_to: comparePicker.value || null,
  model: modelPicker.value,
});

export const leavesConversation = () => packagePicker.value === EVERYTHING;

function choose(picker, value, otherwise = "") {
  picker.value = [...picker.options].some((option) => option.value === value) ? value : otherwise;
}
