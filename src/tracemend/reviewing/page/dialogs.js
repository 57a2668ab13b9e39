// Questions to the person. Each resolves to the answer, or to undefined if it was cancelled.

import { ask } from "./api.js";
import { $, counted, decimal, fill, h, markCurrent, row } from "./dom.js";
import { showError } from "./turns.js";

/** Show a dialog until `answer()` gives something at Enter, or until Escape. */
function converse(dialog, answer) {
  return new Promise((resolve) => {
    const confirm = async () => {
      if ($("input", dialog)?.reportValidity() === false) return;
      const given = await answer();
      if (given === undefined) return;
      resolve(given);
      dialog.close();
    };
    dialog.onclose = () => dialog.open || resolve();
    dialog.onkeydown = (event) => {
      if (event.key !== "Enter" || event.isComposing || event.target.matches("button")) return;
      event.preventDefault();
      if (!event.repeat) confirm();
    };
    $("footer", dialog).onclick = ({ target }) => {
      if (target.value === "confirm") confirm();
      if (target.value === "cancel") dialog.close();
    };
    dialog.showModal();
    $("input", dialog)?.select();
  });
}

/** Ask the server as the person types, and draw only the answer to what is in the field now. */
function follow(input, question, draw) {
  let latest;
  input.oninput = () => {
    const own = (latest = question().then((answer) => own === latest && draw(answer), showError));
  };
  input.oninput();
  return () => latest;
}

export function askReason(heading) {
  const dialog = $("#reason-dialog");
  $("h2", dialog).textContent = heading;
  return converse(dialog, () => $("input", dialog).value);
}

export function askPartner(subject) {
  const dialog = $("#add-dialog");
  const [input, list] = [$("input", dialog), $("ol", dialog)];
  let [found, place] = [[], 0];
  const move = (to) => {
    markCurrent(list, (place = Math.max(Math.min(to, found.length - 1), 0)));
    list.children[place]?.scrollIntoView({ block: "nearest" });
  };
  const pick = (at) => {
    move(at);
    $("[value=confirm]", dialog).click();
  };
  $("h2", dialog).textContent = `Link ${subject.label} to…`;
  input.value = "";
  input.onkeydown = ({ key }) => move(place + ({ ArrowDown: 1, ArrowUp: -1 }[key] ?? 0));
  const settled = follow(input, () => ask("partners", { id: subject.id, search: input.value }), (answer) => {
    found = answer;
    fill(list, found.map((each, at) => row(each, each.score, each.status ?? "candidate", () => pick(at))));
    move(0);
  });
  return converse(dialog, () => settled().then(() => found[place]?.id));
}

/** The answer holds the very pairs that were counted, so no re-ranking can add to them. */
export function askBulk(isCalibrated) {
  const dialog = $("#bulk-dialog");
  const input = $("input", dialog);
  let offer;
  const question = async () => {
    const least = Math.max(input.valueAsNumber || 0, 0);
    return { least, ...(await ask("above", { least })) };
  };
  const end = ({ label, title }) => h("span.title", {}, h("span.id", {}, label), " ", title);
  const line = ({ score, source, target }) =>
    h("li.both", {}, h("span.score", {}, decimal(score)), end(source), end(target));
  follow(input, question, (answer) => {
    const { pairs, weakest, expected_wrong } = (offer = answer);
    const risk = isCalibrated
      ? `By their scores, expect ${expected_wrong.toFixed(1)} to be wrong.`
      : "These scores are similarities, not probabilities.";
    const summary = `${counted(pairs.length, "pair")}. ${risk} The weakest:`;
    fill($("p", dialog), pairs.length ? summary : "No pair scores so high.");
    fill($("ol", dialog), weakest.map(line));
  });
  return converse(dialog, () => (offer?.least === input.valueAsNumber && offer.pairs.length ? offer : undefined));
}

export function showKeys(commands) {
  const dialog = $("#help-dialog");
  fill($("dl", dialog),
    commands.map(({ keys, does }) =>
      h("div", {}, h("dt", {}, keys.map((key) => h("kbd", {}, key))), h("dd", {}, does))));
  return converse(dialog, () => true);
}
