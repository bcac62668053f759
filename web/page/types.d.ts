// Names for the parts of the tools' results, and the types of the page's own server.

import type { Tools } from "./tools.js";

export type Tool = keyof Tools;
export type Arguments<T extends Tool> = Tools[T]["arguments"];
export type Result<T extends Tool> = Tools[T]["result"];

export type Status = Result<"rig_status">;
export type Gap = Status["gaps"][number];
export type TimelineEvent = Result<"timeline">["events"][number];
export type SignalInfo = Result<"list_signals">["signals"][number];
export type Run = Result<"list_runs">["runs"][number];
export type ResultRow = Result<"get_results">["results"][number];
export type CoreStop = NonNullable<Result<"debug_status">["stop"]>;
export type Judgement = Result<"expect">;

export type Overview = Result<"get_overview">;
export type Trace = Overview["signals"][number]["traces"][number];
export type Fault = Overview["faults"][number];

export interface Step {
  tool: string;
  place: string | null;
  t: number;
  ok: boolean;
  summary: string;
  judgement: Judgement | null;
  result: { stop?: CoreStop | null } | null;
}

export interface Attempt {
  status: string;
  began: number;
  duration: number;
  errors: string[];
  logs: string[];
  steps: Step[];
  evidence: {
    traces: Trace[];
    console: Overview["lines"];
    console_left_out: number;
    faults: Fault[];
    gaps: Gap[];
    capture: { id: string } | null;
  };
}

export interface Session {
  /** The name under which this page holds the lease. */
  holder: string;
  subject: "bench" | "lab" | "log";
  in_lab: boolean;
}

export interface Reading {
  name: string;
  value: string;
  label: string | null;
  unit: string;
  factor: number;
}

export interface Frame {
  key: string;
  bus: string;
  id: string;
  format: "classic" | "fd" | "remote" | "error";
  data: string;
  message: string | null;
  source: number | null;
  expected_length: number | null;
  signals: Reading[];
}

export interface IdRow {
  frame: Frame;
  count: number;
  period: number | null;
  age: number;
  stale: boolean;
  changing: boolean[];
}

export type EventRow = { timestamp: number; origin: string; frame: Frame } | { gap: Gap };
export type Part<T> = { total: number; first: number; rows: T[] };
export type Bits = { row: IdRow; flips: number[]; owners: [string, number[]][] };

export interface Sight {
  frame_count: number;
  error_frames: number;
  unlisted: number;
  gap_count: number;
  gaps: Gap[];
  ids: Part<IdRow>;
  frames: Part<EventRow>;
  selected: Bits | null;
}

export type Span = { start: number; end: number };
export type Mark = { t: number; until: number; class: string; text: string };

export interface Lane {
  title: string;
  subtitle: string;
  gaps: Gap[];
  marks: Mark[];
  /** The name in the address of a lane that the user has added. */
  key?: string;
  trace?: Trace;
  /** The step between the trace's values. */
  factor?: number;
  /** Why the lane shows nothing, or not all. */
  note?: string;
}

/** Where a timeline's lanes come from. */
export interface Source {
  /** The timestamp from which each `t` counts. */
  began: number;
  /** Whether its end is the present. */
  isLive: boolean;
  /** The id of the test's capture, if this is what the history keeps of a test. */
  capture?: string;
  extent(): Span;
  read(span: Span, keys: string[], points: number, signal: AbortSignal): Promise<Sheet>;
}

export type Sheet = { lanes: Lane[]; faults: Fault[] };

declare global {
  const trustedTypes:
    | {
        createPolicy(
          name: string,
          rules: { createHTML(text: string): string },
        ): { createHTML(text: string): string };
      }
    | undefined;
}
