// What is always in view: the bench's name, the views, the lease, the stop, and any banner.

import { link } from "./address.js";
import { h, render } from "./dom.js";
import { duration } from "./format.js";
import { bench, call, session } from "./server.js";
import { state } from "./status.js";
import { announce, badge, button, failure, problem } from "./widgets.js";

/** @import { Status } from "./types.js" */

const header = /** @type {HTMLElement} */ (document.querySelector("header"));
const banner = /** @type {HTMLElement} */ (document.getElementById("banner"));
const page = document.documentElement;
page.style.colorScheme = localStorage.getItem("theme") ?? "";

const stop = () => announce(call("rig_stop", {}));
addEventListener("keydown", ({ key, shiftKey, altKey, code }) => {
  if (altKey && shiftKey && (key === "S" || code === "KeyS")) stop();
});

/** @param {string[]} views @param {string} active */
export function showHeader(views, active) {
  const { status } = state;
  const name = bench ?? status?.name ?? (session.subject === "lab" ? "lab" : "rigd");
  const tabs = views.map((view, index) => {
    const current = view === active && "page";
    const open = () => {
      location.assign(link(view));
      return false;
    };
    const attributes = { href: link(view), title: `Key ${index + 1}`, "aria-current": current };
    return h("a", { ...attributes, onclick: open }, view.charAt(0).toUpperCase() + view.slice(1));
  });
  const stopHint = "Force the safe state now, whoever holds the lease (Alt+Shift+S)";
  document.title = `${name} · ${active}`;
  document.body.classList.toggle("cut-off", state.failure !== null);
  render(
    header,
    h("h1", "", h("img", { src: "icon.svg", alt: "rigd" }), name),
    h("nav", "", tabs),
    h("div", "standing", standing(status)),
    button("◐", switchTheme, {
      class: "quiet",
      "aria-label": "Light or dark",
      title: "Light or dark",
    }),
    session.subject === "bench" && button("Stop", stop, { class: "stop", title: stopHint }),
  );
  render(banner, state.failure ? cutOff() : status?.stopped && stopped(status.stopped));
}

/** @param {Status | null} status */
function standing(status) {
  if (state.failure) return badge("disconnected", "bad");
  if (session.subject !== "bench" || !status) return null;
  const { lease } = status;
  if (!lease) return badge("Nobody holds the lease", "");
  if (lease.holder !== session.holder) return badge(`Leased by ${lease.holder}`, "doubtful");
  const release = () => announce(call("lease_release", {}));
  return [badge("This page holds the lease", "good"), button("Release", release)];
}

function cutOff() {
  const next = state.status
    ? "What you see is old, and the page keeps trying."
    : "The page keeps trying.";
  return [failure(state.failure), h("span", "muted", next)];
}

/** @param {NonNullable<Status["stopped"]>} by */
function stopped({ caller, stopped_for }) {
  const what = `The rig was stopped ${duration(Math.ceil(stopped_for))} ago, by ${caller}`;
  return [
    problem(
      what,
      ["Its outputs are safe. Nothing can drive it until somebody resumes"],
      "doubtful",
    ),
    button("Resume", () => announce(call("rig_resume", {}))),
  ];
}

function switchTheme() {
  const usual = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  page.style.colorScheme = page.style.colorScheme ? "" : usual === "dark" ? "light" : "dark";
  localStorage.setItem("theme", page.style.colorScheme);
}
