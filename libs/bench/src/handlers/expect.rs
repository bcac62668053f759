//! `expect`: it finds where to start, and shows the judge the timeline until there is a verdict.

use async_trait::async_trait;
use rigd_api::ops::{Expect, Judgement};
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::Name;
use rigd_judge::expect::Expectation;
use rigd_rigfile::RigFile;

use crate::bench::Bench;
use crate::handler::Handler;
use crate::judging::Judging;
use crate::starts;

#[async_trait]
impl Handler for Expect {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        // Only the firmware tells which labels a channel has.
        Expectation::with_labels(self, rig, &|_, _| Some(0.0)).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<Judgement, Failure> {
        let labels = |channel: &Name, label: &str| bench.number_called(channel, label);
        let expectation = Expectation::with_labels(self, bench.rig(), &labels)?;
        let asked = bench.now();
        if expectation.longest() > limits::WAIT && bench.anchors().test_start().is_none() {
            let (longest, limit) = (Span(expectation.longest()), Span(limits::WAIT));
            return Err(Failure::invalid_argument(
                format!("this expectation can take {longest}, and the limit of a call is {limit}"),
                "make it a step of a test, or judge it in parts by passing each `cursor` on",
            ));
        }
        let start = starts::of_expectation(bench, self, &expectation).await?;
        let mut judging = Judging::begin(bench, expectation, start).await?;
        judging.run().await?;
        judging.finish(self, asked).await
    }
}
