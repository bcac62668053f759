// A form that drives the rig, with its latest outcome and the permission that it lacks.

import { h, render } from "../dom.js";
import { refusalOf } from "../server.js";
import { refresh } from "../status.js";
import { card, failure, problem } from "../widgets.js";

/** @import { Child } from "../dom.js" */
/** @import { Tool } from "../types.js" */

const RECHECK_MILLISECONDS = 2000;

export class Panel {
  #refusal = h("div");
  #outcome = h("output");
  /** This holds the controls that a refusal turns off. */
  controls = h("fieldset");
  /** This holds those that choose what is driven, and so may lead to something that is allowed. */
  choices = h("span", "choices");
  /** Calls go out in the order in which they were asked for. */
  #queue = Promise.resolve();
  #recheck = 0;

  /**
   * @param {string} title
   * @param {() => [Tool, object]} probe Gives a call like the panel's, to ask the rig file about.
   */
  constructor(title, probe) {
    this.probe = probe;
    this.form = h(
      "form",
      { "aria-label": title },
      card([title, this.choices], this.controls, this.#refusal, this.#outcome),
    );
    this.form.onsubmit = (event) => event.preventDefault();
    this.choices.onchange = () => this.checkPermission();
    queueMicrotask(() => this.checkPermission());
  }

  async checkPermission() {
    const refusal = await refusalOf(...this.probe());
    this.controls.disabled = refusal !== null;
    render(this.#refusal, refusal && failure(refusal, "doubtful"));
    // The remedy is to edit the rig file, after which the panel must come to life.
    clearTimeout(this.#recheck);
    if (refusal && this.form.isConnected)
      this.#recheck = setTimeout(() => this.checkPermission(), RECHECK_MILLISECONDS);
  }

  /**
   * @template {{summary: string}} T
   * @param {() => Promise<T>} work
   * @param {(result: T) => Child} shown
   */
  run(work, shown = ({ summary }) => problem(summary, [], "good")) {
    this.form.ariaBusy = "true";
    this.#queue = this.#queue.then(async () => {
      render(this.#outcome, await work().then(shown, failure));
      this.form.ariaBusy = null;
      refresh();
    });
  }

  /** @param {string} text */
  tell(text) {
    render(this.#outcome, h("p", "muted", text));
  }
}

/** Makes the button that Enter presses. @param {string} label @param {() => void} action */
export function submit(label, action) {
  return h("button", { class: "primary", onclick: action }, label);
}

/**
 * Gives what was typed as a number if that loses no digit, and else as text for the rig to read.
 * @param {string} text
 */
export const numberOrText = (text) =>
  text.trim() && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER ? Number(text) : text.trim();
