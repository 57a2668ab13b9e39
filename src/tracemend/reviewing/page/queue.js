// The list on the left. A row that has been on the screen never moves, unless the person asks.

import { ask, view } from "./api.js";
import { $, fill, markCurrent, number, row } from "./dom.js";
import { inTurn, isBusy } from "./turns.js";

const FILTERS = {
  open: "To review",
  suggested: "Suggested",
  suspect: "Suspect",
  unlinked: "Without a link",
  declared: "Declared, not approved",
  decided: "Decided",
  waived: "Waived",
  all: "Everything",
};

export class Queue {
  current = null;
  #list = $("#queue");
  #rows = [];
  #lines = new Map(); // by their data, so that only what changed is drawn again

  constructor(onPick) {
    this.onPick = onPick;
    $("#show").append(...Object.entries(FILTERS).map(([value, name]) => new Option(name, value)));
    this.#list.onscroll = () => {
      if (this.seen.length > this.#rows.length - 10 && !isBusy()) inTurn(() => this.refresh());
    };
  }

  /** The id so many rows from the current one, if there is one. */
  beside(step) {
    return this.#rows[this.#place + step]?.id;
  }

  get first() {
    return this.#rows[0]?.id;
  }

  /** The ids of the rows that have been on the screen. */
  get seen() {
    const { scrollTop, clientHeight, firstChild } = this.#list;
    const onScreen = Math.ceil((scrollTop + clientHeight) / (firstChild?.offsetHeight || 1));
    return this.#rows.slice(0, Math.max(onScreen, this.#place + 1)).map(({ id }) => id);
  }

  has(id) {
    return this.#rows.some((each) => each.id === id);
  }

  /** Start with the rows that were `seen` on an earlier visit, if any, and with one that must be among them. */
  async restart(seen, wanted) {
    this.current = null;
    await this.refresh(seen);
    if (wanted && !this.has(wanted)) await this.refresh([...seen, wanted]);
    this.#list.scrollTop = 0;
  }

  async refresh(seen = this.seen) {
    const { rows, counts, is_fresh } = await ask("queue", { seen });
    const { scrollTop } = this.#list;
    this.#rows = rows;
    this.#lines = new Map(rows.map((data) => this.#line(data)));
    fill(this.#list, [...this.#lines.values()]).scrollTop = scrollTop;
    markCurrent(this.#list, this.#place);
    for (const option of $("#show").options) {
      option.text = `${FILTERS[option.value]} (${number(counts[option.value])})`;
    }
    $("[data-command=reorder]").hidden = is_fresh;
  }

  async select(id) {
    this.current = id;
    if (this.#place < 0) await this.refresh([...this.seen, id]);
    markCurrent(this.#list, this.#place);
    this.#list.children[this.#place].scrollIntoView({ block: "nearest" });
  }

  get #place() {
    return this.#rows.findIndex(({ id }) => id === this.current);
  }

  #line(data) {
    const key = JSON.stringify([view.side, data]);
    const score = ["suggested", "unlinked"].includes(data.state) ? data.best : null;
    return [key, this.#lines.get(key) ?? row(data, score, data.state, () => this.onPick(data.id))];
  }
}
