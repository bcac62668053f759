//! Writes `docs/tools.md` from the table of operations.

use std::fmt::Write;

use rigd_base::values::{Size, Span};
use rigd_base::{ErrorType, limits};
use rigd_frames::GapCause;
use serde_json::{Map, Value};

use crate::ops::{Spec, TOOLS, Tool, Toolset};

const INTRODUCTION: &str = "\
# Tools

<!-- Generated from libs/api. To update: UPDATE_DOCS=1 cargo test -p rigd-api reference -->

MCP clients and `hilctl call TOOL 'JSON'` reach the same tools through the same policy gate.

- Every result has `ok` and `summary`. A failure adds `error_type` and `likely_causes`, and sets MCP's `isError`.
- Durations are `\"200ms\"`, `\"2s\"` or a number of seconds. CAN ids are integers or `\"0x…\"`.
- A `cursor` is a position on the timeline. It stays valid across restarts of the daemon.
- Every tool takes the token of a [lease](leases.md) as `lease`. Only those that drive need it.
- An unknown argument is an error. Arguments marked * are required.
";

pub fn markdown() -> String {
    let mut page = INTRODUCTION.to_owned();
    TOOLS.iter().for_each(|tool| describe_tool(&mut page, tool));
    let errors = ErrorType::ALL
        .iter()
        .map(|(error, meaning)| [format!("`{}`", error.name()), (*meaning).to_owned()]);
    page.push_str("\n## Error types\n");
    table(&mut page, ["`error_type`", "Meaning"], errors);
    let causes = GapCause::ALL
        .iter()
        .map(|cause| [format!("`{}`", cause.name()), cause.meaning().to_owned()]);
    page.push_str("\n## Causes of a gap\n");
    table(&mut page, ["`cause`", "Meaning"], causes);
    page.push_str("\n## Limits\n");
    table(&mut page, ["What", "Limit"], limit_rows().map(|(what, limit)| [what.to_owned(), limit]));
    page
}

