//! `uds_request`, against a virtual ECU and against frames that a bridge is told to deliver.

use std::fs;

use rigd_testkit::{Daemon, column, items, text, wait_until};
use serde_json::{Value, json};

use crate::support::{bridge_requests, lease, mock_bridge};

const TOOL: &str = "uds_request";
const ALL: &str = "uds_read = true, uds_write = true, uds_reset = true, uds_program = true";

/// The virtual ECU `door`, and the address of one that is not there.
fn door(permissions: &str, more: &str) -> Daemon {
    Daemon::start(&format!(
        "can.can0.driver = 'virtual'
        power.door = {{ driver = 'virtual', safe = true }}
        permissions = {{ channel_write = true, {permissions} }}
        uds.absent = {{ request_id = 0x700, response_id = 0x708, p2 = '20ms', frame_timeout = '20ms' }}
        ecu.door.power = 'door'
        [ecu.door.uds]
        request_id = 0x7E0
        response_id = 0x7E8
        dids.F190 = {{ text = 'RIGDTEST000000001  ' }}
        dids.0101 = {{ hex = '{}', writable = true }}
        dtcs = {{ P0123 = {{ status = 0x09 }}, U0100-87 = {{ status = 0x50 }} }}
        answers = [
            {{ request = '31 01 02 03', response = '71 01 02 03', delay = '100ms' }},
            {{ request = '31 01 02 04', response = '71 01 02 04', delay = '5m' }},
        ]
        {more}",
        "00".repeat(5000)
    ))
}

fn ask(daemon: &Daemon, mut arguments: Value) -> Value {
    arguments["ecu"] = "door".into();
    daemon.client().call(TOOL, arguments)
}

fn requests_sent(daemon: &Daemon) -> Vec<String> {
    let frames = daemon.history("can0").frames;
    let ours = frames.iter().filter(|frame| frame["origin"] == "rig");
    ours.map(|frame| text(&frame["data"]).to_owned()).collect()
}

#[test]
fn the_helpers_read_write_and_decode() {
    let daemon = door(ALL, "block_size = 32\nfd = true");
    let vin = ask(&daemon, json!({"read_did": "f190"}));
    assert_eq!(vin["text"], "RIGDTEST000000001", "{vin}");
    assert_eq!(
        ask(&daemon, json!({"data": "22 F1 90"}))["data"],
        format!("62f190{}", text(&vin["value"]))
    );

    let write = json!({"write_did": 0x101, "value": "a5".repeat(5000)});
    let refusal = ask(&daemon, write.clone());
    assert_eq!(
        ["error_type", "nrc_name", "data"].map(|key| text(&refusal[key])),
        ["negative_response", "serviceNotSupportedInActiveSession", "7f2e7f"]
    );
    ask(&daemon, json!({"session": "extended"}));
    assert_eq!(ask(&daemon, write.clone())["data"], "6e0101");
    assert_eq!(ask(&daemon, json!({"read_did": "0101"}))["value"], write["value"]);

    let stored = json!([{"code": "P0123", "status": 9, "flags": ["testFailed", "confirmedDTC"]}]);
    assert_eq!(ask(&daemon, json!({"read_dtcs": true}))["dtcs"], stored);
    let all = ask(&daemon, json!({"read_dtcs": true, "status_mask": 255}));
    assert_eq!(column(items(&all["dtcs"]), "code"), json!(["P0123", "U0100-87"]));
    ask(&daemon, json!({"clear_dtcs": true}));
    assert_eq!(ask(&daemon, json!({"read_dtcs": true}))["summary"], "door has no trouble codes");
}

