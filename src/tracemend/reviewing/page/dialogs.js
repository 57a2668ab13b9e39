// Questions to the person.
//
// A dialog opens at the key that asks for it, even while earlier keys are at work, so that all that is
// typed goes into it. What it is about is known only in its turn, when `answer` is called. That
// resolves to the answer, or to undefined if the dialog was cancelled.

import { ask } from "./api.js";
import { $, counted, decimal, fill, h, markCurrent, number, row } from "./dom.js";
import { showError } from "./turns.js";

class Dialog {
  #resolve;
  closed = new Promise((resolve) => (this.#resolve = resolve));

  constructor(template) {
    this.element = document.body.appendChild($(template).content.firstElementChild.cloneNode(true));
    this.input = $("input", this.element);
    this.element.onclose = () => this.close();
    this.element.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing || event.target.matches("button")) return;
      event.preventDefault();
      if (!event.repeat) this.#confirmIfValid();
    };
    $("footer", this.element).onclick = ({ target }) => {
      if (target.value === "confirm") this.#confirmIfValid();
      else if (target.matches("button")) this.close(target.value || undefined);
    };
    this.element.showModal();
    // Not a button, which a space that was meant for something else would press.
    (this.input ?? this.element).focus();
    this.input?.select();
  }

  close(answer) {
    this.#resolve(answer);
    this.element.close();
    this.element.remove();
  }

  confirm() {
    this.close();
  }

  /** It stays open, or the rest of what the person is typing would run as commands. */
  makeVoid() {
    this.say("h2", "Nothing will be stored, as the step before this did not go as planned.");
    this.confirm = () => this.close();
  }

  say(selector, ...content) {
    return fill($(selector, this.element), ...content);
  }

  /** Ask the server as the person types. `this.found` is the answer to what is in the field now, if it has come. */
  follow(question, draw) {
    let latest;
    this.input.oninput = () => {
      this.found = undefined;
      const own = (latest = question().then((answer) => own === latest && draw((this.found = answer)), showError));
    };
    this.input.oninput();
  }

  #confirmIfValid() {
    if (this.input?.reportValidity() !== false) this.confirm();
  }
}

export class ReasonDialog extends Dialog {
  constructor() {
    super("#reason-dialog");
  }

  confirm() {
    this.close(this.input.value);
  }

  answer(heading) {
    this.say("h2", heading);
    return this.closed;
  }
}

export class PartnerDialog extends Dialog {
  #place = 0;

  constructor() {
    super("#add-dialog");
    this.input.onkeydown = ({ key }) => this.#move(this.#place + ({ ArrowDown: 1, ArrowUp: -1 }[key] ?? 0));
  }

  confirm() {
    if (this.found?.length !== 0) this.close({ id: this.found?.[this.#place].id });
  }

  async answer(subject, otherName) {
    const search = () => ask("partners", { id: subject.id, search: this.input.value });
    const nothing = () => `Nothing among the ${otherName} matches “${this.input.value}”.`;
    const line = (each) => row(each, each.score, each.status ?? "candidate", () => this.close(each));
    this.say("h2", `Link ${subject.label} to…`);
    this.follow(search, (found) => {
      this.say("ol", found.length ? found.map(line) : h("li.faint", {}, nothing()));
      this.#move(0);
    });
    const chosen = await this.closed;
    if (!chosen) return;
    // Enter may have come before the results.
    const id = chosen.id ?? (await search())[0]?.id;
    if (id === undefined) throw new Error(nothing());
    return id;
  }

  #move(to) {
    const list = $("ol", this.element);
    this.#place = Math.max(Math.min(to, list.children.length - 1), 0);
    markCurrent(list, this.#place);
    list.children[this.#place]?.scrollIntoView({ block: "nearest" });
  }
}

/** The answer holds the very pairs that were counted, so no re-ranking can add to them. */
export class BulkDialog extends Dialog {
  constructor() {
    super("#bulk-dialog");
  }

  confirm() {
    if (this.found?.pairs.length) this.close(this.found);
  }

  answer() {
    const question = async () => {
      this.say("p", "Counting…");
      const least = Math.max(this.input.valueAsNumber || 0, 0);
      return { least, ...(await ask("above", { least })) };
    };
    const end = ({ label, title }) => h("span.title", {}, h("span.id", {}, label), " ", title);
    const line = ({ score, source, target }) =>
      h("li.both", {}, h("span.score", {}, decimal(score)), end(source), end(target));
    this.follow(question, ({ pairs, weakest, expected_wrong }) => {
      const risk = expected_wrong
        ? `Expect ${expected_wrong.map(number).join(" to ")} to be wrong, going by other projects.`
        : "These scores are not probabilities, so nobody can say how many are wrong.";
      this.say("p", pairs.length ? `${counted(pairs.length, "pair")}. ${risk} The weakest:` : "No pair scores so high.");
      this.say("ol", weakest.map(line));
    });
    return this.closed;
  }
}

/** Enter and Escape both leave things as they are, as the person may still be typing for something else. */
export function askToOverrule(news) {
  const dialog = new Dialog("#conflict-dialog");
  dialog.say("p", news);
  return dialog.closed;
}

export class KeysDialog extends Dialog {
  constructor(commands) {
    super("#help-dialog");
    this.say("dl", commands.map(({ keys, does }) =>
      h("div", {}, h("dt", {}, keys.map((key) => h("kbd", {}, key))), h("dd", {}, does))));
  }

  makeVoid() {}
}
