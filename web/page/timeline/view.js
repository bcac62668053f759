// What the timeline shows, and keeping the screen and the address in step with that.

import { remember } from "../address.js";
import { h, render } from "../dom.js";
import { sleep } from "../server.js";
import { failure, problem, toast } from "../widgets.js";
import { EventList } from "./events.js";
import { Finder } from "./find.js";
import { Lanes } from "./lanes.js";
import { Viewport } from "./span.js";

/** @import { Source, Span, Step } from "../types.js" */

const MOST_SIGNALS = 32;
/** No timestamp is larger. */
const LATEST = 2e11;
const MOST_SAMPLES = 6000;
const LIVE_PAUSE_MILLISECONDS = 150;
const RETRY_MILLISECONDS = 1000;
const HINT =
  "To plot a signal, press / and type a part of its name. Drag to move, scroll to zoom, and click to set the cursor.";

export class TimelineView {
  notices = h("div", "notices");
  hint = h("p", "hint", HINT);
  events = new EventList((time) => this.pin(time));
  onMoved = () => {};
  /** The cursor returns to where it was pinned when the pointer leaves. @type {number | null} */
  #hovered = null;
  #isOutdated = true;
  #reading = new AbortController();
  #wake = () => {};

  /** @param {import("../main.js").Place} place @param {Source} source @param {Step[]} steps */
  constructor({ settings, signal }, source, steps) {
    this.settings = settings;
    this.leaving = signal;
    this.source = source;
    this.viewport = new Viewport(source, settings);
    this.keys = new Set((settings.signals ?? "").split(",").filter(Boolean).slice(0, MOST_SIGNALS));
    /** @type {number | null} */
    this.pinned =
      settings.at && Math.abs(Number(settings.at)) < LATEST ? Number(settings.at) : null;
    this.lanes = new Lanes(source.began, steps, (key) => this.change(() => this.keys.delete(key)));
    this.finder = new Finder((match) => this.change(() => match && this.#jumpTo(match)), signal);
    const resized = new ResizeObserver(() => this.change(() => {}));
    resized.observe(this.lanes.element);
    signal.addEventListener("abort", () => resized.disconnect());
  }

  /** Answers at once with what has been drawn, and has the rest read. @param {() => unknown} action */
  change(action) {
    action();
    const { viewport, keys, pinned, finder } = this;
    this.#isOutdated = true;
    this.#reading.abort();
    this.#wake();
    this.hint.hidden = keys.size > 0;
    this.lanes.preview(viewport.span);
    this.#showCursor();
    this.onMoved();
    const { run, test, suite, iteration } = this.settings;
    const view = { signals: [...keys].join(","), ...viewport.settings, at: pinned?.toFixed(6) };
    remember("timeline", { run, test, suite, iteration, ...view, find: finder.condition });
  }

  /** @param {string} key */
  add(key) {
    if (this.keys.size < MOST_SIGNALS) this.change(() => this.keys.add(key));
    else toast(problem(`The timeline has ${MOST_SIGNALS} signals`, ["remove one first"]));
  }

  /** @param {number | null} time */
  hover(time) {
    this.#hovered = time;
    this.#showCursor();
  }

  /** @param {number} time */
  pin(time) {
    this.change(() => {
      const { start, end } = this.viewport.span;
      [this.pinned, this.#hovered] = [time, null];
      if (time < start || time > end) this.viewport.centre(time);
      else if (this.viewport.isFollowing) this.viewport.togglePause();
    });
  }

  /** Moves the cursor to the next event or sample. @param {1 | -1} direction */
  step(direction) {
    const { start, end } = this.viewport.span;
    const from = this.pinned ?? (direction > 0 ? start : end);
    const all = [this.events.entries, ...this.lanes.lanes.map(({ trace }) => trace?.samples ?? [])];
    const ahead = all
      .flatMap((some) => some.map(({ t }) => t))
      .filter((t) => (t - from) * direction > 5e-7);
    if (ahead.length > 0) this.pin(ahead.reduce((a, b) => ((a - b) * direction < 0 ? a : b)));
  }

  /** @param {Span} match */
  #jumpTo({ start, end }) {
    const length = Math.max(Math.min(this.viewport.length, 10), (end - start) * 3);
    this.viewport.centre((start + end) / 2, length);
    this.pinned = start;
  }

  #showCursor() {
    const span = this.viewport.isFollowing ? this.lanes.drawn : this.viewport.span;
    const time = this.#hovered ?? this.pinned;
    this.lanes.showCursor(time, span);
    this.events.mark(time ?? span.end);
  }

  async keepDrawing() {
    while (!this.leaving.aborted) {
      const woken = new Promise((resolve) => {
        this.#wake = () => resolve(null);
      });
      this.#reading = new AbortController();
      const stop = () => this.#reading.abort();
      const [{ signal }, startedAt] = [this.#reading, performance.now()];
      this.leaving.addEventListener("abort", stop);
      const pause = await this.#draw(signal).then(
        // A long span costs the bench much, and moves by a pixel only now and then.
        () =>
          Math.max(
            LIVE_PAUSE_MILLISECONDS,
            2 * (performance.now() - startedAt),
            this.viewport.length / 2,
          ),
        (error) => {
          if (!signal.aborted) render(this.notices, failure(error));
          return RETRY_MILLISECONDS;
        },
      );
      this.leaving.removeEventListener("abort", stop);
      await Promise.race([woken, sleep(pause)]);
      await new Promise(requestAnimationFrame);
    }
  }

  /** @param {AbortSignal} abort */
  async #draw(abort) {
    const { source, lanes, viewport } = this;
    const [span, { end: present }] = [viewport.span, source.extent()];
    if (!this.#isOutdated && !viewport.isFollowing) return;
    const sheet = await source.read(
      span,
      [...this.keys],
      Math.min(2 * lanes.width, MOST_SAMPLES),
      abort,
    );
    sheet.lanes.push(...this.finder.lanes(span));
    await lanes.draw(sheet, span, abort);
    // A span that reaches past the present will have more to show.
    this.#isOutdated = source.isLive && span.end > present;
    lanes.preview(span);
    this.events.take(lanes.lanes, source.began);
    this.#showCursor();
    render(this.notices);
  }
}
