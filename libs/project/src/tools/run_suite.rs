//! `run_test_suite` with the user's own files.

use rigd_api::ops::{ArtifactId, Operation, RunTestSuite};
use rigd_base::Reply;
use serde_json::Map;

use crate::origin;
use crate::prelude::*;
use crate::run::work::Work;

/// What is malformed is left to the daemon to refuse.
pub async fn call(
    connection: &mut Connection,
    project: &Project,
    mut arguments: Value,
) -> Result<Reply, Failure> {
    let tool = RunTestSuite::SPEC.name;
    if let Value::Object(fields) = &mut arguments
        && let Err(failure) = complete(connection, project, fields).await
    {
        connection.report_refusal(tool, &failure).await;
        return Err(failure);
    }
    connection.call_by_name(tool, &arguments).await
}

async fn complete(
    connection: &mut Connection,
    project: &Project,
    fields: &mut Map<String, Value>,
) -> Result<(), Failure> {
    let lacks = |fields: &Map<String, Value>, key| {
        fields.get(key).is_none_or(|value: &Value| value.is_null() || *value == json!([]))
    };
    if let Some(path) = fields.get("suite_path").and_then(Value::as_str)
        && ["files", "suites", "steps"].into_iter().all(|key| lacks(fields, key))
    {
        let work = Work::gather(project, &[path.into()])?;
        if let Some(suite) = work.needs_python() {
            return Err(Failure::invalid_argument(
                format!("{suite} has tests in Python or Robot, and a tool runs no program here"),
                "run it in a shell, with `hilctl run`",
            ));
        }
        fields.shift_remove("suite_path");
        fields.insert("suites".into(), json!(work.manifests));
        fields.insert("files".into(), json!(work.gathered.send(connection, project).await?));
    }
    let steps = fields.get_mut("steps").and_then(Value::as_array_mut).into_iter().flatten();
    for arguments in steps.filter_map(|step| step.get_mut("measure")) {
        crate::products::fill_in(project, arguments)?;
    }
    let firmware = fields.get("firmware").and_then(Value::as_str);
    if let Some(path) = firmware.filter(|text| text.parse::<ArtifactId>().is_err()) {
        let artifact = project.upload(connection, Path::new(path)).await?.artifact;
        fields.insert("firmware".into(), json!(artifact));
    }
    if lacks(fields, "project") {
        fields.insert("project".into(), json!(origin::name(None)?));
    }
    if lacks(fields, "git_revision") {
        fields.insert("git_revision".into(), json!(origin::revision()));
    }
    Ok(())
}
