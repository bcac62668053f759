//! Writing the suite and its contract, and saying what became of it all.

use std::fs;

use rigd_api::ops::{Baseline, ComponentAuthored, SuiteFormat};
use rigd_api::runs::Status;
use rigd_base::contract::ComponentAnalysis;

use super::checks::Passed;
use super::drafting::Origin;
use super::{Accepted, Author};
use crate::analyze::contract;
use crate::files::name_in_project;
use crate::generate::destinations;
use crate::prelude::*;

pub fn contract_file(project: &Project, analysis: &ComponentAnalysis) -> Result<PathBuf, Failure> {
    project.resolve(&contract::default_path(&analysis.component))
}

/// If one cannot be written, the others are put back as they were.
fn write_all(files: &[(PathBuf, String)]) -> Result<(), Failure> {
    let before = Vec::from_iter(files.iter().map(|(path, _)| fs::read(path).ok()));
    for (done, (path, text)) in files.iter().enumerate() {
        let remedy = "work in a folder that you may write";
        let Err(failure) = files::write_chosen(path, text, 0o666, remedy) else { continue };
        for ((path, _), old) in files[..done].iter().zip(&before) {
            let _ = old.as_ref().map_or_else(|| fs::remove_file(path), |old| fs::write(path, old));
        }
        return Err(failure);
    }
    Ok(())
}

impl Author<'_> {
    fn warnings(&self, passed: &Passed) -> Vec<String> {
        let analysis = &self.analysis;
        let report = &passed.report;
        let mut warnings = [&analysis.warnings[..], &report.warnings].concat();
        if analysis.partial {
            warnings.push("some of the source could not be read, so signals may be missing".into());
        }
        let unmatched = analysis.unmatched_identifiers.len();
        warnings.extend((unmatched > 0).then(|| {
            format!("{} matched no signal; the contract lists them", counted(unmatched, "name"))
        }));
        let doubtful = analysis
            .inputs
            .iter()
            .chain(&analysis.outputs)
            .filter(|matched| matched.review_required);
        warnings.extend(
            doubtful.map(|matched| format!("review whether the source means {}", matched.signal)),
        );
        let unjudged = analysis.outputs.iter().filter(|output| !passed.judges(&output.signal));
        warnings
            .extend(unjudged.map(|output| format!("no test judges the output {}", output.signal)));
        if report.suite_name != self.name {
            warnings.push(format!("the history will know the draft as {}", report.suite_name));
        }
        if report.weak {
            warnings.push("some mutations were not caught; `hilctl verify` says which".into());
        }
        let left_out = report.mutations_left_out;
        if left_out > 0 {
            warnings.push(format!("the limit on runs left out {}", counted(left_out, "mutation")));
        }
        warnings
    }

    pub(super) fn write(
        &self,
        accepted: &Accepted,
        origin: Origin,
    ) -> Result<ComponentAuthored, Failure> {
        let (Accepted { files, passed, untried }, overwrite) = (accepted, self.request.overwrite);
        let paths = destinations(self.project, self.folder, files, overwrite)?;
        let texts = files.iter().map(|file| file.text.clone());
        let mut to_write = Vec::from_iter(paths.iter().cloned().zip(texts));
        let contract = contract_file(self.project, &self.analysis)?;
        let mut warnings = self.warnings(passed);
        warnings.extend(untried.clone());
        let contract_path = name_in_project(&contract);
        if overwrite || contract::is_replaceable(&contract, &self.analysis.component) {
            to_write.push((contract, contract::text(&self.analysis)));
        } else {
            warnings.push(format!("{contract_path} has been edited, and was left as it is"));
        }
        write_all(&to_write)?;

        let mut test_functions = passed.tests(Status::Pass);
        let mut review_tests = passed.tests(Status::Skip);
        if self.format() == SuiteFormat::Pytest {
            test_functions
                .iter_mut()
                .chain(&mut review_tests)
                .for_each(|id| id.insert_str(0, "test_"));
        }
        let report = &passed.report;
        let total = test_functions.len();
        let mut summary = format!(
            "wrote {} with {}, and {} disabled for review; it passes, and scores {} under {}",
            self.manifest_name,
            counted(total, "test"),
            review_tests.len(),
            report.suite_score,
            counted(report.planned_mutations.len(), "mutation"),
        );
        summary.extend(
            origin
                .fallback_reason
                .iter()
                .map(|why| format!("; it is the observed suite, because {why}")),
        );
        let tests_for = |format| {
            paths.get(1).filter(|_| self.format() == format).map(|path| name_in_project(path))
        };
        Ok(ComponentAuthored {
            summary: printable(&summary),
            suite_name: self.name.clone(),
            framework: self.format(),
            yaml_path: self.manifest_name.clone(),
            py_path: tests_for(SuiteFormat::Pytest),
            robot_path: tests_for(SuiteFormat::Robot),
            contract_path,
            generator: origin.generator,
            fallback_reason: origin.fallback_reason,
            test_functions,
            review_tests,
            baseline: Baseline { total, passed: total },
            repair_attempts: origin.repair_attempts,
            suite_score: report.suite_score,
            mutations: report.planned_mutations.len(),
            clock: report.clock,
            warnings: warnings.iter().map(|warning| printable(warning)).collect(),
        })
    }
}
