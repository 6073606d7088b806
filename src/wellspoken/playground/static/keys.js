// Judging by keyboard: one key answers a question and moves on to the next.

import { criteria, focusOn, unanswered } from "./ballot.js";
import { byId } from "./dom.js";

function hasKey(control, key) {
  return control.getAttribute("aria-keyshortcuts").toLowerCase().split(" ").includes(key);
}

function choose(key) {
  const group = document.activeElement.closest("fieldset") ?? unanswered()[0] ?? criteria[0];
  const input = [...group.querySelectorAll("input")].find((each) => hasKey(each, key));
  if (!input) return false;
  input.click();
  const next = criteria[criteria.indexOf(group) + 1] ?? unanswered()[0];
  if (next) focusOn(next);
  else byId("save").focus();
  return true;
}

function act(key) {
  const button = [byId("back"), byId("forward")].find((each) => hasKey(each, key));
  if (button) {
    button.click();
    return true;
  }
  if (byId("ballot").hidden) return false;
  const active = document.activeElement;
  // One key too many must not change the first answer unseen.
  if (key !== "enter") return (active !== byId("save") || unanswered().length > 0) && choose(key);
  if (active.matches("button")) return false;
  byId("ballot").requestSubmit();
  return true;
}

addEventListener("keydown", (event) => {
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey || event.repeat);
  if (!isPlain || byId("study").hidden || event.target.matches("select, #name")) return;
  if (act(event.key.toLowerCase())) event.preventDefault();
});
