// Thumbs and a comment. A vote shows at once, and is rolled back if it cannot be saved.

import { request } from "./api.js";
import { button, el, fill, iconButton } from "./dom.js";
import { toast } from "./notices.js";

const MAX_COMMENT_CHARS = 4000;

export function feedback(answerId, { rating = null, comment = null }) {
  const commentBox = el("div.comment");
  const thumbs = {
    up: iconButton("thumb", "Helpful", () => toggle("up")),
    down: iconButton("thumb", "Not helpful", () => toggle("down")),
  };
  thumbs.down.classList.add("down");
  let saved = { rating, comment };
  let shown = saved;
  let saving = Promise.resolve(); // votes are sent in order, so that the last one stands

  function show(vote, isEditing = false) {
    shown = vote;
    for (const [name, thumb] of Object.entries(thumbs)) thumb.setAttribute("aria-pressed", name === vote.rating);
    const edit = button("Edit", () => show(vote, true), "quiet");
    fill(commentBox, isEditing ? form() : vote.comment && el("p", {}, el("q", {}, vote.comment), edit));
  }

  function save(vote, isEditing) {
    show(vote, isEditing);
    saving = saving.then(async () => {
      try {
        await request("v1/feedback", { method: "POST", body: { answer_id: answerId, ...vote } });
        saved = vote;
      } catch (error) {
        show(saved, Boolean(vote.comment));
        commentBox.querySelector("input")?.setAttribute("value", vote.comment);
        toast(`Your feedback was not saved. ${error.message}`);
      }
    });
  }

  function toggle(chosen) {
    const isTakenBack = shown.rating === chosen;
    save({ rating: isTakenBack ? null : chosen, comment: null }, !isTakenBack);
  }

  function form() {
    const label = "Add a comment (optional)";
    const input = el("input", {
      value: shown.comment,
      maxlength: MAX_COMMENT_CHARS,
      placeholder: label,
      "aria-label": label,
    });
    function onsubmit(event) {
      event.preventDefault();
      thumbs[shown.rating]?.focus();
      save({ rating: shown.rating, comment: input.value.trim() || null });
    }
    return el("form", { onsubmit }, input, el("button.button", {}, "Save comment"));
  }

  show(saved);
  return { thumbs: Object.values(thumbs), commentBox };
}
