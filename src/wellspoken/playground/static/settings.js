// The chat's settings. Only those that the visitor changed are kept; the rest are the command's.

import { byId } from "./dom.js";
import { recall, remember } from "./memory.js";

const changed = recall("settings", {});
const valueOf = (name) => changed[name] ?? byId(name).defaultValue;

// The tab may remember a character of other models.
const cast = [...byId("character").options].map((option) => option.value);
if (!cast.includes(changed.character)) changed.character = cast[0] ?? "";

export const settings = () => ({
  system: valueOf("system"),
  character: valueOf("character"),
  temperature: Number(valueOf("temperature")),
  guidance: Number(valueOf("guidance")),
});

for (const name of Object.keys(settings())) {
  const showValue = () => byId(`${name}-value`)?.replaceChildren(Number(valueOf(name)).toFixed(2));
  byId(name).value = valueOf(name);
  showValue();
  byId(name).addEventListener("input", (event) => {
    changed[name] = event.target.value;
    remember("settings", changed);
    showValue();
  });
}

for (const button of document.querySelectorAll("[data-opens]")) {
  button.addEventListener("click", () => byId(button.dataset.opens).showModal());
}
