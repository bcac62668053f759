//! The stream that follows the timeline.

use std::time::Duration;

use rigd_api::stream::{Answer, Follow, HEARTBEAT};
use rigd_base::Failure;
use rigd_frames::stored::Packer;
use rigd_frames::{Body, Event, MonoTime, Seq};
use rigd_timeline::Reader;
use tokio::io::AsyncWrite;
use tokio::time::{Instant, timeout_at};

use super::wire::Sender;
use super::{Broken, following, query_of, resources_of};
use crate::hw::Hardware;

/// One message holds about this many positions: frames, or bytes of a port. A client that does not
/// read holds one message in memory and a cursor, and nothing else.
const MESSAGE_POSITIONS: u64 = 8192;

/// Returns the last answer.
pub(super) async fn serve(
    hw: &Hardware,
    request: &Follow,
    sender: &mut Sender<impl AsyncWrite + Unpin>,
) -> Result<Answer, Broken> {
    let (timeline, setup) = (&hw.timeline, hw.setup());
    let resources = resources_of(&setup, &request.resources)?;
    let began = timeline.clock.now();
    let sources = Vec::from_iter(resources.iter().map(|(name, _)| name.clone()));
    let is_only_past = request.duration == Some(Duration::ZERO);
    let present = timeline.settle_sources(if is_only_past { &sources } else { &[] }).await?;
    let mut reader =
        timeline.reader(query_of(request.start, present).of(&request.resources), None).await?;
    sender.send(&following(hw, resources, reader.cursor())).await?;

    let stop_at =
        request.duration.filter(|span| !span.is_zero()).map_or(MonoTime::MAX, |span| began + span);
    let wanted = |event: &Event| {
        (request.resources.is_empty() || request.resources.iter().any(|name| event.concerns(name)))
            && match &event.body {
                Body::Gap(gap) => gap.from <= stop_at,
                _ => event.time <= stop_at,
            }
    };
    let mut packer = Packer::default();
    let begun_earlier = |gap: &&Event| gap.seq < reader.cursor() && wanted(gap);
    timeline.open_gaps().iter().filter(begun_earlier).for_each(|gap| packer.push(gap));

    let (mut end, mut last) = (present, is_only_past);
    let mut heartbeat = Instant::now() + HEARTBEAT;
    loop {
        let caught_up = pack(&mut reader, end, &mut packer, wanted).await?;
        if packer.events() > 0 || Instant::now() >= heartbeat || (last && caught_up) {
            sender
                .send(&Answer::Events { packets: packer.take(), cursor: reader.cursor() })
                .await?;
            heartbeat = Instant::now() + HEARTBEAT;
        }
        if !caught_up {
            continue;
        } else if last {
            return Ok(Answer::End);
        }
        let left = stop_at.since(timeline.clock.now());
        last = left.is_zero();
        end = if last {
            timeline.settle_sources(&sources).await?
        } else {
            let wake = heartbeat.min(Instant::now() + left.min(HEARTBEAT));
            let _ = timeout_at(wake, timeline.grown_past(end)).await;
            timeline.end()
        };
    }
}

/// Packs about one message's worth. Returns whether that was all there is before `end`.
async fn pack(
    reader: &mut Reader<'_>,
    end: Seq,
    packer: &mut Packer,
    wanted: impl Fn(&Event) -> bool,
) -> Result<bool, Failure> {
    let mut positions = 0;
    let stride = end.min(reader.cursor().advanced(Reader::STRIDE));
    while let Some(batch) = reader.next(stride).await? {
        for event in batch.iter().filter(|event| wanted(event)) {
            packer.push(event);
        }
        positions += batch.iter().map(|event| event.body.positions()).sum::<u64>();
        if positions >= MESSAGE_POSITIONS {
            return Ok(false);
        }
    }
    Ok(!(stride..end).contains(&reader.cursor()))
}
