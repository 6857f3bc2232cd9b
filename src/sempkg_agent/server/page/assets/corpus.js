// What is installed, by package.

import { get } from "./api.js";
import { state, update } from "./store.js";

export const versionsOf = (name) => (state.packages.get(name) ?? []).map((bundle) => bundle.version);

/** `{ package, old, new }`, if these labels are two versions of one package. */
export function pairIn(labels) {
  const [[name, old] = [], [otherName, newer] = []] = labels.map((label) => label.split("@"));
  return labels.length === 2 && name === otherName ? { package: name, old, new: newer } : null;
}

/** "local only", naming the versions unless it holds for all of `bundles`. Null if it holds for none. */
export function localOnly(bundles) {
  const versions = bundles.filter((bundle) => bundle.local_only).map((bundle) => bundle.version);
  if (!versions.length) return null;
  return versions.length === bundles.length ? "local only" : `local only: ${versions.join(", ")}`;
}

let loaded = null;

/** Look for new packages and versions. If that fails, those that are known will do. */
export const refreshCorpus = () => loadCorpus().catch(() => {});

export async function loadCorpus() {
  const { digest, bundles, warnings } = await get("v1/corpus");
  if (digest === loaded) return;
  loaded = digest;
  const byName = [...Map.groupBy(bundles, (bundle) => bundle.name)];
  update({ packages: new Map(byName.map(([name, each]) => [name, each.reverse()])), corpusWarnings: warnings });
}
