// Blind judging: who is judging, which pair they see, and saving their votes.

import { choices, focusOn, showBallot, showProgress, unanswered } from "./ballot.js";
import { byId } from "./dom.js";
import "./keys.js";
import { recall, remember } from "./memory.js";
import { ask, identity, reasonForReload } from "./requests.js";

const KEY = `judging ${identity}`;
const SAVE = byId("save").textContent;

// `pair` is the one on show, and `unsaved` has choices that the server has not got, by pair.
let visit = recall(KEY, null);
let pairs = [];
let isSaving = false;
let requests = 0;

const say = (text) => byId("status").replaceChildren(text);
const warn = (text) => byId("problem").replaceChildren(text);
const placeOf = (pair) => (pair === null ? pairs.length : pairs.findIndex((p) => p.pair === pair));

function showWelcome() {
  byId("welcome").hidden = false;
  byId("study").hidden = byId("who").hidden = true;
  byId("name").focus();
}

function show(view) {
  pairs = view.pairs;
  visit.pair = view.ballot?.pair ?? null;
  remember(KEY, visit);
  byId("welcome").hidden = true;
  byId("study").hidden = byId("who").hidden = false;
  byId("judge").replaceChildren(visit.judge);
  showProgress(pairs, placeOf(visit.pair));
  if (view.ballot) showBallot(view.ballot, visit.unsaved[visit.pair] ?? view.ballot.choices);
  warn("");
  if (document.activeElement !== byId("jump")) byId("place").focus({ preventScroll: true });
  scrollTo(0, 0);
}

/** Show a pair; for null, the first that is still to be judged. Returns whether that worked. */
async function open(pair) {
  const request = ++requests;
  const view = await ask("ballot", { judge: visit.judge, pair }).catch((error) => error);
  if (request !== requests) return false;
  if (view instanceof Error) {
    say(view.message);
    byId("jump").value = placeOf(visit.pair);
    return false;
  }
  show(view);
  say(visit.unsaved[visit.pair] ? "Your choices here are not saved yet." : "");
  return true;
}

async function goTo(place) {
  if (isSaving) byId("jump").value = placeOf(visit.pair);
  else await open(pairs[place]?.pair ?? null);
}

function setSaving(saving) {
  isSaving = saving;
  byId("save").ariaDisabled = byId("rename").disabled = saving;
  byId("save").replaceChildren(saving ? "Saving…" : SAVE);
}

async function save() {
  if (isSaving) return warn("Still saving. There is no need to press again.");
  const missing = unanswered();
  if (missing.length) {
    warn(`Choose A, Tie or B for ${missing.map((group) => group.id).join(" and ")}.`);
    return focusOn(missing[0]);
  }
  const { judge, pair } = visit;
  requests++;
  setSaving(true);
  warn("");
  say("Saving…");
  try {
    const view = await ask("vote", { judge, pair, choices: choices() });
    delete visit.unsaved[pair];
    show(view);
    say(`Saved pair ${placeOf(pair) + 1}.`);
  } catch (error) {
    say("");
    warn(`Not saved. ${error.message} Your choices are kept, so you can try again.`);
  }
  setSaving(false);
}

byId("welcome").addEventListener("submit", async (event) => {
  event.preventDefault();
  const judge = byId("name").value.trim();
  if (visit?.judge !== judge) visit = { judge, pair: null, unsaved: {} };
  if (!(await open(visit.pair))) return;
  const judged = pairs.filter((pair) => pair.judged).length;
  if (judged) say(`Welcome back. Pairs judged under this name: ${judged}. Not you? Change it.`);
});
byId("rename").addEventListener("click", () => {
  requests++;
  remember(KEY, null);
  say("Votes that are saved stay under the name that cast them.");
  showWelcome();
  byId("name").select();
});
byId("ballot").addEventListener("submit", (event) => {
  event.preventDefault();
  save();
});
// A choice that changed during a save would look saved, and not be.
byId("ballot").addEventListener("click", (event) => {
  if (isSaving && event.target.matches("input")) event.preventDefault();
});
byId("ballot").addEventListener("change", () => {
  visit.unsaved[visit.pair] = choices();
  remember(KEY, visit);
});
byId("back").addEventListener("click", () => goTo(placeOf(visit.pair) - 1));
byId("forward").addEventListener("click", () => goTo(placeOf(visit.pair) + 1));
byId("jump").addEventListener("change", (event) => goTo(Number(event.target.value)));

history.scrollRestoration = "manual";
history.replaceState(null, "", location.pathname); // Older links had a judge's name in them.
const reason = reasonForReload();
if (!visit || !(await open(visit.pair))) showWelcome();
if (reason) say(reason);
