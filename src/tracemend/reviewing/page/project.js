// The relations, and how much there is to do in each.

import { ask, view } from "./api.js";
import { $, number } from "./dom.js";

export const project = {};
export const otherSide = (side) => (side === "source" ? "target" : "source");

/** What one side of the current relation is called, such as `commits` or the name of a level. */
export const nameOf = (side) => project.relations[view.relation].names[side];

export async function loadProject() {
  Object.assign(project, await ask("project", { relation: 0 }));
  $("#who").textContent = project.by;
  $("#who").title = `Decisions are stored in ${project.file}`;

  // Options are renamed in place, since replacing them would close the list under the person's hand.
  const [{ options }, queues] = [$("#relation"), listQueues()];
  options.length = queues.length;
  for (const [at, { relation, side, title }] of queues.entries()) {
    Object.assign(options[at], { text: title, value: `${relation} ${side}` });
  }
}

/** Each relation has two queues: through its sources, and through its targets. */
export function listQueues() {
  return project.relations.flatMap(({ names: { source, target }, side: usual, work }, relation) =>
    ["source", "target"].map((side) => {
      const { open, suspect } = work[side];
      const name = side === "source" ? `${source} → ${target}` : `${target} ← ${source}`;
      const title = `${name} (${number(open)}${suspect ? `, ${number(suspect)} suspect` : ""})`;
      return { relation, side, title, open, suspect, isUsual: side === usual };
    }));
}

/** The queue to start with: one that has suspect links, or else anything to review. */
export function findWork() {
  const queues = listQueues();
  const usual = queues.filter(({ isUsual }) => isUsual);
  const { relation, side } =
    [...usual, ...queues].find(({ suspect }) => suspect) ?? usual.find(({ open }) => open) ?? usual[0];
  return { relation, side };
}
