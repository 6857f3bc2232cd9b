// Messages in a visitor's words. The server's also speak to its operator and to programs, and its log keeps them whole.

const FOR_OTHERS = /SEMPKG_AGENT_|`sempkg-agent |`compare_to`|state database|^The model \S+ (failed|is unavailable)/;
const OR_CHANGE_A_SETTING = /, or \w+ SEMPKG_AGENT_\w+/g;
const UNEXPLAINED = "A part of this service is not working as it should. Whoever runs it can see why.";

const BY_CODE = {
  unreachable: "The service could not be reached.",
  unavailable: "The service cannot do this just now.",
  busy: "The service is answering as many questions as it can.",
  model: "The model could not answer.",
  malformed: "The service could not make sense of that.",
  too_large: "That is more than the service takes at once.",
};

const sentences = (text) => text.split(/(?<=\.) +/);

/** Return the opening of a message of the server's, up to its first sentence about settings, commands or fields. */
export function plain(message) {
  const all = sentences(message.replace(OR_CHANGE_A_SETTING, "").replaceAll("local_only", "local only"));
  const end = all.findIndex((sentence) => FOR_OTHERS.test(sentence));
  return all.slice(0, end < 0 ? all.length : end).join(" ") || UNEXPLAINED;
}

export const allPlain = (messages) => [...new Set(messages.map(plain))];

/** Say why a request failed. */
export function explain(code, detail) {
  if (code === "rate_limit") return sentences(detail)[0]; // the rest is a wait, which would go stale
  return BY_CODE[code] ?? (detail ? plain(detail) : BY_CODE.unavailable);
}
