const input = document.querySelector("nav input");
const notice = document.querySelector("#filtered");
const items = [...document.querySelectorAll("article, .sheet:not(#inputs) tbody tr")];
const groups = [...document.querySelectorAll(".level, .sheet:not(#inputs), .sheet:not(#inputs) .rows")];
const texts = new Map();

// Each requirement's id, with its level and without it, and the part that tables show of it.
const shownIds = new Map();
for (const article of document.querySelectorAll("article")) {
  const shown = article.querySelector("b").textContent.toLowerCase();
  shownIds.set(shown, shown).set(article.dataset.id.toLowerCase(), shown);
}

function readText(item) {
  if (!texts.has(item)) texts.set(item, item.textContent.toLowerCase());
  return texts.get(item);
}

// An id must stand alone, so that REQ-1 finds neither REQ-10 nor REQ-1.2. Other text may be any part.
function makeTest(query) {
  const isRequirement = shownIds.has(query);
  if (!isRequirement && !/^(?:\S*[-_~#])?\d+(?:\.\d+)*$/.test(query)) {
    return (item) => readText(item).includes(query);
  }
  const id = shownIds.get(query) ?? query;
  const escaped = id.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const alone = new RegExp(`(?<![\\w~.-])${escaped}(?![\\w~]|[.-]\\w)`);
  return (item) =>
    isRequirement && item.dataset.id
      ? [item.dataset.id, item.querySelector("b").textContent].some((own) => own.toLowerCase() === query)
      : alone.test(readText(item));
}

function applyFilter() {
  const query = input.value.trim().toLowerCase();
  const fits = query ? makeTest(query) : () => true;
  for (const item of items) item.hidden = !fits(item);
  for (const group of groups) {
    group.hidden = Boolean(query) && !group.querySelector("article:not([hidden]), .rows tbody tr:not([hidden])");
  }
  const shown = items.some((item) => !item.hidden);
  for (const other of document.querySelectorAll("#checks, #inputs")) other.hidden = Boolean(query);
  notice.hidden = !query;
  notice.textContent = `Filtered by “${input.value.trim()}”: ${shown ? "only what fits is shown" : "nothing fits"}.`;
}

input.addEventListener("input", applyFilter);

// A link may lead to something that the filter hides.
document.addEventListener("click", ({ target }) => {
  const place = target.closest("a") && document.getElementById(target.closest("a").hash.slice(1));
  if (place?.closest("[hidden]")) {
    input.value = "";
    applyFilter();
  }
});
