//! Showing a judge the timeline until it has a verdict.

use std::time::Duration;

use rigd_api::ops::{Expect, ExpectKind, Judgement, SpanOrImplied, Verdict};
use rigd_api::stream::Start;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_frames::{Event, MonoTime, Name, Seq};
use rigd_judge::expect::{Expectation, Judge, Judged};
use rigd_judge::start::StartPoint;
use rigd_rigfile::{CanDriver, RigFile, UartDriver};

use crate::bench::Bench;
use crate::scan::lead_in;
use crate::step::rig_faults;
use crate::timeline::EventReader;

/// A source that stamps its data as it is read is this late even when all is well.
const USUAL_LAG: Duration = Duration::from_millis(30);

/// One expectation on its way to a verdict.
pub struct Judging<'a> {
    bench: &'a dyn Bench,
    expectation: Expectation,
    start: StartPoint,
    judge: Judge,
    reader: Box<dyn EventReader + 'a>,
    sources: Vec<Name>,
    /// When the sources had last answered.
    answered: MonoTime,
}

/// It is shown each event before the judge is, and told whether that has a verdict already.
pub type Preview<'a> = dyn FnMut(&Event, bool) + Send + 'a;

impl<'a> Judging<'a> {
    pub async fn begin(
        bench: &'a dyn Bench,
        expectation: Expectation,
        start: StartPoint,
    ) -> Result<Self, Failure> {
        let mut judge = Judge::new(expectation.clone(), start, &bench.open_gaps());
        let look_back = judge.look_back();
        lead_in(bench, start.cursor, start.time, look_back, &mut |event| judge.recall(event))
            .await?;
        // A stimulus begins the text anew, since the device may have restarted or shown a prompt.
        let stimulus = bench.anchors().latest_stimulus().map_or(Seq::FIRST, |it| it.cursor);
        if stimulus < start.cursor {
            let look_back = judge.text_look_back();
            lead_in(bench, start.cursor, start.time, look_back, &mut |event| {
                if event.seq >= stimulus {
                    judge.lead_up(event);
                }
            })
            .await?;
        }
        // Only a start by time can lie before the recording, and the reader then gives a gap.
        let from = match start.cursor == Seq::FIRST && start.time < bench.started() {
            true => Start::Since(bench.now().since(start.time)),
            false => Start::Cursor(start.cursor),
        };
        let reader = bench.reader(from, bench.end()).await?;
        let sources = expectation.subjects().map(|subject| subject.resource.clone()).collect();
        Ok(Self { bench, expectation, start, judge, reader, sources, answered: MonoTime::MIN })
    }

    /// Shows the judge what has come. Returns whether there is a verdict.
    pub async fn catch_up(&mut self, preview: &mut Preview<'_>) -> Result<bool, Failure> {
        let Self { bench, judge, reader, sources, answered, .. } = self;
        // Time can only run out once all that came by then is in, losses included.
        let now = bench.now();
        let is_due = judge.due() <= now;
        let end = if is_due { bench.settle_sources(sources).await? } else { bench.end() };
        *answered = bench.now();
        while !judge.is_final()
            && let Some(batch) = reader.next(end).await?
        {
            for event in batch {
                preview(event, judge.has_ended());
                judge.observe(event);
            }
        }
        if is_due {
            judge.pass_time(now);
        }
        Ok(is_due && judge.has_ended())
    }

    /// Waits until there may be more to show, but not past `latest`.
    pub async fn wait(&mut self, latest: MonoTime) {
        let until = self.judge.due().min(latest);
        if until > self.bench.now() {
            self.bench.wait_for_event(self.reader.cursor(), until).await;
        }
    }

    pub async fn run(&mut self) -> Result<(), Failure> {
        while !self.catch_up(&mut |_, _| {}).await? {
            self.wait(MonoTime::MAX).await;
        }
        Ok(())
    }

