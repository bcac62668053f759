//! No client can hold up another, or make the daemon grow.

use std::io::Write;
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use rigd_testkit::{Client, Daemon, Process, column, count, items, run, wait_until};
use serde_json::json;

use crate::support::{FLOOD, QUIET_RIG, flood, send};

/// What the allocator and the recorder may add, and far less than a backlog would take.
const GROWTH_ALLOWED: u64 = 12 << 20;

#[test]
fn a_capture_that_stops_reading_delays_nobody_grows_nothing_and_misses_nothing() {
    // Enough to fill the timeline's memory.
    const WARM_UP: u64 = 15;
    const FLOODS: u64 = 45;
    let daemon = Daemon::start(QUIET_RIG);
    // A virtual bus is faster than any real one, and could outrun a recorder on a busy disk.
    let flood_and_record = |ids: Range<u64>| {
        for id in ids {
            flood(&daemon, id);
            if id % 5 == 4 {
                daemon.wait_for_sync();
            }
        }
    };
    let total = (FLOODS * FLOOD).to_string();
    let mut capture = Process::spawn(
        daemon.hilctl().args(["capture", "body", "--since", "1h", "--count", &total]),
    );
    flood(&daemon, 0);
    wait_until("the capture to follow", || !capture.stdout().is_empty());
    capture.pause();

    flood_and_record(1..WARM_UP);
    let before = daemon.process.resident_bytes();
    flood_and_record(WARM_UP..FLOODS);
    let after = daemon.process.resident_bytes();
    assert!(after < before + GROWTH_ALLOWED, "it grew from {before} to {after} bytes");

    capture.resume();
    let log = capture.finish().success();
    let ids = log.lines().map(|line| &line.split(' ').nth(2).unwrap()[..3]);
    let ids = ids.map(|id| u64::from_str_radix(id, 16).unwrap());
    assert!(ids.eq((0..FLOODS * FLOOD).map(|index| index / FLOOD)));
}

/// Asks for `limit` frames again and again without reading, until the daemon stops taking requests.
fn stall(daemon: &Daemon, limit: u64) -> Client {
    let client = daemon.client();
    let mut stream = client.stream();
    stream.set_write_timeout(Some(Duration::from_secs(1))).unwrap();
    let params =
        json!({"name": "can_read", "arguments": {"bus": "body", "cursor": 0, "limit": limit}});
    let blocked = (1..20_000).any(|id| {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
        stream.write_all(format!("{request}\n").as_bytes()).is_err()
    });
    assert!(blocked, "the daemon takes requests without end from a client that reads nothing");
    client
}

#[test]
fn an_mcp_client_that_stops_reading_delays_nobody_and_grows_nothing() {
    let daemon = Daemon::start(QUIET_RIG);
    flood(&daemon, 1);
    daemon.wait_for_sync();
    daemon.ok("can_read", json!({"bus": "body", "cursor": 0}));
    let before = daemon.process.resident_bytes();
    let _stalled = stall(&daemon, 200);

    send(&daemon, [2]);
    let after = daemon.process.resident_bytes();
    // A connection may have 32 calls running, and each result takes 0.7 MiB while it is built.
    let allowed = GROWTH_ALLOWED + (22 << 20);
    assert!(after < before + allowed, "it grew from {before} to {after} bytes");
}

#[test]
fn unread_results_of_the_largest_size_do_not_pile_up() {
    let daemon = Daemon::start(QUIET_RIG);
    flood(&daemon, 1);
    let _stalled = stall(&daemon, FLOOD);
    send(&daemon, [2]);
    // One such result is about 6 MB, and a connection may have 32 calls running.
    let resident = daemon.process.resident_bytes();
    assert!(resident < 96 << 20, "it holds {resident} bytes");
}

#[test]
fn a_blocked_uart_read_holds_up_no_other_call() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    let read = json!({"port": "console", "cursor": 0, "until": "go", "wait": "300s"});
    let blocked = client.begin_call("uart_read", read);
    client.ok("rig_status", json!({}));
    client.ok("can_send", json!({"bus": "body", "id": 1}));
    daemon.ok("uart_write", json!({"port": "console", "text": "go"}));
    assert_eq!(client.finish_call(blocked)["text"], "go");
}

#[test]
fn cancelled_waits_give_their_slots_back() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut client = daemon.client();
    // More than the 32 calls that a connection may have running.
    for _ in 0..100 {
        let id = client.begin_call("can_read", json!({"bus": "body", "wait": "300s"}));
        let params = json!({"requestId": id});
        client.send(
            &json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}),
        );
    }
    client.ok("rig_status", json!({}));
}

#[test]
fn a_hundred_clients_wait_send_and_read_at_once() {
    const CLIENTS: u64 = 100;
    let daemon = Daemon::start(QUIET_RIG);
    let clients: Vec<Client> = (0..CLIENTS).map(|_| daemon.client()).collect();
    let start = Barrier::new(clients.len());
    thread::scope(|scope| {
        for (id, mut client) in (0..CLIENTS).zip(clients) {
            let start = &start;
            scope.spawn(move || {
                start.wait();
                client.ok("can_send", json!({"bus": "body", "id": id, "timeout": "30s"}));
                let neighbour = [(id + 1) % CLIENTS];
                let read = json!({"bus": "body", "cursor": 0, "ids": neighbour, "wait": "30s"});
                let read = client.ok("can_read", read);
                assert_eq!(column(items(&read["frames"]), "id"), json!(neighbour));
            });
        }
    });
    assert_eq!(count(&daemon.status()["buses"][0]["frames"]), CLIENTS);
}

#[test]
fn a_connection_past_the_limit_is_told_so_and_served_later() {
    let daemon = Daemon::start(QUIET_RIG);
    let mut early = daemon.client();
    let connect = |_| UnixStream::connect(daemon.bench.socket()).unwrap();
    let crowd: Vec<UnixStream> = (0..520).map(connect).collect();
    let refusal = run(daemon.hilctl().arg("status"));
    assert_eq!(refusal.code, Some(3), "{refusal:?}");
    assert!(refusal.stderr.contains("512"), "{refusal:?}");
    early.ok("rig_status", json!({}));

    drop(crowd);
    wait_until("room again", || run(daemon.hilctl().arg("status")).code == Some(0));
}

#[test]
fn a_client_that_vanishes_in_a_wait_is_forgotten() {
    let daemon = Daemon::start(QUIET_RIG);
    let descriptors =
        || std::fs::read_dir(format!("/proc/{}/fd", daemon.process.id())).unwrap().count();
    let before = descriptors();
    for _ in 0..50 {
        let mut client = daemon.client();
        client.begin_call("can_read", json!({"bus": "body", "wait": "300s"}));
        client.ok("rig_status", json!({}));
    }
    wait_until("their connections to be closed", || descriptors() < before + 10);
}
