// All that the keys and the buttons do. One that `needsCard` acts on what stands in the middle of
// the screen. One that `asks` opens a dialog, and only one that `repeats` goes on while its key is held.

import { view } from "./api.js";
import { acceptInBulk, addByHand, decide, decideWithReason, undo, waive } from "./decisions.js";
import { showKeys } from "./dialogs.js";
import { $ } from "./dom.js";
import { card, look, move, project, toggleMatrix } from "./screen.js";

const [needsCard, asks, repeats] = [true, true, true];

export const commands = {
  accept: { keys: ["a"], does: "Accept, or approve", run: () => decide("accept"), needsCard },
  reject: { keys: ["r"], does: "Reject", run: () => decide("reject"), needsCard },
  acceptWhy: { keys: ["A"], does: "Accept with a reason", run: () => decideWithReason("accept"), needsCard, asks },
  rejectWhy: { keys: ["R"], does: "Reject with a reason", run: () => decideWithReason("reject"), needsCard, asks },
  waive: { keys: ["w"], does: "Waive: it needs no link", run: waive, needsCard, asks },
  add: { keys: ["l"], does: "Add a link by hand", run: addByHand, needsCard, asks },
  bulk: { keys: ["b"], does: "Accept in bulk above a score", run: acceptInBulk, asks },
  undo: { keys: ["u"], does: "Undo", run: undo },
  withdraw: { keys: ["x"], does: "Withdraw an earlier decision", run: () => decide("withdraw"), needsCard },

  down: { keys: ["j", "↓"], does: "Next candidate", run: () => card.step(1), needsCard, repeats },
  up: { keys: ["k", "↑"], does: "Previous candidate", run: () => card.step(-1), needsCard, repeats },
  next: { keys: ["n", "→"], does: "Next in the queue", run: () => move(1), repeats },
  previous: { keys: ["p", "←"], does: "Previous in the queue", run: () => move(-1), repeats },
  scroll: { keys: ["Space"], does: "Scroll the diff or code down", run: () => scroll(1), needsCard, repeats },
  scrollBack: { keys: ["⇧Space"], does: "Scroll it up", run: () => scroll(-1), needsCard, repeats },
  expand: { keys: ["e"], does: "Unfold the code", run: unfold, needsCard },

  search: { keys: ["/"], does: "Search" },
  filter: { keys: ["f"], does: "Next filter", run: () => look({ show: following($("#show")) }) },
  order: { keys: ["o"], does: "Next order", run: () => look({ order: following($("#order")) }) },
  reorder: { keys: ["g"], does: "Reorder the queue", run: () => look() },
  side: { keys: ["s"], does: "Go through the other side", run: changeSide },
  relation: { keys: ["t"], does: "Next pair of levels", run: nextRelation },
  matrix: { keys: ["m"], does: "Matrix, and back", run: toggleMatrix },
  help: { keys: ["?"], does: "These keys", run: () => showKeys(Object.values(commands)), asks },
};

function following({ options, selectedIndex }) {
  return options[(selectedIndex + 1) % options.length].value;
}

function changeSide() {
  return look({ side: view.side === "source" ? "target" : "source" });
}

function nextRelation() {
  return look({ relation: (view.relation + 1) % project.relations.length });
}

function scroll(pages) {
  $("#partner").scrollBy(0, pages * 0.8 * $("#partner").clientHeight);
}

function unfold() {
  for (const fold of document.querySelectorAll("article .fold")) fold.click();
}
