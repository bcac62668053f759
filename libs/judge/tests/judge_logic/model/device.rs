//! Made-up devices: a level that changes now and then, sent about every 10 ms, with faults.

use proptest::prelude::*;
use rigd_frames::{Event, Origin};

use crate::bench::{frame_from, status};

pub const SNA: u8 = 255;
/// The story begins so long before the time that is judged, in milliseconds.
const LEAD_IN: i64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    Silent,
    WrongChecksum,
    Short,
    /// The rig sends the message too.
    Impostor,
    FrozenCounter,
    SkippedCounter,
}

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub ms: i64,
    pub is_own: bool,
    pub level: u8,
    pub counter: u8,
    pub has_its_checksum: bool,
    pub is_short: bool,
}

#[derive(Clone, Debug)]
pub struct Device {
    /// Whether the DBC gives its message a cycle time, and the rig file a counter and a checksum.
    pub is_declared: bool,
    pub frames: Vec<Frame>,
}

impl Device {
    pub const fn message(&self) -> &'static str {
        if self.is_declared { "Status" } else { "Loose" }
    }

    pub fn events(&self) -> Vec<Event> {
        let event = |frame: &Frame| {
            let mut data = status(frame.counter, frame.level);
            data[0] ^= u8::from(!frame.has_its_checksum);
            let origin = if frame.is_own { Origin::Rig } else { Origin::Device };
            let id = if self.is_declared { 1 } else { 2 };
            frame_from(origin, frame.ms, id, &data[..if frame.is_short { 1 } else { 3 }])
        };
        self.frames.iter().map(event).collect()
    }
}

/// For so many cycles it sends this level, so late, with this fault.
type Stretch = (usize, u8, i64, Option<Fault>);

fn frames_of(stretches: Vec<Stretch>) -> Vec<Frame> {
    let cycles = stretches.into_iter().flat_map(|stretch| std::iter::repeat_n(stretch, stretch.0));
    let (mut frames, mut counter, mut own_counter) = (Vec::new(), 0, 0);
    for (due, (_, level, delay, fault)) in (-LEAD_IN..).step_by(10).zip(cycles) {
        counter += match fault {
            Some(Fault::Silent) => continue,
            Some(Fault::FrozenCounter) => 0,
            Some(Fault::SkippedCounter) => 2,
            _ => 1,
        };
        counter %= 16;
        let has_its_checksum = fault != Some(Fault::WrongChecksum);
        let is_short = fault == Some(Fault::Short);
        let frame =
            Frame { ms: due + delay, is_own: false, level, counter, has_its_checksum, is_short };
        frames.push(frame);
        if fault == Some(Fault::Impostor) {
            own_counter = (own_counter + 1) % 16;
            frames.push(Frame {
                ms: due + 5,
                is_own: true,
                level: 80,
                counter: own_counter,
                ..frame
            });
        }
    }
    frames
}

/// What a lost frame's counter was cannot be known, so a story with a loss has no wrong counters.
pub fn device(with_wrong_counters: bool) -> impl Strategy<Value = Device> {
    use Fault::*;
    let faults = [Silent, Silent, WrongChecksum, Short, Impostor, FrozenCounter, SkippedCounter];
    let faults = faults[..if with_wrong_counters { 7 } else { 5 }].to_vec();
    let level = || prop::sample::select(vec![10, 10, 10, 80, 80, 80, 80, 220, SNA]);
    let fault = prop::option::weighted(0.3, prop::sample::select(faults));
    let stretches = prop::collection::vec((1..9_usize, level(), 0..2_i64, fault), 0..14);
    (any::<bool>(), any::<bool>(), level(), stretches).prop_map(
        |(is_declared, was_off, level, mut stretches)| {
            // Without a cycle time, the frames before the start are what shows the period.
            let fault = (was_off && is_declared).then_some(Silent);
            stretches.insert(0, (LEAD_IN as usize / 10, level, 0, fault));
            Device { is_declared, frames: frames_of(stretches) }
        },
    )
}
