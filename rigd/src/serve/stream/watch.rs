//! The stream that waits for a client's trigger.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_api::stream::{Answer, Fired, HEARTBEAT, Interval, Watch};
use rigd_base::values::Span;
use rigd_base::{Failure, limits};
use rigd_frames::stored::Packer;
use rigd_frames::{Body, Event, MonoTime};
use tokio::io::AsyncWrite;
use tokio::time::{Instant, timeout};

use super::wire::Sender;
use super::{Broken, following, query_of, resources_of};
use crate::control::trigger::Watcher;
use crate::hw::Hardware;

/// How soon on a silent rig it is noticed that a port has fallen quiet.
const TURN: Duration = Duration::from_millis(100);
/// The cursor lags by this many heartbeats, so that a client that reconnects in the middle of a
/// match still gets it.
const LAG: usize = 3;
/// The events of a source that has stalled can come this much out of order.
const LATE: Duration = Duration::from_secs(5);

/// Returns the last answer.
pub(super) async fn serve(
    hw: &Hardware,
    Watch { follow, condition, pre, post }: &Watch,
    sender: &mut Sender<impl AsyncWrite + Unpin>,
) -> Result<Answer, Broken> {
    let (timeline, setup) = (&hw.timeline, hw.setup());
    if *pre.max(post) > limits::TRIGGER_WINDOW {
        let limit = Span(limits::TRIGGER_WINDOW);
        let summary = format!("a window reaches at most {limit} to each side of its trigger");
        return Err(Failure::invalid_argument(summary, "lower --pre or --post").into());
    }
    let resources = resources_of(&setup, &follow.resources)?;
    let condition = Watcher::condition(condition, &setup.file).await?;
    let give_up = follow.duration.map_or(MonoTime::MAX, |span| timeline.clock.now() + span);
    let reader = timeline.reader(query_of(follow.start, timeline.settle().await?), None).await?;
    let mut watcher = Watcher::new(timeline, reader, condition);
    let cursor = watcher.cursor();
    sender.send(&following(hw, resources, cursor)).await?;

    let (mut gaps, mut cursors) = (Packer::default(), VecDeque::from([cursor; LAG]));
    let mut heartbeat = Instant::now() + HEARTBEAT;
    let in_time = |event: &&Event| matches!(event.body, Body::Gap(gap) if gap.from <= give_up);
    loop {
        let last = timeline.clock.now() >= give_up;
        if last {
            timeline.settle_sources(watcher.resources()).await?;
        }
        let (end, complete) = timeline.extent();
        loop {
            let seen = watcher.step(end, if last { give_up } else { complete }, last).await?;
            if let Some(firing) = seen.firings.into_iter().find(|firing| firing.time <= give_up) {
                let window = Interval::around(firing.time, *pre, *post);
                let beyond = window.to() + LATE;
                let past = if beyond < complete {
                    Some(timeline.position_at(beyond, end).await?)
                } else {
                    None
                };
                return Ok(Answer::Fired(Fired {
                    on: firing.on,
                    seq: firing.seq,
                    wall_micros: firing.wall_offset.to_wall(firing.time).as_micros(),
                    window,
                    start: timeline.position_at(window.from(), firing.seq).await?,
                    left: window.to().since(timeline.clock.now()),
                    end: past,
                }));
            }
            seen.gaps.iter().filter(in_time).for_each(|gap| gaps.push(gap));
            let done = last && seen.caught_up;
            if done || Instant::now() >= heartbeat {
                cursors.push_back(watcher.cursor());
                let cursor = cursors.pop_front().filter(|_| !done).unwrap_or(watcher.cursor());
                sender.send(&Answer::Events { packets: gaps.take(), cursor }).await?;
                heartbeat = Instant::now() + HEARTBEAT;
            }
            if done {
                return Ok(Answer::End);
            } else if seen.caught_up {
                break;
            }
        }
        let _ =
            timeout(give_up.since(timeline.clock.now()).min(TURN), timeline.grown_past(end)).await;
    }
}
