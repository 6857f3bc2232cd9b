// Giving out a link to one answer, and taking it back.

import { post, request } from "./api.js";
import { copy } from "./clipboard.js";
import { unlessGone } from "./conversations.js";
import { button, el, fill, iconButton } from "./dom.js";
import { toast } from "./notices.js";
import { shareAddress } from "./routes.js";
import { state, updateTurn, whenChanged } from "./store.js";
import { tellOtherTabs } from "./tabs.js";

const WHO_READS =
  " Anyone who has the link and can use this service can read this answer, and the earlier question if it is a follow-up.";

const linkTo = (shareId) => `${location.origin}${location.pathname}${shareAddress(shareId)}`;

export function sharing(key) {
  const shareButton = iconButton("link", "Share", share);
  const box = el("div.share", { role: "group", "aria-label": "Sharing" });

  function remember(shareId) {
    updateTurn(key, { shareId });
    tellOtherTabs("conversations");
  }

  const showLink = whenChanged((shareId) => {
    shareButton.classList.toggle("on", Boolean(shareId));
    fill(box, shareId && controls(shareId)).hidden = !shareId;
  });

  function controls(shareId) {
    const value = linkTo(shareId);
    const onfocus = ({ target }) => target.select();
    return [
      el("p", {}, el("b", {}, "Shared."), WHO_READS),
      el("input", { value, readonly: true, "aria-label": "Link to this answer", onfocus }),
      button("Copy link", () => copy(value, "Link copied.")),
      button("Stop sharing", () => unshare(shareId)),
    ];
  }

  async function share() {
    try {
      const { share_id: shareId } = await post("v1/shares", { answer_id: state.turns.get(key).answer.answer_id });
      remember(shareId);
      box.scrollIntoView({ block: "nearest" });
      await copy(linkTo(shareId), "Link copied.");
    } catch (error) {
      toast(`The answer was not shared. ${error.message}`);
    }
  }

  async function unshare(shareId) {
    try {
      await request(`v1/shares/${shareId}`, { method: "DELETE" }).catch(unlessGone);
      remember(null);
      shareButton.focus();
      toast("That link no longer works.");
    } catch (error) {
      toast(`The link may still work. ${error.message}`);
    }
  }

  return { button: shareButton, box, show: (turn) => showLink(turn.shareId) };
}
