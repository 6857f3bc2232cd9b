// Choosing the package, the version, a second version to compare it with, and the model.

import { localOnly, versionsOf } from "./corpus.js";
import { byId, offer } from "./dom.js";
import { effectiveVersion, nextScope, pick, pickVersion, scopeText, UNPICKED } from "./scope.js";
import { state, update, watch } from "./store.js";

const ANEW = "*";

const [packagePicker, versionPicker, comparePicker, modelPicker] = ["package", "version", "compare", "model"].map(byId);

export function startPickers() {
  const onPick = (picker, use) => picker.addEventListener("change", () => use(picker.value || null));
  onPick(packagePicker, (name) => pick({ ...UNPICKED, ...(name === ANEW ? { isAnew: true } : { package: name }) }));
  onPick(versionPicker, pickVersion);
  onPick(comparePicker, (other) => pick({ ...nextScope().fields, compare_to: other }));
  onPick(modelPicker, (model) => update({ model }));
  watch(({ packages }) => [JSON.stringify(nextScope()), packages], showScope);
  watch(({ models, model }) => [models, model], showModels);
}

function showScope() {
  const scope = nextScope();
  const { fields, mentioned, isAnew } = scope;
  const named = [...state.packages].map(([name, all]) => [name, [name, localOnly(all)].filter(Boolean).join(" · ")]);
  const chosen = fields.package ?? (isAnew && scope.kept.length && !mentioned.length ? ANEW : "");
  offer(packagePicker, [...unpickedOptions(scope), ...named], chosen).disabled = mentioned.length > 0;

  const versions = versionsOf(fields.package);
  offer(versionPicker, [["", `Default (${versions[0]})`], ...versions.map((each) => [each])], fields.version);
  versionPicker.hidden = !versions.length;
  versionPicker.disabled = mentioned.some((mention) => mention.version);

  const others = versions.filter((each) => each !== effectiveVersion(fields));
  offer(comparePicker, [["", "Compare with…"], ...others.map((each) => [each, `vs ${each}`])], fields.compare_to);
  comparePicker.hidden = !others.length;
}

/** A conversation keeps its scope until another is named, so "all packages" would not always be true. */
function unpickedOptions({ kept, mentioned }) {
  if (mentioned.length) return [["", `As mentioned: ${mentioned.map(({ label }) => label).join(", ")}`]];
  if (!kept.length) return [["", "All packages"]];
  return [
    [ANEW, "All packages, in a new conversation"],
    ["", `As before: ${scopeText(kept)}`],
  ];
}

function showModels(models, model) {
  const options = models.map(({ id, label }) => [id, id === "local" ? "Quotes only" : label || id]);
  offer(modelPicker, options, model).disabled = models.length < 2;
}
