// Call the toolkit, and poll it for changes to the vault.

const base = new URL("..", import.meta.url); // it holds the token
const PULSE_MS = 700;
const REFRESH_ANYWAY_MS = 30_000; // for a new day, an export outside the vault, or a lost file event

export const events = new EventTarget(); // "change", "notice", "connection" and "press"
const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

export async function call(name, values = {}) {
  let reply;
  try {
    const response = await fetch(new URL(`call/${name}`, base), { method: "POST", body: JSON.stringify(values) });
    reply = await response.json();
  } catch {
    throw new Error("The dashboard did not answer. Ask Claude to open the dashboard, or start it again as you did before.");
  }
  if (reply.error) throw new Error(reply.error.message);
  for (const notice of reply.notices) emit("notice", notice);
  return reply.result;
}

export const announceChange = () => emit("change");

export async function follow() {
  let seen = null;
  let lastRefresh = Date.now();
  for (;;) {
    if (!document.hidden) {
      const version = await fetch(new URL("pulse", base))
        .then(async (response) => (await response.json()).version)
        .catch(() => null);
      emit("connection", version !== null);
      if (version !== null && (version !== seen || Date.now() - lastRefresh > REFRESH_ANYWAY_MS)) {
        [seen, lastRefresh] = [version, Date.now()];
        announceChange();
      }
    }
    await new Promise((resolve) => setTimeout(resolve, PULSE_MS));
  }
}
