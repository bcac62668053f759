// The bench's status, which the page asks for all the time. That is also how it reconnects.

import { call, connect, Failure, session, sleep } from "./server.js";

/** @import { Status } from "./types.js" */

const PAUSE_MILLISECONDS = 1000;

/** The latest status stays while the bench is out of reach. */
export const state = {
  /** @type {Status | null} */
  status: null,
  /** @type {Failure | null} */
  failure: null,
};
const changes = new EventTarget();
let wake = () => {};

export async function followStatus() {
  for (;;) {
    const woken = new Promise((resolve) => {
      wake = () => resolve(null);
    });
    try {
      await connect();
      if (session.subject === "lab") await call("lab_status", { limit: 1 });
      else state.status = await call("rig_status", {});
      state.failure = null;
    } catch (error) {
      state.failure = Failure.of(error);
    }
    changes.dispatchEvent(new Event("change"));
    await Promise.race([woken, sleep(PAUSE_MILLISECONDS)]);
  }
}

/** Asks at once, since the page has just changed something. */
export const refresh = () => wake();

/** @param {() => void} listener @param {AbortSignal} [signal] */
export function onChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

/**
 * Calls `listener` with the present status and with each later one.
 * @param {(status: Status) => void} listener
 * @param {AbortSignal} signal
 */
export function onStatus(listener, signal) {
  const tell = () => state.status && listener(state.status);
  onChange(tell, signal);
  tell();
}
