// Generated from the table of operations. To update it: cargo run -p rigd-manuals -- --update .
export interface Tools {
  rig_status: {
    arguments: { };
    result: { summary: string; name: string; version: string; uptime: number; buses: Array<{ name: string; driver: "socketcan" | "virtual" | "bridge"; writable: boolean; state: "absent" | "down" | "error_active" | "error_warning" | "error_passive" | "bus_off" | "up"; interface: string | null; kernel_driver: string | null; sees: { sends: "wire" | "adapter" | "queue"; errors: "all" | "states" | "none"; overruns: boolean; timestamps: "exact" | "controller" | "kernel" | "rigd"; }; receive: "packet_ring" | "recvmmsg" | null; buffer_frames: number | null; bitrate: number | null; data_bitrate: number | null; sample_point: number | null; data_sample_point: number | null; sjw: number | null; data_sjw: number | null; termination: number | null; berr_reporting: boolean | null; fd: boolean; listen_only: boolean; restart_ms: number | null; tx_errors: number | null; rx_errors: number | null; controller_overflows: number | null; unacknowledged: boolean; merged_error_frames: number; warnings: Array<{ what: string; remedy: string; }>; problem: { what: string; remedy: string; } | null; frame_rate: number; bus_load_percent: number | null; frames: number; error_frames: number; gaps: number; lost: number; }>; ports: Array<{ name: string; driver: "serial" | "virtual" | "rtt" | "process"; writable: boolean; state: "open" | "unavailable"; device: string | null; kernel_driver: string | null; sees: { errors: boolean; overruns: boolean; timestamps: "exact" | "controller" | "kernel" | "rigd"; }; baud: number; problem: { what: string; remedy: string; } | null; byte_rate: number; bytes: number; gaps: number; lost: number; }>; channels: Array<{ name: string; rail: boolean; writable: boolean; read_only: boolean; value: number | boolean | string | null; unit: string | null; min: number | null; max: number | null; safe: number | boolean | string | null; problem: { what: string; remedy: string; } | null; }>; adapters: Array<{ name: string; injectable: boolean; faults: Array<string>; channels: Array<string>; problem: { what: string; remedy: string; } | null; }>; targets: Array<{ name: string; driver: "probe-rs" | "virtual" | "command" | "uds"; chip: string | null; allowed: Array<string>; console: string | null; firmware: { artifact: string; name: string; flashed_at: number; } | null; problem: { what: string; remedy: string; } | null; }>; ecus: Array<{ name: string; state: "booting" | "running" | "off" | "asleep" | "failed"; bus: string | null; port: string | null; power: string | null; sends: Array<string>; problem: { what: string; remedy: string; } | null; }>; gateways?: Array<{ name: string; buses: Array<string>; passed: number; dropped: number; lost: number; problem: { what: string; remedy: string; } | null; }>; lease: { holder: string; caller: string; held_for: number; idle: number; expires_in: number; free_in: number; queue: Array<string>; } | null; stopped: { caller: string; stopped_for: number; } | null; runs: Array<{ run_id: string; suite_name: string; status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; current: string; }>; jobs: Array<{ id: number; kind: "fault" | "restbus" | "replay" | "tester_present" | "process" | "j1939_node" | "unknown"; resource: string; name: string; channel: string | null; ends_in: number | null; }>; restbus: Array<{ job: number; bus: string; messages: Array<string>; sent: number; missed: number; refused: number; real_time: boolean; problem: { what: string; remedy: string; } | null; }>; recorder: { state: "recording" | "off" | "failed" | "stalled"; bytes: number; max_bytes: number; segments: number; synced: number | null; losses: number; problem: { what: string; remedy: string; } | null; }; triggers: Array<{ name: string; when: string; fired: number; held_off: number; gaps: number; captures: number; bytes: number; max_bytes: number; latest: string | null; problem: { what: string; remedy: string; } | null; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; shortfalls: Array<{ resource: string; tuning: "priority" | "pinning" | "memory_lock" | "buffer" | "packet_ring"; what: string; remedy: string; }>; cursor: number; };
  };
  timeline: {
    arguments: { since?: string | number | null; from?: string | number | null; to?: string | number | null; cursor?: number | null; wait?: string | number | null; limit?: number | null; resources?: Array<string>; kinds?: Array<"can" | "uart" | "action" | "gap" | "clock" | "channel" | "target" | "doip">; ids?: Array<string | number>; };
    result: { summary: string; events: Array<{ kind: "can"; timestamp: number; channel: string; id: number; extended: boolean; remote: boolean; error: boolean; fd: boolean; brs: boolean; direction: "rx" | "tx"; data: string; dlc: number; esi?: boolean; origin: "device" | "local" | "rig"; seq: number; message: string | null; signals: Record<string, unknown> | null; labels: Record<string, unknown> | null; expected_length: number | null; } | { kind: "uart"; timestamp: number; port: string; direction: "rx" | "tx"; text: string; hex: string | null; seq: number; } | { kind: "action"; timestamp: number; resource: string; tool: string; caller: string; arguments: unknown; outcome: "allowed" | "refused" | "failed"; error_type: string | null; summary: string | null; seq: number; } | { kind: "gap"; resource: string; cause: string; from: number; to: number | null; lost: number | null; } | { kind: "clock"; timestamp: number; step: number; seq: number; } | { kind: "channel"; timestamp: number; resource: string; value: number | boolean | string; unit: string | null; origin: "device" | "local" | "rig"; seq: number; } | { kind: "target"; timestamp: number; resource: string; event: "crash" | "reset"; summary: string; seq: number; } | { kind: "doip"; timestamp: number; resource: string; origin: "device" | "local" | "rig"; summary: string; data: string; seq: number; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number; };
  };
  last_error: {
    arguments: { };
    result: { summary: string; error_type: string | null; likely_causes: Array<string>; tool: string | null; caller: string | null; timestamp: number | null; cursor: number | null; };
  };
  describe_tool: {
    arguments: { tool: string; };
    result: { summary: string; arguments: Record<string, unknown>; example: string; };
  };
  lease_acquire: {
    arguments: { holder: string; ttl?: string | number | null; wait?: string | number | null; take_over?: boolean | null; renews_for?: string | number | null; lease?: string; };
    result: { summary: string; lease: string; holder: string; expires_in: number; renewed: boolean; problem: { what: string; remedy: string; } | null; took_over: { caller: string; stopped_for: number; } | null; cursor: number; };
  };
  lease_release: {
    arguments: { lease?: string; };
    result: { summary: string; cursor: number; };
  };
  lease_break: {
    arguments: { reason?: string | null; lease?: string; };
    result: { summary: string; cursor: number; };
  };
  rig_stop: {
    arguments: { lease?: string; };
    result: { summary: string; cursor: number; };
  };
  rig_resume: {
    arguments: { lease?: string; };
    result: { summary: string; took_over: { caller: string; stopped_for: number; } | null; cursor: number; };
  };
  can_read: {
    arguments: { bus: string; since?: string | number | null; from?: string | number | null; to?: string | number | null; cursor?: number | null; wait?: string | number | null; limit?: number | null; ids?: Array<string | number>; };
    result: { summary: string; frames: Array<{ timestamp: number; channel: string; id: number; extended: boolean; remote: boolean; error: boolean; fd: boolean; brs: boolean; direction: "rx" | "tx"; data: string; dlc: number; esi?: boolean; origin: "device" | "local" | "rig"; seq: number; message: string | null; signals: Record<string, unknown> | null; labels: Record<string, unknown> | null; expected_length: number | null; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number; };
  };
  uart_read: {
    arguments: { port?: string | null; since?: string | number | null; cursor?: number | null; until?: string | null; wait?: string | number | null; limit?: number | null; };
    result: { summary: string; text: string; hex: string | null; matched_at: number | null; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number; };
  };
  list_signals: {
    arguments: { search?: string | null; message?: string | null; bus?: string | null; cursor?: number | null; limit?: number | null; };
    result: { summary: string; message_count: number; signal_count: number; signals: Array<{ signal_name: string; message_name: string; message_id: string; extended: boolean; bit_length: number; factor: number; offset: number; min_val: number | null; max_val: number | null; unit: string; interface: string; choices: Record<string, unknown> | null; bus: string; start_value: number | null; cycle_time: number | null; multiplexer: string | null; comment?: string; }>; truncated: boolean; cursor: number; };
  };
  signal_read: {
    arguments: { signal: string; bus?: string | null; since?: string | number | null; from?: string | number | null; to?: string | number | null; cursor?: number | null; wait?: string | number | null; max_interval?: string | number | null; own?: boolean | null; invalid?: boolean | null; limit?: number | null; };
    result: { summary: string; signal: string; bus: string; unit: string; value: number | null; unusable: string | null; own: boolean; label: string | null; timestamp: number | null; age: number | null; count?: number; invalid_count: number; min: number | null; max: number | null; points?: Array<{ timestamp: number; value: number | null; }>; thinned?: boolean; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number; };
  };
  find: {
    arguments: { condition: string; from?: string | number | null; to?: string | number | null; around?: string | number | null; limit?: number | null; };
    result: { summary: string; from: number; to: number; count: number; held_for: number; matches: Array<{ from: number; to: number; duration: number; cursor: number; on: string; begins_unseen: boolean; ends_unseen: boolean; events?: Array<{ kind: "can"; timestamp: number; channel: string; id: number; extended: boolean; remote: boolean; error: boolean; fd: boolean; brs: boolean; direction: "rx" | "tx"; data: string; dlc: number; esi?: boolean; origin: "device" | "local" | "rig"; seq: number; message: string | null; signals: Record<string, unknown> | null; labels: Record<string, unknown> | null; expected_length: number | null; } | { kind: "uart"; timestamp: number; port: string; direction: "rx" | "tx"; text: string; hex: string | null; seq: number; } | { kind: "action"; timestamp: number; resource: string; tool: string; caller: string; arguments: unknown; outcome: "allowed" | "refused" | "failed"; error_type: string | null; summary: string | null; seq: number; } | { kind: "gap"; resource: string; cause: string; from: number; to: number | null; lost: number | null; } | { kind: "clock"; timestamp: number; step: number; seq: number; } | { kind: "channel"; timestamp: number; resource: string; value: number | boolean | string; unit: string | null; origin: "device" | "local" | "rig"; seq: number; } | { kind: "target"; timestamp: number; resource: string; event: "crash" | "reset"; summary: string; seq: number; } | { kind: "doip"; timestamp: number; resource: string; origin: "device" | "local" | "rig"; summary: string; data: string; seq: number; }>; }>; unknown_for: number; unknown: Array<{ from: number; to: number; why: string; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; next: string | null; };
  };
  stats: {
    arguments: { from?: string | number | null; to?: string | number | null; buses?: Array<string>; ids?: Array<string | number>; against?: { from?: string | number | null; to?: string | number | null; } | null; limit?: number | null; };
    result: { summary: string; from: number; to: number; buses: Array<{ bus: string; frames: number; error_frames: number; load_percent: number | null; peak_percent: number | null; load: Array<{ from: number; frames: number; percent: number | null; gap?: boolean; }>; }>; ids: Array<{ bus: string; id: number; extended: boolean; message: string | null; count: number; first: number; last: number; period: number | null; jitter: number | null; min_interval: number | null; max_interval: number | null; lengths: Array<number>; changing: string; constant: string; flips?: Array<number>; }>; signals: Array<{ bus: string; name: string; unit: string; count: number; invalid: number; min: number | null; max: number | null; mean: number | null; }>; differences: Array<{ kind: "id" | "bit" | "signal" | "length" | "period"; bus: string; id: number; extended: boolean; byte: number | null; bit: number | null; signal: string | null; here: string; there: string; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; };
  };
  locate_span: {
    arguments: { from?: string | number | null; to?: string | number | null; };
    result: { summary: string; from: number; to: number; cursor: number; end_cursor: number; };
  };
  get_overview: {
    arguments: { from: number; to: number; signals?: Array<string>; limit?: number | null; frames?: boolean; };
    result: { summary: string; first: number; last: number; signals: Array<{ traces: Array<{ signal: string; bus: string; unit: string; samples: Array<{ t: number; value: number | null; }>; total_samples: number; labels?: Array<{ value: number; label: string; }>; is_state?: boolean; holes?: Array<{ t: number; until: number | null; }>; }>; factor: number; problem: string | null; }>; lines: Array<{ t: number; port: string; own: boolean; text: string; }>; events: Array<{ kind: "can"; timestamp: number; channel: string; id: number; extended: boolean; remote: boolean; error: boolean; fd: boolean; brs: boolean; direction: "rx" | "tx"; data: string; dlc: number; esi?: boolean; origin: "device" | "local" | "rig"; seq: number; message: string | null; signals: Record<string, unknown> | null; labels: Record<string, unknown> | null; expected_length: number | null; } | { kind: "uart"; timestamp: number; port: string; direction: "rx" | "tx"; text: string; hex: string | null; seq: number; } | { kind: "action"; timestamp: number; resource: string; tool: string; caller: string; arguments: unknown; outcome: "allowed" | "refused" | "failed"; error_type: string | null; summary: string | null; seq: number; } | { kind: "gap"; resource: string; cause: string; from: number; to: number | null; lost: number | null; } | { kind: "clock"; timestamp: number; step: number; seq: number; } | { kind: "channel"; timestamp: number; resource: string; value: number | boolean | string; unit: string | null; origin: "device" | "local" | "rig"; seq: number; } | { kind: "target"; timestamp: number; resource: string; event: "crash" | "reset"; summary: string; seq: number; } | { kind: "doip"; timestamp: number; resource: string; origin: "device" | "local" | "rig"; summary: string; data: string; seq: number; }>; left_out: Record<string, number>; faults: Array<{ t: number; until: number | null; what: string; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; };
  };
  signal_samples: {
    arguments: { signal: string; bus?: string | null; cursor?: number | null; resume?: boolean; wait?: string | number | null; own?: boolean | null; limit?: number | null; };
    result: { summary: string; signal: string; bus: string; from: number; until: number; samples: Array<{ time: number; timestamp: number; value: number | null; own: boolean; cursor: number; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; cursor: number; };
  };
  sleep: {
    arguments: { duration: string | number; };
    result: { summary: string; cursor: number; };
  };
  process_start: {
    arguments: { process?: string | null; lease?: string; };
    result: { summary: string; job: number; started: Array<string>; cursor: number; };
  };
  process_stop: {
    arguments: { process?: string | null; lease?: string; };
    result: { summary: string; stopped: Array<number>; cursor: number; };
  };
  probe_target: {
    arguments: { target?: string | null; };
    result: { summary: string; target: string; backend: string; probe: { name: string; serial: string | null; protocol: "swd" | "jtag" | null; speed_khz: number; voltage: number | null; } | null; chip: string | null; core: "running" | "halted" | "locked_up" | "unknown"; flash: Array<string>; protected: Array<string>; firmware: { artifact: string; name: string; flashed_at: number; } | null; elapsed: number; };
  };
  reset_target: {
    arguments: { target?: string | null; mode?: "run" | "halt" | null; until?: string | null; wait?: string | number | null; port?: string | null; lease?: string; };
    result: { summary: string; target: string; backend: string; mode: "run" | "halt"; elapsed: number; boot: { port: string; text: string; elapsed: number | null; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; } | null; cursor: number; };
  };
  artifact_upload: {
    arguments: { name: string; data?: string | null; offset?: number | null; size?: number | null; sha256?: string | null; };
    result: { summary: string; artifact: string; complete: boolean; received: number; name: string; format: string | null; architecture: string | null; load_size: number | null; segments: Array<{ address: string; size: number; }>; };
  };
  flash_firmware: {
    arguments: { artifact: string; target?: string | null; address?: string | number | null; verify?: boolean | null; reset?: boolean | null; until?: string | null; wait?: string | number | null; port?: string | null; mass_erase?: boolean | null; lease?: string; };
    result: { summary: string; target: string; backend: string; firmware: { artifact: string; name: string; flashed_at: number; }; bytes: number; verified: boolean; reset: boolean; elapsed: number; boot: { port: string; text: string; elapsed: number | null; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; } | null; cursor: number; };
  };
  expect_tests: {
    arguments: { target?: string | null; port?: string | null; within?: string | number | null; cursor?: number | null; };
    result: { summary: string; framework: string | null; cases: Array<{ name: string; status: "pass" | "skip" | "fail" | "blocked" | "error"; message: string | null; place: string | null; duration: number; }>; problem: string | null; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; cursor: number; };
  };
  capture_export: {
    arguments: { capture?: string | null; since?: string | number | null; from?: string | number | null; to?: string | number | null; cursor?: number | null; end?: string | number | null; end_cursor?: number | null; resources?: Array<string>; ids?: Array<string | number>; format?: "candump" | "jsonl" | "asc" | "blf" | "pcapng" | "mcap" | null; path?: string | null; limit?: number | null; };
    result: { summary: string; format: "candump" | "jsonl" | "asc" | "blf" | "pcapng" | "mcap"; path: string | null; content: string | null; content_base64: string | null; bytes: number; frames: number; serial_bytes: number; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number; end_cursor: number | null; capture: string | null; };
  };
  list_captures: {
    arguments: { trigger?: string | null; cursor?: number | null; limit?: number | null; };
    result: { summary: string; captures: Array<{ id: string; trigger: string; when: string; fired_on: string; timestamp: number; seq: number; from: number; to: number; resources: Array<string>; state: "open" | "complete" | "cut"; bytes: number; gaps: number; }>; truncated: boolean; cursor: number | null; };
  };
  run_test_suite: {
    arguments: { suite_path?: string | null; steps?: Array<unknown> | null; suites?: Array<string>; files?: Array<{ path: string; text?: string | null; artifact?: string | null; }>; tags?: Array<string>; suite_type?: string | null; tests?: Array<string>; firmware?: string | null; target?: string | null; address?: string | number | null; repeat?: number | null; until_fail?: boolean; clock?: "real" | "simulated" | null; gate?: "strict" | "ratchet" | null; project?: string | null; git_revision?: string | null; triggered_by?: string | null; serial?: string | null; product?: string | null; phase?: string | null; operator?: string | null; rig_name?: string | null; on?: string | null; shards?: number | null; priority?: "critical" | "high" | "medium" | "low" | null; queue?: string | number | null; wait?: string | number | null; dry_run?: boolean; python?: boolean; lease?: string; };
    result: { summary: string; run_id: string; status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; project: string; suite_name: string; rig_id: string; framework: string; triggered_by: string; firmware: string | null; git_revision: string | null; rigd_version?: string; clock: "real" | "simulated"; gate_mode: "strict" | "ratchet"; dbcs: Array<{ bus: string; file: string; sha256: string; }>; serial: string | null; product: string | null; phase: string | null; operator: string | null; virtual_parts: Array<string>; measures_virtually: boolean; firmware_refused?: boolean; assignment: string | null; moved?: Array<string>; queued_at: number; started_at: number | null; completed_at: number | null; duration_s: number | null; total: number; passed: number; failed: number; blocked: number; errored: number; skipped: number; flaky: number; excused: number; pass_rate: number | null; gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; problem: string | null; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; virtual: boolean; planned: number | null; current: string | null; } | { summary: string; clock: "real" | "simulated"; gate_mode: "strict" | "ratchet"; tests: Array<{ suite_name: string; test_id: string; runs: boolean; gates: boolean; reason: string | null; depends_on?: Array<string>; times: number; }>; };
  };
  get_run_summary: {
    arguments: { run_id: string | number; wait?: string | number | null; };
    result: { summary: string; run_id: string; status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; project: string; suite_name: string; rig_id: string; framework: string; triggered_by: string; firmware: string | null; git_revision: string | null; rigd_version?: string; clock: "real" | "simulated"; gate_mode: "strict" | "ratchet"; dbcs: Array<{ bus: string; file: string; sha256: string; }>; serial: string | null; product: string | null; phase: string | null; operator: string | null; virtual_parts: Array<string>; measures_virtually: boolean; firmware_refused?: boolean; assignment: string | null; moved?: Array<string>; queued_at: number; started_at: number | null; completed_at: number | null; duration_s: number | null; total: number; passed: number; failed: number; blocked: number; errored: number; skipped: number; flaky: number; excused: number; pass_rate: number | null; gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; problem: string | null; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; virtual: boolean; planned: number | null; current: string | null; };
  };
  bench_state: {
    arguments: { unlike?: Record<string, unknown> | null; wait?: string | number | null; };
    result: { summary: string; state: { labels: Record<string, Array<string>>; holder: string | null; stopped: string | null; health: { passed: boolean; reason: string; } | null; firmware: string | null; latest_run: string | null; gaps: number; bus_offs: Record<string, { since: number; cursor: number; }>; without_triage: Array<string>; }; };
  };
  cancel_run: {
    arguments: { run_id: string | number; lease?: string; };
    result: { summary: string; detail: string; run_id: string; };
  };
  list_runs: {
    arguments: { rig_name?: string | null; project?: string | null; suite_name?: string | null; status?: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted" | null; firmware?: string | null; limit?: number | null; cursor?: string | number | null; };
    result: { summary: string; runs: Array<{ run_id: string; status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; project: string; suite_name: string; rig_id: string; framework: string; triggered_by: string; firmware: string | null; git_revision: string | null; rigd_version?: string; clock: "real" | "simulated"; gate_mode: "strict" | "ratchet"; dbcs: Array<{ bus: string; file: string; sha256: string; }>; serial: string | null; product: string | null; phase: string | null; operator: string | null; virtual_parts: Array<string>; measures_virtually: boolean; firmware_refused?: boolean; assignment: string | null; moved?: Array<string>; queued_at: number; started_at: number | null; completed_at: number | null; duration_s: number | null; total: number; passed: number; failed: number; blocked: number; errored: number; skipped: number; flaky: number; excused: number; pass_rate: number | null; gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; problem: string | null; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; virtual: boolean; }>; truncated: boolean; cursor: string | null; };
  };
  get_results: {
    arguments: { run_id: string | number; status?: "pass" | "skip" | "fail" | "blocked" | "error" | null; test_id?: string | null; details?: boolean; limit?: number | null; cursor?: number | null; wait?: string | number | null; };
    result: { summary: string; run_id: string; run_status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; results: Array<{ test_id: string; run_id: string; suite_name: string; iteration: number; bench: string | null; status: "pass" | "skip" | "fail" | "blocked" | "error"; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; reason: string | null; excuse: "quarantined" | "never_passed" | null; flaky: boolean; attempts: number; duration: number; started_at: number; completed_at: number; capture: string | null; details: Record<string, unknown> | null; }>; truncated: boolean; cursor: number; };
  };
  describe_failure: {
    arguments: { run_id: string | number; test_id?: string | null; suite_name?: string | null; iteration?: number | null; attempt?: number | null; };
    result: { summary: string; run_id: string; test_id: string; suite_name: string; iteration: number; bench: string | null; status: "pass" | "skip" | "fail" | "blocked" | "error"; excuse: "quarantined" | "never_passed" | null; attempt: number; attempts: number; errors: Array<string>; error_count: number; failed_step: { phase: "setup" | "faults" | "steps" | "on_failure" | "teardown"; tool: string; arguments: unknown; place: string | null; t: number; duration: number; error_type: string | null; expected: string | null; seen: string | null; own: boolean | null; resource: string | null; measurement: Record<string, unknown> | null; } | null; steps_before: Array<{ t: number; tool: string; summary: string; }>; on_failure: Array<{ t: number; tool: string; summary: string; }>; captured_signals: Array<string>; signal_traces: Record<string, Array<{ t: number; value: number | null; }>>; signal_note: string | null; console: Array<{ t: number; port: string; own: boolean; text: string; }>; console_count: number; faults: Array<{ t: number; until: number | null; what: string; }>; fault_count: number; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; gap_count: number; logs: Array<string>; log_count: number; capture: { id: string; from: number; to: number; events: number; core_dump: string | null; } | null; more: Array<string>; started_at: number; completed_at: number; duration_s: number; rig_id: string; triggered_by: string; firmware: string | null; clock: "real" | "simulated"; run_started_at: number | null; run_status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; pass_rate_in_run: number | null; total_failures_in_run: number; };
  };
  get_signal_trace: {
    arguments: { run_id: string | number; signal_name: string; test_id?: string | null; limit?: number | null; };
    result: { summary: string; run_id: string; signal_name: string; found: boolean; tests: Array<{ test_id: string; suite_name: string; iteration: number; status: "pass" | "skip" | "fail" | "blocked" | "error"; unit: string; samples: Array<{ t: number; value: number | null; }>; total_samples: number; truncated: boolean; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; }>; note: string | null; };
  };
  get_run_report: {
    arguments: { run_id: string | number; format?: "junit" | "ctrf" | "json" | "html" | null; path?: string | null; };
    result: { summary: string; run_id: string; format: "junit" | "ctrf" | "json" | "html"; gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; path: string | null; content: string | null; bytes: number; truncated: boolean; };
  };
  open_run: {
    arguments: { suite_name: string; framework: string; project?: string | null; git_revision?: string | null; triggered_by?: string | null; gate?: "strict" | "ratchet" | null; planned?: number | null; serial?: string | null; product?: string | null; phase?: string | null; operator?: string | null; lease?: string; };
    result: { summary: string; run_id: string; status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; project: string; suite_name: string; rig_id: string; framework: string; triggered_by: string; firmware: string | null; git_revision: string | null; rigd_version?: string; clock: "real" | "simulated"; gate_mode: "strict" | "ratchet"; dbcs: Array<{ bus: string; file: string; sha256: string; }>; serial: string | null; product: string | null; phase: string | null; operator: string | null; virtual_parts: Array<string>; measures_virtually: boolean; firmware_refused?: boolean; assignment: string | null; moved?: Array<string>; queued_at: number; started_at: number | null; completed_at: number | null; duration_s: number | null; total: number; passed: number; failed: number; blocked: number; errored: number; skipped: number; flaky: number; excused: number; pass_rate: number | null; gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; problem: string | null; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; virtual: boolean; planned: number | null; current: string | null; };
  };
  begin_test: {
    arguments: { run_id: string | number; test_id: string; suite_name?: string | null; about?: { name?: string; description?: string | null; priority?: "critical" | "high" | "medium" | "low"; tags?: Array<string>; requirements?: Array<string>; suite_version?: string | null; ticket?: string | null; place?: string | null; part_of?: string | null; }; record?: Array<string>; lease?: string; };
    result: { summary: string; cursor: number; };
  };
  next_test: {
    arguments: { run_id: string | number; wait?: string | number | null; lease?: string; };
    result: { summary: string; test: { test_id: string; suite_path: string; call: { module: string; function: string; params: Record<string, unknown>; }; timeout: number; cursor: number; } | null; over: boolean; };
  };
  keep_setup: {
    arguments: { run_id: string | number; lease?: string; };
    result: { summary: string; };
  };
  review_test: {
    arguments: { asserted?: boolean; unfinished?: boolean; failed?: boolean; lease?: string; };
    result: { summary: string; assertions: number; problem: string | null; crashes: Array<string>; };
  };
  end_test: {
    arguments: { run_id: string | number; test_id: string; status: "pass" | "skip" | "fail" | "blocked" | "error"; errors?: Array<string>; logs?: Array<string>; outcome?: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; retry?: boolean; subtest?: string | null; lease?: string; };
    result: { summary: string; excuse: "quarantined" | "never_passed" | null; status: "pass" | "skip" | "fail" | "blocked" | "error" | null; reason: string | null; };
  };
  close_run: {
    arguments: { run_id: string | number; problem?: string | null; no_verdict?: boolean; lease?: string; };
    result: { summary: string; run_id: string; status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; project: string; suite_name: string; rig_id: string; framework: string; triggered_by: string; firmware: string | null; git_revision: string | null; rigd_version?: string; clock: "real" | "simulated"; gate_mode: "strict" | "ratchet"; dbcs: Array<{ bus: string; file: string; sha256: string; }>; serial: string | null; product: string | null; phase: string | null; operator: string | null; virtual_parts: Array<string>; measures_virtually: boolean; firmware_refused?: boolean; assignment: string | null; moved?: Array<string>; queued_at: number; started_at: number | null; completed_at: number | null; duration_s: number | null; total: number; passed: number; failed: number; blocked: number; errored: number; skipped: number; flaky: number; excused: number; pass_rate: number | null; gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; problem: string | null; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; virtual: boolean; planned: number | null; current: string | null; };
  };
  debug_start: {
    arguments: { artifact?: string | null; mode?: "attach" | "reset_halt" | "load" | null; target?: string | null; lease?: string; };
    result: { summary: string; target: string; state: "no_session" | "running" | "halted"; session: { id: number; mode: "attach" | "reset_halt" | "load"; started_at: number; artifact: string; name: string; firmware_matches: boolean; } | null; breakpoints: Array<{ id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }>; stop: { reason: "breakpoint" | "watchpoint" | "breakpoint_instruction" | "fault" | "step" | "halted" | "reset" | "exit"; function: string | null; file: string | null; line: number | null; address: string; breakpoint: number | null; changed: Array<{ name: string; from: string | null; to: string; }>; fault: { kind: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup"; stack_overflow: boolean; causes: Array<string>; address: string | null; status: Record<string, string>; } | null; exit_code: number | null; registers: Record<string, string>; backtrace: Array<{ function: string | null; file: string | null; line: number | null; address: string; inlined: boolean; interrupted_by: string | null; }>; backtrace_problem: string | null; } | null; cursor: number; };
  };
  debug_set_breakpoint: {
    arguments: { symbol?: string | null; file?: string | null; line?: number | null; target?: string | null; lease?: string; };
    result: { summary: string; breakpoint: { id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }; cursor: number; };
  };
  debug_set_watchpoint: {
    arguments: { symbol: string; access?: "write" | "read" | "any" | null; target?: string | null; lease?: string; };
    result: { summary: string; breakpoint: { id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }; cursor: number; };
  };
  debug_list_breakpoints: {
    arguments: { target?: string | null; };
    result: { summary: string; breakpoints: Array<{ id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }>; free: number | null; };
  };
  debug_continue: {
    arguments: { wait?: string | number | null; target?: string | null; lease?: string; };
    result: { summary: string; target: string; state: "no_session" | "running" | "halted"; breakpoints: Array<{ id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }>; stop: { reason: "breakpoint" | "watchpoint" | "breakpoint_instruction" | "fault" | "step" | "halted" | "reset" | "exit"; function: string | null; file: string | null; line: number | null; address: string; breakpoint: number | null; changed: Array<{ name: string; from: string | null; to: string; }>; fault: { kind: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup"; stack_overflow: boolean; causes: Array<string>; address: string | null; status: Record<string, string>; } | null; exit_code: number | null; registers: Record<string, string>; backtrace: Array<{ function: string | null; file: string | null; line: number | null; address: string; inlined: boolean; interrupted_by: string | null; }>; backtrace_problem: string | null; } | null; cursor: number; };
  };
  debug_status: {
    arguments: { wait?: string | number | null; target?: string | null; };
    result: { summary: string; target: string; state: "no_session" | "running" | "halted"; session: { id: number; mode: "attach" | "reset_halt" | "load"; started_at: number; artifact: string; name: string; firmware_matches: boolean; } | null; breakpoints: Array<{ id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }>; stop: { reason: "breakpoint" | "watchpoint" | "breakpoint_instruction" | "fault" | "step" | "halted" | "reset" | "exit"; function: string | null; file: string | null; line: number | null; address: string; breakpoint: number | null; changed: Array<{ name: string; from: string | null; to: string; }>; fault: { kind: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup"; stack_overflow: boolean; causes: Array<string>; address: string | null; status: Record<string, string>; } | null; exit_code: number | null; registers: Record<string, string>; backtrace: Array<{ function: string | null; file: string | null; line: number | null; address: string; inlined: boolean; interrupted_by: string | null; }>; backtrace_problem: string | null; } | null; cursor: number; };
  };
  debug_halt: {
    arguments: { target?: string | null; lease?: string; };
    result: { summary: string; target: string; state: "no_session" | "running" | "halted"; session: { id: number; mode: "attach" | "reset_halt" | "load"; started_at: number; artifact: string; name: string; firmware_matches: boolean; } | null; breakpoints: Array<{ id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }>; stop: { reason: "breakpoint" | "watchpoint" | "breakpoint_instruction" | "fault" | "step" | "halted" | "reset" | "exit"; function: string | null; file: string | null; line: number | null; address: string; breakpoint: number | null; changed: Array<{ name: string; from: string | null; to: string; }>; fault: { kind: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup"; stack_overflow: boolean; causes: Array<string>; address: string | null; status: Record<string, string>; } | null; exit_code: number | null; registers: Record<string, string>; backtrace: Array<{ function: string | null; file: string | null; line: number | null; address: string; inlined: boolean; interrupted_by: string | null; }>; backtrace_problem: string | null; } | null; cursor: number; };
  };
  debug_step: {
    arguments: { by?: "line" | "over" | "out" | "instruction" | null; count?: number | null; target?: string | null; lease?: string; };
    result: { summary: string; target: string; state: "no_session" | "running" | "halted"; breakpoints: Array<{ id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }>; stop: { reason: "breakpoint" | "watchpoint" | "breakpoint_instruction" | "fault" | "step" | "halted" | "reset" | "exit"; function: string | null; file: string | null; line: number | null; address: string; breakpoint: number | null; changed: Array<{ name: string; from: string | null; to: string; }>; fault: { kind: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup"; stack_overflow: boolean; causes: Array<string>; address: string | null; status: Record<string, string>; } | null; exit_code: number | null; registers: Record<string, string>; backtrace: Array<{ function: string | null; file: string | null; line: number | null; address: string; inlined: boolean; interrupted_by: string | null; }>; backtrace_problem: string | null; } | null; cursor: number; };
  };
  debug_symbol_info: {
    arguments: { symbol: string; artifact?: string | null; target?: string | null; };
    result: { summary: string; symbol: string; address: string | null; size: number; type: string | null; kind: string; file: string | null; line: number | null; };
  };
  debug_read_symbol: {
    arguments: { symbol: string; frame?: number | null; force?: boolean | null; offset?: number | null; target?: string | null; lease?: string; };
    result: { summary: string; symbol: string; address: string | null; size: number; type: string | null; value: number | boolean | string | Record<string, unknown> | Array<unknown> | null; label: string | null; fields?: Record<string, unknown>; hex: string; next_offset: number | null; cursor: number; };
  };
  debug_locals: {
    arguments: { frame?: number | null; target?: string | null; lease?: string; };
    result: { summary: string; frame: number; variables: Array<{ name: string; type: string | null; value: string; argument: boolean; }>; cursor: number; };
  };
  debug_dump_symbol: {
    arguments: { symbol: string; target?: string | null; lease?: string; };
    result: { summary: string; symbol: string; address: string | null; size: number; type: string | null; ihex: string | null; path: string | null; cursor: number; };
  };
  debug_clear_breakpoints: {
    arguments: { id?: number | null; target?: string | null; lease?: string; };
    result: { summary: string; cleared: number; cursor: number; };
  };
  debug_stop: {
    arguments: { target?: string | null; lease?: string; };
    result: { summary: string; target: string; state: "no_session" | "running" | "halted"; session: { id: number; mode: "attach" | "reset_halt" | "load"; started_at: number; artifact: string; name: string; firmware_matches: boolean; } | null; breakpoints: Array<{ id: number; location: string; places: Array<{ function: string | null; file: string | null; line: number | null; address: string; }>; watches: { range: string; access: "write" | "read" | "any"; } | null; }>; stop: { reason: "breakpoint" | "watchpoint" | "breakpoint_instruction" | "fault" | "step" | "halted" | "reset" | "exit"; function: string | null; file: string | null; line: number | null; address: string; breakpoint: number | null; changed: Array<{ name: string; from: string | null; to: string; }>; fault: { kind: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup"; stack_overflow: boolean; causes: Array<string>; address: string | null; status: Record<string, string>; } | null; exit_code: number | null; registers: Record<string, string>; backtrace: Array<{ function: string | null; file: string | null; line: number | null; address: string; inlined: boolean; interrupted_by: string | null; }>; backtrace_problem: string | null; } | null; cursor: number; };
  };
  expect_crash: {
    arguments: { target?: string | null; kind?: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup" | null; function?: string | null; within?: string | number | null; };
    result: { summary: string; target: string; kind: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup"; stop: { reason: "breakpoint" | "watchpoint" | "breakpoint_instruction" | "fault" | "step" | "halted" | "reset" | "exit"; function: string | null; file: string | null; line: number | null; address: string; breakpoint: number | null; changed: Array<{ name: string; from: string | null; to: string; }>; fault: { kind: "hard_fault" | "mem_manage" | "bus_fault" | "usage_fault" | "secure_fault" | "lockup"; stack_overflow: boolean; causes: Array<string>; address: string | null; status: Record<string, string>; } | null; exit_code: number | null; registers: Record<string, string>; backtrace: Array<{ function: string | null; file: string | null; line: number | null; address: string; inlined: boolean; interrupted_by: string | null; }>; backtrace_problem: string | null; } | null; };
  };
  get_core_dump: {
    arguments: { capture: string; };
    result: { summary: string; data: string; };
  };
  gdb_request: {
    arguments: { action: unknown; target?: string | null; lease?: string; };
    result: { summary: string; chip: { description: string; flash: Array<string>; } | null; stop: { registers: Array<number>; has_faulted: boolean; at_breakpoint: boolean; watchpoint: { range: string; access: "write" | "read" | "any"; } | null; } | null; data: string; };
  };
  gdb_wait: {
    arguments: { wait: string | number; target?: string | null; };
    result: { summary: string; chip: { description: string; flash: Array<string>; } | null; stop: { registers: Array<number>; has_faulted: boolean; at_breakpoint: boolean; watchpoint: { range: string; access: "write" | "read" | "any"; } | null; } | null; data: string; };
  };
  can_replay: {
    arguments: { bus: string; artifact: string; log_channel?: number | string | null; ids?: Array<string | number>; exclude?: Array<string | number>; signals?: Record<string, number | string>; speed?: number | null; repeat?: number | null; loop?: boolean; max_late?: string | number | null; wait?: string | number | null; lease?: string; };
    result: { summary: string; job: number; state: "playing" | "finished" | "stopped" | "failed"; frames: number; duration: number; skipped: { other_channels: number; filtered: number; error_frames: number; fd_frames: number; invalid_frames: number; unreadable: number; }; sent: number; dropped: number; unconfirmed: number; late_mean: number; late_max: number; cursor: number; };
  };
  can_load: {
    arguments: { bus: string; id: string | number; data?: string | Array<number>; extended?: boolean; fd?: boolean; brs?: boolean; rate?: number | null; percent?: number | null; duration: string | number; tolerance?: number | null; response_id?: string | number | null; response_data?: string | Array<number> | null; timeout?: string | number | null; max_unanswered?: number | null; max_p50?: string | number | null; max_p95?: string | number | null; max_p99?: string | number | null; max_latency?: string | number | null; lease?: string; };
    result: { summary: string; planned: number; sent: number; target_rate: number; rate: number; percent: number | null; bus_percent: number | null; late_max: number; responses: { answered: number; unanswered: number; wrong: number; unsolicited: number; latency: { min: number; p50: number; p95: number; p99: number; max: number; } | null; } | null; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; cursor: number; };
  };
  bus_audit: {
    arguments: { bus: string; since?: string | number | null; from?: string | number | null; to?: string | number | null; cursor?: number | null; duration?: string | number | null; artifact?: string | null; log_channel?: number | string | null; ids?: Array<string | number>; nodes?: Array<string>; ignore?: Array<"error_frame" | "checksum" | "counter" | "wrong_length" | "out_of_range" | "missing" | "late" | "unknown_id">; tolerance?: number | null; own?: boolean; };
    result: { summary: string; frames: number; duration: number; messages: number; protected: number; findings: Array<{ kind: "error_frame" | "checksum" | "counter" | "wrong_length" | "out_of_range" | "missing" | "late" | "unknown_id"; id: number | null; extended: boolean; message: string | null; signal: string | null; count: number; examples: Array<{ timestamp: number; what: string; data: string | null; }>; }>; silent_nodes: Array<string>; gaps: number; cursor: number | null; };
  };
  discover_instruments: {
    arguments: { };
    result: { summary: string; instruments: Array<{ name: string; profile: string | null; address: string | null; virtual: boolean; connected: boolean; identity: string | null; calibrated: string | null; channels: Array<{ name: string; rail: boolean; writable: boolean; read_only: boolean; value: number | boolean | string | null; unit: string | null; min: number | null; max: number | null; safe: number | boolean | string | null; problem: { what: string; remedy: string; } | null; }>; problem: { what: string; remedy: string; } | null; }>; };
  };
  set_trial: {
    arguments: { mutation?: { mutation_type: "dead_dut" | "stuck_output" | "latency" | "out_of_tolerance" | "glitch" | "fault" | "wrong_text" | "wrong_answer" | "skipped_cycle"; label?: string; params?: { bus?: string | null; message?: string | null; signal?: string | null; channel?: string | null; value?: number | null; delay_s?: number | null; period_s?: number | null; length_s?: number | null; fault_type?: string | null; request?: string | Array<number> | null; dtc?: string | null; own?: boolean; relevant_tests?: Array<string>; }; } | null; end?: boolean; lease?: string; };
    result: { summary: string; };
  };
  query_steps: {
    arguments: { run_id: string | number; action?: "list" | "tree"; test_id?: string | null; outcome?: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; limit?: number | null; cursor?: number | null; };
    result: { summary: string; run_id: string; run_outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; steps: Array<{ step_path: string; step_name: string; suite_name: string; test_id: string; iteration: number; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted"; status: "pass" | "skip" | "fail" | "blocked" | "error"; reason: string | null; started_at: number; duration_s: number; attempts: number; measurement_count: number; calls: Array<{ phase: "setup" | "faults" | "steps" | "on_failure" | "teardown"; tool: string; t: number; ok: boolean; summary: string; }>; }> | null; tree: Array<{ name: string; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted"; children: Array<{ name: string; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted"; results: number; duration_s: number; }>; }> | null; truncated: boolean; cursor: number | null; };
  };
  query_measurements: {
    arguments: { run_id?: string | number | null; name?: string | null; test_id?: string | null; outcome?: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; virtual?: boolean | null; limit?: number | null; cursor?: number | null; project?: string | null; suite_name?: string | null; product?: string | null; station?: string | null; phase?: string | null; serial?: string | number | null; since?: string | number | null; until?: string | number | null; };
    result: { summary: string; measurements: Array<{ run_id: string; project: string; station: string; serial: string | null; run_product: string | null; phase: string | null; operator: string | null; virtual: boolean; run_outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; run_started_at: number | null; run_duration_s: number | null; suite_name: string; test_id: string; step_name: string; step_path: string; iteration: number; summary: string; name: string; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted"; value: number | null; unit: string | null; limit_low: number | null; limit_high: number | null; limit_nominal: number | null; limit_comparator: "GELE" | "GELT" | "GTLE" | "GTLT" | "GE" | "GT" | "LE" | "LT" | "EQ" | "NE" | null; conditions: Record<string, unknown>; product: string | null; characteristic_id: string | null; spec_ref: string | null; dut_pin: string | null; source: string | null; instrument: { name: string; identity: string | null; calibrated: string | null; virtual: boolean; } | null; own: boolean; timestamp: number; warnings: Array<string>; }>; truncated: boolean; cursor: number | null; };
  };
  channel_history: {
    arguments: { channel: string; since?: string | number | null; from?: string | number | null; to?: string | number | null; run_id?: string | number | null; last_n?: number | null; max_points?: number | null; cursor?: number | null; };
    result: { summary: string; channel_id: string; data: Array<{ timestamp: number; value: number | null; unit: string | null; run_id: string | null; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; }>; total_points: number; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number | null; };
  };
  metrics: {
    arguments: { action?: "summary" | "pareto" | "cpk" | "ppk" | "trend" | "retest" | "time_loss"; period?: "day" | "week" | "month"; top_n?: number | null; min_samples?: number | null; include_virtual?: boolean; project?: string | null; suite_name?: string | null; product?: string | null; station?: string | null; phase?: string | null; serial?: string | number | null; since?: string | number | null; until?: string | number | null; };
    result: { summary: string; action: "summary" | "pareto" | "cpk" | "ppk" | "trend" | "retest" | "time_loss"; data: Array<Record<string, unknown>>; overall: { total_runs: number; passed: number; failed: number; errored: number; unique_serials: number; first_pass_total: number; first_pass_passed: number; final_total: number; final_passed: number; first_pass_yield: number | null; final_yield: number | null; rty: number | null; dpmo: number | null; dppm: number | null; avg_duration_s: number; p95_duration_s: number; min_duration_s: number; max_duration_s: number; } | null; runs_counted: number; virtual_runs_left_out: number; development_runs_left_out: number; truncated: boolean; };
  };
  create_project: {
    arguments: { key: string; name?: string | null; description?: string | null; owner?: string | null; gate?: "strict" | "ratchet" | null; lease?: string; };
    result: { summary: string; project: { key: string; name: string | null; description: string | null; owner: string | null; gate: "strict" | "ratchet"; suites: number; quarantined: number; last_run_id: string | null; last_gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; }; };
  };
  list_projects: {
    arguments: { cursor?: string | null; };
    result: { summary: string; projects: Array<{ key: string; name: string | null; description: string | null; owner: string | null; gate: "strict" | "ratchet"; suites: number; quarantined: number; last_run_id: string | null; last_gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; }>; cursor: string | null; };
  };
  create_block: {
    arguments: { project?: string | null; name: string; params?: Record<string, unknown>; steps: Array<unknown>; lease?: string; };
    result: { summary: string; name: string; path: string; params: unknown; steps: Array<unknown>; };
  };
  list_blocks: {
    arguments: { project?: string | null; cursor?: number | null; };
    result: { summary: string; blocks: Array<{ name: string; path: string; params: unknown; step_count: number; }>; cursor: number | null; };
  };
  get_block: {
    arguments: { project?: string | null; name: string; path?: string | null; };
    result: { summary: string; name: string; path: string; params: unknown; steps: Array<unknown>; };
  };
  create_suite: {
    arguments: { project?: string | null; suite_path: string; text?: string | null; files?: Array<{ path: string; text?: string | null; artifact?: string | null; }>; lease?: string; };
    result: { summary: string; suite_name: string; test_count: number; };
  };
  list_suites: {
    arguments: { project?: string | null; cursor?: string | null; };
    result: { summary: string; suites: Array<{ suite_name: string; path: string; sha256: string | null; pinned: boolean; updated_at: number; test_count: number; tests: Array<string>; }>; cursor: string | null; };
  };
  trigger_run: {
    arguments: { project?: string | null; suites?: Array<string>; tags?: Array<string>; suite_type?: string | null; firmware?: string | null; target?: string | null; address?: string | number | null; clock?: "real" | "simulated" | null; gate?: "strict" | "ratchet" | null; on?: string | null; shards?: number | null; wait?: string | number | null; dry_run?: boolean; lease?: string; };
    result: { summary: string; run_id: string; status: "queued" | "running" | "cancelled" | "completed" | "aborted" | "interrupted"; project: string; suite_name: string; rig_id: string; framework: string; triggered_by: string; firmware: string | null; git_revision: string | null; rigd_version?: string; clock: "real" | "simulated"; gate_mode: "strict" | "ratchet"; dbcs: Array<{ bus: string; file: string; sha256: string; }>; serial: string | null; product: string | null; phase: string | null; operator: string | null; virtual_parts: Array<string>; measures_virtually: boolean; firmware_refused?: boolean; assignment: string | null; moved?: Array<string>; queued_at: number; started_at: number | null; completed_at: number | null; duration_s: number | null; total: number; passed: number; failed: number; blocked: number; errored: number; skipped: number; flaky: number; excused: number; pass_rate: number | null; gate: { passed: boolean; reason: string; no_verdict: boolean; } | null; problem: string | null; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted" | null; virtual: boolean; planned: number | null; current: string | null; } | { summary: string; clock: "real" | "simulated"; gate_mode: "strict" | "ratchet"; tests: Array<{ suite_name: string; test_id: string; runs: boolean; gates: boolean; reason: string | null; depends_on?: Array<string>; times: number; }>; };
  };
  create_schedule: {
    arguments: { cron: string; timezone?: string | null; catch_up?: string | number | null; project?: string | null; suites?: Array<string>; tags?: Array<string>; suite_type?: string | null; firmware?: string | null; target?: string | null; address?: string | number | null; clock?: "real" | "simulated" | null; gate?: "strict" | "ratchet" | null; on?: string | null; shards?: number | null; files?: Array<{ path: string; text?: string | null; artifact?: string | null; }>; lease?: string; };
    result: { summary: string; schedule_id: string; next_at: number; };
  };
  list_schedules: {
    arguments: { project?: string | null; };
    result: { summary: string; schedules: Array<{ schedule_id: string; settings: { cron: string; timezone: string | null; catch_up: string | null; project: string | null; suites: Array<string>; tags: Array<string>; suite_type: string | null; firmware: string | null; target: string | null; address: string | null; clock: "real" | "simulated" | null; gate: "strict" | "ratchet" | null; on: string | null; shards: number | null; files?: Array<{ path: string; text: string | null; artifact: string | null; }>; }; created_by: string; next_at: number | null; planned_at: number; last_due_at: number | null; last_run_id: string | null; problem: string | null; }>; };
  };
  delete_schedule: {
    arguments: { schedule_id: string | number; lease?: string; };
    result: { summary: string; };
  };
  delete_suite: {
    arguments: { project?: string | null; suite_name: string; lease?: string; };
    result: { summary: string; };
  };
  quarantine_case: {
    arguments: { test_id: string; suite_name?: string | null; project?: string | null; quarantined?: boolean | null; reason?: string | null; lease?: string; };
    result: { summary: string; project: string; suite_name: string; test_id: string; quarantined: boolean; };
  };
  list_quarantine: {
    arguments: { project?: string | null; limit?: number | null; cursor?: number | null; };
    result: { summary: string; tests: Array<{ project: string; suite_name: string; test_id: string; reason: string | null; by: string; since: number; }>; cursor: number | null; };
  };
  record_baseline: {
    arguments: { run_id: string | number; clear?: boolean; lease?: string; };
    result: { summary: string; project: string; test_count: number; tests: Array<{ suite_name: string; test_id: string; run_id: string; }>; };
  };
  get_flake_stats: {
    arguments: { project?: string | null; suite_name?: string | null; window?: number | null; limit?: number | null; };
    result: { summary: string; tests: Array<{ project: string; suite_name: string; test_id: string; score: number; flips: number; chances: number; passed: number; failed: number; run_id: string | null; quarantined: boolean; bad_benches?: Array<string>; }>; scored: number; truncated: boolean; };
  };
  compare_runs: {
    arguments: { base: string | number; head?: string | number | null; project?: string | null; limit?: number | null; cursor?: number | null; };
    result: { summary: string; base: { run_ids: Array<string>; firmware: string | null; }; head: { run_ids: Array<string>; firmware: string | null; }; regressed: number; fixed: number; tests: Array<{ suite_name: string; test_id: string; change: "fixed" | "still_failing" | "added" | "same" | "regressed" | "removed" | "skipped"; base: { status: "pass" | "skip" | "fail" | "blocked" | "error"; results: number; passed: number; duration: number; reason: string | null; } | null; head: { status: "pass" | "skip" | "fail" | "blocked" | "error"; results: number; passed: number; duration: number; reason: string | null; } | null; duration_delta: number | null; timings: Array<{ expected: string; base: number | null; head: number | null; delta: number | null; }>; }>; cursor: number | null; };
  };
  search_history: {
    arguments: { pattern?: string | null; project?: string | null; suite_name?: string | null; test_id?: string | null; run_id?: string | number | null; firmware?: string | null; status?: "pass" | "skip" | "fail" | "blocked" | "error" | null; since?: string | number | null; group_by?: "test" | "suite" | "project" | "status" | "run" | "firmware" | "day" | "match" | null; limit?: number | null; cursor?: number | null; };
    result: { summary: string; count: number; searched: number; counts: Array<{ key: string; count: number; }>; matches: Array<{ run_id: string; suite_name: string; test_id: string; iteration: number; status: "pass" | "skip" | "fail" | "blocked" | "error"; completed_at: number; found_in: "error" | "console" | "log" | "step" | "test_id" | null; text: string | null; }>; truncated: boolean; cursor: number | null; };
  };
  search_console: {
    arguments: { pattern: string; port?: string | null; since?: string | number | null; cursor?: number | null; limit?: number | null; };
    result: { summary: string; port: string; count: number; searched: number; counts: Array<{ key: string; count: number; }>; matches: Array<{ timestamp: number; cursor: number; text: string; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number; };
  };
  poll_events: {
    arguments: { kinds?: Array<"run_finished" | "gate_failed" | "flake_spike" | "bus_off">; state?: "claimed" | "resolved" | "open" | null; project?: string | null; wait?: string | number | null; limit?: number | null; cursor?: string | number | null; };
    result: { summary: string; events: Array<{ event_id: string; kind: "run_finished" | "gate_failed" | "flake_spike" | "bus_off"; state: "claimed" | "resolved" | "open"; created_at: number; message: string; project: string | null; run_id: string | null; suite_name: string | null; test_id: string | null; bus: string | null; bench: string | null; cursor: number | null; count: number; claimed_by: string | null; claimed_at: number | null; expires_at: number | null; resolved_at: number | null; notes: string | null; }>; truncated: boolean; cursor: string | null; };
  };
  claim_event: {
    arguments: { event_id: string | number; holder?: string | null; ttl?: string | number | null; claim?: string | null; lease?: string; };
    result: { summary: string; claim: string; event: { event_id: string; kind: "run_finished" | "gate_failed" | "flake_spike" | "bus_off"; state: "claimed" | "resolved" | "open"; created_at: number; message: string; project: string | null; run_id: string | null; suite_name: string | null; test_id: string | null; bus: string | null; bench: string | null; cursor: number | null; count: number; claimed_by: string | null; claimed_at: number | null; expires_at: number | null; resolved_at: number | null; notes: string | null; }; };
  };
  resolve_event: {
    arguments: { event_id: string | number; claim?: string | null; notes?: string | null; lease?: string; };
    result: { summary: string; event: { event_id: string; kind: "run_finished" | "gate_failed" | "flake_spike" | "bus_off"; state: "claimed" | "resolved" | "open"; created_at: number; message: string; project: string | null; run_id: string | null; suite_name: string | null; test_id: string | null; bus: string | null; bench: string | null; cursor: number | null; count: number; claimed_by: string | null; claimed_at: number | null; expires_at: number | null; resolved_at: number | null; notes: string | null; }; };
  };
  can_send: {
    arguments: { bus: string; id?: string | number | null; message?: string | null; signals?: Record<string, number | string>; data?: string | Array<number>; extended?: boolean; fd?: boolean; brs?: boolean; remote?: boolean; dlc?: number | null; count?: number | null; timeout?: string | number | null; lease?: string; };
    result: { summary: string; sent: number; confirmed: "wire" | "adapter" | "queue"; data: string | null; cursor: number; };
  };
  uart_write: {
    arguments: { port?: string | null; text?: string | null; hex?: string | Array<number> | null; until?: string | null; wait?: string | number | null; timeout?: string | number | null; lease?: string; };
    result: { summary: string; written: number; text: string | null; gaps?: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; cursor: number; };
  };
  expect: {
    arguments: { signal?: string | null; channel?: string | null; equals?: number | string | null; tolerance?: number | null; not_equals?: number | string | null; min?: number | null; max?: number | null; message?: string | null; id?: string | number | null; data?: string | Array<number> | null; bus?: string | null; port?: string | null; pattern?: string | null; own?: boolean | null; invalid?: boolean | null; within?: string | number | null; not_before?: string | number | null; holds?: string | number | null; never?: string | number | boolean | null; silence?: string | number | null; cycle_time?: string | number | boolean | null; tolerance_pct?: number | null; jitter?: string | number | null; over?: string | number | null; max_interval?: string | number | null; after?: { signal?: string | null; channel?: string | null; equals?: number | string | null; tolerance?: number | null; not_equals?: number | string | null; min?: number | null; max?: number | null; message?: string | null; id?: string | number | null; data?: string | Array<number> | null; bus?: string | null; port?: string | null; pattern?: string | null; own?: boolean | null; invalid?: boolean | null; within?: string | number | null; } | null; cursor?: number | null; since?: string | number | null; from?: string | number | null; };
    result: { summary: string; verdict: "pass" | "fail" | "error"; kind: "reaches" | "holds" | "never" | "silence" | "cycle"; resource: string; message: string | null; signal: string | null; expected: string; seen: string; min: number | null; max: number | null; value: number | null; unit: string | null; from: number; until: number; elapsed: number | null; deadline_missed: boolean; came_after: number | null; count: number; invalid_count: number; own: boolean; own_count: number; cycle: { mean_ms: number; min_ms: number; max_ms: number; jitter_ms: number; } | null; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; cursor: number; };
  };
  expect_condition: {
    arguments: { expect: { signal?: string | null; channel?: string | null; equals?: number | string | null; tolerance?: number | null; not_equals?: number | string | null; min?: number | null; max?: number | null; message?: string | null; id?: string | number | null; data?: string | Array<number> | null; bus?: string | null; port?: string | null; pattern?: string | null; own?: boolean | null; invalid?: boolean | null; within?: string | number | null; not_before?: string | number | null; holds?: string | number | null; never?: string | number | boolean | null; silence?: string | number | null; cycle_time?: string | number | boolean | null; tolerance_pct?: number | null; jitter?: string | number | null; over?: string | number | null; max_interval?: string | number | null; after?: { signal?: string | null; channel?: string | null; equals?: number | string | null; tolerance?: number | null; not_equals?: number | string | null; min?: number | null; max?: number | null; message?: string | null; id?: string | number | null; data?: string | Array<number> | null; bus?: string | null; port?: string | null; pattern?: string | null; own?: boolean | null; invalid?: boolean | null; within?: string | number | null; } | null; cursor?: number | null; since?: string | number | null; from?: string | number | null; }; condition: string; from_present?: boolean; start?: { cursor: number; time: number; counts_from: number; asked: number; } | null; answers?: Array<number>; };
    result: { summary: string; start: { cursor: number; time: number; counts_from: number; asked: number; }; samples: Array<{ elapsed: number; value: number | null; follows_on: boolean; }>; decisive: boolean | null; } | { summary: string; verdict: "pass" | "fail" | "error"; kind: "reaches" | "holds" | "never" | "silence" | "cycle"; resource: string; message: string | null; signal: string | null; expected: string; seen: string; min: number | null; max: number | null; value: number | null; unit: string | null; from: number; until: number; elapsed: number | null; deadline_missed: boolean; came_after: number | null; count: number; invalid_count: number; own: boolean; own_count: number; cycle: { mean_ms: number; min_ms: number; max_ms: number; jitter_ms: number; } | null; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; cursor: number; };
  };
  sim_start: {
    arguments: { message?: string | null; node?: string | null; all_but?: Array<string> | null; bus?: string | null; period?: string | number | null; signals?: Record<string, unknown>; lease?: string; };
    result: { summary: string; job: number; messages: Array<string>; skipped: Record<string, string>; cursor: number; };
  };
  signal_set: {
    arguments: { signal: string; value: number | string | { ramp: { from: number; to: number; over: string | number; repeat?: boolean; }; } | { steps: { values: Array<number>; every: string | number; repeat?: boolean; }; } | { sine: { min: number; max: number; period: string | number; }; } | { noise: { min: number; max: number; seed?: number; }; }; bus?: string | null; lease?: string; };
    result: { summary: string; job: number; cursor: number; };
  };
  channel_set: {
    arguments: { channel: string; value: number | boolean | string; unit?: string | null; lease?: string; };
    result: { summary: string; channel: string; value: number | boolean | string; unit: string | null; cursor: number; };
  };
  channel_read: {
    arguments: { channel: string; };
    result: { summary: string; channel: string; value: number | boolean | string; unit: string | null; cursor: number; };
  };
  fault_inject: {
    arguments: { fault: string; duration?: string | number | null; adapter?: string | null; channel?: string | null; value?: boolean | number | string | null; message?: string | null; signal?: string | null; bus?: string | null; delay?: string | number | null; seed?: number | null; bit_error_rate?: number | null; lease?: string; };
    result: { summary: string; job: number; cursor: number; };
  };
  fault_clear: {
    arguments: { fault?: string | null; adapter?: string | null; channel?: string | null; lease?: string; };
    result: { summary: string; cleared: Array<number>; cursor: number; };
  };
  job_stop: {
    arguments: { job?: number | null; message?: string | null; bus?: string | null; lease?: string; };
    result: { summary: string; stopped: Array<number>; cursor: number; };
  };
  uds_request: {
    arguments: { ecu?: string | null; data?: string | Array<number> | null; read_did?: string | number | null; write_did?: string | number | null; value?: string | Array<number> | null; read_dtcs?: boolean; status_mask?: number | null; clear_dtcs?: boolean; session?: string | number | null; keep_alive?: boolean | null; reset?: string | number | null; unlock?: number | null; obd?: string | null; functional?: boolean; timeout?: string | number | null; expect?: { data?: string | Array<number> | null; text?: string | null; dtcs?: Array<string> | null; no_dtcs?: boolean | Array<string> | null; nrc?: string | number | null; min?: number | null; max?: number | null; } | null; lease?: string; };
    result: { summary: string; data: string; value: string | null; text: string | null; number: number | null; unit: string | null; answers?: Record<string, string>; dtcs: Array<{ code: string; status: number; flags: Array<string>; }> | null; job: number | null; nrc: number | null; nrc_name: string | null; pending: number; latency: number | null; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; cursor: number; };
  };
  j1939_send: {
    arguments: { bus: string; source?: string | number | null; pgn?: string | number | null; data?: string | Array<number> | null; dtcs?: Array<string> | null; lamps?: Array<"malfunction" | "red_stop" | "amber_warning" | "protect">; message?: string | null; signals?: Record<string, number | string>; destination?: string | number | null; priority?: number | null; lease?: string; };
    result: { summary: string; data: string; cursor: number; };
  };
  j1939_request: {
    arguments: { bus: string; pgn?: string | number | null; message?: string | null; destination?: string | number | null; source?: string | number | null; timeout?: string | number | null; expect?: { data?: string | Array<number> | null; dtcs?: Array<string | number> | null; no_dtcs?: boolean | Array<string | number> | null; lamps?: Array<"malfunction" | "red_stop" | "amber_warning" | "protect"> | null; } | null; lease?: string; };
    result: { summary: string; messages: Array<{ timestamp: number; pgn: number; source: number; destination: number; data: string; message: string | null; signals: Record<string, unknown> | null; dtcs: Array<{ spn: number; fmi: number; count: number; }> | null; lamps: Array<"malfunction" | "red_stop" | "amber_warning" | "protect"> | null; name: string | null; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number; };
  };
  j1939_read: {
    arguments: { bus: string; pgn?: string | number | null; message?: string | null; source?: string | number | null; since?: string | number | null; cursor?: number | null; wait?: string | number | null; limit?: number | null; own?: boolean; expect?: { data?: string | Array<number> | null; dtcs?: Array<string | number> | null; no_dtcs?: boolean | Array<string | number> | null; lamps?: Array<"malfunction" | "red_stop" | "amber_warning" | "protect"> | null; } | null; };
    result: { summary: string; messages: Array<{ timestamp: number; pgn: number; source: number; destination: number; data: string; message: string | null; signals: Record<string, unknown> | null; dtcs: Array<{ spn: number; fmi: number; count: number; }> | null; lamps: Array<"malfunction" | "red_stop" | "amber_warning" | "protect"> | null; name: string | null; }>; gaps: Array<{ resource: string; cause: string; from: number; to: number | null; lost: number | null; }>; truncated: boolean; cursor: number; };
  };
  j1939_claim: {
    arguments: { bus: string; address?: string | number | null; name?: string | number | null; messages?: Array<{ period?: string | number | null; pgn?: string | number | null; data?: string | Array<number> | null; dtcs?: Array<string> | null; lamps?: Array<"malfunction" | "red_stop" | "amber_warning" | "protect">; message?: string | null; signals?: Record<string, number | string>; destination?: string | number | null; priority?: number | null; }>; lease?: string; };
    result: { summary: string; job: number; cursor: number; };
  };
  measure: {
    arguments: { channel?: string | null; signal?: string | null; value?: number | null; unit?: string | null; read_from?: string | null; bus?: string | null; own?: boolean | null; invalid?: boolean | null; within?: string | number | null; max_interval?: string | number | null; name?: string | null; limit?: { low?: number | null; high?: number | null; nominal?: number | null; unit?: string | null; comparator?: "GELE" | "GELT" | "GTLE" | "GTLT" | "GE" | "GT" | "LE" | "LT" | "EQ" | "NE" | null; characteristic?: string | null; tolerance_pct?: number | null; tolerance_abs?: number | null; guardband_pct?: number | null; bands?: Array<Record<string, unknown>>; when?: Record<string, unknown>; characteristic_id?: string | null; spec_ref?: string | null; } | null; characteristic?: string | null; product?: Record<string, unknown> | null; conditions?: Record<string, unknown>; guardband_pct?: number | null; record_only?: boolean; };
    result: { summary: string; name: string; outcome: "skipped" | "passed" | "failed" | "errored" | "done" | "terminated" | "aborted"; value: number | null; unit: string | null; limit_low: number | null; limit_high: number | null; limit_nominal: number | null; limit_comparator: "GELE" | "GELT" | "GTLE" | "GTLT" | "GE" | "GT" | "LE" | "LT" | "EQ" | "NE" | null; conditions: Record<string, unknown>; product: string | null; characteristic_id: string | null; spec_ref: string | null; dut_pin: string | null; source: string | null; instrument: { name: string; identity: string | null; calibrated: string | null; virtual: boolean; } | null; own: boolean; timestamp: number; warnings: Array<string>; };
  };
  list_rigs: {
    arguments: { };
    result: { summary: string; rigs: Array<{ name: string; id: string; connected: boolean; current: boolean; last_seen_at: number | null; version: string | null; created_at: number | null; problem: { error_type: string; what: string; likely_causes: Array<string>; } | null; labels?: Record<string, Array<string>>; health: { passed: boolean; reason: string; } | null; holder: string | null; queue?: number; firmware: string | null; unavailable: string | null; extra_meta: { platform: string | null; can_interfaces: Array<string>; uart_ports: Array<string>; eth_interfaces: Array<string>; } | null; }>; };
  };
  get_rig_config: {
    arguments: { rig_name?: string | null; };
    result: { summary: string; rig_name: string; rig_id: string | null; connected: boolean; current: boolean; last_seen_at: number | null; version: string | null; created_at: number | null; problem: { error_type: string; what: string; likely_causes: Array<string>; } | null; labels?: Record<string, Array<string>>; health: { passed: boolean; reason: string; } | null; holder: string | null; queue?: number; firmware: string | null; unavailable: string | null; hardware_summary: { platform: string | null; can_interfaces: Array<string>; uart_ports: Array<string>; eth_interfaces: Array<string>; } | null; };
  };
  register_rig: {
    arguments: { rig_name: string; lease?: string; };
    result: { summary: string; rig_name: string; rig_id: string; api_key: string; next_steps: Array<string>; };
  };
  list_tests: {
    arguments: { suite_path?: string | null; offset?: number | null; limit?: number | null; };
    result: { summary: string; suite_name: string | null; description: string | null; version: string | null; suite_path: string; suites: Array<{ suite_name: string; suite_path: string; framework: string; test_count: number; blocks: Array<string>; has_mistakes: boolean; }>; test_count: number; enabled_count: number; tests: Array<{ id: string; name: string; suite_name: string; enabled: boolean; skip_reason: string | null; priority: "critical" | "high" | "medium" | "low"; tags: Array<string>; suite_types: Array<string>; hw_variants: Array<string>; timeout: number; depends_on: Array<string>; points: number | null; requirements: Array<string>; ticket: string | null; place: string; }>; next_offset: number | null; };
  };
  lab_status: {
    arguments: { limit?: number | null; };
    result: { summary: string; benches: Array<{ name: string; connected: boolean; labels: Record<string, Array<string>>; holder: string | null; stopped: string | null; health: { passed: boolean; reason: string; } | null; firmware: string | null; latest_run: string | null; gaps: number; bus_offs: Record<string, { since: number; cursor: number; }>; without_triage: Array<string>; unavailable: string | null; run_id: string | null; queued: number; }>; queued: number; queue: Array<{ run_id: string | null; user: string; suite_name: string; on: string; priority: "critical" | "high" | "medium" | "low"; waited: number; why: string; }>; };
  };
  drain_bench: {
    arguments: { bench: string; drained?: boolean | null; reason?: string | null; lease?: string; };
    result: { summary: string; bench: string; };
  };
  pick_bench: {
    arguments: { on?: string | null; wait?: string | number | null; priority?: "critical" | "high" | "medium" | "low" | null; };
    result: { summary: string; bench: string; };
  };
  save_suite: {
    arguments: { suite_path: string; content: string; dry_run?: boolean; overwrite?: boolean; lease?: string; };
    result: { summary: string; suite_path: string; test_count: number; written: boolean; replaces: boolean; checked_against_rig: boolean; warnings: Array<string>; };
  };
  list_specifications: {
    arguments: { offset?: number | null; limit?: number | null; };
    result: { summary: string; count: number; items: Array<{ id: string; path: string; name: string | null; revision: string | null; characteristics: Array<string>; problem: string | null; }>; next_offset: number | null; };
  };
  get_specification: {
    arguments: { id: string; };
    result: { summary: string; id: string; path: string; data: Record<string, unknown>; content: string; };
  };
  save_specification: {
    arguments: { content: string | Record<string, unknown>; id?: string | null; path?: string | null; dry_run?: boolean; overwrite?: boolean; lease?: string; };
    result: { summary: string; id: string; path: string; written: boolean; replaces: boolean; };
  };
  match_product: {
    arguments: { product: string; fixture?: string | null; };
    result: { summary: string; product_id: string; fixture_id: string | null; compatible: boolean; needs: Array<{ characteristic: string; function: string; action: "measure" | "source"; unit: string | null; min: number | null; max: number | null; connection: string | null; channel: string | null; missing: string | null; }>; missing: Array<string>; };
  };
  read_litmus: {
    arguments: { sidecar?: string | null; project?: string | null; settings?: Record<string, unknown> | null; product?: string | null; fixture?: string | null; sweeps?: Array<Record<string, unknown>> | null; };
    result: { summary: string; sidecar?: unknown; project?: unknown; settings?: unknown; product?: unknown; fixture?: unknown; sweeps: Array<Record<string, unknown>> | null; };
  };
  verify_suite: {
    arguments: { suite_path: string; rig_toml_path?: string | null; framework?: "native" | "pytest" | "robot" | null; contract_path?: string | null; max_runs?: number | null; report_path?: string | null; clock?: "real" | "simulated" | null; queue?: string | number | null; lease?: string; };
    result: { summary: string; suite_name: string; rig: string; generated_at: string; clock: "real" | "simulated"; suite_score: number; weak: boolean; vacuous: Array<string>; per_test: Record<string, { caught: number; missed: number; wrong_reason: number; planned: number; score: number; }>; results: Array<{ test_id: string; mutation: { mutation_type: "dead_dut" | "stuck_output" | "latency" | "out_of_tolerance" | "glitch" | "fault" | "wrong_text" | "wrong_answer" | "skipped_cycle"; label: string; params: { bus: string | null; message: string | null; signal: string | null; channel: string | null; value: number | null; delay_s: number | null; period_s: number | null; length_s: number | null; fault_type: string | null; request: string | Array<number> | null; dtc: string | null; own?: boolean; relevant_tests?: Array<string>; }; }; outcome: "caught" | "missed" | "wrong_reason"; evidence: string; advice: string | null; baseline_status: "pass" | "skip" | "fail" | "blocked" | "error"; mutated_status: "pass" | "skip" | "fail" | "blocked" | "error"; }>; unverifiable: Record<string, "pass" | "skip" | "fail" | "blocked" | "error">; planned_mutations: Array<{ mutation_type: "dead_dut" | "stuck_output" | "latency" | "out_of_tolerance" | "glitch" | "fault" | "wrong_text" | "wrong_answer" | "skipped_cycle"; label: string; params: { bus: string | null; message: string | null; signal: string | null; channel: string | null; value: number | null; delay_s: number | null; period_s: number | null; length_s: number | null; fault_type: string | null; request: string | Array<number> | null; dtc: string | null; own?: boolean; relevant_tests?: Array<string>; }; }>; mutations_left_out: number; warnings: Array<string>; report_path: string | null; };
  };
  get_strength_report: {
    arguments: { report_path: string; };
    result: { summary: string; suite_name: string; rig: string; generated_at: string; clock: "real" | "simulated"; suite_score: number; weak: boolean; vacuous: Array<string>; per_test: Record<string, { caught: number; missed: number; wrong_reason: number; planned: number; score: number; }>; results: Array<{ test_id: string; mutation: { mutation_type: "dead_dut" | "stuck_output" | "latency" | "out_of_tolerance" | "glitch" | "fault" | "wrong_text" | "wrong_answer" | "skipped_cycle"; label: string; params: { bus: string | null; message: string | null; signal: string | null; channel: string | null; value: number | null; delay_s: number | null; period_s: number | null; length_s: number | null; fault_type: string | null; request: string | Array<number> | null; dtc: string | null; own?: boolean; relevant_tests?: Array<string>; }; }; outcome: "caught" | "missed" | "wrong_reason"; evidence: string; advice: string | null; baseline_status: "pass" | "skip" | "fail" | "blocked" | "error"; mutated_status: "pass" | "skip" | "fail" | "blocked" | "error"; }>; unverifiable: Record<string, "pass" | "skip" | "fail" | "blocked" | "error">; planned_mutations: Array<{ mutation_type: "dead_dut" | "stuck_output" | "latency" | "out_of_tolerance" | "glitch" | "fault" | "wrong_text" | "wrong_answer" | "skipped_cycle"; label: string; params: { bus: string | null; message: string | null; signal: string | null; channel: string | null; value: number | null; delay_s: number | null; period_s: number | null; length_s: number | null; fault_type: string | null; request: string | Array<number> | null; dtc: string | null; own?: boolean; relevant_tests?: Array<string>; }; }>; mutations_left_out: number; warnings: Array<string>; report_path: string | null; };
  };
  export_measurements: {
    arguments: { path: string; format?: "csv" | "parquet" | null; run_id?: string | number | null; project?: string | null; suite_name?: string | null; product?: string | null; station?: string | null; phase?: string | null; serial?: string | number | null; since?: string | number | null; until?: string | number | null; lease?: string; };
    result: { summary: string; path: string; rows: number; };
  };
  author_component: {
    arguments: { source_path: string; component_name: string; rig_toml_path?: string | null; dbc_paths?: Array<string>; repo_root?: string | null; dependencies?: Array<string>; defines?: Array<string>; output_dir?: string | null; suite_name?: string | null; framework?: "native" | "pytest" | "robot" | null; draft?: string | null; ai_provider?: "anthropic" | "openai" | "gemini" | null; max_repair_rounds?: number | null; min_score?: number | null; max_runs?: number | null; overwrite?: boolean; lease?: string; };
    result: { summary: string; suite_name: string; framework: "native" | "pytest" | "robot"; yaml_path: string; py_path: string | null; robot_path: string | null; contract_path: string; generator: "static" | "ai" | "draft"; fallback_reason: string | null; test_functions: Array<string>; review_tests: Array<string>; baseline: { total: number; passed: number; }; repair_attempts: number; suite_score: number; mutations: number; clock: "real" | "simulated"; warnings: Array<string>; };
  };
  generate_test_suite: {
    arguments: { suite_name: string; description: string; rig_name?: string | null; output_dir?: string | null; context_items?: Array<string>; rig_toml_path?: string | null; dbc_path?: string | null; device?: string | null; framework?: "native" | "pytest" | "robot" | null; ai_provider?: "anthropic" | "openai" | "gemini" | null; overwrite?: boolean; lease?: string; };
    result: { summary: string; suite_name: string; yaml_path: string; py_path: string | null; module_path: string | null; files: Array<string>; generator: string; fallback_reason: string | null; tests: Array<string>; review_tests: Array<string>; auto_context_count: number; context_items_used: Array<string>; warnings: Array<string>; next_steps: Array<string>; };
  };
  detect_coverage_gaps: {
    arguments: { run_id: string | number; contract_path: string; dbc_paths?: Array<string>; };
    result: { summary: string; component: string; run_id: string; contract_signals: number; traced_tests: Array<string>; signals: Record<string, { dbc_min: number | null; dbc_max: number | null; observed_min: number | null; observed_max: number | null; tested_by: Array<string>; }>; gaps: Array<{ signal: string; kind: "untested" | "upper_range" | "lower_range" | "unseen_value"; detail: string; threshold: number | null; label: string | null; }>; proposed_tests: Array<{ signal: string; value: number; description: string; generate_test_suite_args: { suite_name: string; description: string; dbc_path: string | null; }; }>; warnings: Array<string>; };
  };
  analyze_component: {
    arguments: { source_path: string; component_name: string; dbc_paths?: Array<string>; rig_toml_path?: string | null; dependencies?: Array<string>; repo_root?: string | null; defines?: Array<string>; ai_provider?: string | null; output_path?: string | null; overwrite?: boolean; dry_run?: boolean; lease?: string; };
    result: { summary: string; component: string; source_path: string; files_analyzed: number; identifiers_extracted: number; signal_corpus_size: number; inputs: Array<{ signal: string; dbc: string | null; interface: string; matched_identifier: string | null; confidence: number; ai_confidence: number | null; review_required: boolean; file: string | null; line: number | null; via: Array<{ component: string; call: string; file: string; line: number; kind: "origin" | "bridge" | "terminal"; confidence: number; }>; }>; outputs: Array<{ signal: string; dbc: string | null; interface: string; matched_identifier: string | null; confidence: number; ai_confidence: number | null; review_required: boolean; file: string | null; line: number | null; via: Array<{ component: string; call: string; file: string; line: number; kind: "origin" | "bridge" | "terminal"; confidence: number; }>; }>; unmatched_identifiers: Array<string>; unmatched: Array<{ identifier: string; direction: "input" | "output" | null; file: string; line: number; reason: string; candidates: Array<string>; }>; confidence_summary: { high: number; medium: number; low: number; }; review_required_count: number; partial: boolean; parse_errors: Array<{ file: string; line: number; problem: string; }>; warnings: Array<string>; contract_path: string | null; };
  };
}
