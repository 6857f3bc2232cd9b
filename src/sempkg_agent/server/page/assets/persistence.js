// What a person typed and the server does not hold survives a reload of the tab, and only for that person.

import { tabStorage } from "./storage.js";
import { state, turnsOf, update, watch } from "./store.js";

const same = (value) => value;
const table = { save: (entries) => [...entries], load: (entries) => new Map(entries) };

/** How each part of the state is stored. */
const PARTS = {
  drafts: table,
  comments: table,
  pasted: { save: same, load: same },
  model: { save: same, load: (id) => (state.models.some((model) => model.id === id) ? id : state.model) },
  turns: {
    save: (turns) => [...turns.values()].filter((turn) => !turn.answer).map((turn) => [turn.key, unanswered(turn)]),
    load: table.load,
  },
};

/** A turn with no failure is resumed. A reload breaks the connection, so a last turn that lost its own counts too. */
function unanswered({ key, request, place, failure }) {
  const isCutOff = failure?.code === "unreachable" && turnsOf(request.session_id).at(-1).key === key;
  return { key, request, place, failure: isCutOff ? null : failure };
}

/** The caller whose work is stored, and the address at which it was last seen. */
let owner = tabStorage.read("owner");

/** Bring back what the caller left in this tab, and keep it from now on. Call it once the caller is known. */
export function restore() {
  if (owner && owner.id !== state.caller.id) forget();
  for (const [part, { save, load }] of Object.entries(PARTS)) {
    const stored = owner && tabStorage.read(part);
    if (stored) update({ [part]: load(stored) });
    watch(
      (now) => [now[part]],
      (value) => state.caller && tabStorage.write(part, save(value)),
    );
  }
  watch(
    ({ caller, needsToken, route }) => [needsToken ? null : caller, route],
    (caller) => caller && tabStorage.write("owner", (owner = { id: caller.id, address: location.hash })),
  );
}

/** Remove all that the last caller left. An address that was entered since is the next one's, and stays. */
export function forget() {
  if (location.hash === owner?.address) history.replaceState(null, "", "#/");
  for (const key of ["owner", ...Object.keys(PARTS)]) tabStorage.write(key, null);
  owner = null;
}
