// One artifact, its candidates, and the chosen one in full. The candidates keep their order while it is open.

import { ask, view } from "./api.js";
import { $, chip, decimal, fill, h, markCurrent, row } from "./dom.js";
import { artifact, marker, scrollToBestLine, scrollToLine } from "./text.js";
import { inTurn } from "./turns.js";

const CANDIDATES = 10; // at first, and each time the person asks for more
const STRONG_SCORE = 0.8;
const STANDING = ["declared", "accepted", "suspect"];
// The statuses that wait for a decision under a filter, the most urgent first.
const WAITING = { suspect: ["suspect"], declared: ["suspect", "declared"] };
const USUALLY_WAITING = ["suspect", "suggested"];

function findWaiting(pairs) {
  const statuses = WAITING[view.show] ?? USUALLY_WAITING;
  return statuses.flatMap((status) => pairs.filter((pair) => pair.status === status))[0];
}

export class Card {
  subject = null;
  /** What the artifact and the pair were when the person came to them. A write is refused unless they still are. */
  seen = null;
  #partner = null;
  #comparison = null;

  constructor(onOpen) {
    this.onOpen = onOpen;
  }

  get pair() {
    return this.subject?.pairs[this.#place];
  }

  get ends() {
    const ends = [this.subject.id, this.pair.id];
    return view.side === "source" ? ends : ends.reverse();
  }

  get isDecided() {
    return this.pair.decided.includes(this.pair.note);
  }

  get hasLink() {
    return this.subject.pairs.some(({ status }) => STANDING.includes(status));
  }

  /** The next pair that waits for a decision, from the chosen one on and round again. */
  get waiting() {
    const { pairs } = this.subject;
    return findWaiting([...pairs.slice(this.#place + 1), ...pairs]);
  }

  /** The pane that has the diff or the code, on whichever side that is. */
  get targetPane() {
    return $(view.side === "source" ? "#partner" : "#subject");
  }

  /** Nothing on the screen changes until all has arrived, so a failure leaves the old card whole. */
  async open(id, partner, pinned = []) {
    let subject = await ask("card", { id, pinned, count: Math.max(pinned.length, CANDIDATES) });
    if (partner !== undefined && !subject.pairs.some((pair) => pair.id === partner)) {
      subject = await ask("card", { id, pinned: [...subject.pairs.map((pair) => pair.id), partner] });
    }
    const { pairs } = subject;
    const pair = pairs.find((each) => each.id === partner) ?? findWaiting(pairs) ?? pairs[0];
    const comparison = pair && (await ask("comparison", { id, partner: pair.id }));
    const isNew = id !== this.subject?.id;
    this.#drawSubject(subject);
    this.#drawPair(pair?.id, comparison, isNew);
  }

  close() {
    this.subject = this.#partner = null;
    $("#comparison").inert = true;
  }

  async refresh(more = 0) {
    const pinned = this.#shown;
    this.#drawSubject(await ask("card", { id: this.subject.id, pinned, count: pinned.length + more }));
    this.#drawStanding();
  }

  /** Draw the texts anew. The person may not have noticed, so `seen` stays as it was. */
  async reload() {
    const { seen } = this;
    await this.open(this.subject.id, this.pair?.id, this.#shown);
    this.seen = seen;
  }

  markAsSeen() {
    const { subject, pair } = this;
    const hashes = Object.values(this.#comparison?.ends ?? {}).map(({ hash }) => hash);
    this.seen = {
      subject: { decided: subject.decided, hashes: [subject.hash] },
      pair: { decided: pair?.decided, hashes },
    };
  }

  async step(by) {
    if (this.#place + by >= this.subject.pairs.length) await this.refresh(CANDIDATES);
    const next = this.subject.pairs[this.#place + by];
    if (next) await this.choose(next.id);
  }

  async choose(partner) {
    const { id } = this.subject;
    if (this.#shown.includes(partner)) this.#drawPair(partner, await ask("comparison", { id, partner }));
    else await this.open(id, partner, this.#shown);
  }

  get #shown() {
    return this.subject.pairs.map(({ id }) => id);
  }

  get #place() {
    return this.#shown.indexOf(this.#partner);
  }

  #drawSubject(subject) {
    const before = this.subject;
    const isNews = subject.id !== before?.id || !before.diagnosis || subject.waiver?.note !== before.waiver?.note;
    const { pairs, more, waiver } = (this.subject = subject);
    const showMore = () => inTurn(() => this.refresh(CANDIDATES));
    // A click may have to wait its turn, and another artifact may be open by then.
    const pick = (id) => inTurn(() => this.subject?.id === subject.id && this.choose(id));
    const { scrollTop } = $("#pairs");
    fill($("#pairs"),
      pairs.map((pair) => row(pair, pair.score, pair.status, () => pick(pair.id))),
      more > 0 && h("li", {}, h("button.fold", { onclick: showMore }, `⋯ ${more} more`)),
    ).scrollTop = scrollTop;
    $("[data-command=withdrawWaiver]").hidden = !waiver;
    $("[data-command=waive]").hidden = Boolean(waiver) && !waiver.is_suspect;
    this.#drawDiagnosis(isNews);
  }

  #drawPair(partner, comparison, isNewSubject = false) {
    [this.#partner, this.#comparison] = [partner, comparison];
    this.markAsSeen();
    Object.assign($("#comparison"), { hidden: !comparison, inert: false });
    const { ends = { [view.side]: this.subject }, change = [], reasons = [], words = [] } = comparison ?? {};
    const mark = marker(words);
    const named = reasons.map(({ lines }) => lines).filter(Boolean);
    const sourcePane = $(view.side === "source" ? "#subject" : "#partner");
    const keepsPlace = !isNewSubject && $("#subject").scrollTop;
    fill(sourcePane, ends.source && artifact(ends.source, mark)).scrollTop = 0;
    fill(this.targetPane, ends.target && artifact(ends.target, mark, named));
    if (change.length) this.targetPane.firstChild.after(this.#listChange(change, ends));
    fill($("#reasons"), reasons.map((reason) => this.#reason(reason)));
    this.#drawStanding();

    scrollToBestLine(this.targetPane);
    if (keepsPlace) $("#subject").scrollTop = keepsPlace;
    if (named.length) scrollToLine(this.targetPane, named[0][0]);
    if (ends.target?.differences.length) this.targetPane.scrollTop = 0; // what has changed matters most
    $("#pairs").children[this.#place]?.scrollIntoView({ block: "nearest" });
  }

  #listChange(commits, { source, target }) {
    const show = (id) => inTurn(() => (view.side === "source" ? this.choose(id) : this.onOpen(id, source.id)));
    const list = h("ol", {}, commits.map((each) => row(each, each.score, each.status, () => show(each.id))));
    markCurrent(list, commits.findIndex(({ id }) => id === target.id));
    return h("section.change", {}, h("h3", {}, `A decision covers this change of ${commits.length} commits`), list);
  }

  #reason({ text, lines }) {
    const onclick = () => scrollToLine(this.targetPane, lines[0]);
    return lines ? h("li.link", { onclick, title: "Show these lines" }, text) : h("li", {}, text);
  }

  #drawStanding() {
    if (!this.pair) return;
    const { score, status, note, decided } = this.pair;
    markCurrent($("#pairs"), this.#place);
    fill($("#standing"), h("strong", {}, decimal(score)), chip(status));
    fill($("#note"), [...new Set([note, ...decided])].map((line) => line && h("div", {}, line)));
    $("[data-command=accept]").firstChild.data = ["declared", "suspect"].includes(status) ? "Approve" : "Accept";
    $("[data-command=withdraw]").hidden = !this.isDecided;
  }

  /** Only a strong suggestion folds the diagnosis away. After that, folding it is up to the person. */
  #drawDiagnosis(isNews) {
    const { waiver, diagnosis, pairs } = this.subject;
    const suggestions = pairs.filter(({ status }) => status === "suggested");
    const draw = (heading, lines, isOpen) => {
      fill($("#diagnosis"), h("summary", {}, heading), h("ul", {}, lines.map((line) => h("li", {}, line))));
      $("#diagnosis").hidden = false;
      if (isNews) $("#diagnosis").open = isOpen;
    };
    $("#diagnosis").hidden = true;
    if (waiver) {
      draw(waiver.is_suspect ? "Its text has changed since it was waived" : "It needs no link", [waiver.note], true);
    } else if (diagnosis && !this.hasLink) {
      const { outlook, faults } = diagnosis;
      const heading = outlook ?? (suggestions.length ? "It is hard to trace" : "Nothing fits well");
      const lines = faults.length ? faults : ["Its wording has no clear fault."];
      const isWeak = suggestions.every(({ score }) => score < STRONG_SCORE);
      if (outlook || faults.length || !suggestions.length) draw(heading, lines, isWeak);
    }
  }
}
