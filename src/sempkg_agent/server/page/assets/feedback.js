// Thumbs and a comment. A thumb shows at once, and goes back if it cannot be saved. A comment stays in its form until
// the server has it.

import { post } from "./api.js";
import { button, el, fill, iconButton } from "./dom.js";
import { toast } from "./notices.js";
import { state, updateEntry, updateTurn, whenChanged } from "./store.js";
import { tellOtherTabs } from "./tabs.js";

const MAX_COMMENT_CHARS = 4000;
const NO_VOTE = { rating: null, comment: null };

let saving = Promise.resolve(); // votes are sent in order, so that the last one stands

export function feedback(key) {
  const answerId = state.turns.get(key).answer.answer_id;
  const voteNow = () => state.turns.get(key).pendingVote ?? state.turns.get(key).vote ?? NO_VOTE;
  const write = (changes) => updateEntry("comments", answerId, changes);
  const box = el("div.comment");
  const thumbs = {
    up: iconButton("thumb", "Helpful", () => toggle("up")),
    down: iconButton("thumb", "Not helpful", () => toggle("down")),
  };
  thumbs.down.classList.add("down");

  /** The server drops a comment with its vote, so a vote that has one is taken back only from the form. */
  function toggle(rating) {
    const vote = voteNow();
    const text = state.comments.get(answerId)?.text ?? vote.comment ?? "";
    const isLit = vote.rating === rating;
    write(isLit && !text && !vote.comment ? null : { rating, text });
    if (!(isLit && vote.comment)) save(key, isLit ? NO_VOTE : { ...vote, rating });
    box.scrollIntoView({ block: "nearest" });
  }

  async function takeBack() {
    if (await save(key, NO_VOTE)) close();
  }

  function close() {
    if (box.contains(document.activeElement)) thumbs[state.comments.get(answerId)?.rating]?.focus();
    write(null);
  }

  function form() {
    const label = "Add a comment (optional)";
    const input = el("input", {
      value: state.comments.get(answerId).text,
      maxlength: MAX_COMMENT_CHARS,
      placeholder: label,
      "aria-label": label,
      oninput: () => write({ text: input.value }),
    });
    async function onsubmit(event) {
      event.preventDefault();
      const written = state.comments.get(answerId);
      const isSaved = await save(key, { rating: written.rating, comment: written.text.trim() || null });
      if (isSaved && state.comments.get(answerId) === written) close();
    }
    const cancel = button("Cancel", close, "quiet");
    return el("form", { onsubmit }, input, el("button.button", {}, "Save comment"), remove, cancel);
  }

  function edit() {
    write({ rating: voteNow().rating, text: voteNow().comment });
    box.querySelector("input").focus();
  }

  const remove = button("Remove vote and comment", takeBack, "quiet");
  const showComment = whenChanged((isWriting, comment) =>
    fill(box, isWriting ? form() : comment && el("p", {}, el("q", {}, comment), button("Edit", edit, "quiet"))),
  );

  function show({ vote = NO_VOTE }) {
    for (const [name, thumb] of Object.entries(thumbs)) thumb.setAttribute("aria-pressed", name === voteNow().rating);
    const isWriting = state.comments.has(answerId);
    showComment(isWriting, isWriting ? null : vote.comment);
    remove.hidden = !vote.comment;
  }

  return { thumbs: Object.values(thumbs), box, show };
}

/** Resolve to whether the vote was stored. */
function save(key, vote) {
  const answerId = state.turns.get(key).answer.answer_id;
  function settle(changes) {
    const latest = state.turns.get(key)?.pendingVote;
    updateTurn(key, { ...changes, pendingVote: latest === vote ? null : latest });
  }
  updateTurn(key, { pendingVote: vote });
  saving = saving.then(async () => {
    try {
      await post("v1/feedback", { answer_id: answerId, ...vote });
      settle({ vote });
      tellOtherTabs("conversations");
      return true;
    } catch (error) {
      settle({});
      toast(`Your feedback was not saved. ${error.message}`);
      return false;
    }
  });
  return saving;
}
