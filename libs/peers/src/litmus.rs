//! Litmus's files in a project, and the tools that read them.

mod fixture;
pub mod matching;
mod project;
mod sidecar;

use std::path::Path;

use rigd_api::ops::{LitmusRead, ReadLitmus, parse_arguments};
use rigd_base::Failure;
use rigd_base::text::printable;
use rigd_project::{Project, products};
use serde::de::DeserializeOwned;
use serde_json::json;

pub use self::fixture::Fixture;
pub use self::project::ProjectFile;
pub use self::sidecar::Sidecar;
use crate::yaml;

const REMEDY: &str =
    "mend it; docs/reference/python-api.md describes sidecars, markers and fixture files";

fn mistake(place: impl std::fmt::Display, problem: &str) -> Failure {
    Failure::invalid_argument(printable(&format!("{place}: {problem}")), REMEDY)
}

fn read_file<T: DeserializeOwned>(project: &Project, path: &Path) -> Result<T, Failure> {
    let text = project.read_text(path)?;
    yaml::parse(&text)
        .map_err(|(line, problem)| mistake(format_args!("{}:{line}", path.display()), &problem))
}

pub fn read(project: &Project, request: ReadLitmus) -> Result<LitmusRead, Failure> {
    let sidecar = request.sidecar.map(|path| Sidecar::load(project, path.as_ref()));
    let project_file = request.project.map(|path| ProjectFile::load(project, path.as_ref()));
    let settings = request.settings.map(|keys| {
        let settings: Sidecar = parse_arguments("a marker", REMEDY, keys.into())?;
        settings.check().map_err(|problem| mistake("a marker", &problem)).map(|()| json!(settings))
    });
    let product = request.product.map(|typed| products::load(project, &typed));
    let fixture = request.fixture.map(|typed| Fixture::load(project, &typed));
    let points = request.sweeps.map(|entries| rigd_measure::sweep::points(&entries));
    Ok(LitmusRead {
        summary: "it has no mistakes".to_owned(),
        sidecar: sidecar.transpose()?.map(|sidecar| json!(sidecar)),
        project: project_file.transpose()?.map(|project| json!(project)),
        settings: settings.transpose()?,
        product: product.transpose()?.map(|product| json!(*product)),
        fixture: fixture.transpose()?.map(|fixture| json!(fixture)),
        sweeps: points.transpose().map_err(|problem| mistake("`sweeps`", &problem))?,
    })
}
