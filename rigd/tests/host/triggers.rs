//! The triggers of a rig file.

use std::fs;

use rigd_testkit::{Bench, Daemon, column, count, items, run, text, wait_for, wait_until};
use serde_json::{Value, json};

use crate::export::ids;
use crate::support::{SMALL_MEMORY, send};

/// `settings` are those of the trigger `hot`. More tables can follow them.
fn rig(settings: &str) -> String {
    format!(
        "can.body = {{ driver = 'virtual', fd = true, dbc = ['body.dbc'] }}
        uart.console = {{ driver = 'virtual', loopback = true }}
        permissions = {{ can_write = true, uart_write = true }}
        recorder.max_size = '1MiB'
        {SMALL_MEMORY}
        [trigger.hot]
        {settings}"
    )
}

fn bench(settings: &str) -> Bench {
    let bench = Bench::new(&rig(settings));
    let dbc = "BO_ 256 Oven: 1 N\n SG_ Heat : 0|8@1+ (1,0) [0|0] \"\" N";
    fs::write(bench.path("body.dbc"), dbc).unwrap();
    bench
}

fn heat(daemon: &Daemon, heat: u8) {
    daemon.ok("can_send", json!({"bus": "body", "id": 0x100, "data": [heat]}));
}

/// A quarter of a mebibyte that does not compress.
fn noise(daemon: &Daemon, state: &mut u64) {
    let mut word = || {
        *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        format!("{:08x}", *state >> 32)
    };
    for _ in 0..2 {
        let hex: String = (0..16_384).map(|_| word()).collect();
        daemon.ok("uart_write", json!({"port": "console", "hex": hex}));
    }
}

fn captures(daemon: &Daemon) -> Vec<Value> {
    items(&daemon.ok("list_captures", json!({}))["captures"]).to_vec()
}

/// The newest capture, once the trigger has fired this often and its window is closed.
fn kept_after(daemon: &Daemon, firings: u64) -> Value {
    daemon.wait_for_status("the firing", |status| status["triggers"][0]["fired"] == firings);
    wait_for("the window to close", || {
        captures(daemon).into_iter().next().filter(|capture| capture["state"] != "open")
    })
}

fn export(daemon: &Daemon, capture: &str) -> Value {
    daemon.ok("capture_export", json!({"capture": capture}))
}

fn reload(daemon: &mut Daemon, rig: &str) {
    let before = daemon.process.stderr().matches(": reloaded").count();
    fs::write(daemon.bench.path("rig.toml"), rig).unwrap();
    daemon.process.hang_up();
    wait_until("the reload", || daemon.process.stderr().matches(": reloaded").count() > before);
}

#[test]
fn a_capture_outlasts_the_recording_a_restart_and_its_trigger() {
    let mut daemon = bench("when = 'Oven.Heat > 9'\npre = '1h'\npost = 0").start();
    send(&daemon, [1]);
    heat(&daemon, 9);
    heat(&daemon, 10);
    send(&daemon, [2]);
    let capture = kept_after(&daemon, 1);
    assert_eq!(
        capture["fired_on"],
        "Oven.Heat was 10 on body, in a frame that the rig itself sent"
    );
    assert_eq!((&capture["state"], &capture["gaps"]), (&json!("complete"), &json!(0)));
    daemon.process.terminate().success();
    fs::remove_dir_all(daemon.bench.state().join("recordings")).unwrap();
    fs::write(daemon.bench.path("rig.toml"), "can.other.driver = 'virtual'").unwrap();
    daemon.restart();
    assert_eq!(captures(&daemon), std::slice::from_ref(&capture));
    assert!(daemon.client().tools().contains(&"list_captures".to_owned()));
    let whole = export(&daemon, text(&capture["id"]));
    assert_eq!((ids(text(&whole["content"])), &whole["gaps"]), (vec![1, 0x100, 0x100], &json!([])));
    let first = daemon.ok("capture_export", json!({"capture": "hot", "limit": 2}));
    let rest = daemon.ok("capture_export", json!({"capture": "hot", "cursor": first["cursor"]}));
    assert_eq!(first["truncated"], true);
    assert_eq!([text(&first["content"]), text(&rest["content"])].concat(), whole["content"]);
}

