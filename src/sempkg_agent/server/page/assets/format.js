// Numbers, dates and places in words.

const DAY_MS = 86_400_000;

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export const duration = (ms) => (ms < 1000 ? `${Math.round(ms)}\u00a0ms` : `${(ms / 1000).toFixed(1)}\u00a0s`);

export function dollars(amount) {
  if (amount > 0 && amount < 0.0001) return "under $0.0001";
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

export function listed(names, most = 4) {
  const rest = names.length - most;
  return names.slice(0, most).join(", ") + (rest > 0 ? ` and ${rest} more` : "");
}

export const placeOf = ({ package: name, version, file, start_line: line, locator }) =>
  [`${name}@${version}`, `${file}:${line}`, locator].filter(Boolean).join(" · ");

export function period(timestamp) {
  const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - new Date(timestamp)) / DAY_MS);
  if (days <= 0) return "Today";
  if (days === 1) return "Yesterday";
  return days <= 7 ? "Past week" : "Earlier";
}
