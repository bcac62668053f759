//! `expect`: it finds where to start, and shows the judge the timeline until there is a verdict.

use async_trait::async_trait;
use rigd_api::ops::{Expect, Judgement};
use rigd_api::stream::Start;
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq};
use rigd_judge::expect::{Expectation, Judge};
use rigd_judge::start::{StartPoint, StimulusSearch};
use rigd_rigfile::RigFile;

use crate::bench::{Bench, LeaseRole};
use crate::handler::Handler;
use crate::scan::lead_in;
use crate::timeline::TimelineView;

#[async_trait]
impl Handler for Expect {
    fn check_offline(&self, rig: &RigFile, _: &Name) -> Result<(), Failure> {
        Expectation::new(self, rig).map(drop)
    }

    async fn run(&self, bench: &dyn Bench) -> Result<Judgement, Failure> {
        let expectation = Expectation::new(self, bench.rig())?;
        let is_a_step = bench.lease_role() == LeaseRole::Holder && bench.anchors().is_strict();
        if expectation.longest() > limits::WAIT && !is_a_step {
            let (longest, limit) = (Span(expectation.longest()), Span(limits::WAIT));
            return Err(Failure::invalid_argument(
                format!("this expectation can take {longest}, and the limit of a call is {limit}"),
                "make it a step of a suite, or judge it in parts by passing each `cursor` on",
            ));
        }
        let start = start_of(bench, self, &expectation).await?;
        let mut judge = Judge::new(expectation.clone(), start, &bench.open_gaps());
        if self.since.is_some()
            && start.cursor == Seq::FIRST
            && let Some(gap) = before_recording(bench, start.time).await?
        {
            judge.note_gap(&gap);
        }
        let look_back = judge.look_back();
        lead_in(bench, start.cursor, start.time, look_back, &mut |event| judge.recall(event))
            .await?;
        show_until_ended(bench, &mut judge, start.cursor).await?;
        // When a lease ends the device may be switched off, and its silence then proves nothing.
        bench.check_access()?;
        let judged = judge.finish(bench.wall_offset());
        let may_drive = bench.lease_role() != LeaseRole::Onlooker;
        bench.anchors().judged(&expectation, judged.end, may_drive);
        judged.outcome()
    }
}

async fn start_of(
    bench: &dyn Bench,
    request: &Expect,
    expectation: &Expectation,
) -> Result<StartPoint, Failure> {
    let (end, now) = (bench.end(), bench.now());
    if let Some(cursor) = request.cursor {
        start_at(bench, cursor, bench.anchors().at_cursor(cursor)).await
    } else if let Some(Span(since)) = request.since {
        let cursor = bench.position_at(now - since, bench.settle().await?).await?;
        Ok(StartPoint::at(cursor, now - since))
    } else if let Some(anchor) = bench.anchors().anchor_of(expectation, now) {
        let anchor = start_at(bench, anchor.cursor, Some(anchor)).await?;
        Ok(expectation.start_from(anchor, now))
    } else {
        Ok(StartPoint::at(end, now))
    }
}

/// Where judging from `cursor` begins. `known` is what the anchors remember of that cursor.
pub async fn start_at(
    timeline: &dyn TimelineView,
    cursor: Seq,
    known: Option<StartPoint>,
) -> Result<StartPoint, Failure> {
    let mut search = StimulusSearch::new(cursor, known, timeline.now());
    let end = timeline.settle().await?;
    let mut reader = timeline.reader(Start::Cursor(cursor), end).await?;
    while let Some(batch) = reader.next(end).await? {
        if batch.iter().try_for_each(|event| search.observe(event)).is_break() {
            break;
        }
    }
    Ok(search.start())
}

/// The gap from `from` until the rig first recorded anything, which no event stands for.
async fn before_recording(
    timeline: &dyn TimelineView,
    from: MonoTime,
) -> Result<Option<Event>, Failure> {
    let mut reader = timeline.reader(Start::Cursor(Seq::FIRST), timeline.end()).await?;
    let first_event =
        reader.next(timeline.end()).await?.map_or(MonoTime::MAX, |batch| batch[0].time);
    let began = timeline.started().min(first_event);
    Ok((from < began).then(|| Event {
        seq: Seq::FIRST,
        time: began,
        wall_offset: timeline.wall_offset(),
        resource: Name::rig(),
        body: Body::Gap(Gap { cause: GapCause::DaemonDown, from, to: Some(began), lost: None }),
    }))
}

async fn show_until_ended(
    timeline: &dyn TimelineView,
    judge: &mut Judge,
    cursor: Seq,
) -> Result<(), Failure> {
    let mut reader = timeline.reader(Start::Cursor(cursor), timeline.end()).await?;
    loop {
        // Time can only run out once all that came by then is in, losses included.
        let now = timeline.now();
        let is_due = judge.due() <= now;
        let end = if is_due { timeline.settle().await? } else { timeline.end() };
        while !judge.is_final()
            && let Some(batch) = reader.next(end).await?
        {
            batch.iter().for_each(|event| judge.observe(event));
        }
        if is_due {
            judge.pass_time(now);
            if judge.has_ended() {
                return Ok(());
            }
        }
        if judge.due() > timeline.now() {
            timeline.wait_for_event(end, judge.due()).await;
        }
    }
}
