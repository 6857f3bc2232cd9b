// Making elements. Strings become text nodes: only `rendered` lets markup in.

export const byId = (id) => document.getElementById(id);

/** `el("a.quiet", { href, onclick }, "text")`. Attributes and children that are false or nullish are left out. */
export function el(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(isPresent));
  return element;
}

/** As `fill`, but a child that stays is not moved, and so keeps its focus and its scrolling. */
export function arrange(element, ...children) {
  const wanted = children.flat().filter(isPresent);
  for (const child of [...element.children]) if (!wanted.includes(child)) child.remove();
  wanted.forEach(
    (child, n) => element.children[n] === child || element.insertBefore(child, element.children[n] ?? null),
  );
  return element;
}

const isPresent = (value) => value !== false && value !== null && value !== undefined;

function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export const icon = (name) => svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#i-${name}` }));

export const button = (label, onclick, kind = "button") => el(`button.${kind}`, { type: "button", onclick }, label);

export const iconButton = (name, label, onclick) =>
  el("button.quiet", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

/** Offer `options`, each a `[value, label]`, and show the one that is `chosen`. */
export function offer(picker, options, chosen) {
  const choices = options.filter(isPresent).map(([value, label = value]) => new Option(label, value));
  fill(picker, choices).value = chosen ?? "";
  return picker;
}

/** Text in which what stands between backticks is code. */
export const withCode = (text) => text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? el("code", {}, part) : part));

/** An element that holds HTML from `v1/page/`, which the server has sanitised. */
export function rendered(selector, html) {
  const element = el(selector);
  element.innerHTML = html; // eslint-disable-line no-restricted-properties
  return element;
}
