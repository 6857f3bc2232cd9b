// Signing in and out, and showing who is signed in. The token itself is never stored.

import { get, request } from "./api.js";
import { byId, el, fill } from "./dom.js";

const login = (token) => request("v1/login", { method: "POST", body: { token } });

let caller = null;
let pendingSignIn = null;

export async function signIn() {
  caller = await get("v1/me");
  if (caller.login_needed) await askForToken("Enter your access token once. This browser will stay signed in.");
  else await login(); // gives the cookie, or prolongs it
  showCaller();
}

/** Resolves once the same caller is back. Requests that fail together share one form. */
export function signInAgain() {
  pendingSignIn ??= (async () => {
    const [before, focused] = [caller, document.activeElement];
    await askForToken("Your sign-in has ended. Enter an access token to go on. What you typed is kept.");
    if (caller.kind !== before.kind || caller.name !== before.name) await reloadForNewCaller();
    pendingSignIn = null;
    showCaller();
    showGate(null);
    focused?.focus();
  })();
  return pendingSignIn;
}

/** Resolves once a right token is given, with the gate still up. */
function askForToken(reason) {
  return new Promise((resolve) => {
    const form = tokenForm("Access token", "Continue", async (token) => {
      await login(token);
      caller = await get("v1/me");
      resolve();
    });
    showGate(el("p", {}, reason), form);
    form.elements.token.focus();
  });
}

/** Never resolves: what one caller left waiting must not be sent in the name of the next. */
function reloadForNewCaller() {
  if (location.hash.startsWith("#/c/")) history.replaceState(null, "", "#/");
  location.reload();
  return new Promise(() => {});
}

/** A proxy's user signs out at the proxy, and an open service would let a browser straight back in. */
function showCaller() {
  const { locked, kind, name } = caller;
  fill(byId("caller"), "Signed in as ", el("b", { dir: "auto" }, name)).hidden = !name;
  byId("sign-out").hidden = !(kind === "token" || (kind === "browser" && locked));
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
