// Light or dark: the system's choice, until the reader makes another.

import { preferences } from "./storage.js";

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");

root.dataset.theme = preferences.read("theme");

export function toggleTheme() {
  const usual = system.matches ? "dark" : "light";
  const next = (root.dataset.theme || usual) === "dark" ? "light" : "dark";
  root.dataset.theme = next === usual ? "" : next;
  preferences.write("theme", root.dataset.theme);
}
