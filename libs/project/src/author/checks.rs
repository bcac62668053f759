//! What a suite must pass before it is written, whoever has drafted it.

use std::collections::BTreeSet;

use rigd_api::mutation::{MutationOutcome, StrengthReport};
use rigd_api::ops::{AuthorComponent, AuthoringStage, SuiteFormat};
use rigd_api::runs::{Status, TestResult};
use rigd_authoring::render::File;

use super::{Accepted, At, Author, Stopped};
use crate::prelude::*;
use crate::run::framework::{Framework, INSTALL};
use crate::run::work::Work;
use crate::suites::Gathered;
use crate::verify::Options;

/// A failure lists at most this many tests or mutations.
const MOST_LISTED: usize = 20;

pub struct Passed {
    pub baseline: Vec<TestResult>,
    pub report: StrengthReport,
}

impl Passed {
    pub fn tests(&self, status: Status) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let those = self
            .baseline
            .iter()
            .filter(|result| result.status == status && seen.insert(&result.test_id));
        those.map(|result| result.test_id.clone()).collect()
    }

    pub fn judges(&self, signal: &str) -> bool {
        let steps = self
            .baseline
            .iter()
            .flat_map(|result| &result.attempts)
            .flat_map(|attempt| &attempt.steps);
        let judged = steps.filter_map(|step| match &step.judgement {
            Some(judgement) => judgement.signal.as_deref(),
            None => step.measurement.as_ref()?.source.as_deref(),
        });
        judged.into_iter().any(|name| name == signal)
    }
}

pub fn refusal(summary: &str, causes: impl Iterator<Item = String>) -> Failure {
    let causes = causes.take(MOST_LISTED).map(|cause| printable(&shortened(&cause, 500)));
    let failure = Failure::new(ErrorType::AuthoringFailed, printable(summary), "");
    Failure { likely_causes: causes.collect(), ..failure }
}

pub fn reason_of(result: &TestResult) -> String {
    result.reason.clone().unwrap_or_else(|| result.status.to_string())
}