#[test]
fn an_answer_is_held_to_what_is_expected() {
    let daemon = door(ALL, "");
    let vin = |expect| json!({"read_did": "F190", "expect": expect});
    let codes = |expect| json!({"read_dtcs": true, "status_mask": 255, "expect": expect});
    let unknown = |expect| json!({"read_did": "1234", "expect": expect});
    for call in [
        vin(json!({"text": "RIGDTEST000000001", "data": "62 f1 9? * 31 20 20"})),
        json!({"data": "22f190", "expect": {"text": "RIGDTEST000000001"}}),
        codes(json!({"dtcs": ["U0100"], "no_dtcs": ["P0562", "U0100-00"]})),
        json!({"read_dtcs": true, "status_mask": 128, "expect": {"no_dtcs": true}}),
        unknown(json!({"nrc": 0x31})),
        unknown(json!({"nrc": "requestOutOfRange"})),
        unknown(json!({"data": "7f 22 ??"})),
    ] {
        let answer = ask(&daemon, call);
        assert!(text(&answer["summary"]).ends_with(", as expected"), "{answer}");
    }
    for (call, summary) in [
        (vin(json!({"text": "RIGDTEST"})), r#"but it answered "RIGDTEST000000001""#),
        (vin(json!({"data": "62 f1 90"})), "to answer 62 f1 90, but it answered 62f19052"),
        (vin(json!({"data": "52 49 *"})), "must begin with the service's byte"),
        (vin(json!({"nrc": "31"})), "refuse with requestOutOfRange (0x31), but it answered"),
        (unknown(json!({"nrc": "0x33"})), "but it refused with requestOutOfRange"),
        (codes(json!({"dtcs": ["P0123", "U0100-88"]})), "have U0100-88, but it has P0123, U0"),
        (codes(json!({"no_dtcs": ["U0100"]})), "without U0100, but it has U0100-87"),
        (codes(json!({"no_dtcs": true})), "have no trouble codes, but it has P0123"),
    ] {
        let failure = ask(&daemon, call);
        assert_eq!(failure["error_type"], "expectation_failed", "{failure}");
        assert!(text(&failure["summary"]).contains(summary), "{failure}");
    }
    assert_eq!(ask(&daemon, unknown(json!({"data": "?? *"})))["error_type"], "negative_response");

    let refused = ask(&daemon, json!({"session": 0x7e, "expect": {"nrc": 0x12}}));
    assert_eq!((&refused["ok"], &refused["job"]), (&json!(true), &Value::Null), "{refused}");
}

#[test]
fn an_expectation_that_cannot_judge_is_refused_and_nothing_is_sent() {
    let daemon = door(ALL, "");
    for call in [
        json!({"read_dtcs": true, "expect": {}}),
        json!({"read_dtcs": true, "expect": {"dtcs": []}}),
        json!({"read_dtcs": true, "expect": {"no_dtcs": []}}),
        json!({"read_dtcs": true, "expect": {"no_dtcs": false}}),
        json!({"read_dtcs": true, "expect": {"no_dtcs": ["X0100"]}}),
        json!({"read_dtcs": true, "expect": {"text": "a"}}),
        json!({"read_dtcs": true, "status_mask": 0, "expect": {"no_dtcs": true}}),
        json!({"clear_dtcs": true, "expect": {"no_dtcs": true}}),
        json!({"read_did": "F190", "expect": {"text": "a", "nrc": 0x31}}),
        json!({"read_did": "F190", "expect": {"nrc": 0x78}}),
        json!({"read_did": "F190", "expect": {"nrc": "reserved"}}),
        json!({"data": "3e80", "expect": {"data": "7e00"}}),
    ] {
        assert_eq!(ask(&daemon, call.clone())["error_type"], "invalid_argument", "{call}");
    }
    assert_eq!(requests_sent(&daemon), [""; 0]);
}

#[test]
fn each_way_of_not_answering_is_named() {
    let daemon = door(ALL, "");
    for (arguments, summary) in [
        (json!({"ecu": "absent", "read_did": "F190"}), "did not answer ReadDataByIdentifier"),
        (json!({"ecu": "absent", "data": "22".repeat(9)}), "no flow control"),
        (
            json!({"ecu": "door", "data": "31010204", "timeout": "500ms"}),
            "still saying response-pending",
        ),
    ] {
        let failure = daemon.client().fails(TOOL, arguments, "timeout");
        assert!(text(&failure["summary"]).contains(summary), "{failure}");
    }
    assert_eq!(daemon.ok(TOOL, json!({"ecu": "absent", "data": "3e80"}))["data"], "");
}

#[test]
fn requests_and_tester_present_take_turns() {
    let daemon = door(ALL, "tester_present = '10ms'");
    ask(&daemon, json!({"session": "extended"}));
    let mut client = daemon.client();
    let slow = json!({"ecu": "door", "data": "31010203"});
    for call in [(); 4].map(|()| client.begin_call(TOOL, slow.clone())) {
        let answer = client.finish_call(call);
        assert_eq!((text(&answer["data"]), &answer["pending"]), ("71010203", &json!(1)));
    }
    let busy = |frame: &Value| text(&frame["data"]).starts_with("037f3e21");
    assert!(!daemon.history("can0").frames.iter().any(busy));
}

#[test]
fn a_session_is_kept_alive_until_another_a_reset_a_lease_or_silence() {
    let daemon = door(ALL, "tester_present = '20ms'\np2 = '200ms'");
    let jobs = || column(items(&daemon.status()["jobs"]), "id");
    let enter = || ask(&daemon, json!({"session": "extended"}))["job"].clone();
    enter();
    let second = enter();
    assert_eq!(jobs(), json!([second]));
    let presences = || requests_sent(&daemon).iter().filter(|it| it.starts_with("023e00")).count();
    wait_until("tester-present", || presences() >= 3);
    for ending in [json!({"data": "1001"}), json!({"reset": "hard"})] {
        enter();
        assert_eq!(ask(&daemon, ending)["ok"], true);
        assert_eq!(jobs(), json!([]));
    }
    wait_until("the ECU to be back", || enter().is_number());
    let token = lease(&daemon, "somebody", "1m");
    assert_eq!(jobs(), json!([]));
    daemon.ok("lease_release", json!({"lease": token}));

    wait_until("a session", || enter().is_number());
    daemon.ok("channel_set", json!({"channel": "door.on", "value": false}));
    wait_until("the job to give up", || jobs() == json!([]));
    assert!(daemon.ok("last_error", json!({})).to_string().contains("tester-presents unanswered"));
}

#[test]
fn a_request_without_its_own_permission_sends_nothing() {
    let daemon = door("can_write = true, uds_read = ['door'], uds_program = true", "");
    for (arguments, missing) in [
        (json!({"ecu": "absent", "data": "22f190"}), "uds_read on absent"),
        (json!({"ecu": "door", "data": "2e010100"}), "uds_write on door"),
        (json!({"ecu": "door", "clear_dtcs": true}), "uds_write"),
        (json!({"ecu": "door", "data": "1181"}), "uds_reset"),
        (json!({"ecu": "door", "data": "ba"}), "uds_write"),
    ] {
        let refusal = daemon.client().fails(TOOL, arguments, "permission_denied");
        assert!(text(&refusal["summary"]).contains(missing), "{refusal}");
    }
    assert_eq!(requests_sent(&daemon), [""; 0]);
    assert_eq!(ask(&daemon, json!({"session": "programming"}))["ok"], true);

    let listener = Daemon::start(
        "can.can0 = { driver = 'virtual', listen_only = true }
        uds.engine = { request_id = 0x7E0, response_id = 0x7E8 }
        permissions.uds_read = true",
    );
    let refusal = listener.client().fails(TOOL, json!({"data": "3e00"}), "permission_denied");
    assert_eq!(refusal["summary"], "can0 is listen-only");
}

#[test]
fn arguments_that_make_no_one_request_are_refused() {
    let daemon = door(ALL, "");
    for arguments in [
        json!({}),
        json!({"data": ""}),
        json!({"data": "22".repeat(65_537)}),
        json!({"data": "3e00", "read_dtcs": true}),
        json!({"write_did": "0101"}),
        json!({"read_did": "0101", "value": "00"}),
        json!({"read_did": 65_536}),
        json!({"session": "sport"}),
    ] {
        assert_eq!(ask(&daemon, arguments)["error_type"], "invalid_argument");
    }
}

#[test]
#[ignore = "needs Python"]
fn on_a_bridge_a_gap_is_never_hidden_nor_blamed_on_the_ecu() {
    let daemon = Daemon::start(&format!(
        "can.body = {{ driver = 'bridge', command = {} }}
        uds.engine = {{ request_id = 0x7E0, response_id = 0x7E8, p2 = '1m' }}
        permissions.uds_read = true",
        mock_bridge()
    ));
    let from = |id: u32, data: &str| json!({"id": id, "data_hex": data});
    let (first, third, lost) = (from(0x7e8, "102062f190000000"), from(0x7e8, "2200"), json!("?"));
    for (frames, error_type, gaps) in [
        (json!([lost, from(0x7e8, "0462f19001")]), Value::Null, 1),
        (json!([first, third]), json!("isotp_failed"), 0),
        (json!([first, lost, third]), json!("inconclusive"), 1),
        (json!([from(0x7e0, "0322f191"), from(0x7e8, "037f2231")]), json!("inconclusive"), 0),
    ] {
        let (mut client, before) = (daemon.client(), bridge_requests(&daemon).len());
        let call = client.begin_call(TOOL, json!({"read_did": "F190"}));
        wait_until("the request", || bridge_requests(&daemon).len() > before);
        fs::write(daemon.bench.path("new"), frames.to_string()).unwrap();
        fs::rename(daemon.bench.path("new"), daemon.bench.path("inbox")).unwrap();
        let result = client.finish_call(call);
        assert_eq!(
            (&result["error_type"], items(&result["gaps"]).len()),
            (&error_type, gaps),
            "{result}"
        );
    }
}

/// Two ECUs that one functional request reaches, with these keys for each of them.
fn car(engine: &str, gearbox: &str, permissions: &str) -> Daemon {
    Daemon::start(&format!(
        "can.can0.driver = 'virtual'
        permissions = {{ uds_read = true, {permissions} }}
        [ecu.engine.uds]
        {engine}
        key_program = ['sh', '-c', 'echo $1$0$0']
        security = {{ level = 3, seed = '1234', key = '123433' }}
        dids.F190.text = 'RIGDTEST000000001'
        answers = [
            {{ request = '01 0c', response = '41 0c 1a f8' }},
            {{ request = '03', response = '43 01 01 43' }},
            {{ request = '09 02', response = '49 02 01 56 49 4e 31 32 33 34 35' }},
        ]
        [ecu.gearbox.uds]
        {gearbox}
        p2 = '200ms'
        dids.F190.text = 'RIGDTEST000000002'"
    ))
}

#[test]
fn a_functional_request_reaches_each_ecu_in_every_kind_of_addressing() {
    let ids =
        |request: u32, response: u32| format!("request_id = {request}\nresponse_id = {response}");
    let extended = |address: u32| {
        let keys = "response_address = 0xF1\nfunctional_address = 0xDF";
        format!("{}\nrequest_address = {address}\n{keys}", ids(0x6f1, 0x600 + address))
    };
    for (engine, gearbox) in [
        (ids(0x7e0, 0x7e8), ids(0x7e1, 0x7e9)),
        (ids(0x18da_10f1, 0x18da_f110), ids(0x18da_18f1, 0x18da_f118)),
        (extended(0x12), extended(0x18)),
    ] {
        let daemon = car(&engine, &gearbox, "uds_reset = ['engine']");
        let mut client = daemon.client();
        let vins = client.ok(TOOL, json!({"functional": true, "read_did": "F190"}));
        assert!(text(&vins["answers"]["engine"]).ends_with("31"), "{vins}");
        assert!(text(&vins["answers"]["gearbox"]).ends_with("32"), "{vins}");
        let same = json!({"functional": true, "read_did": "F190", "expect": {"text": "RIGDTEST000000001"}});
        client.fails(TOOL, same, "expectation_failed");
        let rpm = client.ok(TOOL, json!({"functional": true, "obd": "rpm"}));
        assert_eq!(
            (&rpm["number"], &rpm["answers"]),
            (&json!(1726.0), &json!({"engine": "410c1af8"}))
        );
        client.fails(TOOL, json!({"functional": true, "ecu": "gearbox", "obd": "rpm"}), "timeout");
        client.fails(
            TOOL,
            json!({"functional": true, "ecu": "engine", "reset": "hard"}),
            "permission_denied",
        );
        client.fails(
            TOOL,
            json!({"functional": true, "data": "22f190f191f192f193"}),
            "invalid_argument",
        );
    }
}

#[test]
fn obd_is_judged_by_name_and_a_key_program_unlocks() {
    let daemon = car(
        "doip = { address = 1, port = 0 }\np2 = '30s'",
        "doip = { address = 2, port = 0 }",
        "uds_write = true",
    );
    let ask = |mut call: Value| {
        call["ecu"] = "engine".into();
        daemon.client().call(TOOL, call)
    };
    for (obd, expect, is_right) in [
        ("rpm", json!({"min": 1700, "max": 1726}), true),
        ("rpm", json!({"min": 1727}), false),
        ("rpm", json!({"max": 1725.9}), false),
        ("vin", json!({"text": "VIN12345"}), true),
        ("dtcs", json!({"dtcs": ["P0143"]}), true),
        ("dtcs", json!({"no_dtcs": true}), false),
    ] {
        let answer = ask(json!({"obd": obd, "expect": expect}));
        assert_eq!(
            answer["error_type"],
            json!((!is_right).then_some("expectation_failed")),
            "{answer}"
        );
    }
    assert!(text(&ask(json!({"obd": "rmp"}))["summary"]).contains("rpm"));
    assert_eq!(
        ask(json!({"obd": "rpm", "functional": true}))["answers"],
        json!({"engine": "410c1af8"})
    );

    assert_eq!(ask(json!({"unlock": 3}))["error_type"], "negative_response");
    ask(json!({"session": "extended"}));
    assert_eq!(ask(json!({"unlock": 3}))["data"], "6704");
    assert_eq!(ask(json!({"unlock": 3}))["data"], "67030000");
    assert!(
        !daemon
            .ok("timeline", json!({"since": "1m", "kinds": ["action"]}))
            .to_string()
            .contains("123433")
    );
}
