//! A rig with awkward messages, and the events of made-up devices on it.

use std::path::Path;
use std::sync::LazyLock;

use rigd_api::ops::Request;
use rigd_base::Failure;
use rigd_frames::*;
use rigd_judge::expect::Expectation;
use rigd_rigfile::RigFile;
use serde_json::Value;

const RIG_FILE: &str = r#"
uart.console.driver = "virtual"
[can.can0]
driver = "virtual"
dbc = ["bench.dbc"]
protect.Status = { counter = "Counter", checksum = "Checksum", algorithm = "xor" }
"#;

const DBC: &str = r#"
BO_ 1 Status: 3 Dut
 SG_ Checksum : 0|8@1+ (1,0) [0|0] "" Rig
 SG_ Counter : 8|4@1+ (1,0) [0|0] "" Rig
 SG_ Level : 16|8@1+ (1,0) [0|200] "mm" Rig
BO_ 2 Loose: 3 Dut
 SG_ Level : 16|8@1+ (1,0) [0|200] "mm" Rig
BO_ 3 Cells: 2 Dut
 SG_ Page M : 0|8@1+ (1,0) [0|0] "" Rig
 SG_ Temp m0 : 8|8@1+ (1,0) [0|0] "" Rig
 SG_ Volt m1 : 8|8@1+ (1,0) [0|0] "" Rig
BO_ 4 Sensor: 4 Dut
 SG_ Ratio : 0|32@1- (1,0) [0|0] "" Rig
BO_ 5 Orphan: 2 Dut
 SG_ Plain : 0|8@1+ (1,0) [0|0] "" Rig
 SG_ Paged m1 : 8|8@1+ (1,0) [0|0] "" Rig
BO_ 6 First: 1 Dut
 SG_ One : 0|8@1+ (1,0) [0|0] "" Rig
BO_ 6 Second: 1 Dut
 SG_ Two : 0|8@1+ (1,0) [0|0] "" Rig
BO_ 7 Twice: 2 Dut
 SG_ Same : 0|8@1+ (1,0) [0|0] "" Rig
 SG_ Scaled : 8|8@1+ (1,0) [0|0] "" Rig
BO_ 7 Twice: 2 Dut
 SG_ Same : 0|8@1+ (1,0) [0|0] "" Rig
 SG_ Scaled : 8|8@1+ (2,0) [0|0] "" Rig
BO_ 2566856958 Tyre: 8 Dut
 SG_ Pressure : 0|8@1+ (4,0) [0|0] "kPa" Rig
BA_DEF_ BO_ "VFrameFormat" ENUM "StandardCAN","ExtendedCAN","reserved","J1939PG";
BA_ "VFrameFormat" BO_ 2566856958 3;
BA_ "GenMsgCycleTime" BO_ 1 10;
BA_ "GenMsgCycleTime" BO_ 3 10;
VAL_ 1 Level 255 "SNA" 254 "Fault" ;
SIG_VALTYPE_ 4 Ratio : 1;
"#;

pub static RIG: LazyLock<RigFile> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bench.dbc"), DBC).unwrap();
    std::fs::write(folder.path().join("rig.toml"), RIG_FILE).unwrap();
    RigFile::load(Path::new(&folder.path().join("rig.toml"))).unwrap()
});

pub const fn at(ms: i64) -> MonoTime {
    MonoTime::from_micros(ms * 1000)
}

fn event(ms: i64, resource: &str, body: Body) -> Event {
    let (resource, wall_offset) = (resource.parse().unwrap(), WallOffset::default());
    Event { seq: Seq::FIRST, time: at(ms), wall_offset, resource, body }
}

pub fn frame_from(origin: Origin, ms: i64, id: u32, data: &[u8]) -> Event {
    let frame =
        CanFrame::new(CanId::as_logged(id, id > CanId::MAX_STANDARD), FrameFormat::Classic, data)
            .unwrap();
    event(ms, "can0", Body::Can { frame, origin })
}

pub fn frame(ms: i64, id: u32, data: &[u8]) -> Event {
    frame_from(Origin::Device, ms, id, data)
}

/// The data of `Status`, with a right checksum.
pub const fn status(counter: u8, level: u8) -> [u8; 3] {
    [(counter % 16) ^ level, counter % 16, level]
}

pub fn said(ms: i64, bytes: &[u8]) -> Event {
    event(ms, "console", Body::Uart { bytes: bytes.to_vec(), origin: Origin::Device })
}

pub fn gap(noticed: i64, from: i64, to: i64) -> Event {
    let gap = Gap { cause: GapCause::SocketOverflow, from: at(from), to: Some(at(to)), lost: None };
    event(noticed, "can0", Body::Gap(gap))
}

/// Puts the events in the order of their times, and gives each its position.
pub fn timeline(events: impl IntoIterator<Item = Event>) -> Vec<Event> {
    let (mut events, mut seq) = (Vec::from_iter(events), Seq::FIRST);
    events.sort_by_key(|event| event.time);
    for event in &mut events {
        event.seq = seq;
        seq = event.end();
    }
    events
}

pub fn expectation(arguments: Value) -> Result<Expectation, Failure> {
    let Request::Expect(request) = Request::parse("expect", arguments)? else { unreachable!() };
    Expectation::new(&request, &RIG)
}
