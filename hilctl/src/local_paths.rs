//! The argument `path`, which hilctl adds to the daemon's tools: the daemon never sees a user's files.

use std::path::{Path, PathBuf};

use rigd_api::ops::{ArtifactUpload, DebugDumpSymbol, Operation, RunTestSuite, SymbolDump, Tool};
use rigd_base::text::{printable, shortened};
use rigd_base::{Failure, Reply};
use serde_json::{Map, Value, json};

use crate::connection::Connection;
use crate::roots::Roots;
use crate::upload::upload;
use crate::user_file;

const PATH: &str = "path";
const ARTIFACT: &str = "artifact";

/// What a tool's `path` stands for.
#[derive(Clone, Copy)]
enum Role {
    /// All of the arguments of `artifact_upload`.
    Upload,
    /// The argument `artifact`.
    Artifact,
    /// Where the result of `debug_dump_symbol` goes.
    Dump,
}

impl Role {
    fn in_tool(tool: &Tool) -> Option<Self> {
        if tool.spec.name == ArtifactUpload::SPEC.name {
            return Some(Self::Upload);
        }
        if tool.spec.name == DebugDumpSymbol::SPEC.name {
            return Some(Self::Dump);
        }
        (tool.request_schema)()["properties"].get(ARTIFACT).map(|_| Self::Artifact)
    }

    const fn description(self) -> &'static str {
        match self {
            Self::Upload => "A file in the project, such as \"build/app.elf\". Give only this.",
            Self::Artifact => {
                "A file in the project, such as \"build/app.elf\" or a log, to use as `artifact`."
            }
            Self::Dump => "A file in the project to write it to, ending in .hex or .ihex.",
        }
    }

    fn replaces(self, argument: &str) -> bool {
        match self {
            Self::Upload => argument != "lease",
            Self::Artifact => argument == ARTIFACT,
            Self::Dump => false,
        }
    }
}

/// The tool's arguments as hilctl takes them.
pub fn schema(tool: &Tool) -> Map<String, Value> {
    let mut schema = (tool.request_schema)();
    if tool.spec.name == RunTestSuite::SPEC.name {
        let description =
            "A file in the project, or its SHA-256, to flash first under the same lease.";
        schema["properties"]["firmware"] = json!({"type": "string", "description": description});
    }
    if tool.spec.name == rigd_api::ops::Measure::SPEC.name {
        schema["properties"]["product"]["type"] = json!(["string", "object", "null"]);
    }
    let Some(role) = Role::in_tool(tool) else { return schema };
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        let path = json!({"type": "string", "description": role.description()});
        properties.shift_insert(0, PATH.to_owned(), path);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|argument| !role.replaces(argument.as_str().unwrap_or_default()));
    }
    schema
}

/// Calls one of the daemon's tools, and moves the file that its `path` names.
pub async fn call(
    connection: &mut Connection,
    roots: &Roots,
    tool: &str,
    arguments: Value,
) -> Result<Reply, Failure> {
    let names_file = arguments.get(PATH).is_some();
    let outcome = move_and_call(connection, roots, tool, arguments).await;
    if let Some(failure) = outcome.as_ref().err().filter(|_| names_file) {
        connection.report_refusal(tool, failure).await;
    }
    outcome
}

async fn move_and_call(
    connection: &mut Connection,
    roots: &Roots,
    tool: &str,
    mut arguments: Value,
) -> Result<Reply, Failure> {
    let role = arguments.get(PATH).and_then(|_| Role::in_tool(Tool::named(tool).ok()?));
    if let (Some(role), Value::Object(fields)) = (role, &mut arguments)
        && let Some(path) = take_path(tool, role, fields)?
    {
        match role {
            Role::Upload => return Ok(Reply::success(&upload(connection, roots, &path).await?)),
            Role::Dump => return dump(connection, roots, &path, &arguments).await,
            Role::Artifact => {
                let artifact = upload(connection, roots, &path).await?.artifact;
                fields.insert(ARTIFACT.to_owned(), json!(artifact));
            }
        }
    }
    connection.call_by_name(tool, &arguments).await
}

pub fn dump_destination(roots: &Roots, typed: &Path) -> Result<PathBuf, Failure> {
    let (path, shown) = (roots.resolve(typed)?, printable(&typed.to_string_lossy()));
    // So that an agent cannot replace a source file, even through a link.
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if matches!(roots, Roots::Within(_)) && extension != "hex" && extension != "ihex" {
        return Err(Failure::invalid_argument(
            format!("{shown} is not a .hex or .ihex file"),
            Role::Dump.description(),
        ));
    }
    Ok(path)
}

async fn dump(
    connection: &mut Connection,
    roots: &Roots,
    typed: &Path,
    arguments: &Value,
) -> Result<Reply, Failure> {
    let (path, shown) = (dump_destination(roots, typed)?, printable(&typed.to_string_lossy()));
    let reply = connection.call_by_name(DebugDumpSymbol::SPEC.name, arguments).await?;
    let mut dump: SymbolDump = reply.parse()?;
    user_file::replace(&path, &dump.ihex.take().unwrap_or_default(), 0o666).map_err(|cause| {
        Failure::invalid_argument(
            format!("cannot write {shown}: {cause}"),
            "name a file in a folder that you may write",
        )
    })?;
    dump.summary += &format!(", into {shown}");
    Ok(Reply::success(&SymbolDump { path: Some(path.to_string_lossy().into_owned()), ..dump }))
}

fn take_path(
    tool: &str,
    role: Role,
    fields: &mut Map<String, Value>,
) -> Result<Option<PathBuf>, Failure> {
    let refuse = |problem: &str| {
        Failure::invalid_argument(format!("{tool}: {problem}"), role.description().to_owned())
    };
    let path = match fields.shift_remove(PATH) {
        Some(Value::String(path)) => path,
        None | Some(Value::Null) => return Ok(None),
        Some(_) => return Err(refuse("`path` must be a string")),
    };
    match fields.iter().find(|(argument, value)| role.replaces(argument) && !value.is_null()) {
        Some((argument, _)) => {
            let argument = shortened(argument, 64);
            Err(refuse(&format!("`path` and {argument:?} do not go together")))
        }
        None => Ok(Some(path.into())),
    }
}
