// The browser's own storage. Where it is blocked or full, the page only forgets.

function safeStorage(kind, prefix, { parse, stringify }) {
  return {
    read(key) {
      try {
        return parse(window[kind].getItem(prefix + key));
      } catch {
        return null;
      }
    },
    write(key, value) {
      try {
        window[kind].removeItem(prefix + key); // or a value that does not fit would leave the one before it
        if (value !== null) window[kind].setItem(prefix + key, stringify(value));
      } catch {
        // Nothing depends on it.
      }
    },
  };
}

export const preferences = safeStorage("localStorage", "", { parse: (text) => text, stringify: String });
export const tabStorage = safeStorage("sessionStorage", `${location.pathname} `, JSON); // a host may hold several services
