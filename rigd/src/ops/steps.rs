//! `sleep` and `review_test`, and what the daemon makes of a failure that a client reports.

use rigd_api::ops::{EndTest, ReviewTest, Sleep, Slept, TestReviewed};
use rigd_api::runs::Status;
use rigd_bench::{Bench, step};
use rigd_frames::MonoTime;
use rigd_judge::start::StartPoint;

use super::prelude::*;

impl Answer for Sleep {
    async fn answer(&self, call: &Call<'_>) -> Result<Slept, Failure> {
        let bench = LiveBench::reading(call);
        bench.check_access()?;
        tokio::time::sleep(self.duration.0).await;
        bench.check_access()?;
        let end = StartPoint::at(bench.end(), bench.now());
        call.anchors.slept(end);
        Ok(Slept { summary: format!("slept for {}", self.duration), cursor: end.cursor })
    }
}

impl Answer for ReviewTest {
    async fn answer(&self, call: &Call<'_>) -> Result<TestReviewed, Failure> {
        let mut counted_so_far = call.anchors.with_assertions(std::mem::take);
        let assertions = counted_so_far.passed();
        if self.asserted {
            counted_so_far.add_own();
        }
        if self.unfinished {
            counted_so_far.begin();
        }
        let doubt = if self.failed { doubt_about_failure(call).await } else { None };
        let problem = doubt.or_else(|| counted_so_far.problem().map(str::to_owned));
        let passed = || format!("{} passed", counted(assertions, "assertion"));
        let began = call.anchors.test_start().map_or(MonoTime::MAX, |start| start.time);
        let crashes = call.control.hw.unexpected_crashes(began).await;
        let crashes = Vec::from_iter(crashes.into_iter().map(|crash| crash.summary));
        let summary = crashes.first().or(problem.as_ref()).cloned().unwrap_or_else(passed);
        Ok(TestReviewed { summary, assertions, problem, crashes })
    }
}

/// Makes an error of a reported failure that is in doubt.
pub async fn weighed(report: &EndTest, call: &Call<'_>) -> EndTest {
    let mut report = report.clone();
    let doubt = if report.status == Status::Fail { doubt_about_failure(call).await } else { None };
    if let Some(doubt) = doubt {
        report.status = Status::Error;
        report.errors.insert(0, doubt);
    }
    report
}

/// A test's own `assert` can fail by a fault of the rig's as well as an expectation can.
async fn doubt_about_failure(call: &Call<'_>) -> Option<String> {
    let start = call.anchors.test_start()?;
    let doubt = match step::rig_faults(&LiveBench::reading(call), start).await {
        Ok(faults) => faults.fault()?,
        Err(failure) => failure.summary,
    };
    Some(format!("cannot judge, since {doubt}"))
}
