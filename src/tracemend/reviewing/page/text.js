// An artifact in full: prose, code or a diff, with the matching words marked.

import { counted, h } from "./dom.js";

const SHORT_FILE = 80; // lines; a longer one is folded
const CONTEXT = 2; // lines kept around a match

/** A function from a text to its pieces, in which `words` are marked, also inside identifiers. */
export function marker(words) {
  if (!words.length) return (text) => [text];
  // The server's words are letters only, so they need no escaping.
  const pattern = new RegExp(words.toSorted((a, b) => b.length - a.length).join("|"), "giu");
  return (text) => {
    const pieces = [];
    let done = 0;
    for (const { 0: word, index } of text.matchAll(pattern)) {
      if (!isEdge(text, index) || !isEdge(text, index + word.length)) continue;
      pieces.push(text.slice(done, index), h("mark", {}, word));
      done = index + word.length;
    }
    return [...pieces, text.slice(done)];
  };
}

/** Whether a word starts or ends here. `parseHTTPHeaders` has three. */
function isEdge(text, at) {
  const around = (text[at - 1] ?? " ") + text.slice(at, at + 2);
  return !/^\p{LC}\p{LC}/u.test(around) || /^(\p{Ll}\p{Lu}|\p{Lu}\p{Lu}\p{Ll})/u.test(around);
}

/** `named` are the first and last lines of each passage that the reasons name. */
export function artifact(described, mark, named = []) {
  const { id, label, heading, facts, differences, kind, paths, line, body, is_code, is_cut, diff } = described;
  const shownFiles = new Set(diff?.split(/\r?\n/).filter(startsFile).map(fileName));
  const otherFiles = kind === "commit" ? paths.filter((path) => !shownFiles.has(path)) : [];
  const listOtherFiles = () => otherFiles.map((path) => h("div.file", {}, mark(path)));
  return [
    h("header", {},
      heading && h("span.id", { title: id }, label),
      h("h2", {}, mark(heading || label)),
      h("dl.facts", {}, facts.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value)))),
    ),
    differences.map(difference),
    body && (is_code || named.length ? code(body, line ?? 1, mark, named) : h("div.prose", {}, mark(body))),
    is_cut && h("p.faint", {}, "The rest is too long to show."),
    !shownFiles.size && listOtherFiles(),
    diff && patch(diff, mark),
    shownFiles.size > 0 && otherFiles.length > 0 && [h("p.faint", {}, "It also changes:"), listOtherFiles()],
  ];
}

/** How a text has changed: two columns of prose, or one of code, with the words that only one version has marked. */
function difference({ heading, columns }) {
  const tags = { removed: "del.removed", added: "ins.added" };
  const draw = (spans) => spans.map(([kind, text]) => (kind === "same" ? text : h(tags[kind], {}, text)));
  const column = ({ name, words, is_code }) =>
    h("div", {}, h("p.versions", {}, draw(name)), h(is_code ? "div.prose.code" : "div.prose", {}, draw(words)));
  return h("section.difference", {},
    h("h3", {}, heading),
    h("div.columns", {}, columns.length ? columns.map(column) : "The earlier text was not recorded, and is not in git."));
}

const startsFile = (line) => line.startsWith("diff --git ");
const fileName = (line) => line.replace(/^diff --git "?a\/.* "?b\//, "");

function code(text, firstNumber, mark, named) {
  const lines = text.trimEnd().split(/\r?\n/).map(mark);
  const isNearMatch = (at) =>
    lines.slice(Math.max(at - CONTEXT, 0), at + CONTEXT + 1).some((pieces) => pieces.length > 1);
  const isNamed = (at) => named.some(([first, last]) => first <= firstNumber + at && firstNumber + at <= last);
  const draw = (at) =>
    h(isNamed(at) ? "div.line.named" : "div.line", {},
      h("span.number", {}, `${firstNumber + at}`),
      h("span", {}, lines[at]));

  const runs = [];
  for (const at of lines.keys()) {
    const isShown = lines.length <= SHORT_FILE || isNamed(at) || isNearMatch(at);
    if (runs.at(-1)?.isShown !== isShown) runs.push({ isShown, places: [] });
    runs.at(-1).places.push(at);
  }
  const folded = (places) =>
    h("button.fold", { onclick: ({ target }) => target.replaceWith(h("div", {}, places.map(draw))) },
      `⋯ ${counted(places.length, "line")}`);
  return h("div.code", {},
    runs.map(({ isShown, places }) => (isShown || places.length < 3 ? places.map(draw) : folded(places))));
}

function patch(diff, mark) {
  let isInPreamble = false;
  const draw = (line) => {
    if (startsFile(line)) {
      isInPreamble = true;
      return h("div.file", {}, mark(fileName(line)));
    }
    if (line.startsWith("@@")) {
      isInPreamble = false;
      return h("div.line.hunk", {}, h("span", {}, mark(line)));
    }
    if (isInPreamble) return !/^(index|---|\+\+\+) /.test(line) && h("div.line.hunk", {}, line);
    const kind = { "+": "added", "-": "removed" }[line[0]] ?? "context";
    return h(`div.line.${kind}`, {}, h("span", {}, mark(line)));
  };
  return h("div.code", {}, diff.split(/\r?\n/).map(draw));
}

/** Bring a line that a reason names to the top, just below the pane's heading. */
export function scrollToLine(pane, wanted) {
  const line = [...pane.querySelectorAll(".named")].find(({ firstChild }) => Number(firstChild.textContent) >= wanted);
  if (line) pane.scrollTop = line.offsetTop - pane.firstChild.offsetHeight - line.offsetHeight;
}

/** Bring the line of a file with the most different matches into view. */
export function scrollToBestLine(pane) {
  const variety = (line) => new Set([...line.querySelectorAll("mark")].map((m) => m.textContent.toLowerCase())).size;
  const lines = [...pane.querySelectorAll(".line:has(.number):has(mark)")];
  const best = lines.reduce((leader, line) => (variety(line) > variety(leader) ? line : leader), lines[0]);
  pane.scrollTop = 0;
  if (best?.offsetTop > pane.clientHeight * 0.8) pane.scrollTop = best.offsetTop - pane.clientHeight / 3;
}
