// What is shown, and how the person moves about in it.

import { view } from "./api.js";
import { Card } from "./card.js";
import { $, fill, h, say } from "./dom.js";
import { Matrix } from "./matrix.js";
import { memory } from "./memory.js";
import { findWork, listQueues, loadProject, project } from "./project.js";
import { Queue } from "./queue.js";
import { inTurn, showError } from "./turns.js";

const FIRST_QUERY = { queue: { show: "open", order: "likely" }, matrix: { show: "all", order: "listed" } };

export const card = new Card(open);
export const queue = new Queue((id) => inTurn(() => open(id)));
export const matrix = new Matrix((id, partner) => inTurn(() => open(id, partner)));

// The place that is being drawn. If that fails, as it does while a file is damaged, `refresh` tries again.
let unfinished = {};

export const isMatrix = () => view.mode === "matrix";

const placeKey = ({ mode, relation, side }) => `${mode} ${relation} ${side}`;

/** Note where the person is, to come back to it. */
export function rememberPlace() {
  if (unfinished) return;
  const { show, order, search } = view;
  const place = isMatrix() ? { page: matrix.page } : { seen: queue.seen, id: queue.current, partner: card.pair?.id };
  memory.view = { ...view };
  memory.places[placeKey(view)] = { query: { show, order, search }, ...place };
}

/** Go to another relation, side or mode, with the filter and at the place that it had last. */
export async function goTo(change, overrides = {}) {
  rememberPlace();
  const next = { ...view, ...change };
  const firstVisit = { query: next.mode === view.mode ? {} : FIRST_QUERY[next.mode] };
  const place = { ...(memory.places[placeKey(next)] ?? firstVisit), ...overrides };
  Object.assign(view, change, place.query);
  $("#search").value = view.search;
  await draw(place);
}

/** Change the filter, the order or the search, and start at the top. */
export async function look(change = {}) {
  Object.assign(view, change);
  await draw({});
}

/** The card is loaded first, so that the queue never moves on without it. */
export async function open(id, partner) {
  if (isMatrix()) return goTo({ mode: "queue" }, { id, partner });
  await card.open(id, partner);
  $("#workspace").classList.remove("empty");
  await queue.select(id);
}

export async function move(by) {
  if (isMatrix()) return matrix.show(matrix.page + by);
  const id = queue.beside(by);
  if (id !== undefined) await open(id);
  else if (by > 0) say("This is the end of the queue.");
}

/** Show new scores, others' decisions and perhaps new texts, and leave everything in its place. */
export async function refresh(hasNewInputs) {
  if (!project.relations) {
    await loadProject();
    return goTo(memory.view?.relation < project.relations.length ? memory.view : findWork());
  }
  if (hasNewInputs) await loadProject();
  if (view.relation >= project.relations.length) return goTo(findWork());
  if (unfinished) return draw(unfinished).then(() => showError(null));
  if (isMatrix()) return matrix.refresh();
  await queue.refresh();
  if (queue.has(queue.current)) return hasNewInputs ? card.reload() : card.refresh();
  // The open artifact is gone, or there was none. A key that was meant for it must not decide on another.
  const seen = card.subject && card.seen;
  await look();
  if (seen) card.seen = seen;
}

/** Bring the counts of all relations up to date, and offer those with work where this one has none. */
export async function refreshCounts() {
  await loadProject();
  drawElsewhere();
}

async function draw(place) {
  const { page = 0, seen = [], id, partner } = (unfinished = place);
  drawControls();
  card.close();
  if (isMatrix()) {
    await matrix.show(page);
  } else {
    await queue.restart(seen, id);
    $("#workspace").classList.toggle("empty", queue.first === undefined);
    if (queue.has(id)) await open(id, partner);
    else if (queue.first !== undefined) await open(queue.first);
  }
  unfinished = null;
}

function drawControls() {
  Object.assign(document.body.dataset, { mode: view.mode, side: view.side });
  $("#relation").value = `${view.relation} ${view.side}`;
  $("#show").value = view.show;
  $("#order").value = view.order;
  $("[data-command=matrix]").firstChild.data = isMatrix() ? "Queue" : "Matrix";
  const { range } = project.relations[view.relation];
  fill($("#range"), "Only ", h("span.id", {}, range)).hidden = !range;
  drawElsewhere();
}

function drawElsewhere() {
  const offers = listQueues().filter((each) => each.open && (each.relation !== view.relation || each.side !== view.side));
  const button = ({ relation, side, title }) => {
    const fromTheTop = { query: { show: "open", search: "" }, seen: [], id: undefined };
    return h("button", { onclick: () => inTurn(() => goTo({ relation, side }, fromTheTop)) }, title);
  };
  fill($("#elsewhere"), offers.length > 0 && "There is more to review in:", offers.map(button));
}
