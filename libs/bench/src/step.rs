//! What every call passes through as a step of a test: the count of its assertions, and the
//! questions of whether a device was alive and whether the rig was sound.

use std::ops::ControlFlow;
use std::pin::Pin;

use rigd_api::ops::Request;
use rigd_base::{Failure, Reply};
use rigd_frames::{Event, MonoTime, Name, Seq};
use rigd_judge::anchors::Anchors;
use rigd_judge::assertions::{Assertion, Reading, is_sign_of_life};
use rigd_judge::blame::{RigFaults, blames_device};
use rigd_judge::start::StartPoint;

use crate::bench::Bench;
use crate::starts;
use crate::timeline::visit_from;

/// A call that has not ended. It ends by being dropped, since that is how it is cancelled.
struct UnderWay<'a> {
    bench: &'a dyn Bench,
    asserts: bool,
}

impl<'a> UnderWay<'a> {
    fn begin(bench: &'a dyn Bench, asserts: bool) -> Self {
        bench.anchors().call_begins(bench.now());
        if asserts {
            bench.anchors().with_assertions(|assertions| assertions.begin());
        }
        Self { bench, asserts }
    }
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.bench.anchors().call_ends(self.bench.now());
        if self.asserts {
            self.bench.anchors().with_assertions(|assertions| assertions.end());
        }
    }
}

/// Awaits `call`, which carries `request` out. `bench` is only read.
pub async fn run(
    bench: &dyn Bench,
    request: &Request,
    call: Pin<Box<dyn Future<Output = Result<Reply, Failure>> + Send + '_>>,
) -> Result<Reply, Failure> {
    let is_a_turn = matches!(request, Request::ExpectCondition(_));
    if request.spec().is_upkeep && !is_a_turn {
        return call.await;
    }
    let asked = StartPoint::at(bench.end(), bench.now());
    let assertion = Assertion::of(request);
    let _under_way = UnderWay::begin(bench, assertion.is_some() || is_a_turn);
    if matches!(request, Request::ProcessStart(_)) {
        bench.anchors().starts_helper(asked.cursor);
    }
    let outcome = call.await;
    match assertion {
        Some(assertion) => conclude(bench, assertion, asked, outcome).await,
        None => {
            note_reading(bench, request, outcome.is_ok()).await;
            outcome
        }
    }
}

/// Notes that a test has obtained something from a device or a channel. A refusal by an ECU fails
/// its call, and is obtained all the same.
async fn note_reading(bench: &dyn Bench, request: &Request, has_succeeded: bool) {
    let anchors = bench.anchors();
    let Some(reading) = Reading::of(request) else { return };
    if anchors.test_start().is_none()
        || !anchors.with_assertions(|assertions| assertions.lacks_evidence())
    {
        return;
    }
    let has_obtained = match reading {
        Reading::Value => has_succeeded,
        Reading::Traffic { port } => matches!(has_seen_life(bench, port).await, Ok(true)),
    };
    if has_obtained {
        anchors.with_assertions(|assertions| assertions.add_reading());
    }
}

/// Makes a driving call that ran from `began` until `now` the stimulus. One that has failed is a
/// stimulus too if it got as far as a cursor, as a request does that the ECU refuses.
pub fn note_stimulus(
    anchors: &Anchors,
    request: &Request,
    outcome: &Result<Reply, Failure>,
    began: StartPoint,
    now: MonoTime,
) {
    let cursor = match outcome {
        Ok(reply) => reply.cursor().or(Some(began.cursor)),
        Err(failure) => failure.details.get("cursor").and_then(|cursor| cursor.as_u64()).map(Seq),
    };
    if let Some(cursor) = cursor {
        anchors.driven(request.spec().anchor, StartPoint { cursor, ..began }, now);
    }
}

/// Counts an assertion that has passed, and keeps the rig's faults from failing the device.
pub(crate) async fn conclude<T>(
    bench: &dyn Bench,
    assertion: Assertion,
    asked: StartPoint,
    outcome: Result<T, Failure>,
) -> Result<T, Failure> {
    let anchors = bench.anchors();
    match (outcome, assertion) {
        (Err(failure), _) if blames_device(failure.error_type) => {
            let recent = |stimulus: &StartPoint| asked.time.since(stimulus.time) < starts::RECENT;
            let since = anchors.test_start().or(anchors.latest_stimulus().filter(recent));
            Err(rig_faults(bench, since.unwrap_or(asked)).await?.weigh(failure))
        }
        (Err(failure), _) => Err(failure),
        (Ok(passed), Assertion::Proof) => {
            anchors.with_assertions(|assertions| assertions.add_proof());
            Ok(passed)
        }
        (Ok(passed), Assertion::Absence { port }) => {
            let is_needed = anchors.test_start().is_some()
                && !anchors.with_assertions(|assertions| assertions.has_proof());
            let saw_life = !is_needed || has_seen_life(bench, port.as_ref()).await?;
            anchors.with_assertions(|assertions| assertions.add_absence(saw_life));
            Ok(passed)
        }
    }
}

/// What has gone wrong on the rig's own side from `since` until now.
pub async fn rig_faults(bench: &dyn Bench, since: StartPoint) -> Result<RigFaults, Failure> {
    bench.report_lost_sends().await;
    let first = bench.anchors().first_helper().unwrap_or(since.cursor).min(since.cursor);
    let mut faults = RigFaults::since(since.time).with_adapters_of(bench.rig());
    visit_from(bench, first, &mut |event| {
        faults.observe(event);
        ControlFlow::Continue(())
    })
    .await?;
    Ok(faults)
}

async fn has_seen_life(bench: &dyn Bench, port: Option<&Name>) -> Result<bool, Failure> {
    let Some(stimulus) = bench.anchors().latest_stimulus() else { return Ok(false) };
    let StartPoint { cursor, time, .. } = starts::refined(bench, stimulus).await?;
    let is_life = |event: &Event| event.time >= time && is_sign_of_life(event, bench.rig(), port);
    visit_from(bench, cursor, &mut |event| match is_life(event) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    })
    .await
}
