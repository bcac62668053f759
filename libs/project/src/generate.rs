//! `generate_test_suite`.

mod fitting;

use std::sync::Arc;

use rigd_api::ops::{GenerateTestSuite, RigStatus, SuiteFormat, SuiteGenerated};
use rigd_authoring::facts::Facts;
use rigd_authoring::generate::{Generated, generate};
use rigd_authoring::render::{self, File};
use rigd_rigfile::RigFile;
use rigd_signals::Database;
use rigd_signals::catalog::Catalog;
use rigd_suite::manifest::Manifest;

use self::fitting::Fitter;
use crate::error::with_error_field;
use crate::files::given;
use crate::prelude::*;
use crate::rig_file;

pub const USUAL_FOLDER: &str = "tests/suites";
const MOST_CONTEXT_SHOWN: usize = 500;
/// A suite is checked against this rig if there is only a DBC.
const STAND_IN: &str = r#"
can.can0 = { driver = "virtual", fd = true }
permissions = { can_write = true, fault_inject = true }
"#;

pub enum Rig<'a> {
    File(Arc<RigFile>),
    Daemon(&'a Bench),
}

impl From<RigFile> for Rig<'_> {
    fn from(file: RigFile) -> Self {
        Self::File(Arc::new(file))
    }
}

pub(crate) fn load_dbc(project: &Project, typed: &Path) -> Result<Database, Failure> {
    let loaded = Database::load(&[project.resolve(typed)?]).map_err(|error| {
        Failure::invalid_argument(printable(&error.to_string()), "give the path of a DBC file")
    });
    Ok(loaded?.0)
}

pub async fn facts_of_daemon(bench: &Bench) -> Result<Facts, Failure> {
    let mut connection = bench.connect().await?;
    let status = connection.call(&RigStatus {}).await?;
    let buses: Vec<_> = status.buses.iter().map(|bus| bus.name.clone()).collect();
    let catalog = connection.catalog(&buses).await?;
    Ok(Facts::of_status(status, catalog))
}

pub async fn generate_test_suite(
    bench: &Bench,
    project: &Project,
    request: &GenerateTestSuite,
) -> Result<SuiteGenerated, Failure> {
    let generating = async {
        let rig =
            match (given(request.rig_toml_path.as_ref()), bench.connector().private_rig_file()) {
                (Some(typed), _) => rig_file::load_virtual(project, Path::new(typed))?.0.into(),
                (None, Some(path)) => rig_file::load_trusted(path)?.into(),
                (None, None) => Rig::Daemon(bench),
            };
        generate_on(rig, project, request).await
    };
    generating.await.map_err(with_error_field)
}

/// Keeps `facts` to the messages of `dbc`. Returns whether the rig has all of them as they are.
fn keep_to(facts: &mut Facts, dbc: Database) -> bool {
    let shared = |theirs: &Database| {
        dbc.messages().iter().filter(|message| theirs.messages().contains(message)).count()
    };
    let counts = facts.catalog.databases().map(|(bus, theirs)| (shared(theirs), bus.clone()));
    let best = counts.min_by_key(|(count, _)| std::cmp::Reverse(*count));
    let first_bus = facts.buses.first().cloned();
    let first_bus = first_bus.unwrap_or_else(|| "can0".parse().expect("it is a valid name"));
    let (count, bus) = best.unwrap_or((0, first_bus));
    let is_known = count == dbc.messages().len();
    facts.catalog = Catalog::default();
    facts.catalog.insert(bus, dbc);
    is_known
}

