//! The limits on what clients and rig files may ask for. `docs/reference/tools.md` lists them.

use std::time::Duration;

/// The size of one request, as an MCP line or a stream frame.
pub const REQUEST_BYTES: usize = 1 << 20;
/// Values in the JSON of one request. Parsed, each takes about a hundred bytes.
pub const REQUEST_VALUES: usize = 150_000;
/// The memory for requests, results, runs and parsed files, unless the rig file gives another.
pub const MEMORY: u64 = 96 << 20;
/// How long a client may stall in the middle of a message while that memory is short.
pub const STALLED_CLIENT: Duration = Duration::from_secs(10);
/// Calls of one MCP connection that run at once; more wait unread.
pub const CALLS_PER_CONNECTION: usize = 32;
pub const CONNECTIONS: usize = 512;
/// The longest `wait` or `timeout`.
pub const WAIT: Duration = Duration::from_secs(300);
/// Frames or events in one result.
pub const RESULT_ITEMS: usize = 10_000;
/// How many decoded signal values one result holds.
pub const RESULT_VALUES: usize = 50_000;
/// UART bytes, or bytes of signal descriptions, in one result.
pub const RESULT_BYTES: usize = 256 << 10;
pub const WRITE_BYTES: usize = 64 << 10;
pub const SEND_COUNT: u32 = 10_000;
pub const PATTERN_BYTES: usize = 4096;
pub const SEARCH_BYTES: usize = 256;
/// Signals given to one `can_send`.
pub const SEND_SIGNALS: usize = 512;
pub const ID_FILTERS: usize = 512;
/// Triggers in one rig file.
pub const TRIGGERS: usize = 32;
/// Captures that one trigger keeps.
pub const KEPT_CAPTURES: usize = 250;
/// The longest `pre` or `post` of a trigger.
pub const TRIGGER_WINDOW: Duration = Duration::from_secs(3600);
/// The size of one piece of an upload, which as base64 must fit in a request.
pub const UPLOAD_PIECE_BYTES: usize = 512 << 10;
/// The most that `max_size` under `[artifacts]` can be. A file is parsed in memory.
pub const ARTIFACT_BYTES: u64 = 512 << 20;
/// Files in the store; past that, the least recently used go.
pub const ARTIFACTS: usize = 1024;
pub const FILE_NAME_BYTES: usize = 255;
/// The name of a symbol or a source file.
pub const SYMBOL_BYTES: usize = 4096;
pub const SYMBOL_RESULT_BYTES: usize = 4096;
pub const SVD_BYTES: u64 = 64 << 20;
pub const DEBUG_STEPS: u32 = 100;
/// A step gives up on a line after so many: it is a loop.
pub const INSTRUCTIONS_PER_LINE: usize = 2000;
pub const RIG_FILE_BYTES: u64 = 1 << 20;
/// Buses and ports of one rig, together.
pub const RESOURCES: usize = 64;
/// Power rails, GPIO lines and channels of adapters and instruments, together.
pub const CHANNELS: usize = 512;
/// Test adapters of one rig, its instruments, and its targets.
pub const DEVICES: usize = 32;
pub const UNIT_CHARACTERS: usize = 32;
/// Kinds of fault of one adapter.
pub const FAULTS: usize = 256;
/// The length of one line that a bridge prints.
pub const BRIDGE_LINE_BYTES: usize = 1 << 20;
/// Lines that a bridge may print ahead of an answer.
pub const BRIDGE_STRAY_LINES: usize = 1000;
pub const SHORTEST_LEASE: Duration = Duration::from_millis(100);
/// This is also the longest wait for a lease, and the longest `duration` of a fault.
pub const LONGEST_LEASE: Duration = Duration::from_secs(24 * 3600);
/// Callers who wait for the lease.
pub const LEASE_QUEUE: usize = 256;
/// A lease's `holder`, and the `reason` for breaking one.
pub const HOLDER_CHARACTERS: usize = 200;
/// How long the safe state waits for a flash in progress.
pub const FLASH_GRACE: Duration = Duration::from_secs(60);
/// Replays that run at once. Each has a thread.
pub const REPLAYS: usize = 16;
pub const REPLAY_PASSES: u32 = 1_000_000;
/// Frames per second of one `can_load`.
pub const LOAD_RATE: f64 = 50_000.0;
/// Requests of one `can_load` whose latency is measured.
pub const LOAD_REQUESTS: u64 = 1_000_000;
/// Findings of one audit. Further ones are counted together, by kind.
pub const AUDIT_FINDINGS: usize = 500;
/// Ids whose timing and counter one audit follows.
pub const AUDIT_IDS: usize = 16_384;
/// Jobs that run at once.
pub const JOBS: usize = 1024;
/// The size of one diagnostic request or answer.
pub const UDS_BYTES: usize = 64 << 10;
/// The memory that a virtual ECU keeps of what is downloaded to it.
pub const VIRTUAL_FLASH_BYTES: usize = 32 << 20;
/// Messages that one claimed J1939 address sends.
pub const J1939_MESSAGES: usize = 256;
/// ECUs that one rig reaches with UDS.
pub const UDS_ECUS: usize = 256;
/// Flow-control frames in a row that may say "wait".
pub const ISOTP_WAITS: u32 = 64;
/// Data identifiers, trouble codes or fixed answers of one virtual ECU.
pub const UDS_ENTRIES: usize = 1024;
/// The shortest period of a cyclic message, which is also the shortest time in a wave and the
/// shortest delay.
pub const SHORTEST_PERIOD: Duration = Duration::from_millis(1);
pub const LONGEST_PERIOD: Duration = Duration::from_secs(3600);
/// Cyclic messages on one bus, and their frames in a second.
pub const CYCLIC_MESSAGES: usize = 1024;
pub const CYCLIC_RATE: u32 = 20_000;
pub const WAVE_STEPS: usize = 1024;
/// The longest time for the fault `delay`.
pub const LONGEST_DELAY: Duration = Duration::from_secs(10);
/// Virtual ECUs of one rig.
pub const ECUS: usize = 32;
/// The state, the outputs, the console lines and so on of one virtual ECU, each.
pub const ECU_ENTRIES: usize = 256;
/// Names, numbers and operations in all expressions of one virtual ECU.
pub const ECU_TERMS: usize = 4096;
/// The frames that all virtual ECUs send in a second, and the bytes that they can print.
pub const ECU_FRAME_RATE: f64 = 40_000.0;
pub const ECU_TEXT_RATE: u64 = 4 << 20;
/// What they compute in a second, in units of some nanoseconds.
pub const ECU_WORK_RATE: f64 = 50e6;
/// Values that the delays of one virtual ECU hold.
pub const DELAY_STEPS: usize = 100_000;
pub const EXPRESSION_BYTES: usize = 1024;
pub const EXPRESSION_DEPTH: usize = 32;
pub const EXPRESSION_OPERATORS: usize = 128;
pub const CONSOLE_TEXT_BYTES: usize = 4096;
/// Manifests, files of blocks and DBCs of one run.
pub const SUITE_FILES: usize = 256;
/// The size of all a run's files together.
pub const RUN_BYTES: u64 = 64 << 20;
/// Runs that are queued or under way.
pub const ACTIVE_RUNS: usize = 64;
/// The runs that a lab has queued or under way.
pub const LAB_RUNS: usize = 20_000;
pub const SHARDS: u32 = 256;
/// The entries of a rig file's `[labels]`, and the characters of each value.
pub const LABELS: usize = 64;
/// Calls, and lines of `logs` or `errors`, that are kept of a test which a client runs.
pub const REPORTED_ITEMS: usize = 1000;
/// Measurements that are kept of such a test, besides.
pub const REPORTED_MEASUREMENTS: usize = 10_000;
/// Subtests of such a test that get a result of their own.
pub const SUBTESTS: usize = 1000;
/// `repeat` of a run or a test.
pub const REPEATS: u32 = 1_000_000;
/// The name of a project, suite, test or tag.
pub const LABEL_CHARACTERS: usize = 500;
/// Signals that one test keeps traces of.
pub const TRACES: usize = 32;
/// The size of one manifest or file of blocks.
pub const SUITE_BYTES: usize = 4 << 20;
/// Keys and values of one manifest, with its aliases and blocks expanded.
pub const SUITE_NODES: usize = 500_000;
/// Steps and tests of one run's suites, with their blocks expanded.
pub const SUITE_STEPS: usize = 100_000;
/// Blocks within blocks.
pub const BLOCK_DEPTH: usize = 16;
pub const RETRIES: u32 = 100;
/// Runs, tests or events in one list from the history.
pub const LISTED: usize = 500;
/// Rows of one result of `metrics`.
pub const METRIC_ROWS: usize = 1000;
/// The latest values of a channel that one `channel_history` looks at.
pub const CHANNEL_POINTS: usize = 100_000;
/// A description, a reason for a quarantine, or the notes on an event.
pub const NOTE_BYTES: usize = 4096;
pub const SCHEDULES: usize = 100;
/// Past this, resolved events go first, and then the oldest.
pub const EVENTS: usize = 10_000;
/// The result of `describe_failure`, as one line of JSON.
pub const DESCRIPTION_BYTES: usize = 8000;
/// Points of one sweep.
pub const SWEEP_POINTS: usize = 100_000;
/// Steps of all the points of one run.
pub const SWEEP_STEPS: usize = 500_000;
/// Keys and values of all the points of one manifest.
pub const SWEEP_NODES: usize = 20_000_000;
/// Conditions of one measurement, and names in one sweep.
pub const CONDITIONS: usize = 32;
