// The socket to hilctl, over which the page calls tools.

import { current } from "./address.js";

/** @import { Arguments, Result, Session, Tool } from "./types.js" */

const RETRY_MILLISECONDS = 1000;

export class Failure extends Error {
  /** @param {{summary: string, error_type: string, likely_causes: string[]}} reply */
  constructor({ summary, error_type, likely_causes }) {
    super(summary);
    this.type = error_type;
    this.remedies = likely_causes;
  }

  /** @param {unknown} error */
  static of(error) {
    if (error instanceof Failure) return error;
    const summary = error instanceof Error ? error.message : String(error);
    return new Failure({ summary, error_type: "unknown", likely_causes: [] });
  }
}

const GONE = {
  ok: false,
  summary: "hilctl ui is not answering",
  error_type: "page_disconnected",
  likely_causes: ["if it has ended, start it again and open the address that it prints"],
};

export const bench = current().settings.bench;
const query = bench ? `?${new URLSearchParams({ bench })}` : "";
/** @type {Session} */
export const session = { holder: "", subject: "bench", in_lab: false };
/** This gets a `notice` for each piece of news about the page's lease. */
export const news = new EventTarget();

/** @type {WebSocket | undefined} */
let socket;
let nextId = 0;
/** @type {Map<number, (reply: typeof GONE & {notice?: string}) => void>} */
const waiting = new Map();

/** Opens the socket unless it is open. A new one is a new page to the server, with no lease. */
export async function connect() {
  if (socket?.readyState === WebSocket.OPEN) return;
  const opening = new WebSocket(`ws://${location.host}${location.pathname}socket${query}`);
  opening.onmessage = ({ data }) => {
    const { id, reply } = JSON.parse(data);
    if (reply.notice) news.dispatchEvent(new CustomEvent("notice", { detail: reply.notice }));
    waiting.get(id)?.(reply);
  };
  await new Promise((resolve) => {
    opening.onopen = resolve;
    opening.onclose = () => {
      for (const settle of waiting.values()) settle(GONE);
      resolve(null);
    };
  });
  [socket, nextId] = [opening, 0];
  Object.assign(session, await ask({ session: {} }));
}

/**
 * Nothing is kept for later while the socket is closed, since a late call could drive the rig.
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<unknown>}
 */
export function ask(request, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const open = socket;
    if (open?.readyState !== WebSocket.OPEN) throw new Failure(GONE);
    const id = nextId++;
    const cancel = () => {
      waiting.delete(id);
      open.send(JSON.stringify({ id }));
      reject(signal?.reason);
    };
    signal?.addEventListener("abort", cancel);
    waiting.set(id, (reply) => {
      waiting.delete(id);
      signal?.removeEventListener("abort", cancel);
      if (reply.ok) resolve(reply);
      else reject(new Failure(reply));
    });
    open.send(JSON.stringify({ id, request }));
  });
}

/** @param {Tool} tool @param {object} given */
function callOf(tool, given) {
  return { tool, arguments: given, lab_history: current().settings.history === "lab" };
}

/**
 * @template {Tool} T
 * @param {T} tool
 * @param {Arguments<T>} given
 * @param {AbortSignal} [signal]
 */
export function call(tool, given, signal) {
  return /** @type {Promise<Result<T>>} */ (ask({ call: callOf(tool, given) }, signal));
}

/**
 * Gives the refusal that the rig file has for a call, without making it.
 * @param {Tool} tool
 * @param {object} given
 */
export async function refusalOf(tool, given) {
  const outcome = await ask({ allows: callOf(tool, given) }).catch(Failure.of);
  return outcome instanceof Failure && outcome.type === "permission_denied" ? outcome : null;
}

/**
 * Has the browser save the file that a tool writes.
 * @template {"capture_export" | "get_run_report"} T
 * @param {T} tool
 * @param {Arguments<T>} given
 * @param {string} name
 */
export async function download(tool, given, name) {
  const body = JSON.stringify(callOf(tool, given));
  const headers = { "content-type": "application/json" };
  const response = await fetch(`download${query}`, { method: "POST", headers, body });
  if (!response.ok) throw new Failure(await response.json().catch(() => GONE));
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
  return { summary: `Saved ${name}` };
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Does `work` again and again until `signal`, each time after the last has ended. So a slow bench
 * or a slow page is asked less often.
 * @param {number} milliseconds
 * @param {AbortSignal} signal
 * @param {() => Promise<unknown>} work
 * @param {(failure: Failure) => void} onFailure
 */
export async function repeat(milliseconds, signal, work, onFailure) {
  while (!signal.aborted) {
    try {
      await work();
      await sleep(milliseconds);
    } catch (error) {
      if (!signal.aborted) onFailure(Failure.of(error));
      await sleep(RETRY_MILLISECONDS);
    }
    // A hidden page gets no frames, and so asks for nothing.
    await new Promise(requestAnimationFrame);
  }
}
