// All that the keys and the buttons do. One that `needsCard` acts on what stands in the middle of the
// screen. One that `opens` a dialog is run with it, and only one that `repeats` goes on while its key is held.

import { view } from "./api.js";
import { acceptInBulk, addByHand, decide, decideWithReason, undo, waive, withdrawWaiver } from "./decisions.js";
import { BulkDialog, KeysDialog, PartnerDialog, ReasonDialog } from "./dialogs.js";
import { $ } from "./dom.js";
import { otherSide, project } from "./project.js";
import { card, goTo, isMatrix, look, move } from "./screen.js";

const [needsCard, repeats] = [true, true];
const withReason = { opens: () => new ReasonDialog(), needsCard };

export const commands = {
  accept: { keys: ["a"], does: "Accept, or approve", run: () => decide("accept"), needsCard },
  reject: { keys: ["r"], does: "Reject", run: () => decide("reject"), needsCard },
  acceptWhy: { keys: ["A"], does: "Accept with a reason", run: (d) => decideWithReason("accept", d), ...withReason },
  rejectWhy: { keys: ["R"], does: "Reject with a reason", run: (d) => decideWithReason("reject", d), ...withReason },
  waive: { keys: ["w"], does: "Waive: it needs no link", run: waive, ...withReason },
  add: { keys: ["l"], does: "Add a link by hand", run: addByHand, opens: () => new PartnerDialog(), needsCard },
  bulk: { keys: ["b"], does: "Accept in bulk above a score", run: acceptInBulk, opens: () => new BulkDialog() },
  undo: { keys: ["u"], does: "Undo this tab's last step", run: undo },
  withdraw: { keys: ["x"], does: "Withdraw an earlier decision", run: () => decide("withdraw"), needsCard },
  withdrawWaiver: { keys: ["X"], does: "Withdraw the waiver", run: withdrawWaiver, needsCard },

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
  side: { keys: ["s"], does: "Go through the other side", run: () => goTo({ side: otherSide(view.side) }) },
  relation: { keys: ["t"], does: "Next pair of levels", run: nextRelation },
  matrix: { keys: ["m"], does: "Matrix, and back", run: () => goTo({ mode: isMatrix() ? "queue" : "matrix" }) },
  help: { keys: ["?"], does: "These keys", run: () => {}, opens: () => new KeysDialog(Object.values(commands)) },
};

function following({ options, selectedIndex }) {
  return options[(selectedIndex + 1) % options.length].value;
}

function nextRelation() {
  return goTo({ relation: (view.relation + 1) % project.relations.length });
}

function scroll(pages) {
  card.targetPane.scrollBy(0, pages * 0.8 * card.targetPane.clientHeight);
}

function unfold() {
  for (const fold of document.querySelectorAll("article .fold")) fold.click();
}