pub async fn generate_on(
    mut rig: Rig<'_>,
    project: &Project,
    request: &GenerateTestSuite,
) -> Result<SuiteGenerated, Failure> {
    let dbc_path = given(request.dbc_path.as_ref()).map(Path::new);
    let mut warnings = Vec::new();
    let dbc = dbc_path.map(|typed| load_dbc(project, typed)).transpose()?;
    let mut facts = match &rig {
        Rig::File(file) => Facts::of_file(file),
        Rig::Daemon(bench) => match facts_of_daemon(bench).await {
            Err(failure) if dbc.is_some() && failure.error_type == ErrorType::DaemonUnreachable => {
                warnings.push(format!("{}, so only the DBC was used", failure.summary));
                rig = RigFile::parse(STAND_IN, Path::new("")).expect("it is built in").into();
                Facts::default()
            }
            facts => facts?,
        },
    };
    let is_known = dbc.is_none_or(|dbc| keep_to(&mut facts, dbc));
    facts
        .catalog
        .require_dbc(None)
        .map_err(|failure| failure.or_cause("name a DBC with `dbc_path`"))?;
    let Generated { mut suite, warnings: more, outline } = generate(request, &facts)?;
    warnings.extend(more);
    suite.dbcs.extend(dbc_path.filter(|_| !is_known).map(files::name_in_project));

    let format = request.framework.unwrap_or_default();
    let folder = Path::new(given(request.output_dir.as_ref()).unwrap_or(USUAL_FOLDER));
    let paths = destinations(project, folder, &render::files(&suite, format), request.overwrite)?;
    let yaml_path = files::name_in_project(&paths[0]);
    let fitter = Fitter { rig: &rig, project, name: &yaml_path };
    warnings.extend(fitter.disable_what_cannot_run(&mut suite).await?);
    if let Some(only) = given(request.rig_name.as_ref()) {
        if !facts.name.is_empty() && !facts.name.eq_ignore_ascii_case(only) {
            warnings
                .push(format!("it is for the rig {only}, so {} will skip its tests", facts.name));
        }
        suite.hw_variants.push(only.to_owned());
    }
    if format != SuiteFormat::Native && !(suite.dbcs.is_empty() && suite.hw_variants.is_empty()) {
        warnings.push("pytest and Robot run on any rig, with the DBCs of its rig file".to_owned());
    }

    let mut files = render::files(&suite, format);
    let mut tests =
        Vec::from_iter(suite.tests.iter().map(|test| (test.id.clone(), test.review.is_none())));
    let mut generator = "static";
    let mut fallback_reason = None;
    if let Some(provider) = request.ai_provider {
        match fitter.drafted(provider, request, &suite, &outline).await {
            Ok(draft) => (files[0].text, tests, generator) = (draft.text, draft.tests, "ai"),
            Err(why) => fallback_reason = Some(why),
        }
    }
    // Asking a provider takes time, in which a file may have come.
    destinations(project, folder, &files, request.overwrite)?;
    for (file, path) in files.iter().zip(&paths).rev() {
        let remedy = "give as `output_dir` a folder that you may write";
        files::write_chosen(path, &file.text, 0o666, remedy)?;
    }

    let ids = |wanted| {
        Vec::from_iter(tests.iter().filter(|test| test.1 == wanted).map(|test| test.0.clone()))
    };
    let tests = ids(true);
    let review_tests = ids(false);
    if tests.is_empty() {
        let why = "the DBC may lack cycle times (GenMsgCycleTime), or the device be another node";
        warnings.push(format!("no test is enabled, so a run cannot pass yet: {why}"));
    }
    let mut summary = format!(
        "wrote {yaml_path} with {}, and {} disabled for review",
        counted(tests.len(), "test"),
        review_tests.len()
    );
    if let Some(why) = &fallback_reason {
        summary += &format!("; the static generator stood in, because {why}");
    }
    let files = Vec::from_iter(paths.iter().map(|path| files::name_in_project(path)));
    let py_path = files.get(1).filter(|_| format == SuiteFormat::Pytest).cloned();
    let context = facts.context();
    Ok(SuiteGenerated {
        summary: printable(&summary),
        suite_name: suite.name,
        module_path: py_path.as_ref().map(|path| path.trim_end_matches(".py").replace('/', ".")),
        py_path,
        generator: generator.to_owned(),
        fallback_reason,
        auto_context_count: context.len(),
        context_items_used: (request.context_items.iter().cloned())
            .chain(context.into_iter().take(MOST_CONTEXT_SHOWN))
            .collect(),
        warnings: warnings.iter().map(|warning| printable(warning)).collect(),
        next_steps: next_steps(&yaml_path, review_tests.len()),
        yaml_path,
        files,
        tests,
        review_tests,
    })
}

/// Says where `files` go. Even with `overwrite`, a YAML file that is no suite stays.
pub fn destinations(
    project: &Project,
    folder: &Path,
    files: &[File],
    overwrite: bool,
) -> Result<Vec<PathBuf>, Failure> {
    let destination = |File { name, text }: &File| {
        let typed = folder.join(name);
        let path = project.resolve(&typed)?;
        let shown = printable(&typed.to_string_lossy());
        if !overwrite && path.symlink_metadata().is_ok() {
            let remedy = "give the suite another name, or give `overwrite: true`";
            return Err(Failure::invalid_argument(format!("{shown} exists already"), remedy));
        } else if files::is_yaml(&typed) {
            files::check_yaml_destination(
                &path,
                &shown,
                text,
                overwrite,
                ("suite", &Manifest::is_meant_by),
            )?;
        }
        Ok(path)
    };
    files.iter().map(destination).collect()
}

fn next_steps(path: &str, to_review: usize) -> Vec<String> {
    let path = shlex::try_quote(path).unwrap_or_default();
    let review = (to_review > 0).then(|| {
        format!(
            "Finish and enable the {} whose reason begins with `review:`",
            counted(to_review, "test")
        )
    });
    let run = format!("Run it: hilctl run {path}");
    let verify = format!("See whether it can fail: hilctl verify {path}");
    [run].into_iter().chain(review).chain([verify]).collect()
}
