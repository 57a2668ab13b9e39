// The page says that something is decided only once the server has stored it.

import { Conflict, ask, view } from "./api.js";
import { askToOverrule } from "./dialogs.js";
import { counted, number, say } from "./dom.js";
import { memory } from "./memory.js";
import { nameOf, otherSide } from "./project.js";
import { card, goTo, isMatrix, look, open, queue } from "./screen.js";
import { fail } from "./turns.js";

const DONE = { accept: "Accepted", reject: "Rejected", withdraw: "Withdrew the decision on" };

export async function decide(verdict, reason = "") {
  const { subject, pair } = card;
  if (!pair || (verdict === "withdraw" && !card.isDecided)) return;
  if (pair.status === `${verdict}ed` && !reason) return say(`This pair is ${pair.status} already.`);
  const fields = { verdict, pairs: [card.ends], reason };
  const done = `${DONE[verdict]} ${subject.label} · ${pair.label}`;
  if (!(await store(() => ask("decide", { ...fields, ...card.seen.pair }), done))) return;
  if (verdict === "withdraw") await queue.refresh();
  else if (card.waiting) await Promise.all([card.choose(card.waiting.id), queue.refresh()]);
  else if (!card.hasLink && pair.status === "candidate") await Promise.all([card.step(1), queue.refresh()]);
  else await goOn();
}

export async function decideWithReason(verdict, dialog) {
  if (!card.pair) return dialog.makeVoid();
  const reason = await dialog.answer(`Why ${verdict} ${card.subject.label} · ${card.pair.label}?`);
  if (reason) await decide(verdict, reason);
}

export async function waive(dialog) {
  const { id, label, waiver } = card.subject;
  const reason = await dialog.answer(`Why does ${label} need no link?`);
  if (!reason) return;
  if (waiver && !waiver.is_suspect && !(await mayOverrule(`${label} is already ${waiver.note}`))) return;
  if (await store(() => ask("waive", { id, reason, ...card.seen.subject }), `Waived ${label}`)) await goOn();
}

export async function withdrawWaiver() {
  const { id, label, waiver } = card.subject;
  if (!waiver) return say(`${label} has no waiver.`);
  await store(() => ask("waive", { verdict: "withdraw", id, ...card.seen.subject }), `Withdrew the waiver of ${label}`);
  await queue.refresh();
}

export async function addByHand(dialog) {
  const partner = await dialog.answer(card.subject, nameOf(otherSide(view.side)));
  if (partner === undefined) return;
  await card.choose(partner);
  say(`Press a to link ${card.subject.label} to ${card.pair.label}.`);
}

export async function acceptInBulk(dialog) {
  const offer = await dialog.answer();
  if (!offer) return;
  const records = await ask("bulk", { pairs: offer.pairs, least: offer.least });
  const done = `Accepted ${counted(records.length, "pair")} in bulk`;
  const passedOver = offer.pairs.length - records.length;
  addStep({ records, done });
  say(`${done}${passedOver ? `, and left ${number(passedOver)} that had been decided meanwhile` : ""}.`);
  await look();
}

/** Take this tab's last step back, and show where it was taken. */
export async function undo() {
  if (!memory.steps.length) return say("There is nothing to undo in this tab.");
  const { records, done, relation, side, id, partner } = memory.steps.at(-1);
  const { restored, stay } = await ask("undo", { relation, records });
  memory.steps.pop();
  const staying = stay ? `, ${number(stay)} stay as they were decided since` : "";
  if (records.length > 1) say(`Undid “${done}”: ${number(restored)} undone${staying}.`);
  else if (stay) say(`Undid “${done}”. A later decision on it stays.`);
  else say(restored ? `Undid “${done}”.` : `“${done}” left nothing to undo.`);

  const isElsewhere = relation !== view.relation || side !== view.side || isMatrix();
  if (id === undefined) await (isElsewhere ? goTo({ relation, side }) : look());
  else if (isElsewhere) await goTo({ mode: "queue", relation, side }, { id, partner });
  else await Promise.all([open(id, partner), queue.refresh()]);
}

/** Send a decision on the card, and ask first if things are not as the person saw them. True if it was stored. */
async function store(send, done) {
  const [id, partner] = [card.subject.id, card.pair?.id];
  try {
    addStep({ records: await send(), done, id, partner });
  } catch (error) {
    if (!(error instanceof Conflict)) throw error;
    await Promise.all([card.reload(), queue.refresh()]);
    return (await mayOverrule(error.message)) && store(send, done);
  }
  say(`${done}.`);
  await card.refresh();
  card.markAsSeen();
  return true;
}

async function mayOverrule(news) {
  fail(null); // keys that were typed ahead counted on this step
  const isWanted = await askToOverrule(news);
  card.markAsSeen();
  if (!isWanted) say(`Nothing was stored. ${news}`);
  return isWanted;
}

function addStep(step) {
  memory.steps.push({ ...step, relation: view.relation, side: view.side });
}

async function goOn() {
  const next = queue.beside(1);
  if (next !== undefined) await open(next);
  await queue.refresh();
}
