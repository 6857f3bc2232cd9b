// Getting the cookie. The token itself is never stored.

import { request } from "./api.js";
import { byId, el, fill } from "./dom.js";

const login = (token) => request("v1/login", { method: "POST", body: { token } });

let asking = null;

export async function enter() {
  try {
    await login();
  } catch (error) {
    if (error.status !== 401) throw error;
    await askForToken();
  }
}

/** Resolves once the right token is given, with the gate still up. Requests that fail together share one form. */
export function askForToken() {
  asking ??= new Promise((resolve) => {
    const form = tokenForm("Access token", "Continue", async (token) => {
      await login(token);
      asking = null;
      resolve();
    });
    showGate(el("p", {}, "Enter the access token once. This browser will stay signed in."), form);
    form.elements.token.focus();
  });
  return asking;
}

/** Put `content` in place of the whole app; null brings the app back. */
export function showGate(...content) {
  const [mark, title] = document.querySelector(".brand").children;
  fill(byId("gate"), mark.cloneNode(), el("h1", {}, title.textContent), ...content);
  byId("gate").hidden = !content[0];
  byId("app").hidden = Boolean(content[0]);
}

export async function signOut() {
  await request("v1/logout", { method: "POST" });
  location.reload();
}

/** A form that shows whatever `use(token)` throws. */
export function tokenForm(label, action, use) {
  const input = el("input", { name: "token", type: "password", required: true, autocomplete: "current-password" });
  const problem = el("p.problem", { role: "alert" });
  async function onsubmit(event) {
    event.preventDefault();
    try {
      if (/[^ -~]/.test(input.value.trim()))
        throw new Error("That holds a character that no token has. Copy it again.");
      await use(input.value.trim());
    } catch (error) {
      problem.textContent = error.message;
      input.select();
    }
  }
  return el(
    "form.token",
    { onsubmit },
    el("label", {}, label, input),
    el("button.button.primary", {}, action),
    problem,
  );
}