#[test]
fn only_an_edge_fires_and_a_reload_keeps_what_is_unchanged() {
    let settings = "when = 'Oven.Heat > 9'\npost = 0\nholdoff = '1h'\n";
    let mut daemon = bench(settings).start();
    [10, 11, 12].into_iter().for_each(|value| heat(&daemon, value));
    let first = kept_after(&daemon, 1);
    reload(
        &mut daemon,
        &rig(&format!("{settings}[trigger.text]\nwhen = 'console ~ end'\npost = 0")),
    );
    [13, 0, 14].into_iter().for_each(|value| heat(&daemon, value));
    daemon.ok("uart_write", json!({"port": "console", "text": "the end"}));
    let status = daemon.wait_for_status("both", |status| {
        status["triggers"][1]["captures"] == 1 && count(&status["triggers"][0]["fired"]) > 1
    });
    let triggers = items(&status["triggers"]);
    assert_eq!(column(triggers, "fired"), json!([2, 1]));
    assert_eq!(column(triggers, "held_off"), json!([1, 0]));
    assert_eq!(triggers[0]["latest"], first["id"]);
    let newest = daemon.ok("list_captures", json!({"limit": 1}));
    let older = daemon.ok("list_captures", json!({"cursor": newest["cursor"]}));
    assert_eq!(column(items(&newest["captures"]), "trigger"), json!(["text"]));
    assert_eq!(older["captures"], json!([first]));
}

#[test]
fn a_window_that_is_open_at_a_stop_or_a_crash_is_kept_with_a_gap() {
    for crash in [false, true] {
        let mut daemon = bench("when = 'Oven.Heat > 9'\npost = '1h'").start();
        send(&daemon, [1]);
        heat(&daemon, 10);
        if crash {
            daemon.wait_for_status("a sync", |status| count(&status["triggers"][0]["bytes"]) > 0);
            daemon.client().fails("capture_export", json!({"capture": "hot"}), "invalid_argument");
            daemon.process.kill();
        }
        daemon.restart();
        let capture = &captures(&daemon)[0];
        assert_eq!((&capture["state"], &capture["gaps"]), (&json!("cut"), &json!(1)));
        let exported = export(&daemon, "hot");
        assert_eq!(ids(text(&exported["content"])), [1, 0x100]);
        assert_eq!(column(items(&exported["gaps"]), "to"), json!([capture["to"]]));
    }
}

#[test]
fn the_oldest_captures_make_room_and_one_that_is_too_large_is_cut() {
    let small = "when = 'Oven.Heat > 9'\nmax_size = '1MiB'\npre = '1h'\npost = 0\nholdoff = 0.1";
    let recorded = |settings| rig(settings).replace("recorder.max_size", "# ");
    let bench = bench("");
    fs::write(bench.path("rig.toml"), recorded(small)).unwrap();
    let (mut daemon, mut state) = (bench.start(), 1);
    let first = wait_for("a capture that is cut", || {
        noise(&daemon, &mut state);
        heat(&daemon, 0);
        heat(&daemon, 10);
        captures(&daemon).into_iter().find(|capture| capture["state"] == "cut")
    });
    daemon.restart();
    let files = fs::read_dir(daemon.bench.state().join("triggers")).unwrap();
    let bytes: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(count(&first["bytes"]) > 1 << 19 && bytes <= 1 << 20, "{bytes} {first}");
    let only_gaps = json!({"capture": "hot", "resources": ["body"]});
    let gaps = daemon.ok("capture_export", only_gaps)["gaps"].take();
    assert_eq!(column(items(&gaps), "cause"), json!(["not_kept"]));
}

#[test]
fn a_folder_that_cannot_be_written_is_a_problem_until_it_can() {
    let daemon = bench("when = 'Oven.Heat > 9'\npost = 0\nholdoff = 0.1").start();
    let folder = daemon.bench.state().join("triggers");
    fs::write(&folder, "").unwrap();
    heat(&daemon, 10);
    daemon
        .wait_for_status("it", |status| text(&status["summary"]).contains("cannot keep captures"));
    assert_eq!(daemon.ok("last_error", json!({}))["error_type"], "recorder_failed");
    assert!(captures(&daemon).is_empty());
    fs::remove_file(&folder).unwrap();
    wait_until("a capture", || {
        heat(&daemon, 0);
        heat(&daemon, 10);
        daemon.status()["triggers"][0]["problem"].is_null()
    });
    assert!(!captures(&daemon).is_empty());
}

#[test]
fn a_mistake_in_a_trigger_is_refused_with_its_line() {
    for (settings, expected) in [
        ("when = 'Oven.Haet > 9'", "line 8: trigger.hot.when: there is no signal called"),
        ("pre = 1", "line 7: trigger.hot.when: a trigger needs one"),
        ("when = 'error_frame'\npost = '2h'", "line 9: trigger.hot.post: 2h is not from"),
        ("when = 'error_frame'\nresources = ['bodi']", "did you mean `body`"),
    ] {
        let refused = run(bench(settings).rigd().arg("--check"));
        assert!(refused.code == Some(2) && refused.stderr.contains(expected), "{refused:?}");
    }
}
