// Shows the view that the address names, under the header.

import { current, link } from "./address.js";
import * as bench from "./bench.js";
import { onKeys, render } from "./dom.js";
import * as drive from "./drive.js";
import { showHeader } from "./header.js";
import * as lab from "./lab.js";
import * as runs from "./runs.js";
import * as server from "./server.js";
import { followStatus, onChange, state } from "./status.js";
import * as timeline from "./timeline.js";
import * as trace from "./trace.js";
import { empty, problem, toast } from "./widgets.js";

/** @import { Status } from "./types.js" */
/** @typedef {{root: HTMLElement, settings: Record<string, string>, signal: AbortSignal}} Place */

/** @type {Record<string, {show(place: Place, status: Status): void}>} */
const OF_A_BENCH = { bench, trace, timeline, drive };
/** @type {Record<string, {show(place: Place): void}>} */
const OF_ANY = { runs, lab };
const VIEWS = {
  bench: ["bench", "trace", "timeline", "drive", "runs", "lab"],
  lab: ["lab", "runs"],
  log: ["trace", "timeline"],
};

const root = /** @type {HTMLElement} */ (document.querySelector("main"));
const views = () => VIEWS[server.session.subject];
let leaving = new AbortController();
/** This names the view that is shown and the resources that it was made for. */
let shown = "";

function update() {
  const { view: named, settings } = current();
  // Another bench needs another socket, and this page's lease ends.
  if (settings.bench !== server.bench) return location.reload();
  const view = views().includes(named) ? named : (views()[0] ?? "");
  showHeader(views(), view);
  const { status } = state;
  const resources = status && [status.buses, status.ports, status.channels, status.targets];
  const wanted = JSON.stringify([view, resources?.map((all) => all.map(({ name }) => name))]);
  if (wanted === shown) return;
  shown = wanted;
  leaving.abort();
  leaving = new AbortController();
  root.replaceChildren();
  root.className = view;
  const place = { root, settings, signal: leaving.signal };
  if (view in OF_ANY) OF_ANY[view]?.show(place);
  else if (status) OF_A_BENCH[view]?.show(place, status);
  else render(root, empty("Waiting for the bench", "This view appears as soon as it answers."));
}

addEventListener("hashchange", () => {
  shown = "";
  update();
});
addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target instanceof HTMLElement) target.blur();
});
// A new hilctl on this port has a new secret, which a page that it has opened leaves here.
localStorage.setItem("path", location.pathname);
addEventListener("storage", ({ key, newValue }) => {
  if (key === "path" && newValue) location.replace(newValue + location.hash);
});
server.news.addEventListener("notice", (event) => {
  if (event instanceof CustomEvent) toast(problem(event.detail, [], "doubtful"));
});
VIEWS.bench.forEach((_, index) => {
  const open = () => views()[index] && location.assign(link(views()[index] ?? ""));
  onKeys({ [index + 1]: open });
});
onChange(update);
followStatus();
