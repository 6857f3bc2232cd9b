// What is installed, by package.

import { get } from "./api.js";

/** Each package's bundles, the default version first. */
export const packages = new Map();

/** The fields of a request across these labels, if they are two versions of one package. */
export function pairIn(labels) {
  const [[name, version] = [], [otherName, other] = []] = labels.map((label) => label.split("@"));
  return labels.length === 2 && name === otherName ? { package: name, version, compare_to: other } : null;
}

/** "local only", naming the versions unless it holds for all of `bundles`. Null if it holds for none. */
export function localOnly(bundles) {
  const versions = bundles.filter((bundle) => bundle.local_only).map((bundle) => bundle.version);
  if (!versions.length) return null;
  return versions.length === bundles.length ? "local only" : `local only: ${versions.join(", ")}`;
}

let loaded = null;

/** Calls `onChange` with the corpus's warnings, unless all is as it was. */
export async function loadCorpus(onChange) {
  const { digest, bundles, warnings } = await get("v1/corpus");
  if (digest === loaded) return;
  loaded = digest;
  packages.clear();
  for (const bundle of bundles) packages.set(bundle.name, [bundle, ...(packages.get(bundle.name) ?? [])]);
  onChange(warnings);
}
