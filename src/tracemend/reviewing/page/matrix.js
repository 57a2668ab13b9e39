// Coverage on both sides, and a grid of links.

import { ask } from "./api.js";
import { $, counted, decimal, fill, h } from "./dom.js";

const SIGNS = { accepted: "✓", declared: "●", suspect: "!", suggested: "○", rejected: "×" };
const SHARES = ["linked", "waived", "suspect", "suggested", "unlinked"];

export class Matrix {
  #page = 0;

  constructor(onPick) {
    this.onPick = onPick;
    fill($("#legend"),
      Object.entries(SIGNS).map(([status, sign]) => h("span", {}, h(`b.sign.${status}`, {}, sign), status)));
  }

  async restart() {
    await this.turn(-this.#page);
  }

  async turn(by) {
    this.#page = Math.max(this.#page + by, 0);
    await this.refresh();
    $("#grid").scrollTo(0, 0);
  }

  async refresh() {
    const { coverage, page, pages, hidden_columns, ...grid } = await ask("matrix", { page: this.#page });
    this.#page = page;
    fill($("#coverage"), coverage.map(meter));
    $("#grid").replaceChildren(this.#table(grid));
    const hidden = hidden_columns ? `${counted(hidden_columns, "more column")} not shown. ` : "";
    $("#page").textContent = `${hidden}Page ${page + 1} of ${pages}`;
  }

  #table({ rows, columns, cells }) {
    const body = rows.map(() => columns.map(() => h("td")));
    for (const { x, y, status, score } of cells) {
      const title = `${rows[y].label} · ${columns[x].label}: ${status} ${decimal(score)}`;
      body[y][x].append(h(`button.sign.${status}`, { title, ariaLabel: title }, SIGNS[status]));
    }
    const onclick = ({ target }) => {
      const cell = target.closest("tbody :is(td, th)");
      if (cell) this.onPick(rows[cell.parentNode.sectionRowIndex].id, columns[cell.cellIndex - 1]?.id);
    };
    return h("table", { onclick },
      !cells.length && h("caption.faint", {}, "No links or suggestions on this page."),
      h("thead", {}, h("tr", {}, h("td"), columns.map((column) => heading(column, "col")))),
      h("tbody", {}, rows.map((row, y) => h("tr", {}, heading(row, "row"), body[y]))),
    );
  }
}

function heading({ id, label, title, state, links }, scope) {
  const coverage = links > 0 || ["waived", "exempt"].includes(state) ? "covered" : "uncovered";
  const said = scope === "row" && [" ", title];
  // Of a long path, the end says most.
  const name = scope === "col" ? label.split("/").at(-1) : label;
  return h(`th.${coverage}`, { scope, title: `${id}\n${title ?? ""}` }, h("div", {}, h("span.id", {}, name), said));
}

function meter({ name, counts }) {
  const shares = SHARES.filter((share) => counts[share]);
  const total = shares.reduce((sum, share) => sum + counts[share], 0);
  const covered = (counts.linked ?? 0) + (counts.waived ?? 0);
  const segment = (share) => {
    const element = h(`span.${share}`);
    element.style.flexGrow = counts[share];
    return element;
  };
  return h("section", {},
    h("h2", {}, `${covered.toLocaleString("en")} of ${total.toLocaleString("en")} ${name} covered`),
    h("div.meter", {}, shares.map(segment)),
    h("p", {}, shares.map((share) => h(`span.chip.${share}`, {}, `${counts[share].toLocaleString("en")} ${share}`))),
  );
}
