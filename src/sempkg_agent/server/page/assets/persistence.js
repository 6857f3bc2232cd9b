// What a person typed and the server does not hold survives a reload of the tab, and only for that person.

import { tabStorage } from "./storage.js";
import { state, update, watch } from "./store.js";

const same = (value) => value;
const table = { save: (entries) => [...entries], load: (entries) => new Map(entries) };

/** How each part of the state is stored. */
const PARTS = {
  drafts: table,
  comments: table,
  pasted: { save: same, load: same },
  turns: {
    save: (turns) =>
      [...turns.values()]
        .filter((turn) => !turn.answer)
        .map(({ key, request, failure }) => [key, { key, request, failure }]),
    load: table.load,
  },
};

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
