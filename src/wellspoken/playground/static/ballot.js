// How a pair looks to a judge, and the choices on it.

import { byId, element } from "./dom.js";

const SPEAKERS = { user: "User", assistant: "Replier", call: "Tool call", tool: "Tool result" };

export const criteria = [...document.querySelectorAll("fieldset")];

export const choices = () => Object.fromEntries(new FormData(byId("ballot")));

export const unanswered = () => criteria.filter((group) => !group.querySelector(":checked"));

export function focusOn(group) {
  (group.querySelector(":checked") ?? group.querySelector("input")).focus();
}

export function showBallot(ballot, chosen) {
  const turns = ballot.messages.map(({ role, text }) =>
    element(
      "div",
      { className: `bubble ${role}` },
      element("span", { className: "speaker" }, SPEAKERS[role]),
      element("p", { className: "said", dir: "auto" }, text),
    ),
  );
  byId("context").replaceChildren(...(turns.length ? turns : ["These replies open the chat."]));
  byId("left").replaceChildren(ballot.left);
  byId("right").replaceChildren(ballot.right);
  for (const input of byId("ballot").querySelectorAll("input")) {
    input.checked = chosen[input.name] === input.value;
  }
}

/** `place` counts from 0, and is the number of pairs at the end. */
export function showProgress(pairs, place) {
  const atEnd = place === pairs.length;
  const judged = pairs.filter((pair) => pair.judged).length;
  const all = pairs.length === 1 ? "the only pair" : `all ${pairs.length} pairs`;
  const heading = atEnd ? `You have judged ${all}` : `Pair ${place + 1} of ${pairs.length}`;
  byId("place").replaceChildren(heading);
  Object.assign(byId("progress"), { max: pairs.length, value: judged });
  const options = pairs.map((pair, at) => new Option(`${at + 1}${pair.judged ? " ✓" : ""}`, at));
  if (judged === pairs.length) options.push(new Option("End", pairs.length));
  byId("jump").replaceChildren(...options);
  byId("jump").value = place;
  byId("back").disabled = place === 0;
  byId("forward").disabled = place === options.length - 1;
  byId("ballot").hidden = atEnd;
  byId("end").hidden = !atEnd;
}
