// Where a core has stopped, as a debugger shows it.

import { h } from "../dom.js";
import { words } from "../format.js";

/** @param {import("../types.js").CoreStop} stop */
export function backtrace({ backtrace, backtrace_problem, fault, registers }) {
  const frames = backtrace.flatMap(
    ({ function: name, file, line, address, inlined, interrupted_by }, depth) => [
      interrupted_by && h("li", "exception", `── ${interrupted_by} ──`),
      h(
        "li",
        "",
        h("span", "muted", `#${depth}`),
        h("strong", "", name ?? "??"),
        h(
          "span",
          { title: file },
          file && `${file.split("/").at(-1)}:${line}`,
          inlined && " (inlined)",
        ),
        h("span", "muted", address),
      ),
    ],
  );
  const cause = fault && [
    words(fault.kind),
    ...fault.causes,
    fault.address && `at ${fault.address}`,
  ];
  const values = Object.entries(registers).sort(([a], [b]) =>
    a.localeCompare(b, "en", { numeric: true }),
  );
  return h(
    "div",
    "backtrace",
    cause && h("p", "bad", cause.filter(Boolean).join(", ")),
    h("ol", { "aria-label": "Backtrace" }, frames),
    backtrace_problem && h("p", "muted", backtrace_problem),
    h(
      "details",
      "",
      h("summary", "", "Registers"),
      h(
        "div",
        "registers",
        values.map(([name, value]) => h("span", "", h("i", "muted", name), value)),
      ),
    ),
  );
}
