// Building blocks. Users' text only ever becomes text nodes, and the page's policy allows no other way.

export const $ = (selector, within = document) => within.querySelector(selector);

/** `h("li.row", { title }, ...children)`. Children that are null or false are left out. */
export function h(description, properties = {}, ...children) {
  const [tag, ...classes] = description.split(".");
  const element = Object.assign(document.createElement(tag), properties);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export const chip = (status) => h(`span.chip.${status}`, {}, status);

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Rounded down, so that a guess never reads as certain. */
export const decimal = (score) => (score === null ? "" : (Math.floor(Math.min(score, 0.999) * 100) / 100).toFixed(2));

/** A list cuts long text at its end, where a path has its file's name. So a long path loses its start. */
const shortPath = (text) => (text?.length > 40 ? text.replace(/^\S*\/(?=[^\s/]+\/[^\s/]+$)/, "…/") : text);

/** A line of a list: a score, an artifact's id and title, and a status. */
export function row({ id, label, title, is_merge }, score, status, onclick) {
  return h(
    `li.row.${status}`,
    { onclick, title: `${id}\n${title ?? ""}` },
    h("span.score", {}, decimal(score)),
    h("span.id", {}, shortPath(label)),
    h("span.title", {}, is_merge && h("span.faint", {}, "merge · "), shortPath(title)),
    chip(status),
  );
}

export function markCurrent(list, index) {
  $("[aria-current]", list)?.removeAttribute("aria-current");
  list.children[index]?.setAttribute("aria-current", "true");
}

export function say(text) {
  $("#said").textContent = text;
}
