// The answer that a link leads to. It can be read and copied, and nothing else.

import { ApiError, get } from "./api.js";
import { button, byId, el, fill, icon } from "./dom.js";
import { notice } from "./notices.js";
import { Turn } from "./turn.js";
import { showView } from "./views.js";

export async function showShared(id = "") {
  const view = el("div");
  fill(byId("thread"), view);
  showView("shared", "Shared answer");
  try {
    if (!/^\w+$/.test(id)) throw new ApiError(404);
    const shared = await get(`v1/shares/${id}`);
    const turn = new Turn({ prompt: shared.question });
    await turn.showShared(shared);
    fill(view, banner(shared), turn.element);
    if (view.isConnected) showView("shared", shared.question);
  } catch (error) {
    fill(view, loadError(error, id));
  }
}

const askYourOwn = () => el("a.button", { href: "#/" }, "Ask your own question");

function banner({ asked_at: askedAt }) {
  const day = new Date(askedAt).toLocaleDateString("en", { dateStyle: "long" });
  const asked = el("p.muted", {}, `Read-only. Asked on ${day}.`);
  return el("header.banner", {}, el("h1", {}, icon("link"), "Shared answer"), asked, askYourOwn());
}

function loadError(error, id) {
  const isGone = error.status === 404;
  const why = "Its owner stopped sharing the answer, its conversation was deleted, or the link is incomplete.";
  const message = notice({
    tone: isGone ? "plain" : "error",
    symbol: "info",
    title: isGone ? "Nothing is shared under this link" : "The shared answer could not be opened",
    text: isGone ? `${why} Ask whoever sent it for a new one.` : error.message,
    actions: [isGone ? askYourOwn() : button("Retry", () => showShared(id))],
  });
  return el("div.turn", {}, el("h1.unseen", {}, "Shared answer"), message);
}
