// The client of the server's API. Every address is relative, so that the page works under any path.

import { state } from "./store.js";
import { explain } from "./wording.js";

const SILENCE_MS = 30_000; // a stream has a comment every 5 s, so this much silence is a dead connection
const MAY_TAKE_LONG = /\/(diff|check|gaps|starters)$/;
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS] = [1000, 8000];
const CODES = { 401: "caller", 412: "caller", 413: "too_large", 502: "unreachable", 504: "unreachable" };
const PASSING = ["unreachable", "unavailable", "busy", "rate_limit"];

/** A request that failed, with a message for a visitor. `retryAt` is the time before which it would fail again. */
export class ApiError extends Error {
  constructor(code, detail, waitSeconds = 0) {
    super(explain(code, detail));
    this.code = code;
    this.retryAt = Date.now() + 1000 * waitSeconds;
  }
}

let confirmCaller = null;

/** `handler` is awaited when the server no longer takes the page's caller, and the request is then sent again. */
export function whenCallerIsInDoubt(handler) {
  confirmCaller = handler;
}

/** Send a request as the page's caller, and never as whoever has signed in since. */
export async function request(path, options = {}) {
  const asCaller = () => send(path, { ...options, headers: { "Sempkg-Caller": state.caller?.id, ...options.headers } });
  try {
    return await asCaller();
  } catch (error) {
    if (error.code !== "caller") throw error;
    await confirmCaller();
    return asCaller();
  }
}

/** Send a request that does not depend on who the page's caller is. */
export async function send(path, { method = "GET", query, body, headers, signal } = {}) {
  const address = query ? `${path}?${new URLSearchParams(query)}` : path;
  const silence = new AbortController();
  const watchdog =
    !MAY_TAKE_LONG.test(path) && setTimeout(() => silence.abort(new ApiError("unreachable")), SILENCE_MS);
  const response = await fetch(address, {
    method,
    signal: AbortSignal.any([signal, silence.signal].filter(Boolean)),
    headers: { ...(body && { "Content-Type": "application/json" }), ...headers },
    body: JSON.stringify(body),
  })
    .catch(unreachable)
    .finally(() => clearTimeout(watchdog));
  if (response.ok) return response;
  const { code, detail } = await response.json().catch(() => ({}));
  const waitSeconds = Number(response.headers.get("Retry-After")) || 0;
  const fallback = response.status === 503 ? "unavailable" : "failed";
  throw new ApiError(code ?? CODES[response.status] ?? fallback, detail, waitSeconds);
}

export const json = (response) => response.json().catch(unreachable);

export const get = (path, query, signal) => request(path, { query, signal }).then(json);

export const post = (path, body, signal) => request(path, { method: "POST", body, signal }).then(json);

export const mayPass = (error) => PASSING.includes(error.code);

/**
 * Return a function that runs `read(signal)`, and stops the run before. A failure goes to `onError`; if it may pass,
 * `read` is tried again after a pause.
 */
export function latestOnly() {
  let controller = null;
  return async (read, onError) => {
    controller?.abort();
    const { signal } = (controller = new AbortController());
    for (let pause = FIRST_PAUSE_MS; !signal.aborted; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
      try {
        return await read(signal);
      } catch (error) {
        if (signal.aborted) break;
        if (!(error instanceof ApiError)) throw error;
        onError(error);
        if (!mayPass(error)) break;
        await new Promise((resolve) => setTimeout(resolve, Math.max(pause, error.retryAt - Date.now())));
      }
    }
  };
}

/** The frames of one answer. The last comes rendered, so that a server which is stopping need not be asked again. */
export async function* frames(body, signal) {
  const response = await request("v1/ask/stream", { method: "POST", body, signal, headers: { "Sempkg-Page": "1" } });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const watchdog = setTimeout(() => reader.cancel(), SILENCE_MS);
    const { done, value } = await reader
      .read()
      .catch(unreachable)
      .finally(() => clearTimeout(watchdog));
    if (done) return;
    const lines = (unfinished + value).split("\n");
    unfinished = lines.pop();
    yield* lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length)));
  }
}

function unreachable(error) {
  throw error.name === "AbortError" ? error : new ApiError("unreachable");
}
