//! DoIP: a virtual ECU against doipclient, the tester against another daemon, and both against tshark.

use std::fs;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;

use rigd_testkit::{Daemon, column, items, run, text, workspace};
use serde_json::{Value, json};

/// A loopback address that is this test's alone, so that it can have the standard's port.
fn own_host(test: u8) -> String {
    let [_, _, high, low] = std::process::id().to_be_bytes();
    format!("127.{}.{high}.{low}", 200 + test)
}

fn ecu(host: &str) -> Daemon {
    Daemon::start(&format!(
        "permissions.uds_read = true
        [ecu.engine.uds]
        doip = {{ address = 0x1001, host = '{host}' }}
        p2 = '30s'
        session_timeout = '5m'
        dids.F190.text = 'RIGDTEST000000001'
        security = {{ seed = '1234', key = 'edcb' }}
        flash.range = '0x8000..0x20000'"
    ))
}

fn messages(daemon: &Daemon) -> Vec<Value> {
    items(&daemon.ok("timeline", json!({"since": "5m", "kinds": ["doip"]}))["events"]).to_vec()
}

#[test]
#[ignore = "needs Python"]
fn doipclient_with_udsoncan_reflashes_a_virtual_ecu() {
    let host = own_host(0);
    let _daemon = ecu(&host);
    let script = workspace().join("rigd/tests/host/python/doip_tester.py");
    let learnt: Value =
        serde_json::from_str(&run(Command::new("python3").arg(script).arg(host)).success())
            .unwrap();
    let vin = "RIGDTEST000000001";
    assert_eq!(
        learnt,
        json!({"vin": vin, "cut_off": "01", "crc": "00", "whole": "00", "same": true})
    );
}

#[test]
#[ignore = "needs tshark"]
fn both_ends_record_the_same_messages_and_tshark_dissects_them() {
    let host = own_host(1);
    let mut ecu = ecu(&host);
    let tester = Daemon::start(&format!(
        "permissions.uds_read = true
        uds.engine = {{ doip = {{ address = 0x1001, host = '{host}' }}, p2 = '30s' }}
        uds.absent = {{ doip = {{ address = 0x1002, host = '{host}' }}, p2 = '30s' }}"
    ));
    let read = json!({"ecu": "engine", "read_did": "F190"});
    assert_eq!(tester.ok("uds_request", read.clone())["text"], "RIGDTEST000000001");
    let refused = tester.client().fails(
        "uds_request",
        json!({"ecu": "absent", "data": "3e00"}),
        "doip_failed",
    );
    assert!(text(&refused["summary"]).contains("the target address is unknown"), "{refused}");
    let recorded = messages(&tester);
    assert_eq!(column(&recorded, "data"), column(&messages(&ecu), "data"));
    assert_eq!(column(&recorded[4..], "resource"), json!(["engine", "absent", "absent"]));

    let (dump, capture) = (tester.bench.path("doip.txt"), tester.bench.path("doip.pcapng"));
    let lines = recorded.iter().map(|message| {
        let bytes =
            text(&message["data"]).as_bytes().chunks(2).map(|pair| str::from_utf8(pair).unwrap());
        let direction = if message["origin"] == "rig" { "I" } else { "O" };
        format!("{direction} 0000 {}\n", Vec::from_iter(bytes).join(" "))
    });
    fs::write(&dump, String::from_iter(lines)).unwrap();
    run(Command::new("text2pcap").args(["-D", "-T", "50000,13400"]).arg(&dump).arg(&capture))
        .success();
    let mut tshark = Command::new("tshark");
    tshark.arg("-r").arg(&capture).args(["-T", "fields", "-E", "separator=,"]);
    for field in
        ["doip.type", "doip.response_code", "doip.target_address", "uds.sid", "_ws.malformed"]
    {
        tshark.args(["-e", field]);
    }
    let dissected = [
        "0x0005,,,,",
        "0x0006,0x10,,,",
        "0x8001,,0x1001,0x22,",
        "0x8002,,0x0e00,,",
        "0x8001,,0x0e00,0x22,",
        "0x8001,,0x1002,0x3e,",
        "0x8003,,0x0e00,,",
    ];
    assert_eq!(Vec::from_iter(run(&mut tshark).success().lines()), dissected);

    ecu.process.kill();
    tester.client().fails("uds_request", read.clone(), "doip_failed");
    ecu.restart();
    tester.ok("uds_request", read);
}

#[test]
fn a_gateway_refuses_what_is_not_doip_and_tells_of_a_port_that_is_taken() {
    let host = own_host(2);
    let _daemon = ecu(&host);
    let unactivated = b"\x02\xfd\x80\x01\0\0\0\x06\x0e\x80\x10\x01\x3e\0";
    for (sent, kind, code) in [
        (&b"GET / HT"[..], 0x00, 0x00),
        (b"\x02\xfd\x80\x01\xff\xff\xff\xff", 0x00, 0x02),
        (b"\x02\xfd\x00\x05\0\0\0\0", 0x00, 0x04),
        (unactivated, 0x03, 0x02),
    ] {
        let (mut stream, mut answer) = (TcpStream::connect((&*host, 13400)).unwrap(), Vec::new());
        stream.write_all(sent).unwrap();
        stream.read_to_end(&mut answer).unwrap();
        assert_eq!((answer[3], answer.last()), (kind, Some(&code)));
    }

    let host = own_host(3);
    let _holder = TcpListener::bind((&*host, 13400)).unwrap();
    let daemon = ecu(&host);
    assert!(text(&daemon.status()["ecus"][0]["problem"]["what"]).contains("cannot listen"));
    daemon.client().fails("uds_request", json!({"data": "3e00"}), "doip_failed");
}
