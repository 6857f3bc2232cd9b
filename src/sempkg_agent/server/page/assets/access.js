// Signing in and out, and noticing that someone else has. The token itself is never stored.

import { json, send, whenCallerIsInDoubt } from "./api.js";
import { forget } from "./persistence.js";
import { state, until, update } from "./store.js";
import { tellOtherTabs, whenToldOf } from "./tabs.js";

const fetchCaller = () => send("v1/me").then(json);
const logIn = (token) => send("v1/login", { method: "POST", body: { token } });

let isStartingOver = false;

/** Resolve once the caller is known, which may take a token. */
export async function identify() {
  if (!(await fetchCaller()).login_needed) await logIn(); // gives the cookie, or prolongs it
  await confirmCaller();
}

export async function signIn(token) {
  await logIn(token);
  tellOtherTabs("signed-in");
  await checkCaller();
}

export async function signOut() {
  await send("v1/logout", { method: "POST" }).catch((error) => {
    if (error.code !== "caller") throw error; // or else the sign-in has ended already
  });
  tellOtherTabs("signed-out");
  startOver();
}

/** Follow each change of caller: another tab tells of it, and a tab that slept through that looks when it wakes. */
export function followCaller() {
  const look = () => document.hidden || checkCaller().catch(() => {}); // the next request would find out too
  whenCallerIsInDoubt(confirmCaller);
  whenToldOf("signed-out", startOver);
  whenToldOf("signed-in", () => checkCaller().catch(() => {}));
  addEventListener("visibilitychange", look);
  addEventListener("pageshow", ({ persisted }) => persisted && look());
}

/** Resolve once the same caller is signed in. For another it never does, so that nothing is sent in that one's name. */
async function confirmCaller() {
  await checkCaller();
  await until(({ caller, needsToken }) => caller && !needsToken);
}

async function checkCaller() {
  const caller = await fetchCaller();
  if (isStartingOver) return;
  if (caller.login_needed) update({ needsToken: true });
  else if (state.caller && state.caller.id !== caller.id) startOver();
  else update({ caller, needsToken: false });
}

/** Load the page anew, which is the one way to be sure that nothing of the last caller's is left in it. */
function startOver() {
  isStartingOver = true;
  update({ caller: null, needsToken: false });
  forget();
  location.reload();
}
