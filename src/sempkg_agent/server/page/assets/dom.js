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

const isPresent = (value) => value !== false && value !== null && value !== undefined;

export function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return fill(element, ...children);
}

export const icon = (name) => svg("svg", { class: "icon", "aria-hidden": "true" }, svg("use", { href: `#i-${name}` }));

export const button = (label, onclick, kind = "button") => el(`button.${kind}`, { type: "button", onclick }, label);

export const iconButton = (name, label, onclick) =>
  el("button.quiet", { type: "button", "aria-label": label, title: label, onclick }, icon(name));

/** An element that holds HTML from `v1/page/`, which the server has sanitised. */
export function rendered(selector, html) {
  const element = el(selector);
  element.innerHTML = html; // eslint-disable-line no-restricted-properties
  return element;
}
