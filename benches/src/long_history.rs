//! A long recording of two busy buses and a console, as the recorder would have written it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::time::Duration;

use rigd_frames::{
    Action, Body, CanFrame, CanId, Event, FrameFormat, MonoTime, Name, Origin, Outcome, Seq,
    WallOffset, WallTime,
};
use rigd_logfiles::recording::ColumnWriter;
use rigd_testkit::{Bench, Daemon};

use crate::traffic::{self, Traffic};

/// Each of the two buses has this many frames a second, which makes 400 million a day.
const RATE: f64 = 2315.0;
const LINE_EVERY: Duration = Duration::from_millis(125);
/// These are the recorder's.
const SYNC_EVERY: Duration = Duration::from_millis(940);
const SEGMENT_BYTES: u64 = 16 << 20;
/// The recording's clock is past this computer's uptime, so the daemon carries it on with no step.
const AHEAD: Duration = Duration::from_secs(4000 * 86_400);
/// One frame, one line of the console and one action are like no other.
pub const RARE_ID: u32 = 0x7ab;
pub const RARE_TEXT: &str = "HardFault";

/// Starts a daemon on a recording of so many frames, and shows `visit` each event.
pub fn daemon_with(
    frames: usize,
    mut visit: impl FnMut(&Event) -> anyhow::Result<()>,
) -> anyhow::Result<Daemon> {
    let dbc = traffic::corpus("dbc/vehicle_drive.dbc")?;
    let bench = Bench::new(&format!(
        "can.can0 = {{ driver = 'virtual', dbc = [{dbc:?}] }}\ncan.can1.driver = 'virtual'\n\
         uart.console.driver = 'virtual'\nrecorder.max_size = '16GiB'"
    ));
    let folder = bench.state().join("recordings");
    fs::create_dir_all(&folder)?;
    let (mut segment, mut synced) = (None, MonoTime::default());
    for event in events(frames)? {
        visit(&event)?;
        let mut writer = match segment.take() {
            Some(writer) => writer,
            None => {
                let file = File::create(folder.join(format!("{:016}.mcap", event.seq.0)))?;
                Box::new(ColumnWriter::new(file, BTreeMap::new())?)
            }
        };
        writer.write(&event)?;
        if event.time.since(synced) >= SYNC_EVERY {
            synced = event.time;
            writer.flush()?;
            if writer.output().metadata()?.len() >= SEGMENT_BYTES {
                writer.finish()?.sync_all()?;
                continue;
            }
        }
        segment = Some(writer);
    }
    segment.map(|writer| writer.finish()?.sync_all()).transpose()?;
    Ok(bench.start())
}

/// The events end at the present.
fn events(frames: usize) -> anyhow::Result<impl Iterator<Item = Event>> {
    let drive = Traffic::drive()?.at_rate(RATE);
    let (buses, console): ([Name; 2], Name) =
        (["can0".parse()?, "can1".parse()?], "console".parse()?);
    let length = Duration::from_secs_f64(frames as f64 / RATE / 2.0);
    let wall_offset = WallOffset::between(WallTime::now(), MonoTime::default() + AHEAD + length);
    let origin = Origin::Device;
    let line = move |text: String| Body::Uart { bytes: (text + "\r\n").into_bytes(), origin };
    let frame = CanFrame::new(CanId::new(RARE_ID, false)?, FrameFormat::Classic, &[0xde, 0xad])?;
    let (tool, caller, arguments) = ("can_send".into(), "uid 0".into(), "{}".into());
    let action = Action { tool, caller, arguments, outcome: Outcome::Allowed };
    let mut rare = vec![
        (buses[0].clone(), Body::Can { frame, origin }),
        (console.clone(), line(format!("{RARE_TEXT} at 0x0800BEEF"))),
        (buses[0].clone(), Body::Action(Box::new(action))),
    ];
    // The buses are at different places of the drive. Each has its next frame and that frame's time.
    let mut next = [(0, MonoTime::default()), (drive.len() / 2, MonoTime::default())];
    let (mut seq, mut sent, mut lines) = (Seq::FIRST, 0, 0);
    Ok(std::iter::from_fn(move || {
        let bus = usize::from(next[1].1 < next[0].1);
        let (index, time) = next[bus];
        let (resource, body) = if sent == frames {
            return None;
        } else if sent >= frames / 100 * 99 && !rare.is_empty() {
            rare.pop()?
        } else if time >= MonoTime::default() + LINE_EVERY * lines {
            lines += 1;
            let (seconds, tenths, volts) = (lines / 8, lines % 10, lines % 7);
            let text =
                format!("status: up {seconds} s; temp 24.{tenths} C; supply 12.0{volts} V; ok");
            (console.clone(), line(text))
        } else {
            (next[bus], sent) = ((index + 1, time + drive.get(index + 1).0), sent + 1);
            (buses[bus].clone(), Body::Can { frame: drive.get(index).1, origin })
        };
        let event = Event { seq, time: time + AHEAD, wall_offset, resource, body };
        seq = event.end();
        Some(event)
    }))
}
