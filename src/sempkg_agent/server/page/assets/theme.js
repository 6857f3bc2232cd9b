// Light or dark: the system's choice, until the reader makes another.

import { preferences } from "./storage.js";

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");

root.dataset.theme = preferences.read("theme") ?? "";

export function toggleTheme() {
  const systemTheme = system.matches ? "dark" : "light";
  const next = (root.dataset.theme || systemTheme) === "dark" ? "light" : "dark";
  root.dataset.theme = next === systemTheme ? "" : next;
  preferences.write("theme", root.dataset.theme);
}
