// What a tab remembers through a reload. Each tab has its own, and each run starts anew.

const kept = JSON.parse(sessionStorage.getItem("memory"));
const secret = location.hash.slice(1) || kept?.secret;

/** The run's secret, the last view, the person's place in each view, and the steps that can be undone. */
export const memory = kept && kept.secret === secret ? kept : { secret, view: null, places: {}, steps: [] };

export function saveMemory() {
  sessionStorage.setItem("memory", JSON.stringify(memory));
}

// The secret comes in the address, and is taken out of it so that no bookmark or screenshot has it.
saveMemory();
history.replaceState(null, "", "/");
addEventListener("hashchange", () => location.reload());
