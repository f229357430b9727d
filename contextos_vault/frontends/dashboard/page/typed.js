// Keep typed text until it is saved, so that no reload or restart loses it.
//
// The toolkit stores it outside the vault. Until the toolkit has it, the browser holds a copy.

import { call, events } from "./server.js";

// "change" when what is kept or `whyNotKept` changes, and "reload" when it was read again
export const typedEvents = new EventTarget();
const announce = () => typedEvents.dispatchEvent(new Event("change"));

const values = new Map();
const unsent = new Map();
let outbox = "unsent"; // the name of the browser's copy
let edits = 0;
let isSending = false;
let failure = "";

/** Return the string or object that is kept under a key, or undefined. */
export const kept = (key) => values.get(key);
export const allKept = () => [...values];
/** Return why the latest typing could not be stored, or "" if it was. */
export const whyNotKept = () => failure;

/** Keep a string or an object under a key. An empty string or null discards what was kept. */
export function keep(key, value) {
  if (JSON.stringify(values.get(key) ?? null) === JSON.stringify(value || null)) return;
  if (value) values.set(key, structuredClone(value));
  else values.delete(key);
  unsent.set(key, values.get(key) ?? null);
  edits += 1;
  send();
  announce();
}

/** Fill an input with what was last typed into it, keep what is typed from now on, and return it. */
export function keepInput(key, input) {
  input.value = kept(key) ?? input.value;
  input.addEventListener("input", () => keep(key, input.value));
  return input;
}

/** Read what is kept again, since another window may have typed too. */
export async function reloadKept() {
  const editsBefore = edits;
  const wasUnsent = unsent.size > 0;
  const stored = await call("typed");
  outbox = `unsent ${stored.vault}`;
  if (wasUnsent || edits !== editsBefore) return; // the reply may be older than what is here
  values.clear();
  for (const [key, value] of Object.entries(stored.values)) values.set(key, value);
  announce();
  typedEvents.dispatchEvent(new Event("reload"));
}

function copyToBrowser() {
  if (unsent.size) localStorage.setItem(outbox, JSON.stringify([...unsent]));
  else localStorage.removeItem(outbox);
}

/** Send the values one at a time, so that an older one never overtakes a newer one. */
async function send() {
  copyToBrowser();
  if (isSending) return;
  isSending = true;
  try {
    while (unsent.size) {
      const [[key, value]] = unsent;
      await call("keep_typed", { key, value });
      if (unsent.get(key) === value) unsent.delete(key);
      copyToBrowser();
    }
    failure = "";
  } catch (error) {
    failure = error.message;
  }
  isSending = false;
  announce();
}

const noteFailure = (error) => (failure = error.message);
await reloadKept().catch(noteFailure);
for (const [key, value] of JSON.parse(localStorage.getItem(outbox) ?? "[]")) keep(key, value);
copyToBrowser();
events.addEventListener("connection", ({ detail }) => detail && unsent.size && send());
addEventListener("focus", () => reloadKept().catch(noteFailure));
addEventListener("beforeunload", (event) => {
  // With the dashboard stopped, an unsaved form's latest text is only in this browser.
  if (failure && [...unsent.values()].some((value) => value?.fields)) event.preventDefault();
});
