// Telling this service's other tabs that something has changed. They ask the server what.

const channel = new BroadcastChannel(location.pathname);

/** `news` is "signed-in", "signed-out" or "conversations". */
export const tellOtherTabs = (news) => channel.postMessage(news);

export function whenToldOf(news, handler) {
  channel.addEventListener("message", ({ data }) => data === news && handler());
}
