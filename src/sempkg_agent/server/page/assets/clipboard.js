// Copying text, and saying whether it worked.

import { toast } from "./notices.js";

export async function copy(text, confirmation) {
  try {
    await (navigator.clipboard ? navigator.clipboard.writeText(text) : copyWithoutHttps(text));
    toast(confirmation);
  } catch {
    toast("The browser did not allow copying.");
  }
}

/** A page on plain HTTP, as many on an intranet are, has no clipboard API. */
function copyWithoutHttps(text) {
  function write(event) {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }
  document.addEventListener("copy", write, { once: true });
  const isCopied = document.execCommand("copy");
  document.removeEventListener("copy", write);
  if (!isCopied) throw new Error("Copying is not allowed.");
}
