// Questions to the server.

// The secret comes in the address, and is taken out of it so that no bookmark or screenshot has it.
if (location.hash) {
  sessionStorage.setItem("secret", location.hash.slice(1));
  history.replaceState(null, "", "/");
}
addEventListener("hashchange", () => location.reload());

/** What the person is looking at. It goes with every question. */
export const view = { relation: 0, side: "source", show: "open", order: "likely", search: "" };

export async function ask(question, fields = {}) {
  const response = await fetch(`/api/${question}`, {
    method: "POST",
    headers: { authorization: `Bearer ${sessionStorage.getItem("secret")}` },
    body: JSON.stringify({ ...view, ...fields }),
  }).catch(() => {
    throw new Error("tracemend review has ended; start it again, and open its new address");
  });
  if (response.ok) return response.json();
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.error ?? "tracemend failed; its terminal says why");
}
