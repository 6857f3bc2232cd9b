// The browser's own storage. Where it is blocked or full, the page only forgets.

function safeStorage(kind) {
  return {
    read(key) {
      try {
        return window[kind].getItem(key) ?? "";
      } catch {
        return "";
      }
    },
    write(key, value) {
      try {
        window[kind].setItem(key, value);
      } catch {
        // Nothing depends on it.
      }
    },
  };
}

export const preferences = safeStorage("localStorage");
export const tabStorage = safeStorage("sessionStorage");
