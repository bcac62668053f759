// Numbers, times and frames in words.

/** @import { Gap, Reading } from "./types.js" */

/** This is 2000-01-01. Earlier times count from the start of a log or a test. */
const EARLIEST_DATE = 946_684_800;
const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} number */
export const count = (number) => GROUPED.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ");

/**
 * Gives a value with the digits that its step has, or with four if it has no step.
 * @param {number} value
 * @param {string | null} unit
 */
export function quantity(value, unit, step = 1) {
  const size = Math.abs(step);
  let digits = String(value);
  if (size > 0 && !Number.isInteger(size)) {
    const exact = [1, 2, 3].find((decimals) => Number(size.toFixed(decimals)) === size);
    // A step such as 1/256 has digits that tell nothing.
    const decimals = exact ?? Math.max(2, Math.round(-Math.log10(size)));
    digits = value.toFixed(Math.min(decimals, 12));
  } else if (!Number.isInteger(value)) {
    digits = Math.abs(value) >= 1000 ? value.toFixed(1) : String(Number(value.toPrecision(4)));
  }
  return unit ? `${digits} ${unit}` : digits;
}

/** @param {Reading} signal */
export function reading({ value, label, unit, factor }) {
  const isExact = !(Math.abs(Number(value)) <= Number.MAX_SAFE_INTEGER) && !value.includes(".");
  return label ?? (isExact ? `${value} ${unit}`.trim() : quantity(Number(value), unit, factor));
}

/** @param {boolean | number | string | null} value @param {string | null} unit */
export function channelValue(value, unit) {
  if (typeof value === "number") return quantity(value, unit);
  return typeof value === "boolean" ? (value ? "on" : "off") : (value ?? "unknown");
}

/** @param {number} seconds */
export function duration(seconds) {
  /** @param {number} large @param {string} name @param {number} small @param {string} smallName */
  const two = (large, name, small, smallName) => {
    const whole = Math.round(seconds / small) * small;
    const rest = (whole % large) / small;
    return `${Math.floor(whole / large)} ${name}${rest ? ` ${rest} ${smallName}` : ""}`;
  };
  /** @param {number} number */
  const three = (number) => Number(number.toPrecision(3));
  if (seconds === 0) return "0 s";
  if (seconds < 0.000_999_5) return `${Math.round(seconds * 1e6)} µs`;
  if (seconds < 0.9995) return `${three(seconds * 1e3)} ms`;
  if (seconds < 59.95) return `${three(seconds)} s`;
  if (seconds < 3600) return two(60, "min", 1, "s");
  return seconds < 86_400 ? two(3600, "h", 60, "min") : two(86_400, "d", 3600, "h");
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  const number = size / 1024 ** power;
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${Number(number.toFixed(number < 100 ? 1 : 0))} ${unit}`;
}

/** @param {number} time */
export const isDate = (time) => time >= EARLIEST_DATE;

/** Gives the seconds by which the viewer's clock is ahead of UTC. @param {number} time */
export const utcOffset = (time) => new Date(time * 1000).getTimezoneOffset() * -60;

/** @param {number} time */
const localText = (time) => new Date((Math.floor(time) + utcOffset(time)) * 1000).toISOString();

/** Gives the time of day, or the seconds if the time is no date. @param {number} time */
export function clock(time, decimals = 3) {
  if (!isDate(time)) return `${time.toFixed(decimals)} s`;
  const [whole, fraction] = time.toFixed(decimals).split(".");
  return localText(Number(whole)).slice(11, 19) + (fraction ? `.${fraction}` : "");
}

/** @param {number} time */
export const day = (time) => localText(time).slice(0, 10);

/** Gives the time of day, after the day unless that is today. @param {number} time */
export function moment(time, decimals = 0) {
  const isToday = !isDate(time) || day(time) === day(Date.now() / 1000);
  return (isToday ? "" : `${day(time)} `) + clock(time, decimals);
}

/** @param {string} hex */
export const hexBytes = (hex) => hex.toUpperCase().match(/../g) ?? [];

/** @param {Gap} gap */
export function gapText({ resource, cause, from, to, lost }) {
  const length = to === null ? "still open" : duration(to - from);
  const loss = lost === null ? "" : `, ${count(lost)} lost`;
  return `Gap on ${resource}: ${words(cause)}, ${length}${loss}`;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: These are what a terminal hides.
const HIDDEN = /\x1b(?:\[[ -?]*[@-~]|\][^\x00-\x1f]*|[ -/]*[0-~])|[\x00-\x08\x0b-\x1f\x7f]/g;

/** Leaves out the colours and other controls of a device's text. @param {string} text */
export const plainText = (text) => text.replace(/\r+(?=[^\r\n])/g, "\n").replace(HIDDEN, "");
