//! `author_component`: from source to a suite, which is written only once it has passed and has
//! been seen to fail.

mod checks;
mod drafting;
mod observing;
mod writing;

use rigd_api::ops::{AuthorComponent, AuthoringStage, ComponentAuthored, SuiteFormat};
use rigd_authoring::behaviour::Device;
use rigd_authoring::facts::Facts;
use rigd_authoring::render::{self, File};
use rigd_authoring::suite::{Suite, identifier};
use rigd_base::contract::ComponentAnalysis;
use rigd_signals::Database;
use rigd_signals::catalog::Catalog;

use self::checks::{Passed, refusal};
use crate::analyze::analyze_component;
use crate::files::{given, name_in_project};
use crate::generate::{USUAL_FOLDER, destinations, facts_of_daemon};
use crate::prelude::*;
use crate::roots::Roots;
use crate::verify::TrialRig;

struct Author<'a> {
    request: &'a AuthorComponent,
    rig: &'a TrialRig,
    project: &'a Project,
    /// This says what a suite may name. Even a person's draft may have come from a model.
    readable: Project,
    /// This is the suite's name.
    name: String,
    folder: &'a Path,
    manifest_name: String,
    analysis: ComponentAnalysis,
    device: Device,
    /// The suite brings these DBCs along, if the rig has none of the component's outputs.
    own_dbcs: Vec<String>,
}

struct Accepted {
    files: Vec<File>,
    passed: Passed,
    /// This says why the tests of pytest or Robot were not run as they are written.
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
    bench: &Bench,
    project: &Project,
    request: &AuthorComponent,
) -> Result<ComponentAuthored, Failure> {
    let rig = TrialRig::of_tool(bench, project, request.rig_toml_path.as_ref());
    author_on(&rig.at(AuthoringStage::Analyze)?, project, request).await
}

pub async fn author_on(
    rig: &TrialRig,
    project: &Project,
    request: &AuthorComponent,
) -> Result<ComponentAuthored, Failure> {
    let author = Author::new(rig, project, request).await?;
    let (accepted, origin) = author.suite_that_passes().await?;
    Ok(author.write(&accepted, origin).at(AuthoringStage::Write)?)
}

async fn analyze(
    rig: &TrialRig,
    project: &Project,
    request: &AuthorComponent,
) -> Result<ComponentAnalysis, Failure> {
    let bench = request.dbc_paths.is_empty().then(|| rig.bench()).transpose()?;
    let analysis = analyze_component(bench, project, &request.analysis()).await?;
    if !analysis.outputs.is_empty() {
        return Ok(analysis);
    }
    let hint = "analyze_component shows what was found; \
                `repo_root` lets it follow calls into other files";
    let unmatched =
        analysis.unmatched.iter().map(|name| format!("{}: {}", name.identifier, name.reason));
    let summary = format!("{} writes no signal of the DBCs", analysis.component);
    Err(refusal(&summary, [hint.to_owned()].into_iter().chain(unmatched)))
}

/// Gives the component on the rig, and the DBCs that its suite must bring along.
async fn locate(
    rig: &TrialRig,
    project: &Project,
    request: &AuthorComponent,
    analysis: &ComponentAnalysis,
) -> Result<(Device, Vec<String>), Failure> {
    let mut facts = match rig.file() {
        Some(file) => Facts::of_file(file),
        None => facts_of_daemon(rig.bench()?).await?,
    };
    let mut own_dbcs = Vec::new();
    let is_known = |signal: &str| {
        facts.catalog.databases().any(|(bus, _)| facts.catalog.signal(Some(bus), signal).is_ok())
    };
    let can_bring_dbcs = request.framework.unwrap_or_default() == SuiteFormat::Native;
    if let Some(bus) = facts.buses.first().filter(|_| can_bring_dbcs)
        && !request.dbc_paths.is_empty()
        && !analysis.outputs.iter().any(|output| is_known(&output.signal))
    {
        let paths = request.dbc_paths.iter().map(|typed| project.resolve(Path::new(typed)));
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
        rig: &'a TrialRig,
        project: &'a Project,
        request: &'a AuthorComponent,
    ) -> Result<Self, Stopped> {
        let analysis = analyze(rig, project, request).await.at(AuthoringStage::Analyze)?;
        let name = match given(request.suite_name.as_ref()) {
            Some(name) => name.replace(' ', "_"),
            None => format!("{}_contract", identifier(&analysis.component)),
        };
        let folder = Path::new(given(request.output_dir.as_ref()).unwrap_or(USUAL_FOLDER));
        // This is checked before minutes are spent on a suite that has nowhere to go.
        let empty = Suite { name: name.clone(), ..Suite::default() };
        let files = render::files(&empty, request.framework.unwrap_or_default());
        let paths =
            destinations(project, folder, &files, request.overwrite).at(AuthoringStage::Write)?;
        writing::contract_file(project, &analysis).at(AuthoringStage::Write)?;
        let (device, own_dbcs) =
            locate(rig, project, request, &analysis).await.at(AuthoringStage::Generate)?;
        let mut readable = project.confined().at(AuthoringStage::Generate)?;
        if let (false, Roots::Within(roots)) = (project.is_confined(), &mut readable.roots) {
            roots.extend(own_dbcs.iter().map(PathBuf::from));
        }
        let manifest_name = name_in_project(&paths[0]);
        Ok(Self {
            request,
            rig,
            project,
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
