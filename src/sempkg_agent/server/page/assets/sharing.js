// Giving out a link to one answer, and taking it back.

import { get, post, request } from "./api.js";
import { copy } from "./clipboard.js";
import { button, el, fill, iconButton } from "./dom.js";
import { toast } from "./notices.js";

const PAGE = 200; // the most that the server lists at once

/** In the fragment, the id reaches no proxy's log when the page is opened, and no `Referer`. */
const linkTo = (shareId) => `${location.origin}${location.pathname}#/s/${shareId}`;

/** The id of each link in a conversation, by its answer's id. The conversation opens even if they cannot be had. */
export async function sharesIn(sessionId) {
  const found = new Map();
  try {
    for (let offset = 0, total = 1; offset < total; offset += PAGE) {
      const page = await get("v1/shares", { session_id: sessionId, limit: PAGE, offset });
      for (const share of page.shares) found.set(share.answer_id, share.share_id);
      total = page.total;
    }
  } catch (error) {
    toast(`Shared answers could not be marked. ${error.message}`);
  }
  return found;
}

export function sharing(answerId, knownId) {
  const shareButton = iconButton("link", "Share", share);
  const linkBox = el("div.share", { role: "group", "aria-label": "Sharing" });

  function show(shareId) {
    shareButton.classList.toggle("on", Boolean(shareId));
    fill(linkBox, shareId && controls(shareId)).hidden = !shareId;
  }

  function controls(shareId) {
    const value = linkTo(shareId);
    const onfocus = ({ target }) => target.select();
    return [
      el("p", {}, el("b", {}, "Shared."), " Anyone who has the link and can use this service can read this answer."),
      el("input", { value, readonly: true, "aria-label": "Link to this answer", onfocus }),
      button("Copy link", () => copy(value, "Link copied.")),
      button("Stop sharing", () => unshare(shareId)),
    ];
  }

  async function share() {
    try {
      const { share_id: shareId } = await post("v1/shares", { answer_id: answerId });
      show(shareId);
      linkBox.scrollIntoView({ block: "nearest" });
      await copy(linkTo(shareId), "Link copied.");
    } catch (error) {
      toast(`The answer was not shared. ${error.message}`);
    }
  }

  async function unshare(shareId) {
    try {
      await request(`v1/shares/${shareId}`, { method: "DELETE" });
    } catch (error) {
      const isGoneAlready = error.status === 404;
      if (!isGoneAlready) return toast(`The link may still work. ${error.message}`);
    }
    show(null);
    shareButton.focus();
    toast("That link no longer works.");
  }

  show(knownId);
  return { shareButton, linkBox };
}
