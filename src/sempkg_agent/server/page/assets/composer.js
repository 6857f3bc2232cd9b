// The question box. What is typed, or sent but not yet answered, survives a reload.

import { byId } from "./dom.js";
import { handleMentionKey } from "./mentions.js";
import { tabStorage } from "./storage.js";

const [form, field, sendButton, stopButton] = ["composer", "question", "send", "stop"].map(byId);
const STORAGE_KEY = `question at ${location.pathname}`;

let unanswered = "";

export function startComposer({ onSend, onStop }) {
  write(tabStorage.read(STORAGE_KEY));
  field.addEventListener("input", changed);
  field.addEventListener("keydown", (event) => {
    if (event.isComposing || handleMentionKey(event)) return;
    if (event.key === "Escape") onStop();
    if (event.key === "Enter" && !event.shiftKey) {
      event.preventDefault();
      form.requestSubmit();
    }
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (field.value.trim() && !unanswered) onSend(field.value.trim());
  });
  stopButton.addEventListener("click", onStop);
}

export const focusQuestion = () => field.focus({ preventScroll: true });

export function suggest(question) {
  write(question);
  field.focus();
}

export function markSent(question) {
  unanswered = question;
  write(field.value.trim() === question ? "" : field.value);
  focusQuestion();
}

/** End the wait for an answer. A question that got no answer goes back in the box, unless the next is being typed. */
export function markFinished({ answered }) {
  const text = field.value || (answered ? "" : unanswered);
  unanswered = "";
  if (document.activeElement === stopButton) focusQuestion();
  write(text);
}

function write(text) {
  if (field.value !== text) field.value = text;
  changed();
}

function changed() {
  tabStorage.write(STORAGE_KEY, field.value || unanswered);
  sendButton.disabled = !field.value.trim();
  sendButton.hidden = Boolean(unanswered);
  stopButton.hidden = !unanswered;
  field.style.height = "";
  if (field.value && field.scrollHeight) field.style.height = `${field.scrollHeight}px`;
}
