//! Checking gathered suites: against a rig file, against a daemon's rig, or with no rig.

use std::sync::Arc;

use rigd_api::ops::{RigStatus, RunStarted, RunTestSuite};
use rigd_api::runs::SuiteFile;
use rigd_rigfile::RigFile;
use rigd_suite::check::{self, Findings};
use rigd_suite::manifest::{Manifest, Problems};

use super::Gathered;
use crate::prelude::*;

pub enum Against {
    Nothing,
    /// The rig of this name.
    Rig(String),
}

pub struct Checked {
    pub findings: Findings,
    pub against: Against,
}

pub fn with_file(gathered: &Gathered, rig: Option<&Arc<RigFile>>) -> Checked {
    let findings = check::findings(&gathered.manifests, &gathered.files, rig);
    Checked {
        findings,
        against: rig.map_or(Against::Nothing, |rig| Against::Rig(rig.name.clone())),
    }
}

/// Says why the suite of another framework is blocked, if the rig lacks hardware that it requires.
pub async fn lacking(
    connection: &mut Connection,
    manifest: &Manifest,
) -> Result<Option<String>, Failure> {
    let Some(probe) = manifest.hardware_probe() else { return Ok(None) };
    let request = RunTestSuite {
        suites: vec![manifest.path.clone()],
        files: vec![SuiteFile { path: manifest.path.clone(), text: Some(probe), artifact: None }],
        dry_run: true,
        python: true,
        ..RunTestSuite::default()
    };
    Ok(match connection.call(&request).await? {
        RunStarted::Dry(dry) => {
            dry.tests.into_iter().find(|test| !test.runs).and_then(|test| test.reason)
        }
        RunStarted::Queued(_) => None,
    })
}

/// Checks by a dry run, since only the daemon knows its rig. With no daemon, it checks what it can.
pub async fn with_daemon(
    gathered: &Gathered,
    bench: &Bench,
    project: &Project,
) -> Result<Checked, Failure> {
    let mut checked = with_file(gathered, None);
    let has_tests = |manifest: &&Manifest| !manifest.tests.is_empty() && manifest.foreign.is_none();
    let suites = Vec::from_iter(gathered.manifests.iter().filter(has_tests));
    let foreign =
        Vec::from_iter(gathered.manifests.iter().filter(|manifest| manifest.foreign.is_some()));
    let mut connection = match bench.connect().await {
        Ok(connection) if !suites.is_empty() || !foreign.is_empty() => connection,
        _ => return Ok(checked),
    };
    checked.against = Against::Rig(connection.call(&RigStatus {}).await?.name);
    for manifest in foreign {
        if let Some(reason) = lacking(&mut connection, manifest).await? {
            checked.findings.blocked.add_written(&reason, gathered.files.paths());
        }
    }
    if suites.is_empty() {
        return Ok(checked);
    }
    let request = RunTestSuite {
        suites: suites.iter().map(|manifest| manifest.path.clone()).collect(),
        files: gathered.send(&mut connection, project).await?,
        dry_run: true,
        python: true,
        ..RunTestSuite::default()
    };
    let findings = &mut checked.findings;
    match connection.call(&request).await {
        Ok(RunStarted::Dry(dry)) => {
            // The reason of a blocked test begins with its place, and that of a skipped one does
            // not.
            let reasons =
                dry.tests.iter().filter(|test| !test.runs).filter_map(|test| test.reason.as_ref());
            reasons.for_each(|reason| findings.blocked.add_written(reason, gathered.files.paths()));
            // So does that of a test which runs with a limit that judges nothing.
            let reasons =
                dry.tests.iter().filter(|test| test.runs).filter_map(|test| test.reason.as_ref());
            reasons
                .for_each(|reason| findings.unjudged.add_written(reason, gathered.files.paths()));
        }
        Ok(RunStarted::Queued(_)) => checked.against = Against::Nothing,
        Err(failure) if failure.error_type == ErrorType::SuiteInvalid => {
            let problems = failure.details.get("problems").map(Problems::from_json);
            findings
                .mistakes
                .append(&problems.filter(|problems| !problems.is_empty()).ok_or(failure)?);
        }
        Err(failure) => return Err(failure),
    }
    Ok(checked)
}
