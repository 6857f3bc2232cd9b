// The question box. What is typed, or sent but not yet answered, survives a reload.

import { byId } from "./dom.js";
import { completes } from "./mentions.js";
import { thisTab } from "./storage.js";

const [form, field, sendButton, stopButton] = ["composer", "question", "send", "stop"].map(byId);
const KEPT = `question at ${location.pathname}`;

let unanswered = "";

export function startComposer({ onSend, onStop }) {
  write(thisTab.read(KEPT));
  field.addEventListener("input", changed);
  field.addEventListener("keydown", (event) => {
    if (event.isComposing || completes(event)) return;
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

export function sent(question) {
  unanswered = question;
  write(field.value.trim() === question ? "" : field.value);
  focusQuestion();
}

/** A question that got no answer goes back in the box, unless the next is being typed there. */
export function settled({ answered }) {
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
  thisTab.write(KEPT, field.value || unanswered);
  sendButton.disabled = !field.value.trim();
  sendButton.hidden = Boolean(unanswered);
  stopButton.hidden = !unanswered;
  field.style.height = "";
  if (field.value && field.scrollHeight) field.style.height = `${field.scrollHeight}px`;
}
