//! What a question about the past is made of: a condition, and the times between which to look.

use std::time::Duration;

use rigd_api::moment::Bounds;
use rigd_frames::{
    Body, CanFrame, CanId, Event, FrameFormat, Gap, GapCause, MonoTime, Name, Origin, Seq,
    WallOffset, WallTime,
};
use rigd_judge::find::Finder;
use rigd_judge::stretch::{Place, Stretch};
use rigd_logfiles::Zone;
use rigd_rigfile::condition::Condition;

use crate::demo;

/// Reads the first two lines as `from` and `to`.
pub fn times(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let mut moments = text.lines().map(|line| line.parse().ok());
    let bounds = Bounds { from: moments.next().flatten(), to: moments.next().flatten() };
    let _ =
        bounds.exact(WallTime::default()..=WallTime::from_timespec(1 << 31, 0), &Zone::default());
}

/// Reads the first line as a condition, and looks for it in events that are made of the rest.
pub fn condition(bytes: &[u8]) {
    let (text, rest) =
        bytes.split_at(bytes.iter().position(|&it| it == b'\n').unwrap_or(bytes.len()));
    let Ok(condition) = Condition::parse(&String::from_utf8_lossy(text), &demo::RIG) else {
        return;
    };
    let (mut seq, mut time) = (Seq::FIRST, MonoTime::default());
    let events =
        Vec::from_iter(rest.as_chunks::<10>().0.iter().map(|&[kind, pause, ref data @ ..]| {
            let (from, origin) = (time, Origin::Device);
            time = time + Duration::from_millis(pause.into());
            let id = CanId::as_logged(u32::from(kind % 8) << 8, false);
            let (resource, body) = match (kind % 8, CanFrame::new(id, FrameFormat::Classic, data)) {
                (0, _) => (
                    "rig",
                    Body::Gap(Gap {
                        cause: GapCause::BusOff,
                        from,
                        to: (kind > 7).then_some(time),
                        lost: None,
                    }),
                ),
                (1..=4, Ok(frame)) => ("can0", Body::Can { frame, origin }),
                _ => ("console", Body::Uart { bytes: data.to_vec(), origin }),
            };
            let resource = resource.parse().unwrap_or_else(|_| Name::rig());
            let event = Event { seq, time, wall_offset: WallOffset::default(), resource, body };
            seq = event.end();
            event
        }));
    let stretch = Stretch { to: Place { seq, time, ..Place::default() }, ..Stretch::default() };
    let mut finder = Finder::new(condition, stretch, 10);
    events.iter().for_each(|event| finder.note_gap(event));
    events.iter().for_each(|event| finder.see(event));
    let found = finder.finish(stretch.to);
    assert!(found.held_for + found.unknown_for <= found.to - found.from + 1e-6, "{found:?}");
}
