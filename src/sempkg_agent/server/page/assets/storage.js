// The browser's own storage, as JSON. Where it is blocked or full, the page only forgets.

function safeStorage(kind, prefix = "") {
  return {
    read(key) {
      try {
        return JSON.parse(window[kind].getItem(prefix + key));
      } catch {
        return null;
      }
    },
    write(key, value) {
      try {
        window[kind].removeItem(prefix + key); // or a value that does not fit would leave the one before it
        if (value !== null) window[kind].setItem(prefix + key, JSON.stringify(value));
      } catch {
        // Nothing depends on it.
      }
    },
  };
}

export const preferences = safeStorage("localStorage");
export const tabStorage = safeStorage("sessionStorage", `${location.pathname} `); // a host may hold several services
