// One thing at a time, so that each key acts on what the key before it left on the screen.

import { $ } from "./dom.js";

let last = Promise.resolve();
let waiting = 0;

/** How many steps have not done what they were meant to. Keys that were typed behind one are void. */
export let failures = 0;

export const isBusy = () => waiting > 0;

export function inTurn(work) {
  document.body.ariaBusy = ++waiting > 0;
  last = last
    .then(work)
    .catch(fail)
    .finally(() => (document.body.ariaBusy = --waiting > 0));
  return last;
}

export function fail(error) {
  failures++;
  showError(error);
}

export function showError(error) {
  $("#error").textContent = error?.message ?? "";
  $("#error").hidden = !error;
}
