// What is installed, by package.

import { get } from "./api.js";

/** Each package's bundles, the default version first. */
export const packages = new Map();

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