impl Author<'_> {
    /// Gathers `manifest` as if it lay where the suite is to be written. It is declarative, and
    /// whatever it names lies within the project.
    pub(super) fn work(&self, manifest: &str) -> Result<Work, Failure> {
        let mut gathered = Gathered::default();
        gathered.add(&self.readable, &self.manifest_name, manifest.as_bytes().to_vec())?;
        gathered.problems().or(())?;
        if gathered
            .manifests
            .iter()
            .any(|manifest| manifest.has_python() || manifest.foreign.is_some())
        {
            return Err(Failure::new(
                ErrorType::SuiteInvalid,
                "a draft may run no program: it has one of the keys module, function and framework",
                "write its tests as `steps`; `framework` then turns them into pytest or Robot",
            ));
        }
        Work::of(self.project, gathered)
    }

    pub(super) async fn run(&self, work: &Work) -> Result<Vec<TestResult>, Stopped> {
        self.rig.run(work, &Options::default()).await.map_err(|failure| {
            let is_the_suites = failure.error_type == ErrorType::SuiteInvalid;
            let stage =
                if is_the_suites { AuthoringStage::Generate } else { AuthoringStage::Baseline };
            Stopped { stage, failure }
        })
    }

    /// `baseline` is a run of `work`.
    pub(super) async fn check(
        &self,
        work: &Work,
        baseline: Vec<TestResult>,
    ) -> Result<Passed, Stopped> {
        check_baseline(&baseline).at(AuthoringStage::Baseline)?;
        let options = Options { max_runs: self.request.max_runs, ..Options::default() };
        let report = self.rig.verify(work, &options).await.at(AuthoringStage::Verify)?;
        let unsteady = report.unverifiable.iter().filter(|(_, status)| status.is_bad());
        let unsteady = Vec::from_iter(
            unsteady.map(|(id, status)| format!("{id} passed, and then ended as `{status}`")),
        );
        if !unsteady.is_empty() {
            let failure =
                refusal("the suite passed once, and not a second time", unsteady.into_iter());
            return Err(failure).at(AuthoringStage::Baseline);
        }
        let least = self.request.min_score.unwrap_or(AuthorComponent::USUAL_SCORE);
        check_strength(&report, least).at(AuthoringStage::Verify)?;
        Ok(Passed { baseline, report })
    }

    /// Mutations follow what a draft asserts, so one that asserts next to nothing can score 1.
    pub(super) fn check_subject(&self, passed: &Passed) -> Result<(), Failure> {
        let outputs = || self.analysis.outputs.iter().map(|output| &output.signal);
        if outputs().any(|signal| passed.judges(signal)) {
            return Ok(());
        }
        let summary = format!("the draft judges no output of {}", self.analysis.component);
        Err(refusal(&summary, outputs().map(|signal| format!("add an `expect` of {signal}"))))
    }

    /// This is the last check. pytest and Robot keep real time and set the rig back after each
    /// test, so what has passed as a manifest may still fail there.
    pub(super) async fn accept(
        &self,
        files: Vec<File>,
        passed: Passed,
    ) -> Result<Accepted, Stopped> {
        let framework = match self.format() {
            SuiteFormat::Native => return Ok(Accepted { files, passed, untried: None }),
            SuiteFormat::Pytest => Framework::Pytest,
            SuiteFormat::Robot => Framework::Robot,
        };
        let tests = &files[1];
        let module = framework.module();
        if !framework.is_installed().await {
            let why = format!(
                "{} was not itself run, for want of {module} or rigd in Python: {INSTALL}",
                tests.name
            );
            return Ok(Accepted { files, passed, untried: Some(why) });
        }
        self.run_as_written(framework, tests).await.at(AuthoringStage::Baseline)?;
        Ok(Accepted { files, passed, untried: None })
    }

    async fn run_as_written(&self, framework: Framework, tests: &File) -> Result<(), Failure> {
        let no_room = |cause| Error::io("cannot use $TMPDIR", cause).into_failure();
        let folder = tempfile::tempdir().map_err(no_room)?;
        let path = folder.path().join(&tests.name);
        std::fs::write(&path, &tests.text).map_err(no_room)?;
        let results = self.rig.run(&Work::of_tests(framework, &path), &Options::default()).await?;
        check_baseline(&results).map_err(|failure| {
            let module = framework.module();
            let summary = format!("it passes as a manifest, but in {module} {}", failure.summary);
            Failure { summary, ..failure }.or_cause(format!(
                "{module} keeps real time, and sets the rig back after each test"
            ))
        })
    }
}

fn check_baseline(results: &[TestResult]) -> Result<(), Failure> {
    let total = results.iter().filter(|result| result.status != Status::Skip).count();
    let passed = results.iter().filter(|result| result.status == Status::Pass).count();
    let bad = results.iter().filter(|result| result.status.is_bad());
    let failure = if total == 0 {
        let cause = "each is disabled, or is for another rig".to_owned();
        refusal("the suite has no test that runs on this rig", [cause].into_iter())
    } else if passed < total {
        refusal(
            &format!("{} of {total} did not pass the baseline", counted(total - passed, "test")),
            bad.map(|result| format!("{}: {}", result.test_id, reason_of(result))),
        )
    } else {
        return Ok(());
    };
    Err(failure.with_details(&json!({"baseline": {"total": total, "passed": passed}})))
}

fn check_strength(report: &StrengthReport, least: f64) -> Result<(), Failure> {
    let why = match report.vacuous.first() {
        Some(id) => format!("{id} is vacuous"),
        None if report.suite_score < least => {
            format!("its score {} is below {least}", report.suite_score)
        }
        None => return Ok(()),
    };
    let misses = report.results.iter().filter(|result| result.outcome != MutationOutcome::Caught);
    let causes = misses.map(|miss| {
        let more = miss.advice.as_ref().unwrap_or(&miss.evidence);
        format!("{} does not fail when {}: {more}", miss.test_id, miss.mutation.label)
    });
    let details = json!({"suite_score": report.suite_score, "vacuous": report.vacuous});
    Err(refusal(&format!("the suite is too weak: {why}"), causes).with_details(&details))
}
