//! The transport protocol of J1939 against the kernel's.

use rigd_testkit::{Daemon, Process, column, items, text, wait_for, wait_until, workspace};
use serde_json::json;

use crate::bus::cansend;
use crate::system::{command, exec};

in_guest![the_kernels_j1939_exchanges_1785_bytes_in_both_directions_and_modes];

/// The kernel's J1939 can keep a hold on its interface, whose deletion then never ends. So this is
/// one that the guest has from its start, and that no test deletes.
const BUS: &str = "vcan1";

fn in_hex(bytes: impl Iterator<Item = u8>) -> String {
    bytes.map(|byte| format!("{byte:02x}")).collect()
}

fn the_kernels_j1939_exchanges_1785_bytes_in_both_directions_and_modes() {
    exec("modprobe can-j1939");
    let daemon = Daemon::start(&format!("can.{BUS} = {{}}\npermissions.can_write = true"));
    let script = workspace().join("rigd/tests/guest/python/j1939_node.py");
    let peer = Process::spawn(command("python3").args(["-I", "-S"]).arg(script).arg(BUS));
    daemon.ok("j1939_claim", json!({"bus": BUS, "address": 0x80}));
    wait_until("the kernel's node", || peer.stdout().contains("ready"));

    // A broadcast of this length takes 13 s, so ours and the kernel's go at the same time.
    let cursor = daemon.status()["cursor"].clone();
    let pattern = |modulus: u8| Vec::from_iter((0..modulus).cycle().take(1785));
    for (destination, modulus) in [(0x31, 251), (0xff, 241)] {
        let data = in_hex(pattern(modulus).into_iter());
        let send = json!({"bus": BUS, "pgn": 0xef00, "source": 0x80, "destination": destination, "data": data});
        daemon.ok("j1939_send", send);
        wait_until("the kernel to have it", || peer.stdout().contains(&data));
    }
    let returned = wait_for("both of the kernel's messages", || {
        let read = json!({"bus": BUS, "pgn": 0xef00, "source": 0x31, "cursor": cursor});
        Some(items(&daemon.ok("j1939_read", read)["messages"]).to_vec())
            .filter(|all| all.len() == 2)
    });
    let reversed = in_hex(pattern(251).into_iter().rev());
    assert_eq!(column(&returned, "data"), json!([reversed, reversed]));
    assert_eq!(column(&returned, "destination"), json!([0x80, 0xff]));

    let send = json!({"bus": BUS, "pgn": 0xef00, "destination": 0x32, "data": "00".repeat(9)});
    let unanswered = daemon.client().call("j1939_send", send);
    assert_eq!(unanswered["error_type"], "timeout", "{unanswered}");

    // The kernel aborts a connection whose packets do not come.
    let request =
        json!({"bus": BUS, "id": 0x1cec_31f9, "extended": true, "data": "10090002ff00ef00"});
    let cursor = daemon.ok("can_send", request)["cursor"].clone();
    let aborted = wait_for("the kernel's abort", || {
        let read = json!({"bus": BUS, "pgn": 0xef00, "source": 0xf9, "cursor": cursor});
        let read = daemon.client().call("j1939_read", read);
        (read["ok"] == false && read["error_type"] != "timeout").then_some(read)
    });
    assert_eq!(aborted["error_type"], "j1939_aborted", "{aborted}");
    assert!(text(&aborted["summary"]).contains("0x31 aborted it with reason 3 (timeout)"));

    cansend(BUS, "18EEFF80#0100000000000000");
    daemon.wait_for_status("our node to yield", |status| status["jobs"] == json!([]));
}
