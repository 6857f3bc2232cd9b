// The question box.

import { isBusy, sendDraft, stop } from "./asking.js";
import { byId } from "./dom.js";
import { handleMentionKey } from "./mentions.js";
import { draftOf } from "./scope.js";
import { openId, updateEntry, watch } from "./store.js";

const MAX_CHARS = 20_000;

const [form, field, sendButton, stopButton] = ["composer", "question", "send", "stop"].map(byId);
const hasKeyboard = matchMedia("(hover: hover)"); // on a phone, a keyboard comes with the focus and covers the page
const lengthOf = (text) => (text.length > MAX_CHARS ? [...text.trim()].length : text.length);

export function startComposer() {
  field.addEventListener("input", () => updateEntry("drafts", openId(), { text: field.value }));
  field.addEventListener("keydown", (event) => {
    if (event.isComposing || handleMentionKey(event)) return;
    if (event.key === "Escape") stop(openId());
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (sendButton.disabled) return;
    settleFocus();
    sendDraft();
  });
  stopButton.addEventListener("click", () => stop(openId()));

  watch(({ route, needsToken }) => [draftOf(openId()).text, route.view, needsToken], showText);
  watch(() => [isBusy(openId())], showButton);
  watch(
    ({ route }) => [route],
    () => hasKeyboard.matches && focusQuestion(),
  );
}

export const focusQuestion = () => field.focus({ preventScroll: true });

/** Put the focus where the next question is typed, or on a phone nowhere. */
export const settleFocus = () => (hasKeyboard.matches ? focusQuestion() : field.blur());

let suggested = "";

/** Put a question in the box, with a scope if one is given. What the person has typed there stays, above it. */
export function suggest(question, scope) {
  const typed = draftOf(openId()).text.trim();
  const isKept = typed && typed !== suggested && typed !== question;
  updateEntry("drafts", openId(), { text: isKept ? `${typed}\n${question}` : question, ...(scope && { scope }) });
  suggested = question;
  field.focus();
}

function showText(text) {
  const excess = lengthOf(text) - MAX_CHARS;
  if (field.value !== text) field.value = text;
  sendButton.disabled = !text.trim() || excess > 0;
  byId("too-long").hidden = excess <= 0;
  byId("too-long").textContent = `This is too long to send. Shorten it by ${excess.toLocaleString("en")} characters.`;
  field.style.height = "";
  if (text && field.scrollHeight) field.style.height = `${field.scrollHeight}px`;
}

function showButton(isAnswering) {
  if (document.activeElement === stopButton) settleFocus();
  sendButton.hidden = isAnswering;
  stopButton.hidden = !isAnswering;
}
