// Where the next question will be asked. The pickers show what `nextScope` gives, and the request is made from it.

import { pairIn, versionsOf } from "./corpus.js";
import { listed } from "./format.js";
import { openId, state, turnsOf, updateEntry } from "./store.js";

/** The fields of a request that picks nothing. The conversation's scope holds, if it has one. */
export const UNPICKED = { package: null, version: null, compare_to: null };

const MENTION = /(?<![\w@./-])@([\w./-]*\w)(?:@(\w(?:[\w.+!-]*\w)?))?/g;

/** What the question box holds. Until something is typed there, that is the last question if it got no answer. */
export function draftOf(id) {
  const last = turnsOf(id).at(-1);
  return { text: last?.failure ? last.request.prompt : "", scope: null, ...state.drafts.get(id) };
}

/** The turn that the next question in a conversation goes on from. */
export const lastSaved = (id) => turnsOf(id).findLast((turn) => turn.answer?.saved);

/**
 * Return the next request's `fields`, and what else decides its scope: the labels that the conversation has `kept`,
 * the packages that the question has `mentioned`, and whether it `isAnew`, in a conversation of its own.
 */
export function nextScope() {
  const { text, scope } = draftOf(openId());
  const kept = lastSaved(openId())?.answer.kept_scope ?? [];
  const picked = installed(scope ?? pickedAfter(turnsOf(openId()).at(-1)));
  const [mentioned, isAnew] = [mentionsIn(text), Boolean(scope?.isAnew)];
  const pinned = picked.package || isAnew ? picked : fieldsOf(kept);
  return { fields: mentioned.length ? withMentions(pinned, mentioned) : picked, kept, mentioned, isAnew };
}

export const pick = (scope) => updateEntry("drafts", openId(), { scope });

/** Pick a version. If it is the one that was compared with, the two change places. */
export function pickVersion(version) {
  const { fields } = nextScope();
  const isSwap = effectiveVersion({ ...fields, version }) === fields.compare_to;
  pick({ ...fields, version, compare_to: isSwap ? effectiveVersion(fields) : fields.compare_to });
}

export const effectiveVersion = ({ package: name, version }) => version ?? versionsOf(name)[0];

/** The labels that these fields of a request name. */
export function labelsOf(fields) {
  const versions = fields.package ? [effectiveVersion(fields), fields.compare_to] : [];
  return versions.filter(Boolean).map((version) => `${fields.package}@${version}`);
}

export function scopeText(labels) {
  const pair = pairIn(labels);
  return pair ? `${pair.package}@${pair.old} vs ${pair.new}` : listed(labels, 2);
}

/** What stays picked after a turn. Where its words chose the scope, the conversation keeps that instead. */
function pickedAfter(turn) {
  if (!turn) return UNPICKED;
  const asked = labelsOf(turn.request);
  const used = turn.answer?.kept_scope ?? asked;
  const isAsPicked = used.length === asked.length && used.every((label) => asked.includes(label));
  return isAsPicked && !mentionsIn(turn.request.prompt).length ? turn.request : UNPICKED;
}

/** A mention overrules the picked package, and keeps that package's pin. The server reads what fields cannot say. */
function withMentions(pinned, mentioned) {
  const [{ name, version }] = mentioned;
  if (mentioned.length > 1 || (version && !versionsOf(name).includes(version))) return UNPICKED;
  const pin = pinned.package === name ? pinned : UNPICKED;
  return installed({ package: name, version: version ?? pin.version, compare_to: pin.compare_to });
}

/** The installed packages that `text` marks with @, each `{ name, version, label }` once. */
function mentionsIn(text) {
  const found = [...text.matchAll(MENTION)].map(([, written, version]) => {
    const name = normalName(written);
    return { name, version, label: version ? `${name}@${version}` : name };
  });
  const known = found.filter(({ name }) => state.packages.has(name));
  return [...new Map(known.map((mention) => [mention.label, mention])).values()];
}

export const withoutMentions = (text) =>
  text.replace(MENTION, (mention, written) => (state.packages.has(normalName(written)) ? "" : mention)).trim() || text;

const normalName = (written) => written.toLowerCase().replace(/[-_./]+/g, "-");

function fieldsOf(labels) {
  const pair = pairIn(labels);
  if (pair) return { package: pair.package, version: pair.new, compare_to: pair.old };
  const [name, version] = labels.length === 1 ? labels[0].split("@") : [];
  return { ...UNPICKED, package: name, version: version === versionsOf(name)[0] ? null : version };
}

/** Return the fields without what is not installed, since the pickers could not show that. */
function installed({ package: name, version, compare_to: other }) {
  const versions = versionsOf(name);
  if (!versions.length) return UNPICKED;
  const fields = { package: name, version: versions.includes(version) ? version : null };
  return { ...fields, compare_to: versions.includes(other) && other !== effectiveVersion(fields) ? other : null };
}
