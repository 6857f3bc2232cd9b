// Choosing an upgrade: a package and two of its versions. The address holds the choice, so it can be passed on.

import { versionsOf } from "./corpus.js";
import { byId, offer } from "./dom.js";
import { go, upgradeAddress } from "./routes.js";
import { state, watch } from "./store.js";

const [packagePicker, oldPicker, newPicker] = ["upgrade-package", "upgrade-old", "upgrade-new"].map(byId);

const comparable = () => [...state.packages.keys()].filter((name) => versionsOf(name).length > 1);

/** Return `{ package, old, new }` as the address has it. What that leaves out is the step to the newest version. */
export function chosenUpgrade() {
  const { view, package: named, old, new: newer } = state.route;
  const name = named || comparable()[0];
  if (versionsOf(name).length < 2 || !["changes", "check"].includes(view)) return null;
  const versions = versionsOf(name).toSorted((one, other) => other.localeCompare(one, "en", { numeric: true }));
  return { package: name, old: old || versions[1] || "", new: newer || versions[0] || "" };
}

export function startUpgrade() {
  const choose = (upgrade) => go(upgradeAddress(state.route.view, upgrade), { replace: true });
  packagePicker.addEventListener("change", () => choose({ package: packagePicker.value, old: "", new: "" }));
  for (const picker of [oldPicker, newPicker]) {
    picker.addEventListener("change", () => {
      const before = chosenUpgrade();
      const isSwap = oldPicker.value === newPicker.value;
      choose({ ...before, old: isSwap ? before.new : oldPicker.value, new: isSwap ? before.old : newPicker.value });
    });
  }
  watch(({ route, packages }) => [route, packages], show);
}

function show({ view }) {
  const upgrade = chosenUpgrade();
  const options = (values) => values.map((value) => [value]);
  byId("upgrades").hidden = !comparable().length;
  byId("no-upgrade").hidden = Boolean(upgrade);
  byId("upgrade-body").hidden = !upgrade;
  if (!upgrade) return;
  offer(packagePicker, options(comparable()), upgrade.package);
  offer(oldPicker, options(versionsOf(upgrade.package)), upgrade.old);
  offer(newPicker, options(versionsOf(upgrade.package)), upgrade.new);
  for (const tab of byId("upgrade-tabs").children) {
    tab.href = upgradeAddress(tab.dataset.tab, upgrade);
    tab.ariaCurrent = tab.dataset.tab === view ? "page" : null;
  }
}
