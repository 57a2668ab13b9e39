// Questions to the server.

import { memory } from "./memory.js";

/** What the person is looking at. It goes with every question. */
export const view = { mode: "queue", relation: 0, side: "source", show: "open", order: "likely", search: "" };

/** Nothing was stored, since what the person decided on is no longer as the page showed it. */
export class Conflict extends Error {}

export async function ask(question, fields = {}) {
  const response = await fetch(`/api/${question}`, {
    method: "POST",
    headers: { authorization: `Bearer ${memory.secret}` },
    body: JSON.stringify({ ...view, ...fields }),
  }).catch(() => {
    throw new Error("tracemend review has ended; start it again, and open its new address");
  });
  if (response.ok) return response.json();
  const { error = "tracemend failed; its terminal says why" } = await response.json().catch(() => ({}));
  throw response.status === 409 ? new Conflict(error) : new Error(error);
}
