// The browser's own storage. Where it is blocked or full, the page only forgets.

function forgiving(kind) {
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

export const preferences = forgiving("localStorage");
export const thisTab = forgiving("sessionStorage");
