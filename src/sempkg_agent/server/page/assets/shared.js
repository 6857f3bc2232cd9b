// The answer that a link leads to. It can be read and copied, and nothing else.

import { ApiError, get, latestOnly } from "./api.js";
import { render } from "./conversations.js";
import { byId, el, fill, icon } from "./dom.js";
import { loadError, notice } from "./notices.js";
import { update, watch } from "./store.js";
import { TurnView } from "./turn.js";

const GONE =
  "Its owner stopped sharing the answer, its conversation was deleted, or the link is incomplete. " +
  "Ask whoever sent it for a new one.";

const fetching = latestOnly();

export function startShared() {
  watch(({ route, shared }) => [route.view === "shared" && shared], show);
}

export function openShared(id) {
  update({ shared: null });
  fetching(
    async (signal) => {
      if (!/^\w+$/.test(id)) throw new ApiError("not_found");
      const { question, subject, asked_at: askedAt, model, ...answer } = await get(`v1/shares/${id}`, null, signal);
      const turn = { request: { prompt: question }, subject, askedAt, answer: { ...answer, usage: { model } } };
      update({ shared: { result: { ...turn, rendering: await render(answer.result, model, signal) } } });
    },
    (error) => update({ shared: { error } }),
  );
}

function show(shared) {
  const { result: turn, error } = shared || {};
  const view = turn && new TurnView(turn);
  view?.show(turn);
  fill(byId("shared"), turn && [banner(turn), view.element], error && trouble(error));
}

const askYourOwn = () => el("a.button", { href: "#/" }, "Ask your own question");

function banner({ askedAt }) {
  const day = new Date(askedAt).toLocaleDateString("en", { dateStyle: "long" });
  const asked = el("p.muted", {}, `Read-only. Asked on ${day}.`);
  return el("header.banner", {}, el("h1", {}, icon("link"), "Shared answer"), asked, askYourOwn());
}

function trouble(error) {
  const title = "Nothing is shared under this link";
  const message =
    error.code === "not_found"
      ? notice({ tone: "plain", symbol: "info", title, text: GONE, actions: [askYourOwn()] })
      : loadError("The shared answer could not be opened", error);
  return el("div.turn", {}, el("h1.unseen", {}, "Shared answer"), message);
}
