//! `find` and `stats` against plain scans of seeded traffic, with gaps and signals that stop.
//!
//! Events come at multiples of 4 ms, gaps begin and end 1 ms after one, and an inner `for` lasts
//! 2 ms more than one. So the models need no rule for what happens at the same time.

mod find;
mod stats;
mod times;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;
use std::task::{Context, Poll, Waker};

use proptest::prelude::*;
use rigd_api::moment::Moment;
use rigd_bench::past::{Past, Source};
use rigd_frames::{Body, CanFrame, CanId, FrameFormat, Gap, GapCause, Origin, WallTime};
use rigd_rigfile::RigFile;
use rigd_signals::Database;

use crate::scripted::{Scripted, at, event};

const END: i64 = 600;
/// The value of a signal that stands for "not available".
const SNA: u8 = 255;
const DBC: &str = r#"
BO_ 1 A: 2 N
 SG_ X : 0|8@1+ (1,0) [0|100] "" N
BO_ 2 B: 2 N
 SG_ Y : 0|8@1+ (1,0) [0|100] "" N
BA_DEF_ BO_ "GenMsgCycleTime" INT 0 1000;
BA_ "GenMsgCycleTime" BO_ 1 12;
BA_ "GenMsgCycleTime" BO_ 2 20;
"#;

static RIG: LazyLock<RigFile> = LazyLock::new(|| {
    let text = "can.can0 = { driver = 'virtual', bitrate = 125000 }\nuart.tty.driver = 'virtual'";
    let mut rig = RigFile::parse(text, Path::new("rig.toml")).unwrap();
    let (database, _) = Database::parse(DBC.as_bytes(), Path::new("a.dbc")).unwrap();
    rig.catalog.insert("can0".parse().unwrap(), database);
    rig
});

#[derive(Clone, Copy, Debug, PartialEq)]
enum Came {
    Frame { id: u32, data: [u8; 2] },
    Panic,
}

#[derive(Clone, Debug)]
struct Loss {
    resource: &'static str,
    from: i64,
    to: i64,
    /// How long after its end it is recorded.
    delay: i64,
}

#[derive(Clone, Debug)]
struct World {
    came: BTreeMap<i64, Came>,
    losses: Vec<Loss>,
}

fn frame(id: u32, data: &[u8]) -> CanFrame {
    CanFrame::new(CanId::as_logged(id, false), FrameFormat::Classic, data).unwrap()
}

impl World {
    fn losses_of(&self, resource: &str) -> impl Iterator<Item = &Loss> {
        self.losses.iter().filter(move |loss| [resource, "rig"].contains(&loss.resource))
    }

    fn bench(&self, batch: usize) -> Scripted {
        let origin = Origin::Device;
        let came = self.came.iter().map(|(&ms, came)| match came {
            Came::Frame { id, data } => {
                (ms, event(ms, "can0", Body::Can { frame: frame(*id, data), origin }))
            }
            Came::Panic => {
                (ms, event(ms, "tty", Body::Uart { bytes: b"a panic!\n".to_vec(), origin }))
            }
        });
        let gaps = self.losses.iter().map(|&Loss { resource, from, to, delay }| {
            let gap =
                Gap { cause: GapCause::RingOverrun, from: at(from), to: Some(at(to)), lost: None };
            let recorded = (to + delay).min(END - 1);
            (recorded, event(recorded, resource, Body::Gap(gap)))
        });
        let bench = Scripted::new(came.chain(gaps).collect(), 0..0, batch);
        bench.go_on_to(at(END));
        bench
    }
}

/// Each message is sent in stints, with a value for each. Some stints are silent.
fn worlds() -> impl Strategy<Value = World> {
    let value = prop_oneof![3 => Just(Some(10)), 4 => Just(Some(90)), 1 => Just(Some(SNA)), 2 => Just(None)];
    let stints = prop::collection::vec((1..9_usize, value, any::<u8>()), 50);
    let rare = prop::collection::vec((1..END / 4, any::<bool>()), 0..8);
    let resource = prop::sample::select(vec!["can0", "can0", "tty", "rig"]);
    let loss = (resource, 0..END / 4 - 20, 0..15_i64, 0..200_i64).prop_map(
        |(resource, from, length, delay)| Loss {
            resource,
            from: 4 * from + 1,
            to: 4 * (from + length) + 1,
            delay,
        },
    );
    ([stints.clone(), stints], rare, prop::collection::vec(loss, 0..4)).prop_map(
        |([a, b], rare, losses)| {
            let mut came = BTreeMap::new();
            for (id, stints, first, period) in [(1, a, 0, 12), (2, b, 4, 20)] {
                let values = stints
                    .into_iter()
                    .flat_map(|(count, value, other)| vec![(value, other); count]);
                for (ms, (value, other)) in (first..END).step_by(period).zip(values) {
                    came.extend(value.map(|value| (ms, Came::Frame { id, data: [value, other] })));
                }
            }
            for (slot, is_text) in rare {
                came.insert(
                    4 * slot,
                    if is_text { Came::Panic } else { Came::Frame { id: 3, data: [0, 0] } },
                );
            }
            World { came, losses }
        },
    )
}

fn spans() -> impl Strategy<Value = (i64, i64)> {
    let some = (0..END / 8, END / 8 + 1..END / 4).prop_map(|(from, to)| (4 * from, 4 * to));
    prop_oneof![Just((0, END)), some]
}

fn moment(ms: i64) -> Option<Moment> {
    Some(Moment::at(WallTime::from_micros(ms * 1000)))
}

fn millis(seconds: f64) -> i64 {
    (seconds * 1e3).round() as i64
}

fn source(past: &dyn Past) -> Source<'_> {
    Source { past, rig: &RIG, links: BTreeMap::new() }
}

fn at_once<T>(call: impl Future<Output = T>) -> T {
    match std::pin::pin!(call).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => panic!("nothing here waits"),
    }
}
