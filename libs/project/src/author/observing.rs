//! The suite that needs no model: drive the inputs, and keep what the outputs did.

use std::time::Duration;

use rigd_api::ops::{AuthoringStage, SuiteFormat};
use rigd_api::runs::TestResult;
use rigd_authoring::behaviour::{Device, Edges, Margins, Seen, Walk, telling};
use rigd_authoring::suite::Suite;

use super::checks::{reason_of, refusal};
use super::{Accepted, At, Author, Stopped, as_manifest};
use crate::prelude::*;

/// This is how long each point is watched, and how often an edge is halved. Simulated time costs
/// little.
const ON_THE_REAL_CLOCK: (Duration, usize) = (Duration::from_millis(200), 5);
const SIMULATED: (Duration, usize) = (Duration::from_secs(2), 16);
/// A second look is so many times longer.
const SECOND_LOOK: u32 = 5;

impl Author<'_> {
    fn pace(&self) -> (Duration, usize) {
        if self.rig.file().is_some() { SIMULATED } else { ON_THE_REAL_CLOCK }
    }

    async fn look(
        &self,
        device: &Device,
        walks: &[Walk],
        stretch: u32,
    ) -> Result<Vec<Seen>, Failure> {
        if walks.is_empty() {
            return Ok(Vec::new());
        }
        let probe = device.probe(walks, self.pace().0 * stretch, &self.own_dbcs);
        let results = self.run(&self.work(&probe)?).await.map_err(|stopped| stopped.failure)?;
        device.read(walks, &results)
    }

    /// What had not come to rest is looked at again, for longer.
    async fn observe(&self, device: &Device, walks: &[Walk]) -> Result<Vec<Seen>, Failure> {
        let mut all = self.look(device, walks, 1).await?;
        let hasty = Vec::from_iter(all.iter_mut().filter(|seen| device.was_hasty(seen)));
        let again = Vec::from_iter(hasty.iter().map(|seen| seen.walk.clone()));
        for (seen, better) in hasty.into_iter().zip(self.look(device, &again, SECOND_LOOK).await?) {
            *seen = better;
        }
        Ok(all)
    }

    /// Gives the walks that show what the device does.
    async fn explore(&self, device: &Device) -> Result<Vec<Walk>, Failure> {
        if device.outputs.is_empty() {
            return Ok(Vec::new());
        }
        let at_rest = self.observe(device, &[device.rest()]).await?.remove(0);
        let mut all = self.observe(device, &device.first_sweeps()).await?;
        all.extend(self.observe(device, &device.further_walks(&at_rest, &all)).await?);
        let mut edges = Edges::among(device, &telling(all));
        for _ in 0..self.pace().1 {
            edges.narrow(&self.observe(device, &edges.middles()).await?);
        }
        Ok(edges.into_walks())
    }

    fn margins(&self) -> Margins {
        let stays_simulated = self.rig.file().is_some() && self.format() == SuiteFormat::Native;
        if stays_simulated { Margins::Tight } else { Margins::Loose }
    }

    /// `at_rest` shows the device as it was before any output was left out.
    fn suite(&self, device: &Device, all: &[Seen], at_rest: &Seen) -> Result<Suite, Failure> {
        let responses = device.responses(all, self.margins());
        let questions = device.open_questions(all);
        let presences = self.device.presences(at_rest, self.margins());
        if responses.is_empty() && (presences.is_empty() || !device.inputs.is_empty()) {
            let usual = "the rig does not run this component, or its firmware is not built, flashed or powered";
            let causes = questions.into_iter().filter_map(|test| test.review);
            let summary = format!("no output of {} answered on the rig", self.analysis.component);
            return Err(refusal(&summary, [usual.to_owned()].into_iter().chain(causes)));
        }
        let mut suite = Suite {
            name: self.name.clone(),
            description: format!(
                "What {} was observed to do. It is today's behaviour, not requirements: compare it with yours.",
                self.analysis.component
            ),
            dbcs: self.own_dbcs.clone(),
            ..Suite::default()
        };
        presences.into_iter().chain(responses).chain(questions).for_each(|test| suite.add(test));
        Ok(suite)
    }

    async fn run_suite(&self, suite: &Suite) -> Result<Vec<TestResult>, Stopped> {
        self.run(&self.work(&as_manifest(suite)).at(AuthoringStage::Generate)?).await
    }

    pub(super) async fn observed(&self) -> Result<Accepted, Stopped> {
        let stage = AuthoringStage::Generate;
        let mut device = self.device.clone();
        if device.outputs.is_empty() {
            let causes = device.left_out.iter().map(|(signal, why)| format!("{signal}: {why}"));
            return Err(refusal("the rig can observe no output of the component", causes))
                .at(stage);
        }
        let inputs = device.inputs.len();
        let outputs = device.outputs.len();
        self.project.observer.tell(Notice::Remark(&format!(
            "Driving {} and watching {}",
            counted(inputs, "input"),
            counted(outputs, "output")
        )));
        let at_rest = self.look(&device, &[device.rest()], SECOND_LOOK).await.at(stage)?.remove(0);
        device.keep_steady_outputs(&at_rest);
        let walks = self.explore(&device).await.at(stage)?;
        let seen = self.observe(&device, &walks).await.at(stage)?;
        let mut suite = self.suite(&device, &seen, &at_rest).at(stage)?;
        let mut baseline = self.run_suite(&suite).await?;
        let has_failed =
            |results: &[TestResult]| results.iter().any(|result| result.status.is_bad());
        if has_failed(&baseline) {
            // A late response may have been taken for that of the next point.
            let seen = self.look(&device, &walks, SECOND_LOOK).await.at(stage)?;
            suite = self.suite(&device, &seen, &at_rest).at(stage)?;
            baseline = self.run_suite(&suite).await?;
        }
        if has_failed(&baseline) {
            let results = suite.tests.iter_mut().zip(&baseline);
            for (test, result) in results.filter(|(_, result)| result.status.is_bad()) {
                test.review =
                    Some(format!("the device did not do this again: {}", reason_of(result)));
            }
            let is_response = |test: &&rigd_authoring::suite::Test| !test.id.ends_with("_is_sent");
            if suite.tests.iter().filter(is_response).any(|test| test.review.is_none()) {
                baseline = self.run_suite(&suite).await?;
            }
        }
        let work = self.work(&as_manifest(&suite)).at(stage)?;
        let passed = self.check(&work, baseline).await?;
        self.accept(rigd_authoring::render::files(&suite, self.format()), passed).await
    }
}
