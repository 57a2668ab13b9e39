// Coverage on both sides, and a grid of links.

import { ask, view } from "./api.js";
import { $, cutAtStart, decimal, fill, h, number } from "./dom.js";
import { nameOf, otherSide } from "./project.js";

const SIGNS = { accepted: "✓", declared: "●", suspect: "!", suggested: "○", rejected: "×" };
const SHARES = ["linked", "waived", "suspect", "suggested", "unlinked"];

export class Matrix {
  page = 0;

  constructor(onPick) {
    this.onPick = onPick;
    fill($("#legend"),
      Object.entries(SIGNS).map(([status, sign]) => h("span", {}, h(`b.sign.${status}`, {}, sign), status)));
  }

  async show(page) {
    await this.refresh(Math.max(page, 0));
    $("#grid").scrollTo(0, 0);
  }

  async refresh(wanted = this.page) {
    const { coverage, page, pages, empty_columns, hidden_columns, ...grid } = await ask("matrix", { page: wanted });
    const name = nameOf(otherSide(view.side));
    this.page = page;
    fill($("#coverage"), coverage.map(meter));
    $("#grid").replaceChildren(this.#table(grid));
    fill($("#page"),
      empty_columns > 0 && `Left out: ${number(empty_columns)} columns of ${name} that are empty on this page. `,
      hidden_columns > 0 && `${number(hidden_columns)} more do not fit; narrow the search. `,
      `Page ${page + 1} of ${pages}`);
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
  const content = [cutAtStart("span.id", label), scope === "row" && h("span.title", {}, title)];
  return h(`th.${coverage}`, { scope, title: `${id}\n${title ?? ""}` }, h("div", {}, content));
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
    h("h2", {}, `${name}: ${number(covered)} of ${number(total)} covered`),
    h("div.meter", {}, shares.map(segment)),
    h("p", {}, shares.map((share) => h(`span.chip.${share}`, {}, `${number(counts[share])} ${share}`))),
  );
}
