// The stretch of time that is in view.

/** @import { Source, Span } from "../types.js" */

const SHORTEST = 0.0005;
const LONGEST = 400 * 86_400;
const USUAL_LENGTH = 30;

export class Viewport {
  /** @param {Source} source @param {Record<string, string>} settings */
  constructor(source, { from, to, span }) {
    this.source = source;
    /** The right edge, or null while it follows the present. @type {number | null} */
    this.end = null;
    this.length = USUAL_LENGTH;
    if (Number(to) > Number(from)) this.show({ start: Number(from), end: Number(to) });
    else if (!source.isLive) this.showAll();
    else if (Number(span) > 0) this.setLength(Number(span));
  }

  get isFollowing() {
    return this.end === null;
  }

  /** @returns {Span} */
  get span() {
    const end = this.end ?? this.source.extent().end;
    return { start: end - this.length, end };
  }

  get settings() {
    const { start, end } = this.span;
    const digits = (/** @type {number} */ time) => Number(time.toFixed(6));
    return this.isFollowing
      ? { span: digits(this.length) }
      : { from: digits(start), to: digits(end) };
  }

  /** @param {number} length */
  setLength(length) {
    this.length = Math.max(SHORTEST, Math.min(LONGEST, length));
  }

  /** Some of what the source has always stays in view. @param {Span} span */
  show({ start, end }) {
    this.setLength(end - start);
    const all = this.source.extent();
    const latest = all.end + (this.source.isLive ? 0.25 : 0.75) * this.length;
    this.end = Math.min(Math.max(end, all.start + this.length / 4), latest);
  }

  showAll() {
    const { start, end } = this.source.extent();
    const margin = (end - start) / 50;
    this.show({ start: start - margin, end: end + margin });
  }

  /** @param {number} time @param {number} length */
  centre(time, length = this.length) {
    this.show({ start: time - length / 2, end: time + length / 2 });
  }

  /** Keeps the time `fixed` in its place, or without one the present or the middle. @param {number} factor @param {number | null} fixed */
  zoom(factor, fixed) {
    const [{ start, end }, before] = [this.span, this.length];
    this.setLength(before * factor);
    if (this.isFollowing && fixed === null) return;
    const kept = fixed !== null && fixed >= start && fixed <= end ? fixed : (start + end) / 2;
    const newEnd = kept + ((end - kept) * this.length) / before;
    this.show({ start: newEnd - this.length, end: newEnd });
  }

  /** @param {number} share Of the width, to the right. */
  pan(share) {
    const { start, end } = this.span;
    this.show({ start: start + share * this.length, end: end + share * this.length });
  }

  togglePause() {
    if (this.source.isLive) this.end = this.isFollowing ? this.span.end : null;
  }
}