fn limit_rows() -> impl Iterator<Item = (&'static str, String)> {
    let size = |bytes: usize| Size(bytes as u64).to_string();
    [
        ("One request", size(limits::REQUEST_BYTES)),
        ("Nesting of JSON", "128".to_owned()),
        ("Connections", limits::CONNECTIONS.to_string()),
        (
            "Calls at once on one MCP connection (more wait their turn)",
            limits::CALLS_PER_CONNECTION.to_string(),
        ),
        ("`wait` and `timeout`", Span(limits::WAIT).to_string()),
        ("Frames or events in a result", limits::RESULT_ITEMS.to_string()),
        ("Decoded values in a result", limits::RESULT_VALUES.to_string()),
        ("A page of `list_signals`", size(limits::RESULT_BYTES)),
        ("Length of `search`", size(limits::SEARCH_BYTES)),
        ("Entries in `signals`", limits::SEND_SIGNALS.to_string()),
        ("UART bytes in a result", size(limits::RESULT_BYTES)),
        (
            "Events searched by one call, which then returns a cursor",
            limits::SCAN_EVENTS.to_string(),
        ),
        ("Bytes in one `uart_write`", size(limits::WRITE_BYTES)),
        ("`count` of `can_send`", limits::SEND_COUNT.to_string()),
        ("Length of `until`", size(limits::PATTERN_BYTES)),
        ("Entries in `ids`", limits::ID_FILTERS.to_string()),
        ("One piece of an upload", size(limits::UPLOAD_PIECE_BYTES)),
        ("Artifacts that the rig keeps", limits::ARTIFACTS.to_string()),
        ("Triggers of a rig", limits::TRIGGERS.to_string()),
        ("Captures that a trigger keeps", limits::KEPT_CAPTURES.to_string()),
        ("`pre` and `post` of a trigger", Span(limits::TRIGGER_WINDOW).to_string()),
        ("Length of `symbol` or `file`", size(limits::SYMBOL_BYTES)),
        ("Bytes in a result of `debug_read_symbol`", size(limits::SYMBOL_RESULT_BYTES)),
        ("`count` of `debug_step`", limits::DEBUG_STEPS.to_string()),
        ("Replays at once", limits::REPLAYS.to_string()),
        ("`repeat` of `can_replay`", limits::REPLAY_PASSES.to_string()),
        ("Frames per second of `can_load`", limits::LOAD_RATE.to_string()),
        ("Requests of `can_load` with `response_id`", limits::LOAD_REQUESTS.to_string()),
        ("Findings of an audit; more are counted by kind", limits::AUDIT_FINDINGS.to_string()),
        ("Ids whose timing an audit follows", limits::AUDIT_IDS.to_string()),
        ("A rig file", Size(limits::RIG_FILE_BYTES).to_string()),
        ("Buses and ports of a rig", limits::RESOURCES.to_string()),
        ("Channels of a rig", limits::CHANNELS.to_string()),
        ("Adapters of a rig, and its targets", limits::DEVICES.to_string()),
        ("A diagnostic request or answer", size(limits::UDS_BYTES)),
        ("Jobs at once", limits::JOBS.to_string()),
        ("Cyclic messages on a bus", limits::CYCLIC_MESSAGES.to_string()),
        ("Cyclic frames a second on a bus", limits::CYCLIC_RATE.to_string()),
        ("`period` of a cyclic message", Span(limits::LONGEST_PERIOD).to_string()),
        ("`values` of a wave of steps", limits::WAVE_STEPS.to_string()),
        ("`delay` of a fault", Span(limits::LONGEST_DELAY).to_string()),
        ("Faults of an adapter", limits::FAULTS.to_string()),
        ("A line from a bridge", size(limits::BRIDGE_LINE_BYTES)),
        ("Other lines from a bridge ahead of an answer", limits::BRIDGE_STRAY_LINES.to_string()),
        (
            "`ttl` and `wait` of a lease, `duration` of a fault",
            Span(limits::LONGEST_LEASE).to_string(),
        ),
        ("A manifest", size(limits::SUITE_BYTES)),
        ("Tests and steps of a run, with blocks expanded", limits::SUITE_STEPS.to_string()),
        ("Blocks within blocks", limits::BLOCK_DEPTH.to_string()),
        ("`retries` of a test", limits::RETRIES.to_string()),
        ("Runs that are queued or under way", limits::ACTIVE_RUNS.to_string()),
        ("`files` of a run", format!("{}, of {}", limits::SUITE_FILES, Size(limits::RUN_BYTES))),
        ("Points of a sweep", limits::SWEEP_POINTS.to_string()),
        ("`conditions` of a measurement", limits::CONDITIONS.to_string()),
        ("Callers in the queue for the lease", limits::LEASE_QUEUE.to_string()),
        ("Runs, tests or events in a list from the history", limits::LISTED.to_string()),
        ("A description, a reason or notes", size(limits::NOTE_BYTES)),
        ("Rows of `metrics`", limits::METRIC_ROWS.to_string()),
        ("Values that `channel_history` looks at", limits::CHANNEL_POINTS.to_string()),
        ("Schedules", limits::SCHEDULES.to_string()),
        ("Events in the queue", limits::EVENTS.to_string()),
        ("Characters of `holder` and `reason`", limits::HOLDER_CHARACTERS.to_string()),
    ]
    .into_iter()
}

