//! `author_component`: from source to a suite, which is written only once it has passed and has
//! been seen to fail.

mod drafting;
mod gates;
mod observing;
mod writing;

use std::path::{Path, PathBuf};

use rigd_api::catalog::Catalog;
use rigd_api::ops::{
    AuthorComponent, AuthoringStage, ComponentAnalysis, ComponentAuthored, SuiteFormat,
};
use rigd_authoring::behaviour::Device;
use rigd_authoring::facts::Facts;
use rigd_authoring::render::{self, File};
use rigd_authoring::suite::{Suite, identifier};
use rigd_base::Failure;
use rigd_signals::Database;
use serde_json::json;

use self::gates::{Passed, refusal};
use crate::analyze::analyze_component;
use crate::roots::Roots;
use crate::suites::name_in_project;
use crate::target::Target;
use crate::tools::generate::{USUAL_FOLDER, destinations, facts_of_daemon, given};
use crate::verify::Stage;

struct Author<'a> {
    request: &'a AuthorComponent,
    stage: &'a Stage<'a>,
    roots: &'a Roots,
    /// What a suite may name. Even a person's draft may have come from a model.
    readable: Roots,
    /// The suite's.
    name: String,
    folder: &'a Path,
    manifest_name: String,
    analysis: ComponentAnalysis,
    device: Device,
    /// The suite's own, if the rig has none of the component's outputs.
    own_dbcs: Vec<String>,
}

struct Accepted {
    files: Vec<File>,
    passed: Passed,
    /// Why the tests of pytest or Robot were not run as they are written.
    untried: Option<String>,
}

struct Stopped {
    stage: AuthoringStage,
    failure: Failure,
}

trait At<T> {
    fn at(self, stage: AuthoringStage) -> Result<T, Stopped>;
}

impl<T> At<T> for Result<T, Failure> {
    fn at(self, stage: AuthoringStage) -> Result<T, Stopped> {
        self.map_err(|failure| Stopped { stage, failure })
    }
}

impl From<Stopped> for Failure {
    fn from(Stopped { stage, failure }: Stopped) -> Self {
        let details = json!({"stage": stage, "error": failure.summary});
        let name = details["stage"].as_str().unwrap_or_default();
        let summary = format!("stopped at the stage `{name}`: {}", failure.summary);
        Self { summary, ..failure }.with_details(&details)
    }
}

fn as_manifest(suite: &Suite) -> String {
    render::files(suite, SuiteFormat::Native).remove(0).text
}

pub async fn author_component(
    target: &Target,
    roots: &Roots,
    request: &AuthorComponent,
) -> Result<ComponentAuthored, Failure> {
    let stage = Stage::of_tool(target, roots, request.rig_toml_path.as_deref());
    on(&stage.at(AuthoringStage::Analyze)?, roots, request).await
}

pub async fn on(
    stage: &Stage<'_>,
    roots: &Roots,
    request: &AuthorComponent,
) -> Result<ComponentAuthored, Failure> {
    let author = Author::new(stage, roots, request).await?;
    let (accepted, origin) = author.suite_that_passes().await?;
    Ok(author.write(&accepted, origin).at(AuthoringStage::Write)?)
}

async fn analyze(
    stage: &Stage<'_>,
    roots: &Roots,
    request: &AuthorComponent,
) -> Result<ComponentAnalysis, Failure> {
    let target = request.dbc_paths.is_empty().then(|| stage.target()).transpose()?;
    let analysis = analyze_component(target, roots, &request.analysis()).await?;
    if !analysis.outputs.is_empty() {
        return Ok(analysis);
    }
    let hint = "analyze_component, or `hilctl analyze`, shows what was found; \
                `repo_root` lets it follow calls into other files";
    let unmatched = analysis.unmatched.iter().map(|it| format!("{}: {}", it.identifier, it.reason));
    let summary = format!("{} writes no signal of the DBCs", analysis.component);
    Err(refusal(&summary, [hint.to_owned()].into_iter().chain(unmatched)))
}

/// The component on the rig, and the DBCs that its suite must bring along.
async fn locate(
    stage: &Stage<'_>,
    roots: &Roots,
    request: &AuthorComponent,
    analysis: &ComponentAnalysis,
) -> Result<(Device, Vec<String>), Failure> {
    let mut facts = match stage.file() {
        Some(file) => Facts::of_file(file),
        None => facts_of_daemon(stage.target()?).await?,
    };
    let mut own_dbcs = Vec::new();
    let is_known = |signal: &str| {
        facts.catalog.databases().any(|(bus, _)| facts.catalog.signal(Some(bus), signal).is_ok())
    };
    let can_bring_dbcs = request.framework.unwrap_or_default() == SuiteFormat::Native;
    if let Some(bus) = facts.buses.first().filter(|_| can_bring_dbcs)
        && !request.dbc_paths.is_empty()
        && !analysis.outputs.iter().any(|it| is_known(&it.signal))
    {
        let paths = request.dbc_paths.iter().map(|it| roots.resolve(Path::new(it)));
        let paths: Vec<PathBuf> = paths.collect::<Result<_, _>>()?;
        let (database, _) = Database::load(&paths).map_err(|error| {
            Failure::invalid_argument(error.to_string(), "name the DBCs of one bus")
        })?;
        facts.catalog = Catalog::default();
        facts.catalog.insert(bus.clone(), database);
        own_dbcs.extend(paths.iter().map(|path| name_in_project(path)));
    }
    Ok((Device::new((&analysis.inputs, &analysis.outputs), &facts), own_dbcs))
}

impl<'a> Author<'a> {
    async fn new(
        stage: &'a Stage<'a>,
        roots: &'a Roots,
        request: &'a AuthorComponent,
    ) -> Result<Self, Stopped> {
        let analysis = analyze(stage, roots, request).await.at(AuthoringStage::Analyze)?;
        let name = match given(request.suite_name.as_ref()) {
            Some(name) => name.replace(' ', "_"),
            None => format!("{}_contract", identifier(&analysis.component)),
        };
        let folder = Path::new(given(request.output_dir.as_ref()).unwrap_or(USUAL_FOLDER));
        // Before minutes are spent on a suite that has nowhere to go.
        let empty = Suite { name: name.clone(), ..Suite::default() };
        let files = render::files(&empty, request.framework.unwrap_or_default());
        let paths =
            destinations(roots, folder, &files, request.overwrite).at(AuthoringStage::Write)?;
        writing::contract_file(roots, &analysis).at(AuthoringStage::Write)?;
        let (device, own_dbcs) =
            locate(stage, roots, request, &analysis).await.at(AuthoringStage::Generate)?;
        let readable = match (roots, Roots::of_project(Vec::new()).at(AuthoringStage::Generate)?) {
            (Roots::Anywhere, Roots::Within(project)) => {
                Roots::Within(project.into_iter().chain(own_dbcs.iter().map(Into::into)).collect())
            }
            _ => roots.clone(),
        };
        let manifest_name = name_in_project(&paths[0]);
        Ok(Self {
            request,
            stage,
            roots,
            readable,
            name,
            folder,
            manifest_name,
            analysis,
            device,
            own_dbcs,
        })
    }

    fn format(&self) -> SuiteFormat {
        self.request.framework.unwrap_or_default()
    }
}
