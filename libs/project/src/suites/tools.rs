//! `list_tests` and `save_suite`.

use rigd_api::ops::{ListTests, SaveSuite, SuiteOutline, SuiteSaved, TestList, TestOutline};
use rigd_suite::manifest::{Declared, Manifest};

use crate::prelude::*;
use crate::suites::check::{self, Against};
use crate::suites::{self, Gathered};

pub fn list_tests(project: &Project, request: &ListTests) -> Result<TestList, Failure> {
    let gathered =
        suites::gather(project, &Vec::from_iter(request.suite_path.iter().map(PathBuf::from)))?;
    let manifests = &gathered.manifests;
    let mistaken = manifests.iter().filter(|manifest| !manifest.problems.is_empty()).count();
    // One suite that is half written does not hide the rest of the project.
    if request.suite_path.is_some() || mistaken == manifests.len() {
        gathered.problems().or(())?;
    }
    let all = manifests.iter().flat_map(|suite| suite.tests.iter().map(move |test| (suite, test)));
    let test_count = all.clone().count();
    let enabled_count = all.clone().filter(|(_, test)| test.settings.enabled).count();
    let offset = request.offset.unwrap_or(0);
    let limit = request.limit.unwrap_or(ListTests::DEFAULT_LIMIT);
    let tests =
        Vec::from_iter(all.skip(offset).take(limit).map(|(suite, test)| outline(suite, test)));
    let next_offset = Some(offset.saturating_add(limit)).filter(|&next| next < test_count);
    let only = manifests.first().filter(|_| manifests.len() == 1);
    let mut summary = format!(
        "{} in {}, {enabled_count} of them enabled",
        counted(test_count, "test"),
        only.map_or_else(|| counted(manifests.len(), "suite"), |only| only.name.clone()),
    );
    if mistaken > 0 {
        summary += &format!("; there are mistakes in {}", counted(mistaken, "suite"));
    }
    if let Some(next) = next_offset {
        summary += &format!("; the list is cut, and goes on with `offset` {next}");
    }
    let suite = |manifest: &Manifest| SuiteOutline {
        suite_name: manifest.name.clone(),
        suite_path: manifest.path.clone(),
        framework: manifest.foreign.as_ref().map_or("rigd", |foreign| foreign.framework).to_owned(),
        test_count: manifest.tests.len(),
        blocks: manifest.blocks.keys().cloned().collect(),
        has_mistakes: !manifest.problems.is_empty(),
    };
    Ok(TestList {
        summary,
        suite_name: only.map(|only| only.name.clone()),
        description: only.and_then(|only| only.description.clone()),
        version: only.map(|only| only.version.clone()),
        suite_path: request.suite_path.clone().unwrap_or_else(|| ".".to_owned()),
        suites: manifests.iter().map(suite).collect(),
        test_count,
        enabled_count,
        tests,
        next_offset,
    })
}

fn outline(suite: &Manifest, test: &Declared) -> TestOutline {
    let Declared { id, place, about, settings, skip_reason, depends_on, .. } = test;
    TestOutline {
        id: id.clone(),
        name: about.name.clone(),
        suite_name: suite.name.clone(),
        enabled: settings.enabled,
        skip_reason: skip_reason.clone(),
        priority: about.priority,
        tags: about.tags.clone(),
        suite_types: settings.suite_types.clone(),
        hw_variants: settings.hw_variants.clone(),
        timeout: settings.timeout.as_secs_f64(),
        depends_on: depends_on.clone(),
        points: test.points(),
        requirements: about.requirements.clone(),
        ticket: about.ticket.clone(),
        place: place.to_string(),
    }
}

pub async fn save_suite(
    bench: &Bench,
    project: &Project,
    request: &SaveSuite,
) -> Result<SuiteSaved, Failure> {
    let SaveSuite { suite_path, content, dry_run, overwrite } = request;
    // Even a person's `hilctl call` saves only into the project.
    let project = &project.confined()?;
    let path = project.resolve(Path::new(suite_path))?;
    let name = files::name_in_project(suite_path.as_ref());
    let shown = printable(&name);
    let is_one = |old: &str| Manifest::is_meant_by(old) || Manifest::are_blocks(old);
    let replaces =
        files::check_yaml_destination(&path, &shown, content, *overwrite, ("suite", &is_one))?;
    let mut gathered = Gathered::default();
    gathered.add(project, &name, content.clone().into_bytes())?;
    let checked = check::with_daemon(&gathered, bench, project).await?;
    let findings = checked.findings;
    let mut mistakes = findings.mistakes;
    mistakes.append(&findings.unjudged);
    mistakes.or(())?;
    if !dry_run {
        files::save(&path, &name, content)?;
    }
    let test_count = gathered.manifests[0].tests.len();
    let warnings = findings.blocked.iter().chain(findings.warnings.iter());
    let warnings = Vec::from_iter(warnings.map(ToString::to_string));
    let checked_against_rig = !matches!(checked.against, Against::Nothing);
    let mut summary = match (dry_run, counted(test_count, "test")) {
        (true, tests) => format!("{shown} would be saved with {tests}; nothing was written"),
        (false, tests) => format!("saved {shown} with {tests}"),
    };
    if !warnings.is_empty() {
        summary += &format!("; see its {}", counted(warnings.len(), "warning"));
    }
    if !checked_against_rig {
        summary += "; its signals and resources were not checked against a rig";
    }
    let written = !dry_run;
    Ok(SuiteSaved {
        summary,
        suite_path: name,
        test_count,
        written,
        replaces,
        checked_against_rig,
        warnings,
    })
}
