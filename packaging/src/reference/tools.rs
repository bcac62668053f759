//! The page of tools, from the table of operations.

use rigd_api::ops::{ExpectTests, Operation, Side, TOOLS, Tool};
use rigd_base::ErrorType;
use rigd_frames::GapCause;
use rigd_rigfile::Toolset;
use serde_json::Value;

use super::keys::{self, Key};
use super::limits;
use super::markdown::{code, fill, list, paragraphs, table};

const TEMPLATE: &str = include_str!("tools.md");

pub fn page() -> String {
    let errors =
        ErrorType::ALL.iter().map(|&(error, meaning)| [code(error.name()), meaning.into()]);
    let causes = GapCause::ALL.iter().map(|cause| [code(cause.name()), cause.meaning().into()]);
    fill(TEMPLATE, &|placeholder| match placeholder {
        "index" => Some(table(["Toolset", "Tools"], toolsets().into_iter().map(index_row))),
        "toolsets" => Some(paragraphs(toolsets().into_iter().map(toolset_section))),
        "errors" => Some(table(["`error_type`", "Meaning"], errors.clone())),
        "causes" => Some(table(["`cause`", "Meaning"], causes.clone())),
        "limits" => Some(table(["What", "Limit"], limits::rows())),
        _ => None,
    })
}

/// The toolsets that have a tool, in the order of their declaration.
fn toolsets() -> Vec<Toolset> {
    let mut toolsets: Vec<_> = TOOLS.iter().map(|tool| tool.spec.toolset).collect();
    toolsets.sort_by_key(|&toolset| toolset as u8);
    toolsets.dedup();
    toolsets
}

fn tools_of(toolset: Toolset) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(move |tool| tool.spec.toolset == toolset)
}

fn name_of(toolset: Toolset) -> String {
    let name = serde_json::json!(toolset);
    name.as_str().expect("a toolset is written as a word").to_owned()
}

fn purpose_of(toolset: Toolset) -> &'static str {
    match toolset {
        Toolset::Bench => "These tools read and drive the bench.",
        Toolset::Runs => "These tools run suites, and tell what happened.",
        Toolset::Debug => "These tools halt, step and inspect a target's firmware.",
        Toolset::Bus => "These tools replay, load and audit a bus, and control helper processes.",
        Toolset::Triage => "These tools manage projects, and search and compare their runs.",
        Toolset::Measure => "These tools take measurements, and compute metrics from them.",
        Toolset::Authoring => "These tools write and verify suites in the user's project.",
    }
}

fn index_row(toolset: Toolset) -> [String; 2] {
    let links = tools_of(toolset).map(|tool| format!("[`{0}`](#{0})", tool.spec.name));
    [format!("[`{0}`](#toolset-{0})", name_of(toolset)), list(links)]
}

fn toolset_section(toolset: Toolset) -> String {
    let listed = if Toolset::DEFAULT.contains(&toolset) { "by default" } else { "on request" };
    let (name, purpose) = (name_of(toolset), purpose_of(toolset));
    let head = format!("## Toolset `{name}`\n\n{purpose} They are listed {listed}.");
    paragraphs([head].into_iter().chain(tools_of(toolset).map(tool_section)))
}

fn tool_section(tool: &Tool) -> String {
    let spec = &tool.spec;
    let permission = spec.permission.map(|needed| format!(" It needs the permission `{needed}`."));
    let permission = permission.unwrap_or_default();
    let side = if spec.side == Side::Client { " Only hilctl serves it." } else { "" };
    let unlisted = if spec.listed { "" } else { " It can be called, but it is never listed." };
    paragraphs([
        format!("### `{}`", spec.name),
        format!("{}{permission}{side}{unlisted}", spec.description),
        format!("```sh\n{}\n```", example(tool)),
        arguments(tool),
        result(tool),
    ])
}

const NEED_A_LAB: [&str; 4] = ["lab_status", "drain_bench", "pick_bench", "register_rig"];

fn example(tool: &Tool) -> String {
    let spec = &tool.spec;
    let arguments = spec.example_with_path();
    // A debug session would end with a private rig, and such a rig has no firmware or history.
    let needs_daemon = matches!(spec.toolset, Toolset::Debug | Toolset::Triage)
        || spec.name == ExpectTests::SPEC.name
        || arguments.contains("run_id")
        || arguments.contains("framework");
    let rig = if NEED_A_LAB.contains(&spec.name) {
        " --lab ann.lab".to_owned()
    } else if needs_daemon {
        String::new()
    } else {
        format!(" --rig {}", spec.example_rig)
    };
    format!("hilctl{rig} call {} '{arguments}'", spec.name)
}

fn arguments(tool: &Tool) -> String {
    let schema = Value::from((tool.request_schema)());
    let keys = keys::all(&schema, &schema).into_iter().filter(|key| key.path != "lease");
    table(["Argument", "Type", "Meaning"], keys.map(row))
}

fn result(tool: &Tool) -> String {
    let schema = tool.response_schema();
    let mut tools = toolsets().into_iter().flat_map(tools_of);
    let first = tools.find(|other| other.response_schema() == schema).map(|first| first.spec.name);
    if let Some(first) = first.filter(|&first| first != tool.spec.name) {
        return format!("Its result has the same fields as that of [`{first}`](#{first}).");
    }
    let schema = Value::from(schema);
    // The page's introduction covers the summary, and refers to `rig_status` for a gap's fields.
    // What `detect_coverage_gaps` calls gaps are untested items, which have fields of their own.
    let shows_gaps = ["rig_status", "detect_coverage_gaps"].contains(&tool.spec.name);
    let is_common =
        |key: &Key| key.path == "summary" || (key.path.contains("gaps[].") && !shows_gaps);
    let keys = keys::all(&schema, &schema).into_iter().filter(|key| !is_common(key));
    table(["Result", "Type", "Meaning"], keys.map(|key| row(Key { required: false, ..key })))
}

fn row(key: Key) -> [String; 3] {
    [key.label(""), key.type_name, key.description]
}
