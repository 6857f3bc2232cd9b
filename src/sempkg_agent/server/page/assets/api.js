// The client of the server's API. Every address is relative, so that the page works under any path.

const SILENCE_MS = 30_000; // the server sends a comment every 5 s, so this much silence is a dead connection

/** `status` is 0 when the server could not be reached. `waitSeconds` is 0 unless it named a wait. */
export class ApiError extends Error {
  constructor(status, message = "The server could not be reached.", waitSeconds = 0) {
    super(message);
    this.status = status;
    this.waitSeconds = waitSeconds;
  }
}

let signIn = null;

/** `handler` is awaited when the cookie no longer holds, and the request is then sent again. */
export function whenSignedOut(handler) {
  signIn = handler;
}

export async function request(path, options = {}) {
  const { method = "GET", query, body, token, signal } = options;
  const headers = new Headers(body && { "Content-Type": "application/json" });
  if (token) headers.set("Authorization", `Bearer ${token}`);
  const address = query ? `${path}?${new URLSearchParams(query)}` : path;
  const response = await fetch(address, { method, headers, signal, body: JSON.stringify(body) }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && signIn && !token && path !== "v1/login") {
    await signIn();
    return request(path, options);
  }
  const { detail } = await response.json().catch(() => ({}));
  const waitSeconds = Number(response.headers.get("Retry-After")) || 0;
  throw new ApiError(response.status, detail ?? `The server answered with status ${response.status}.`, waitSeconds);
}

export const get = async (path, query) => (await request(path, { query })).json();

export const post = async (path, body) => (await request(path, { method: "POST", body })).json();

/** The frames of one answer. */
export async function* frames(body, signal) {
  const response = await request("v1/ask/stream", { method: "POST", body, signal });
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
  throw error.name === "AbortError" ? error : new ApiError(0);
}
