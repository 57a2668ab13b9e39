// What is shown, and how the person moves about in it.

import { ask, view } from "./api.js";
import { Card } from "./card.js";
import { $, say } from "./dom.js";
import { Matrix } from "./matrix.js";
import { Queue } from "./queue.js";
import { inTurn } from "./turns.js";

export const project = {};
export const card = new Card();
export const queue = new Queue((id) => inTurn(() => open(id)));
export const matrix = new Matrix((id, partner) => inTurn(() => open(id, partner)));

// The queue and the matrix each have a filter and an order. These are the hidden one's.
let setAside = { show: "all", order: "listed" };

export const isMatrix = () => document.body.dataset.mode === "matrix";

export async function start() {
  Object.assign(project, await ask("project"));
  $("#who").textContent = project.by;
  $("#who").title = `Decisions are stored in ${project.file}`;
  for (const [relation, { source, target }] of project.relations.entries()) {
    $("#relation").append(
      new Option(`${source} → ${target}`, `${relation} source`),
      new Option(`${target} ← ${source}`, `${relation} target`),
    );
  }
  await look({ side: project.side });
}

/** Change the view, and start at its top. */
export async function look(change = {}) {
  Object.assign(view, change);
  drawControls();
  card.close();
  await queue.restart();
  $("#workspace").classList.toggle("empty", queue.first === undefined);
  if (isMatrix()) await matrix.restart();
  else if (queue.first !== undefined) await open(queue.first);
}

export async function open(id, partner) {
  if (isMatrix()) {
    swapModes();
    await queue.restart();
  }
  $("#workspace").classList.remove("empty");
  await Promise.all([queue.select(id), card.open(id, partner)]);
}

export async function move(by) {
  if (isMatrix()) return matrix.turn(by);
  const id = queue.beside(by);
  if (id !== undefined) await open(id);
  else if (by > 0) say("This is the end of the queue.");
}

export async function toggleMatrix() {
  swapModes();
  await look();
}

/** Show new scores and others' decisions, and leave everything in its place. */
export async function refresh() {
  if (!isMatrix() && !card.subject) return look();
  await Promise.all([queue.refresh(), isMatrix() ? matrix.refresh() : card.refresh()]);
}

function swapModes() {
  const { show, order } = view;
  Object.assign(view, setAside);
  setAside = { show, order };
  document.body.dataset.mode = isMatrix() ? "queue" : "matrix";
  drawControls();
}

function drawControls() {
  $("#relation").value = `${view.relation} ${view.side}`;
  $("#show").value = view.show;
  $("#order").value = view.order;
  $("[data-command=matrix]").firstChild.data = isMatrix() ? "Queue" : "Matrix";
}
