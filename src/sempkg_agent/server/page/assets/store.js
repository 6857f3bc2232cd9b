// The page's state. Events change it, and views are drawn from it; nothing else remembers anything that matters.

/** Never changed in place, so that a part which is the same object is the same. */
export let state = {
  /** As `v1/me` gives it. Null until it is known, and while the page starts over for someone else. */
  caller: null,
  needsToken: false,
  /** Why the page could not start, while it tries again. */
  startError: null,
  route: { view: "landing" },
  isDrawerOpen: false,
  /** Each package's bundles by its name, the default version first. */
  packages: new Map(),
  corpusWarnings: [],
  models: [],
  model: null,
  /** By id: `{ status, title, error }`. The status is "loading", "ready", "missing" or "failed". */
  conversations: new Map(),
  /** By key, in the order in which they are shown. `asking.js` describes them. */
  turns: new Map(),
  /** By conversation, and under "" for a new one: `{ text, scope }` as typed and picked, but not yet sent. */
  drafts: new Map(),
  /** By answer: `{ rating, text }` of a comment that is being written. */
  comments: new Map(),
  /** `editing` is `{ id, mode }` while a conversation is being renamed or deleted. */
  history: { query: "", sessions: null, total: 0, error: null, editing: null },
  /** Each is `{ result }` or `{ error }`, and null while it is being fetched. */
  shared: null,
  comparison: null,
  /** The code to check against an upgrade, and `{ result }`, `{ error }` or `{ isRunning }` once that has begun. */
  pasted: { text: "", suffix: "py" },
  chosen: { files: [], leftOut: 0 },
  check: null,
};

const watchers = new Set();

export function update(changes) {
  state = { ...state, ...changes };
  for (const watcher of watchers) watcher();
}

/** Change some fields of one part of the state. */
export const updatePart = (part, changes) => update({ [part]: { ...state[part], ...changes } });

/** Return a copy of `table` with some fields of one entry changed. Null removes the entry. */
export function withEntry(table, key, changes) {
  const copy = new Map(table);
  if (changes) copy.set(key, { ...table.get(key), ...changes });
  else copy.delete(key);
  return copy;
}

export const updateEntry = (table, key, changes) => update({ [table]: withEntry(state[table], key, changes) });

/** Change some fields of a turn, unless it is gone by now. */
export function updateTurn(key, changes) {
  if (state.turns.has(key)) updateEntry("turns", key, changes);
}

/** Return a function that calls `draw` only when its arguments are not those of the call before. */
export function whenChanged(draw) {
  let last = null;
  return (...inputs) => {
    if (last?.every((each, n) => each === inputs[n])) return;
    last = inputs;
    draw(...inputs);
  };
}

/** Call `draw` with the values that `select` lists, now and whenever one of them changes. */
export function watch(select, draw) {
  const redraw = whenChanged(draw);
  watchers.add(() => redraw(...select(state)));
  redraw(...select(state));
}

/** Resolve once `condition` holds of the state. */
export function until(condition) {
  return new Promise((resolve) => {
    const check = () => condition(state) && watchers.delete(check) && resolve();
    watchers.add(check);
    check();
  });
}

export const turnsOf = (id) => [...state.turns.values()].filter((turn) => turn.request.session_id === id);

/** The id of the open conversation, or "" if there is none. */
export const openId = () => (state.route.view === "thread" ? state.route.id : "");
