// Connect the keys, the buttons and the fields, and keep up with the server.

import { ask, view } from "./api.js";
import { commands } from "./commands.js";
import { $, h, say } from "./dom.js";
import { saveMemory } from "./memory.js";
import { card, goTo, isMatrix, look, refresh, refreshCounts, rememberPlace } from "./screen.js";
import { fail, failures, inTurn, isBusy, showError } from "./turns.js";

const POLL_INTERVAL = 1000; // ms
const KEY_NAMES = { ArrowDown: "↓", ArrowUp: "↑", ArrowRight: "→", ArrowLeft: "←", " ": "Space" };

const canRun = ({ needsCard }) => !needsCard || (card.subject && !isMatrix());

function perform(command) {
  if (!isBusy() && !canRun(command)) return;
  const [dialog, failuresBefore] = [command.opens?.(), failures];
  inTurn(() => {
    if (failures > failuresBefore || !canRun(command)) return dialog?.makeVoid();
    showError(null);
    return command.run(dialog);
  });
}

addEventListener("keydown", (event) => {
  const { key, target, shiftKey } = event;
  const isForControl = target.matches(key === " " ? "#search, select, button, summary" : "#search, select");
  if (isForControl || $("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey) return;
  const name = key === " " && shiftKey ? "⇧Space" : (KEY_NAMES[key] ?? key);
  const command = Object.values(commands).find(({ keys }) => keys.includes(name));
  if (!command || (!isBusy() && !canRun(command))) return;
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
    const change = { [select.id]: select.value };
    inTurn(() => (side ? goTo({ relation: Number(relation), side }) : look(change)));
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

// A browser may drop a hidden tab without another word.
for (const event of ["pagehide", "visibilitychange"]) {
  addEventListener(event, () => {
    rememberPlace();
    saveMemory();
  });
}

/** Draw again when anything has changed, and after any failure, which may have left a part undrawn. */
async function poll() {
  let [shown, wasFailing] = [{}, false];
  for (;;) {
    try {
      const { revision, reloads, is_learning, notice } = await ask("status", { relation: 0 });
      $("#learning").hidden = !is_learning;
      Object.assign($("#notice"), { textContent: notice, hidden: !notice });
      if (wasFailing) showError(null);
      const [before, hasNewInputs] = [shown, reloads > shown.reloads];
      [shown, wasFailing] = [{ revision, reloads, failures }, false];
      if (hasNewInputs || revision !== before.revision || failures !== before.failures) {
        await inTurn(() => refresh(hasNewInputs));
        if (failures > shown.failures) shown.reloads = before.reloads ?? reloads; // to be tried again
        else if (hasNewInputs) say("The inputs have changed, and were read again.");
        await refreshCounts();
      }
    } catch (error) {
      fail(error);
      wasFailing = true;
    }
    await new Promise((resume) => setTimeout(resume, POLL_INTERVAL));
  }
}

await inTurn(() => refresh(false));
poll();
