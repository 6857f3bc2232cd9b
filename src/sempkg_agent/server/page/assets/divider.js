// The handle between an answer and its sources, for pointer and arrow keys. One width holds for every turn.

import { byId, el } from "./dom.js";
import { preferences } from "./storage.js";

const [MIN_SHARE, DEFAULT_SHARE, MAX_SHARE] = [30, 44, 70]; // the answer's share of the width, in percent
const STEP = 4;

let share;
resize(Number(preferences.read("split")) || DEFAULT_SHARE);

export function divider() {
  return el("div.divider", {
    role: "separator",
    tabindex: 0,
    "aria-label": "Width of the answer",
    "aria-orientation": "vertical",
    "aria-valuemin": MIN_SHARE,
    "aria-valuemax": MAX_SHARE,
    "aria-valuenow": share,
    onkeydown: ({ key }) => resize(share + ({ ArrowLeft: -STEP, ArrowRight: STEP }[key] ?? 0)),
    ondblclick: () => resize(DEFAULT_SHARE),
    onpointerdown: ({ target, pointerId }) => target.setPointerCapture(pointerId),
    onpointermove({ target, pointerId, clientX }) {
      const { left, width } = target.parentElement.getBoundingClientRect();
      if (target.hasPointerCapture(pointerId)) resize((100 * (clientX - left - target.offsetWidth / 2)) / width);
    },
  });
}

function resize(percent) {
  share = Math.round(Math.min(MAX_SHARE, Math.max(MIN_SHARE, percent)));
  byId("main").style.setProperty("--split", `${share}%`);
  for (const each of document.querySelectorAll(".divider")) each.setAttribute("aria-valuenow", share);
  preferences.write("split", share);
}
