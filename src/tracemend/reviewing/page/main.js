// Connect the keys, the buttons and the fields, and keep up with the server.

import { ask, view } from "./api.js";
import { commands } from "./commands.js";
import { $, h } from "./dom.js";
import { card, isMatrix, look, refresh, start } from "./screen.js";
import { inTurn, isBusy, showError } from "./turns.js";

const POLL_INTERVAL = 1000; // ms
const KEY_NAMES = { ArrowDown: "↓", ArrowUp: "↑", ArrowRight: "→", ArrowLeft: "←", " ": "Space" };

// From the key that asks for a dialog on, letters are meant for it and must decide nothing.
let awaitsDialog = false;

function perform({ run, needsCard, asks }) {
  if (awaitsDialog) return;
  awaitsDialog = Boolean(asks);
  inTurn(() => {
    if (asks) awaitsDialog = false;
    showError(null);
    if (!needsCard || (card.subject && !isMatrix())) return run();
  });
}

addEventListener("keydown", (event) => {
  const { key, target, shiftKey } = event;
  const isForControl = target.matches(key === " " ? "#search, select, button" : "#search, select");
  if (isForControl || $("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = key === " " && shiftKey ? "⇧Space" : (KEY_NAMES[key] ?? key);
  const command = Object.values(commands).find(({ keys }) => keys.includes(name));
  if (!command || (command.needsCard && isMatrix() && !isBusy())) return;
  event.preventDefault();
  if (command === commands.search) $("#search").select();
  else if (!event.repeat || (command.repeats && !isBusy())) perform(command);
});

for (const button of document.querySelectorAll("[data-command]")) {
  const command = commands[button.dataset.command];
  button.append(h("kbd", {}, command.keys[0]));
  button.onclick = ({ detail: clicks }) => {
    if (clicks > 0) button.blur(); // or the space bar would press it again
    // A double click would also decide on the next pair, unseen.
    if (clicks < 2 || command.repeats) perform(command);
  };
}

for (const select of document.querySelectorAll("#toolbar select")) {
  select.onchange = () => {
    const [relation, side] = select.value.split(" ");
    const change = side ? { relation: Number(relation), side } : { [select.id]: select.value };
    inTurn(() => look(change));
    select.blur();
  };
}

$("#search").oninput = ({ target }) => inTurn(() => target.value !== view.search && look({ search: target.value }));
$("#search").onkeydown = ({ key, target }) => {
  if (key === "Escape") {
    target.value = "";
    target.oninput({ target });
  }
  if (key === "Escape" || key === "Enter") target.blur();
};

async function poll() {
  let [shown, wasFailing] = [null, false];
  for (;;) {
    try {
      const { revision, is_learning, error } = await ask("status");
      $("#learning").hidden = !is_learning;
      if (error || wasFailing) showError(error && new Error(error));
      if (revision !== shown) await inTurn(refresh);
      [shown, wasFailing] = [revision, false];
    } catch (error) {
      showError(error);
      wasFailing = true;
    }
    await new Promise((resume) => setTimeout(resume, POLL_INTERVAL));
  }
}

await inTurn(start);
poll();
