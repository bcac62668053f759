//! Serial ports, with a pseudo-terminal as the device.

use rigd_testkit::{Daemon, Pty, column, items, text, wait_until};
use serde_json::{Value, json};

use crate::support::serial_rig;

struct Console {
    daemon: Daemon,
    device: Pty,
    said: usize,
}

impl Console {
    fn start() -> Self {
        let device = Pty::open();
        let daemon = Daemon::start(&(serial_rig(&device) + "permissions.uart_write = true"));
        Self { daemon, device, said: 0 }
    }

    /// Returns once rigd has the bytes, so that the next ones come in a read of their own.
    fn say(&mut self, bytes: impl AsRef<[u8]>) {
        self.device.write(bytes.as_ref());
        self.said += bytes.as_ref().len();
        self.daemon.wait_for_status("the bytes", |status| status["ports"][0]["bytes"] == self.said);
    }

    fn read(&self, mut arguments: Value) -> Value {
        arguments["port"] = "console".into();
        self.daemon.client().call("uart_read", arguments)
    }
}

#[test]
fn until_stops_after_its_match_and_the_rest_stays() {
    let mut console = Console::start();
    console.say("boot 1.2\r\nrea");
    console.say("dy 7\r\n> ");
    let first = console.read(json!({"cursor": 0, "until": r"ready \d"}));
    assert_eq!(first["text"], "boot 1.2\r\nready 7");
    assert!(first["matched_at"].is_f64(), "{first}");
    assert_eq!(console.read(json!({"cursor": first["cursor"]}))["text"], "\r\n> ");
}

#[test]
fn until_that_never_matches_fails_with_what_did_come() {
    let mut console = Console::start();
    console.say("panic!");
    let failure = console.read(json!({"cursor": 0, "until": "ready", "wait": "50ms"}));
    assert_eq!(failure["error_type"], "timeout", "{failure}");
    assert_eq!(failure["text"], "panic!");
}

#[test]
fn until_is_not_met_by_an_old_answer_or_by_our_own_write() {
    let mut console = Console::start();
    console.say("OK\n");
    console.daemon.ok("uart_write", json!({"port": "console", "text": "say OK\n"}));
    assert_eq!(console.read(json!({"until": "OK", "wait": "50ms"}))["error_type"], "timeout");
    console.say("now OK\n");
    assert_eq!(console.read(json!({"until": "OK"}))["text"], "now OK");
}

#[test]
fn a_bad_pattern_is_refused() {
    let console = Console::start();
    for pattern in ["(ready", "(a{1000}){1000}"] {
        let failure = console.read(json!({"until": pattern}));
        assert_eq!(failure["error_type"], "invalid_argument", "{failure}");
    }
}

#[test]
fn a_character_split_across_reads_comes_whole() {
    let mut console = Console::start();
    let (head, tail) = "25 €\n".as_bytes().split_at(4);
    console.say(head);
    let first = console.read(json!({"cursor": 0}));
    assert_eq!(first["text"], "25 ");
    console.say(tail);
    assert_eq!(console.read(json!({"cursor": first["cursor"]}))["text"], "€\n");
    assert_eq!(console.read(json!({"cursor": 0, "until": "€"}))["text"], "25 €");

    let timeline = console.daemon.ok("timeline", json!({"cursor": 0, "kinds": ["uart"]}));
    let lines = column(items(&timeline["events"]), "text");
    assert_eq!(
        items(&lines).iter().map(|line| text(line).trim_end()).collect::<Vec<_>>(),
        ["25 €"]
    );
}

#[test]
fn a_limit_cuts_between_characters() {
    let mut console = Console::start();
    console.say("aéééz");
    let first = console.read(json!({"cursor": 0, "limit": 4}));
    assert_eq!((&first["text"], &first["truncated"]), (&json!("aé"), &json!(true)));
    let rest = console.read(json!({"cursor": first["cursor"]}));
    assert_eq!((&rest["text"], &rest["truncated"]), (&json!("ééz"), &json!(false)));

    let end = console.read(json!({"cursor": 0, "limit": 4, "until": "z"}));
    assert_eq!((&end["text"], &end["truncated"]), (&json!("éz"), &json!(true)));
}

#[test]
fn every_byte_value_passes_unchanged_both_ways() {
    let mut console = Console::start();
    let bytes: Vec<u8> = (0..=255).collect();
    let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    console.say(&bytes);
    assert_eq!(console.read(json!({"cursor": 0}))["hex"], hex);

    let written = console.daemon.ok("uart_write", json!({"port": "console", "hex": hex}));
    assert_eq!(written["written"], 256);
    wait_until("the bytes", || console.device.received().len() >= 256);
    assert_eq!(console.device.received(), bytes);
}

#[test]
fn a_second_daemon_gets_the_port_only_once_the_first_lets_go() {
    let mut console = Console::start();
    let second = Daemon::start(&serial_rig(&console.device));
    let port = &second.status()["ports"][0];
    assert_eq!(port["state"], "unavailable", "{port}");
    assert!(port["problem"]["remedy"].is_string(), "{port}");
    console.say("all of this goes to the first");

    console.daemon.process.terminate().success();
    second.wait_for_status("the port", |status| status["ports"][0]["state"] == "open");
}

#[test]
fn the_demo_console_has_its_banner_and_answers() {
    let daemon = Daemon::demo();
    daemon.ok("uart_read", json!({"port": "console", "cursor": 0, "until": "ready", "wait": 30}));
    let written = daemon.ok("uart_write", json!({"port": "console", "text": "echo marco\n"}));
    let (cursor, answer) = (&written["cursor"], r"\nmarco\r?\n");
    daemon
        .ok("uart_read", json!({"port": "console", "cursor": cursor, "until": answer, "wait": 30}));
}

#[test]
fn polling_does_not_split_a_character() {
    let mut console = Console::start();
    console.say(b"a\xc3");
    let first = console.read(json!({"cursor": 0}));
    let second = console.read(json!({"cursor": first["cursor"]}));
    console.say(b"\xbc");
    let third = console.read(json!({"cursor": second["cursor"]}));
    assert_eq!(column(&[first, second, third], "text"), json!(["a", "", "ü"]));

    console.say(b"\x02\xc3");
    assert_eq!(console.read(json!({"cursor": 3}))["hex"], "02c3", "binary is not held back");
}

#[test]
fn a_pattern_that_more_bytes_could_change_matches_on_a_quiet_port() {
    let mut console = Console::start();
    console.say("OKAY\r\nvolts 123");
    assert_eq!(console.read(json!({"until": "\\d+$"}))["text"], "OKAY\r\nvolts 123");
    console.say("é");
    let failure = console.read(json!({"until": "^OK$", "wait": 0, "limit": 1}));
    assert!(text(&failure["likely_causes"][0]).contains("something else"), "{failure}");
}

#[test]
fn a_pattern_that_matches_silence_is_refused() {
    let daemon = Daemon::demo();
    for until in ["", "x*"] {
        daemon.client().fails(
            "uart_read",
            json!({"port": "console", "until": until}),
            "invalid_argument",
        );
    }
}
