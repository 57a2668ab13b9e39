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

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Rounded down, so that a guess never reads as certain. */
export const decimal = (score) => (score === null ? "" : (Math.floor(Math.min(score, 0.999) * 100) / 100).toFixed(2));

/** An id or a path. If it is too long it loses its start, since its end is what tells it from others. */
export const cutAtStart = (description, text) => h(`${description}.cut-at-start`, {}, h("bdi", { dir: "ltr" }, text));

const isPath = (text) => /^\S+\/\S+$/.test(text);

/** A line of a list: a score, an artifact's id and title, and a status. */
export function row({ id, label, title, is_merge, change_size, range_status }, score, status, onclick) {
  const kind = change_size > 1 ? `${change_size} commits` : is_merge ? "merge" : range_status;
  const remark = kind && h("span.faint", {}, kind, title && " · ");
  return h(
    `li.row.${status}${title ? "" : ".untitled"}`,
    { onclick, title: `${id}\n${title ?? ""}` },
    h("span.score", {}, decimal(score)),
    cutAtStart("span.id", label),
    isPath(title) ? cutAtStart("span.title", title) : h("span.title", {}, remark, title),
    chip(status),
  );
}

export function markCurrent(list, index) {
  $("[aria-current]", list)?.removeAttribute("aria-current");
  list.children[index]?.setAttribute("aria-current", "true");
}

export function say(text) {
  Object.assign($("#said"), { textContent: text, title: text });
}