    /// Gives the verdict on `request`, which was `asked` then, and moves the caller's place on.
    pub async fn finish(self, request: &Expect, asked: MonoTime) -> Result<Judgement, Failure> {
        let Self { bench, expectation, start, judge, answered, .. } = self;
        let judged = judge.finish(bench.wall_offset());
        let was_late = asked <= judged.end.time && answered.since(judged.end.time) > USUAL_LAG;
        if was_late && judged.judgement.verdict == Verdict::Pass {
            check_late_data(bench, request, &judged, answered).await?;
        }
        if judged.judgement.verdict == Verdict::Pass {
            check_rig_took_part(bench, start, &judged.judgement).await?;
        }
        // When a lease ends the device may be switched off, and its silence then proves nothing.
        bench.check_access()?;
        bench.anchors().judged(&expectation, judged.end);
        let named_its_start =
            request.cursor.is_some() || request.since.is_some() || request.from.is_some();
        judged.outcome().map_err(|failure| match failure.error_type {
            ErrorType::ExpectationFailed if !named_its_start => {
                bench.anchors().explain_pause(start.time, failure)
            }
            _ => failure,
        })
    }
}

/// A rule that lasts is met all too easily by a process that is not there to print anything, or by
/// a device whose adapter has let go of the fault that it was to bear.
async fn check_rig_took_part(
    bench: &dyn Bench,
    start: StartPoint,
    judgement: &Judgement,
) -> Result<(), Failure> {
    let (rig, Judgement { kind, resource, expected, .. }) = (bench.rig(), judgement);
    let reads_a_process = *kind == ExpectKind::Never && rig.process.contains_key(resource);
    if !reads_a_process && (*kind == ExpectKind::Reaches || rig.adapter.is_empty()) {
        return Ok(());
    }
    // This is asked first, so that a process that ends meanwhile is in the audit trail.
    let is_running = bench.is_running(resource);
    let since = bench.anchors().test_start().filter(|test| test.cursor < start.cursor);
    let faults = rig_faults(bench, since.unwrap_or(start)).await?;
    let absence = faults.absence_of(resource, start.time, is_running).filter(|_| reads_a_process);
    let Some(fault) = absence.or(faults.lost_stimulus()) else { return Ok(()) };
    let summary = format!("cannot judge, since {fault}: expected {expected}");
    let cause = "`timeline` shows when each program of the rig was started, and when it ended";
    let unjudged = Judgement { verdict: Verdict::Error, ..judgement.clone() };
    Err(Failure::new(ErrorType::Inconclusive, summary, cause).with_details(&unjudged))
}

/// Whether the data of `resource` gets the time at which rigd has it, and not its own.
fn is_stamped_when_read(rig: &RigFile, resource: &Name) -> bool {
    let is_bridge = rig.can.get(resource).is_some_and(|bus| bus.driver == CanDriver::Bridge);
    let is_modelled = |port: &Name| rig.uart[port].driver == UartDriver::Virtual;
    is_bridge
        || (rig.uart.contains_key(resource) && !(is_modelled(resource) && rig.target.is_empty()))
}

/// What a source hands over late is stamped late, and may yet have come while it was forbidden.
async fn check_late_data(
    bench: &dyn Bench,
    request: &Expect,
    Judged { judgement, end, .. }: &Judged,
    answered: MonoTime,
) -> Result<(), Failure> {
    let lag = Span(answered.since(end.time));
    let plain = Expect { within: None, after: None, ..request.clone() };
    let rest = match judgement.kind {
        _ if !is_stamped_when_read(bench.rig(), &judgement.resource) => return Ok(()),
        ExpectKind::Silence => Expect { silence: Some(lag), ..plain },
        ExpectKind::Never if judgement.signal.is_none() => {
            Expect { never: Some(SpanOrImplied::Span(lag)), ..plain }
        }
        // A signal has to keep coming, so a source that stalls cannot pass for a good one.
        _ => return Ok(()),
    };
    let mut judging = Judging::begin(bench, Expectation::new(&rest, bench.rig())?, *end).await?;
    judging.run().await?;
    if judging.judge.finish(bench.wall_offset()).judgement.verdict != Verdict::Fail {
        return Ok(());
    }
    let (resource, expected) = (&judgement.resource, &judgement.expected);
    let summary = format!(
        "cannot judge, since {resource} was read {lag} late, and what it had then may have come in \
         time: expected {expected}"
    );
    let cause =
        "the bench computer, the bridge or the probe stalled; lessen the load, and try again";
    let unjudged = Judgement { verdict: Verdict::Error, ..judgement.clone() };
    Err(Failure::new(ErrorType::Inconclusive, summary, cause).with_details(&unjudged))
}
