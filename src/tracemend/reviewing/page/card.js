// One artifact, its candidates, and the chosen one in full. The candidates keep their order while it is open.

import { ask, view } from "./api.js";
import { $, chip, decimal, fill, h, markCurrent, row } from "./dom.js";
import { artifact, marker, scrollToBestLine } from "./text.js";
import { showError, inTurn } from "./turns.js";

const CANDIDATES = 10; // at first, and each time the person asks for more
const STANDING = ["declared", "accepted", "suspect"];

export class Card {
  subject = null;
  #partner = null;

  get pair() {
    return this.subject?.pairs[this.#place];
  }

  get ends() {
    const ends = [this.subject.id, this.pair.id];
    return view.side === "source" ? ends : ends.reverse();
  }

  get isDecided() {
    return ["accepted", "rejected", "suspect"].includes(this.pair.status);
  }

  get hasLink() {
    return this.subject.pairs.some(({ status }) => STANDING.includes(status));
  }

  /** The next pair that waits for a decision, from the chosen one on and round again. */
  get waiting() {
    const { pairs } = this.subject;
    const waits = ["suggested", "suspect", view.show === "declared" && "declared"];
    return [...pairs.slice(this.#place + 1), ...pairs].find(({ status }) => waits.includes(status));
  }

  async open(id, partner) {
    this.close();
    await this.#load(id, [], CANDIDATES);
    fill($("#subject"), artifact(this.subject, marker([]))).scrollTop = 0;
    await this.choose(partner ?? (this.waiting ?? this.subject.pairs[0])?.id);
  }

  close() {
    this.subject = this.#partner = null;
    $("#comparison").inert = true;
  }

  async refresh({ also = [], more = 0 } = {}) {
    if (!this.subject) return;
    const shown = this.subject.pairs.map(({ id }) => id);
    await this.#load(this.subject.id, [...shown, ...also], shown.length + more);
    this.#drawStanding();
  }

  async step(by) {
    if (this.#place + by >= this.subject.pairs.length) await this.refresh({ more: CANDIDATES });
    const next = this.subject.pairs[this.#place + by];
    if (next) await this.choose(next.id);
  }

  async choose(partner) {
    $("#comparison").hidden = partner === undefined;
    if (partner === undefined) return;
    if (!this.subject.pairs.some(({ id }) => id === partner)) await this.refresh({ also: [partner] });
    const { ends, reasons, words } = await ask("comparison", { id: this.subject.id, partner });
    const [own, other] = view.side === "source" ? [ends.source, ends.target] : [ends.target, ends.source];
    const mark = marker(words);
    const { scrollTop } = $("#subject");
    this.#partner = partner;
    $("#comparison").inert = false;
    fill($("#subject"), artifact(own, mark)).scrollTop = scrollTop;
    fill($("#reasons"), reasons.map((reason) => h("li", {}, reason)));
    scrollToBestLine(fill($("#partner"), artifact(other, mark)));
    this.#drawStanding();
    $("#pairs").children[this.#place].scrollIntoView({ block: "nearest" });
  }

  get #place() {
    return this.subject.pairs.findIndex(({ id }) => id === this.#partner);
  }

  async #load(id, pinned, count) {
    const { pairs, more, waiver } = (this.subject = await ask("card", { id, pinned, count }));
    const showMore = () => inTurn(() => this.refresh({ more: CANDIDATES }));
    const { scrollTop } = $("#pairs");
    fill($("#pairs"),
      pairs.map((pair) => row(pair, pair.score, pair.status, () => inTurn(() => this.choose(pair.id)))),
      more > 0 && h("li", {}, h("button.fold", { onclick: showMore }, `⋯ ${more} more`)),
    ).scrollTop = scrollTop;
    $("[data-command=waive]").firstChild.data = waiver && !waiver.is_suspect ? "Withdraw the waiver" : "Waive";
    this.#drawDiagnosis().catch(showError);
  }

  #drawStanding() {
    if (!this.pair) return;
    const { score, status, note } = this.pair;
    markCurrent($("#pairs"), this.#place);
    fill($("#standing"), h("strong", {}, decimal(score)), chip(status));
    fill($("#note"), note);
    $("[data-command=accept]").firstChild.data = ["declared", "suspect"].includes(status) ? "Approve" : "Accept";
    $("[data-command=withdraw]").hidden = !this.isDecided;
  }

  /** The first diagnosis of a large project takes seconds, so nothing waits for it. */
  async #drawDiagnosis() {
    const { subject } = this;
    const { id, waiver, pairs } = subject;
    const nothingFits = !this.hasLink && pairs.every(({ status }) => status !== "suggested");
    const draw = (heading, lines) =>
      fill($("#diagnosis"), h("h3", {}, heading), h("ul", {}, lines.map((line) => h("li", {}, line))));
    $("#diagnosis").hidden = !waiver && !nothingFits;
    if (waiver) {
      draw(waiver.is_suspect ? "The text has changed since it was waived" : "It needs no link", [waiver.note]);
    } else if (nothingFits) {
      if ($("#diagnosis").dataset.of !== id) draw("Nothing fits well", []);
      const sentences = await ask("diagnosis", { id });
      if (subject === this.subject) draw("Nothing fits well", sentences).dataset.of = id;
    }
  }
}
