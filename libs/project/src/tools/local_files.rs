//! The argument `path`, which hilctl adds to the daemon's tools: the daemon never sees a user's files.

use rigd_api::ops::{
    ArtifactUpload, DebugDumpSymbol, Json, LeaseToken, LocalFile, Operation, SymbolDump, Tool,
};
use rigd_base::Reply;
use serde_json::Map;

use crate::prelude::*;

const PATH: &str = "path";
const ARTIFACT: &str = "artifact";

const DUMP_PATH: &str = "A file in the project to write it to, ending in .hex or .ihex.";

/// Describes the argument `path`, for the tools that do not declare it themselves.
const fn description(file: LocalFile) -> Option<&'static str> {
    match file {
        LocalFile::Upload => {
            Some("A file in the project, such as \"build/app.elf\". Give only this.")
        }
        LocalFile::Artifact => {
            Some("A file in the project, such as \"build/app.elf\" or a log, to use as `artifact`.")
        }
        LocalFile::Dump => Some(DUMP_PATH),
        LocalFile::Export | LocalFile::Report | LocalFile::Suite | LocalFile::Product => None,
    }
}

/// Says whether `path` takes the place of `argument`.
fn replaces(file: LocalFile, argument: &str) -> bool {
    match file {
        LocalFile::Upload => argument != "lease",
        LocalFile::Artifact => argument == ARTIFACT,
        _ => false,
    }
}

/// Gives the arguments that an agent is offered. hilctl holds the lease for it, and fills in what a
/// file of the project stands for.
pub fn offered(tool: &Tool) -> Map<String, Value> {
    let mut schema = schema(tool);
    let is_filled_in = |argument: &str| match tool.spec.local_file {
        _ if [LeaseToken::ARGUMENT, "renews_for"].contains(&argument) => true,
        Some(LocalFile::Suite) => ["files", "suites", "python", "git_revision"].contains(&argument),
        Some(LocalFile::Upload) => argument != PATH,
        _ => false,
    };
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|argument, _| !is_filled_in(argument));
    }
    schema
}

/// Gives the tool's arguments as hilctl takes them.
fn schema(tool: &Tool) -> Map<String, Value> {
    let mut schema = (tool.request_schema)();
    let Some(file) = tool.spec.local_file else { return schema };
    if file == LocalFile::Suite {
        let description =
            "A file in the project, or its SHA-256, to flash first under the same lease.";
        schema["properties"]["firmware"] = json!({"type": "string", "description": description});
    }
    if file == LocalFile::Product {
        schema["properties"]["product"]["type"] = json!(["string", "object", "null"]);
    }
    let Some(description) = description(file) else { return schema };
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let path = json!({"type": "string", "description": description});
        properties.shift_insert(0, PATH.to_owned(), path);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|argument| !replaces(file, argument.as_str().unwrap_or_default()));
    }
    schema
}

/// Calls one of the daemon's tools, and moves the file that its `path` names.
pub async fn call(
    connection: &mut Connection,
    project: &Project,
    tool: &str,
    arguments: Value,
) -> Result<Reply, Failure> {
    let names_file = arguments.get(PATH).is_some();
    let outcome = move_and_call(connection, project, tool, arguments).await;
    if let Some(failure) = outcome.as_ref().err().filter(|_| names_file) {
        connection.report_refusal(tool, failure).await;
    }
    outcome
}

async fn move_and_call(
    connection: &mut Connection,
    project: &Project,
    tool: &str,
    mut arguments: Value,
) -> Result<Reply, Failure> {
    let file = Tool::named(tool).ok().and_then(|tool| tool.spec.local_file);
    if let (Some(file), Value::Object(fields)) = (file, &mut arguments)
        && let Some(path) = take_path(tool, file, fields)?
    {
        if file == LocalFile::Dump {
            return dump(connection, project, &path, &arguments).await;
        }
        let uploaded = project.upload(connection, &path).await?;
        if file == LocalFile::Upload {
            return Ok(ArtifactUpload::reply(&uploaded));
        }
        fields.insert(ARTIFACT.to_owned(), json!(uploaded.artifact));
    }
    connection.call_by_name(tool, &arguments).await
}

pub fn dump_destination(project: &Project, typed: &Path) -> Result<PathBuf, Failure> {
    let path = project.resolve(typed)?;
    let shown = printable(&typed.to_string_lossy());
    // An agent must not replace a source file, even through a link, and no name may promise a
    // format that the file does not have.
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let fits = extension == "hex" || extension == "ihex";
    if !fits && (project.is_confined() || !extension.is_empty()) {
        return Err(Failure::invalid_argument(
            format!("{shown} is not a .hex or .ihex file"),
            DUMP_PATH,
        ));
    }
    Ok(path)
}

async fn dump(
    connection: &mut Connection,
    project: &Project,
    typed: &Path,
    arguments: &Value,
) -> Result<Reply, Failure> {
    let path = dump_destination(project, typed)?;
    let shown = printable(&typed.to_string_lossy());
    let reply = connection.call_by_name(DebugDumpSymbol::SPEC.name, arguments).await?;
    let mut dump: SymbolDump = reply.parse()?;
    files::save(&path, &shown, &dump.ihex.take().unwrap_or_default())?;
    dump.summary += &format!(", into {shown}");
    Ok(DebugDumpSymbol::reply(&SymbolDump {
        path: Some(path.to_string_lossy().into_owned()),
        ..dump
    }))
}

fn take_path(
    tool: &str,
    file: LocalFile,
    fields: &mut Map<String, Value>,
) -> Result<Option<PathBuf>, Failure> {
    let Some(remedy) = description(file) else { return Ok(None) };
    let refuse = |problem: &str| Failure::invalid_argument(format!("{tool}: {problem}"), remedy);
    let path = match fields.shift_remove(PATH) {
        Some(Value::String(path)) => path,
        None | Some(Value::Null) => return Ok(None),
        Some(_) => return Err(refuse("`path` must be a string")),
    };
    match fields.iter().find(|(argument, value)| replaces(file, argument) && !value.is_null()) {
        Some((argument, _)) => {
            let argument = shortened(argument, 64);
            Err(refuse(&format!("`path` and {argument:?} do not go together")))
        }
        None => Ok(Some(path.into())),
    }
}
