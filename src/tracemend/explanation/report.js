"use strict";
// Sorts, searches and pages each table. Only one page is ever in the document, always as text.

const PRINTED_ROWS = 200;
const collator = new Intl.Collator("en", { numeric: true });

function animate(grid) {
  const pageRows = Number(grid.dataset.pageRows);
  const headers = [...grid.querySelectorAll("th")];
  const search = grid.querySelector("input");
  let rows, shown, first = 0;

  // A long table is parsed only once somebody uses it.
  const allRows = () => (rows ??= JSON.parse(grid.querySelector("script").textContent));

  function filter() {
    const wanted = search?.value.trim().toLowerCase();
    const matches = (cell) => typeof cell === "string" && cell.toLowerCase().includes(wanted);
    shown = wanted ? allRows().filter((row) => row.some(matches)) : allRows();
    first = 0;
  }

  function sort(header, at) {
    const sign = header.ariaSort === "ascending" ? -1 : 1;
    const compare = header.className === "number" ? (a, b) => a - b : collator.compare;
    for (const other of headers) other.ariaSort = null;
    header.ariaSort = sign > 0 ? "ascending" : "descending";
    allRows().sort(({ [at]: a }, { [at]: b }) =>
      a === null || b === null ? (a === null) - (b === null) : sign * compare(a, b));
    filter();
  }

  function turn(step) {
    if (!shown) filter();
    const next = first + step * pageRows;
    if (next >= 0 && next < shown.length) first = next;
  }

  function cell(value, at) {
    const { className, dataset: { digits } } = headers[at];
    const places = { minimumFractionDigits: digits, maximumFractionDigits: digits };
    const textContent = value === null ? "–" : value.toLocaleString("en", places);
    return Object.assign(document.createElement("td"), { className, textContent });
  }

  function draw(start = first, count = pageRows) {
    const page = shown.slice(start, start + count);
    grid.querySelector("tbody").replaceChildren(...page.map((row) => {
      const line = document.createElement("tr");
      line.append(...row.map(cell));
      return line;
    }));
    if (!search) return;
    const [from, to, of] = [start + 1, start + page.length, shown.length].map((n) => n.toLocaleString("en"));
    grid.querySelector("output").textContent = page.length ? `${from}–${to} of ${of}` : "No match";
  }

  headers.forEach((header, at) => header.addEventListener("click", () => (sort(header, at), draw())));
  search?.addEventListener("input", () => (filter(), draw()));
  for (const button of grid.querySelectorAll("[data-step]")) {
    button.addEventListener("click", () => (turn(Number(button.dataset.step)), draw()));
  }
  // Paper has no next page to turn to.
  if (!search) return;
  addEventListener("beforeprint", () => (turn(0), draw(0, PRINTED_ROWS)));
  addEventListener("afterprint", () => draw());
}

document.querySelectorAll(".grid").forEach(animate);
