// What stands in place of the app until the caller is known, and who that is once it is.

import { signIn, signOut } from "./access.js";
import { button, byId, el, fill } from "./dom.js";
import { toast } from "./notices.js";
import { state, watch } from "./store.js";

export function startGate() {
  let focused = null;
  byId("sign-out").addEventListener("click", () =>
    signOut().catch((error) => toast(`You are still signed in. ${error.message}`)),
  );
  watch(({ caller }) => [caller], showCaller);
  watch(
    ({ needsToken, startError, caller, models }) => [needsToken, startError, Boolean(caller && models.length)],
    (needsToken, startError, isReady) => {
      const [mark, title] = document.querySelector(".brand").children;
      const content = needsToken ? askForToken() : startError && tryAgain(startError);
      if (!byId("app").hidden) focused = document.activeElement;
      fill(byId("gate"), mark.cloneNode(), el("h1", {}, title.textContent), content).hidden = !content;
      byId("app").hidden = Boolean(content) || !isReady;
      (byId("gate").querySelector("input") ?? focused)?.focus();
    },
  );
}

function askForToken() {
  const reason = state.caller
    ? "Your sign-in has ended. Enter your access token to go on. What you typed is kept for you alone."
    : "Enter your access token once. This browser will stay signed in.";
  return [el("p", {}, reason), tokenForm("Access token", "Continue", signIn)];
}

const tryAgain = (error) => [el("p", {}, error.message), button("Try again", () => location.reload())];

/** A proxy's user signs out at the proxy, and an open service would let a browser straight back in. */
function showCaller(caller) {
  const { locked, kind, name } = caller ?? {};
  fill(byId("caller"), "Signed in as ", el("b", { dir: "auto" }, name)).hidden = !name;
  byId("sign-out").hidden = !(kind === "token" || (kind === "browser" && locked));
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
