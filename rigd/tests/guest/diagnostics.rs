//! ISO-TP against the kernel's, and a virtual ECU against udsoncan.

use std::fs::{self, File};

use rigd_testkit::{Daemon, Process, run, wait_until, workspace};
use serde_json::{Value, json};

use crate::bus::{BUS, PEER, tunnel, vcan};
use crate::system::command;

in_guest![the_kernels_isotp_exchanges_4095_bytes_each_way, udsoncan_talks_to_a_virtual_ecu];

/// `head`, then bytes whose pattern does not repeat with the frames, as isotprecv prints them.
fn long_message(head: &[u8]) -> String {
    let bytes = head.iter().copied().chain((0..251).cycle()).take(4095);
    bytes.map(|byte| format!("{byte:02X} ")).collect()
}

fn the_kernels_isotp_exchanges_4095_bytes_each_way() {
    let _bus = tunnel();
    let daemon = Daemon::start(&format!(
        "can.{BUS} = {{}}
        permissions = {{ uds_read = true, uds_write = true }}
        [uds.classic]
        request_id = 0x7E0
        response_id = 0x7E8
        block_size = 16
        p2 = '60s'
        [uds.fd]
        request_id = 0x18DA10F1
        response_id = 0x18DAF110
        fd = true
        st_min = '500us'
        padding = false
        p2 = '60s'"
    ));
    let (request, answer) = (long_message(&[0x2e, 1, 2]), long_message(&[0x6e, 1, 2]));
    let answer_file = daemon.bench.path("answer");
    fs::write(&answer_file, &answer).unwrap();
    for (ecu, options, flow, listeners) in [
        ("classic", "-s 7E8 -d 7E0 -p CC:CC -P a", "-b 8 -m F5", "sff"),
        ("fd", "-s 18DAF110 -d 18DA10F1 -L 72:64:0", "-b 0", "eff"),
    ] {
        let mut receiver =
            Process::spawn(&mut command(&format!("isotprecv {options} {flow} {PEER}")));
        wait_until("isotprecv to listen", || {
            let table = fs::read_to_string(format!("/proc/net/can/rcvlist_{listeners}"));
            table.unwrap().contains("isotp")
        });
        let mut client = daemon.client();
        let call =
            client.begin_call("uds_request", json!({"ecu": ecu, "data": request, "timeout": 120}));
        assert_eq!(receiver.finish().success().trim(), request.trim(), "{ecu}");

        let mut sender = command(&format!("isotpsend -b {options} {PEER}"));
        let mut sender = Process::spawn_with(&mut sender, |sender| {
            sender.stdin(File::open(&answer_file).unwrap());
        });
        let result = client.finish_call(call);
        assert_eq!(result["data"], answer.replace(' ', "").to_lowercase(), "{}", result["summary"]);
        sender.finish().success();
    }
    let history = daemon.history(BUS);
    let from_us = |frame: &Value| frame["id"] == 0x7e0 || frame["id"] == 0x18da_10f1;
    assert!(history.frames.iter().all(|frame| from_us(frame) == (frame["origin"] == "rig")));
}

fn udsoncan_talks_to_a_virtual_ecu() {
    let _bus = vcan(BUS);
    let daemon = Daemon::start(&format!(
        "can.{BUS} = {{}}
        permissions = {{ can_write = true, uds_read = true }}
        [ecu.door.uds]
        request_id = 0x7E0
        response_id = 0x7E8
        p2 = '30s'
        dids.F190 = {{ text = 'RIGDTEST000000001', writable = true }}
        dtcs.P0123 = {{ status = 0x08 }}
        answers = [{{ request = '31 01 02 03', response = '71 01 02 03 aa', delay = '100ms' }}]"
    ));
    let script = workspace().join("rigd/tests/guest/python/tester.py");
    let printed = run(command("python3").arg(script).arg(BUS)).success();
    let learnt = json!({
        "vin": "RIGDTEST000000001",
        "refusal": "ServiceNotSupportedInActiveSession",
        "p2_star": 5.0,
        "routine": "aa",
        "dtcs": [[0x01_2300, true]],
        "left": 0,
    });
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), learnt);
    assert_eq!(daemon.ok("uds_request", json!({"read_did": "F190"}))["text"], "WRITTENBYUDSONCAN");
}