fn describe_tool(page: &mut String, tool: &Tool) {
    let spec = tool.spec;
    let _ = write!(page, "\n## `{}`\n\n{}", spec.name, spec.description);
    if let Some(permission) = spec.permission {
        let _ = write!(page, " Needs the permission `{permission}`.");
    }
    let (Spec { name, example_rig, .. }, example) = (spec, spec.example_with_path());
    // A debug session would end with a private rig, and such a rig has no history.
    let rig = match spec.toolset {
        Toolset::Debug | Toolset::Triage => String::new(),
        _ if example.contains("run_id") || example.contains("framework") => String::new(),
        _ => format!(" --rig {example_rig}"),
    };
    let _ = writeln!(page, "\n\n```sh\nhilctl{rig} call {name} '{example}'\n```");
    let result = tool.response_schema();
    let same_result = TOOLS.iter().find(|other| other.response_schema() == result);
    let earlier = same_result.map(|first| first.spec.name).filter(|&first| first != name);
    for (title, schema, mark) in
        [("Argument", (tool.request_schema)(), "*"), ("Result", result, "")]
    {
        let mut rows = Vec::new();
        field_rows(&schema, "", mark, &mut rows);
        if let Some(earlier) = earlier.filter(|_| title == "Result") {
            let _ = writeln!(page, "\nIts result is as that of `{earlier}`.");
        } else if !rows.is_empty() {
            table(page, [title, "Type", "Meaning"], rows.into_iter());
        }
    }
}

fn field_rows(
    object: &Map<String, Value>,
    prefix: &str,
    required_mark: &str,
    rows: &mut Vec<[String; 3]>,
) {
    let required = |name: &str| items(object.get("required")).any(|other| other == name);
    let shared = |name: &str| name == "summary" || (name == "lease" && !required_mark.is_empty());
    let properties = object.get("properties").and_then(Value::as_object);
    for (name, field) in properties.into_iter().flatten().filter(|(name, _)| !shared(name)) {
        let mark = if required(name) { required_mark } else { "" };
        let meaning = field["description"].as_str().unwrap_or_default().replace('\n', " ");
        rows.push([format!("`{prefix}{name}`{mark}"), type_name(field), meaning]);
        // Gaps look the same everywhere, and rig_status, the first tool, spells them out.
        let spelt_out = name == "gaps" && !rows.iter().any(|row| row[0] == "`buses`");
        let (inner, suffix) = field.get("items").map_or((field, "."), |item| (item, "[]."));
        let kinds =
            items(inner.get("oneOf")).filter(|kind| kind["properties"].get("kind").is_some());
        for kind in kinds {
            let fields = kind["properties"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, _)| format!("`{name}`"));
            let fields: Vec<String> = fields.filter(|name| name != "`kind`").collect();
            let tag = type_name(&kind["properties"]["kind"]);
            rows.push([
                format!("`{prefix}{name}{suffix}kind`"),
                tag,
                format!("With {}.", fields.join(", ")),
            ]);
        }
        if let Some(inner) = inner.as_object().filter(|_| !spelt_out) {
            field_rows(inner, &format!("{prefix}{name}{suffix}"), required_mark, rows);
        }
    }
}

fn items(list: Option<&Value>) -> impl Iterator<Item = &Value> {
    list.and_then(Value::as_array).into_iter().flatten()
}

fn type_name(schema: &Value) -> String {
    let choices = items(schema.get("anyOf")).chain(items(schema.get("oneOf"))).map(type_name);
    let constants = items(schema.get("enum")).chain(schema.get("const"));
    let mut names: Vec<String> = choices
        .chain(constants.filter_map(Value::as_str).map(|name| format!("`{name}`")))
        .collect();
    if names.is_empty() {
        let types = items(schema.get("type")).chain(schema.get("type")).filter_map(Value::as_str);
        names.extend(types.filter(|&name| name != "null").map(|name| match schema.get("items") {
            Some(item) => format!("list of {}", type_name(item)),
            None => name.to_owned(),
        }));
    }
    names.retain(|name| !name.is_empty());
    names.dedup();
    // The long lists have tables of their own.
    if names.len() > 8 { "string".to_owned() } else { names.join(", ") }
}

fn table<const N: usize>(
    page: &mut String,
    header: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) {
    let _ = writeln!(page, "\n| {} |\n|{}", header.join(" | "), " --- |".repeat(N));
    for row in rows {
        let _ = writeln!(page, "| {} |", row.join(" | "));
    }
}
