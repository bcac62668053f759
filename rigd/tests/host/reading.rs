//! Cursors, limits, filters and waits of `can_read` and `timeline`.

use rigd_testkit::{Daemon, column, count, float, items, text};
use serde_json::{Value, json};

use crate::support::{QUIET_RIG, send};

fn ids(result: &Value) -> Value {
    column(items(&result["frames"]), "id")
}

#[test]
fn pages_repeat_nothing_and_miss_nothing() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, 1..=7);
    let mut cursor = json!(0);
    for (expected, truncated) in
        [(json!([1, 2, 3]), true), (json!([4, 5, 6]), true), (json!([7]), false)]
    {
        let page = daemon.ok("can_read", json!({"bus": "body", "cursor": cursor, "limit": 3}));
        assert_eq!((ids(&page), &page["truncated"]), (expected, &json!(truncated)));
        assert_eq!(page["gaps"], json!([]));
        cursor = page["cursor"].clone();
    }
    send(&daemon, [8]);
    assert_eq!(ids(&daemon.ok("can_read", json!({"bus": "body", "cursor": cursor}))), json!([8]));
}

#[test]
fn reading_consumes_nothing() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [1, 2]);
    for _ in 0..2 {
        let read = daemon.ok("can_read", json!({"bus": "body", "cursor": 0}));
        assert_eq!((ids(&read), &read["gaps"]), (json!([1, 2]), &json!([])));
    }
}

#[test]
fn a_result_is_cut_at_200_frames_and_says_so() {
    let daemon = Daemon::start(QUIET_RIG);
    daemon.ok("can_send", json!({"bus": "body", "id": 1, "count": 201, "timeout": "30s"}));
    let read = daemon.ok("can_read", json!({"bus": "body", "cursor": 0}));
    assert_eq!((items(&read["frames"]).len(), &read["truncated"]), (200, &json!(true)));
    assert!(text(&read["summary"]).contains("cursor"), "{}", read["summary"]);
}

#[test]
fn a_sends_cursor_lies_just_before_its_frame() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [1]);
    let sent = daemon.ok("can_send", json!({"bus": "body", "id": 2, "data": "01A2"}));
    let read = daemon.ok("can_read", json!({"bus": "body", "cursor": sent["cursor"]}));
    assert_eq!(ids(&read), json!([2]));
    for (field, value) in
        [("channel", "body"), ("data", "01a2"), ("origin", "rig"), ("direction", "tx")]
    {
        assert_eq!(read["frames"][0][field], value);
    }
}

#[test]
fn since_leaves_out_what_is_older() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [1]);
    let uptime = float(&daemon.status()["uptime"]);
    daemon.wait_for_status("the frame to age", |status| float(&status["uptime"]) > uptime + 0.3);
    assert_eq!(ids(&daemon.ok("can_read", json!({"bus": "body", "since": "100ms"}))), json!([]));
    assert_eq!(ids(&daemon.ok("can_read", json!({"bus": "body", "since": 3600}))), json!([1]));
}

#[test]
fn ids_select_by_number_range_and_mask() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [0x0ff, 0x100, 0x10f, 0x110, 0x2ab, 0x300, 0x7ff]);
    let filters = json!(["0x100-0x10f", "0x200:0x700", 0x7ff]);
    let read = daemon.ok("can_read", json!({"bus": "body", "cursor": 0, "ids": filters}));
    assert_eq!(ids(&read), json!([0x100, 0x10f, 0x2ab, 0x7ff]));
}

#[test]
fn a_wait_ends_at_the_first_matching_frame() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut reader = daemon.client();
    let call = json!({"bus": "body", "cursor": 0, "ids": [2], "wait": "300s"});
    let waiting = reader.begin_call("can_read", call);
    daemon.ok("can_send", json!({"bus": "chassis", "id": 2}));
    send(&daemon, [1, 2]);
    let read = reader.finish_call(waiting);
    assert_eq!(ids(&read), json!([2]));
    assert_eq!(read["frames"][0]["channel"], "body");
}

#[test]
fn nothing_found_is_said_in_words() {
    let daemon = Daemon::start(QUIET_RIG);
    let read = daemon.ok("can_read", json!({"bus": "body", "wait": "50ms"}));
    assert_eq!(read["frames"], json!([]));
    assert!(text(&read["summary"]).to_lowercase().contains("no "), "{read}");
}

#[test]
fn a_cursor_from_the_future_is_refused() {
    let daemon = Daemon::start(QUIET_RIG);
    let call = json!({"bus": "body", "cursor": u64::MAX});
    daemon.client().fails("can_read", call, "invalid_argument");
}

#[test]
fn a_classic_bus_refuses_an_fd_frame() {
    let daemon = Daemon::start(QUIET_RIG);
    let call = json!({"bus": "chassis", "id": 1, "fd": true});
    daemon.client().fails("can_send", call, "invalid_argument");
    assert_eq!(daemon.history("chassis").frames.len(), 0);
}

#[test]
fn the_timeline_merges_buses_ports_and_actions_in_order() {
    let daemon = Daemon::start(QUIET_RIG);
    send(&daemon, [1]);
    let written = daemon.ok("uart_write", json!({"port": "console", "text": "ping\n"}));
    let echo = json!({"port": "console", "cursor": written["cursor"], "until": "\n", "wait": 30});
    daemon.ok("uart_read", echo);
    daemon.ok("can_send", json!({"bus": "chassis", "id": 2}));

    let events = |mut filter: Value| {
        filter["cursor"] = 0.into();
        items(&daemon.ok("timeline", filter)["events"]).to_vec()
    };
    let all = events(json!({}));
    let kinds = json!(["action", "can", "action", "uart", "uart", "action", "can"]);
    assert_eq!(column(&all, "kind"), kinds);
    assert_eq!(column(&all[3..5], "direction"), json!(["tx", "rx"]));
    assert!(all.is_sorted_by_key(|event| count(&event["seq"])), "{all:?}");
    assert!(all.is_sorted_by_key(|event| float(&event["timestamp"])), "{all:?}");

    assert_eq!(events(json!({"resources": ["chassis"]})), all[5..]);
    assert_eq!(events(json!({"kinds": ["uart"]})), all[3..5]);
    assert_eq!(events(json!({"kinds": ["can"], "ids": [1]})), all[1..2]);

    let first = daemon.ok("timeline", json!({"cursor": 0, "limit": 4}));
    let rest = daemon.ok("timeline", json!({"cursor": first["cursor"]}));
    assert_eq!((&first["truncated"], &rest["truncated"]), (&json!(true), &json!(false)));
    assert_eq!([items(&first["events"]), items(&rest["events"])].concat(), all);
}

#[test]
fn a_read_with_no_limit_fits_an_agents_client() {
    let daemon =
        Daemon::start("[can.body]\ndriver = 'virtual'\nfd = true\n[permissions]\ncan_write = true");
    let frames = json!({"bus": "body", "id": 1, "fd": true, "data": "ab".repeat(64), "count": 200, "timeout": "30s"});
    daemon.ok("can_send", frames);
    for (tool, mut arguments, field) in [
        ("can_read", json!({"bus": "body"}), "frames"),
        ("timeline", json!({"kinds": ["can"]}), "events"),
    ] {
        arguments["cursor"] = json!(0);
        let page = daemon.ok(tool, arguments.clone());
        assert!((30_000..42_000).contains(&page.to_string().len()), "{tool}");
        assert_eq!(page["truncated"], true);
        arguments["limit"] = json!(200);
        assert_eq!(items(&daemon.ok(tool, arguments)[field]).len(), 200);
    }
}
