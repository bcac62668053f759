//! `expect_crash`.

use rigd_api::ops::{Crash, ExpectCrash};
use rigd_bench::lens::Lens;
use tokio::time::{Instant, sleep};

use crate::ops::prelude::*;
use crate::ops::target::target_named;

const DEFAULT_WITHIN: Span = Span(Duration::from_secs(1));
const POLL: Duration = Duration::from_millis(50);

impl Answer for ExpectCrash {
    async fn answer(&self, call: &Call<'_>) -> Result<Crash, Failure> {
        let target = target_named(call.setup, self.target.as_ref())?;
        target.facts.check_watched()?;
        let (name, crashes) = (&target.facts.name, &target.facts.crashes);
        let within = self.within.unwrap_or(DEFAULT_WITHIN);
        let (first, deadline) = (crashes.first_to_count(), Instant::now() + within.0);
        // Nobody but the test can say that it expects a crash.
        let is_onlooker = call.control.leases.is_held_without(call.token);
        let is_hidden = call.lens.is_some_and(Lens::is_dead);
        loop {
            let is_last = Instant::now() >= deadline;
            let looked = target.look().await;
            let oldest = crashes.oldest(first, |crash| !is_onlooker && fits(self, crash));
            match oldest.filter(|_| !is_hidden) {
                Some(crash) if fits(self, &crash) => {
                    return Ok(Crash {
                        summary: format!("{}, as expected", crash.summary),
                        ..crash
                    });
                }
                Some(crash) => {
                    let summary = format!("expected {}, but {}", wanted(self), crash.summary);
                    return Err(missed(summary).with_details(&crash));
                }
                None if is_last => {
                    looked?;
                    let wanted = wanted(self);
                    return Err(missed(format!(
                        "expected {wanted} within {within}, but {name} did not crash"
                    )));
                }
                None => sleep(POLL).await,
            }
        }
    }
}

fn fits(expected: &ExpectCrash, crash: &Crash) -> bool {
    let function = crash.stop.as_ref().and_then(|stop| stop.place.function.as_ref());
    expected.kind.is_none_or(|kind| kind == crash.kind)
        && expected.function.as_ref().is_none_or(|wanted| Some(wanted) == function)
}

fn wanted(expected: &ExpectCrash) -> String {
    let what = expected.kind.map_or("a crash".to_owned(), |kind| format!("a {kind:?}"));
    match &expected.function {
        Some(function) => format!("{what} in {}", printable(function)),
        None => what,
    }
}

fn missed(summary: String) -> Failure {
    let remedy = "the firmware or the expectation is wrong; `timeline` shows the target's events";
    Failure::new(ErrorType::ExpectationFailed, summary, remedy)
}
