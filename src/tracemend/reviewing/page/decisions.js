// The page says that something is decided only once the server has stored it.

import { ask, view } from "./api.js";
import { askBulk, askPartner, askReason } from "./dialogs.js";
import { counted, say } from "./dom.js";
import { card, look, open, project, queue, refresh } from "./screen.js";

const DONE = { accept: "Accepted", reject: "Rejected", withdraw: "Withdrew the decision on" };

export async function decide(verdict, reason = "") {
  const { subject, pair } = card;
  if (!pair || (verdict === "withdraw" && !card.isDecided)) return;
  if (pair.status === `${verdict}ed` && !reason) return say(`This pair is ${pair.status} already.`);
  await ask("decide", { verdict, pairs: [card.ends], reason });
  say(`${DONE[verdict]} ${subject.label} · ${pair.label}.`);
  await card.refresh();
  if (verdict === "withdraw") await queue.refresh();
  else if (card.waiting) await Promise.all([card.choose(card.waiting.id), queue.refresh()]);
  else if (!card.hasLink && pair.status === "candidate") await Promise.all([card.step(1), queue.refresh()]);
  else await goOn();
}

export async function decideWithReason(verdict) {
  if (!card.pair) return;
  const reason = await askReason(`Why ${verdict} ${card.subject.label} · ${card.pair.label}?`);
  if (reason) await decide(verdict, reason);
}

export async function waive() {
  const { id, label, waiver } = card.subject;
  if (waiver && !waiver.is_suspect) {
    await ask("waive", { verdict: "withdraw", id });
    say(`Withdrew the waiver of ${label}.`);
    return refresh();
  }
  const reason = await askReason(`Why does ${label} need no link?`);
  if (!reason) return;
  await ask("waive", { id, reason });
  say(`Waived ${label}.`);
  await card.refresh();
  await goOn();
}

export async function addByHand() {
  const partner = await askPartner(card.subject);
  if (partner === undefined) return;
  await card.choose(partner);
  say(`Press a to link ${card.subject.label} to ${card.pair.label}.`);
}

export async function acceptInBulk() {
  const offer = await askBulk(project.is_calibrated);
  if (!offer) return;
  const { count } = await ask("bulk", { pairs: offer.pairs, least: offer.least });
  say(`Accepted ${counted(count, "pair")}. One undo takes them all back.`);
  await look();
}

/** Take the last step back, and show where it was taken. */
export async function undo() {
  const { relation, count, ends } = await ask("undo");
  if (!count) return say("There is nothing to undo.");
  const [source, target] = ends;
  const side = source === null ? "target" : target === null ? "source" : view.side;
  const [id, partner] = side === "source" ? ends : [target, source];
  if (count > 1 || relation !== view.relation || side !== view.side) await look({ relation, side });
  else await queue.refresh();
  if (count === 1) await open(id, partner ?? undefined);
  say(`Undid ${counted(count, "decision")}.`);
}

async function goOn() {
  const next = queue.beside(1);
  if (next !== undefined) await open(next);
  await queue.refresh();
}
