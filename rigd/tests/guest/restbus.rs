//! The restbus as candump sees it.

use std::fs;

use rigd_testkit::{Bench, Daemon, count, items, text, wait_until};
use serde_json::json;

use crate::bus::{BUS, Candump, PEER, Receive, frames_in, tunnel};
use crate::system::exec;

on_both_paths![candump_sees_right_counters_and_checksums];
in_guest![what_the_bus_refuses_is_counted_and_sending_resumes];

const DBC: &str = r#"
BO_ 256 Two: 8 Body
 SG_ Crc : 0|8@1+ (1,0) [0|0] "" Dut
 SG_ Alive : 8|4@1+ (1,0) [0|0] "" Dut
BO_ 512 Plain: 3 Body
 SG_ Level : 0|8@1+ (1,0) [0|0] "" Dut
 SG_ Alive : 8|2@1+ (1,0) [0|0] "" Dut
 SG_ Xor : 16|8@1+ (1,0) [0|0] "" Dut
"#;
/// By counter: the vectors of profile 2 whose source `libs/sim/tests/sending/protect.rs` gives.
const PUBLISHED: &[u8] = b"\x0e\x1b\x98\x31\x0d\x18\x9b\x65\x08\x1d\x9e\x37\x0b\x1e\x9d\xcd";

fn start(receive: Receive) -> Daemon {
    let bench = Bench::new(&receive.rig(&format!(
        "dbc = ['body.dbc']
        protect.Two = {{ counter = 'Alive', checksum = 'Crc', algorithm = 'e2e_p02', data_ids = {:?} }}
        protect.Plain = {{ counter = 'Alive', checksum = 'Xor', algorithm = 'xor' }}",
        Vec::from_iter(1..=16)
    )));
    fs::write(bench.path("body.dbc"), DBC).unwrap();
    let daemon = bench.start();
    daemon.ok("sim_start", json!({"node": "Body", "period": "20ms", "signals": {"Level": 0x50}}));
    daemon
}

fn candump_sees_right_counters_and_checksums(receive: Receive) {
    let _bus = tunnel();
    let candump = Candump::start(PEER);
    let daemon = start(receive);
    let sent = daemon.ok("can_send", json!({"bus": BUS, "id": 1, "count": 50, "timeout": "30s"}));
    assert_eq!(sent["sent"], 50);
    candump.log(130);
    daemon.ok("job_stop", json!({}));
    let recorded = daemon.history(BUS).frames;
    assert!(recorded.iter().all(|frame| frame["origin"] == "rig"));
    let seen = frames_in(&candump.log(recorded.len()));
    assert_eq!(seen.len(), recorded.len());
    let of = |id: &str| Vec::from_iter(seen.iter().filter(|frame| frame.starts_with(id)).cloned());
    assert!(of("100#").len() > 32 && of("200#").len() > 32);
    for (frame, alive) in of("100#").iter().zip((0..16).cycle()) {
        assert_eq!(*frame, format!("100#{:02X}{alive:02X}000000000000", PUBLISHED[alive]));
    }
    for (frame, alive) in of("200#").iter().zip((0..4).cycle()) {
        assert_eq!(*frame, format!("200#50{alive:02X}{:02X}", 0x50 ^ alive));
    }
}

fn what_the_bus_refuses_is_counted_and_sending_resumes() {
    let bus = tunnel();
    let daemon = start(Receive::PacketRing);
    exec(&format!("ip link set {BUS} down"));
    let status = daemon.wait_for_status("refusals", |it| count(&it["restbus"][0]["refused"]) > 0);
    assert!(text(&status["summary"]).contains("dut refused"), "{status}");
    drop(bus);
    let _bus = tunnel();
    Candump::start(PEER).log(10);
    let cursor = daemon.status()["cursor"].clone();
    wait_until("frames of the rig on the new interface", || {
        let read = daemon.ok("can_read", json!({"bus": BUS, "cursor": cursor}));
        items(&read["frames"]).iter().any(|frame| frame["origin"] == "rig")
    });
}
