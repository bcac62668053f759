//! The tests' slices of the timeline.

use rigd_testkit::{Daemon, count, run, text};
use serde_json::json;

use super::{run_through, suite};
use crate::support::{QUIET_RIG, send};

/// Each test sends its number as an id, and those in `failing` fail.
fn numbered(tests: u32, failing: &[u32]) -> String {
    let test = |number| {
        let (id, within) = if failing.contains(&number) { (0, "1ms") } else { (number, "30s") };
        format!(
            "\n  - id: t{number}\n    steps:\n      - can_send: {{bus: body, id: {number}, timeout: 30s}}
      - expect: {{bus: body, id: {id}, own: true, within: {within}}}"
        )
    };
    format!("suite: {{name: numbered}}\ntests:{}", String::from_iter((1..=tests).map(test)))
}

#[test]
fn a_slice_holds_its_test_alone_and_outlasts_the_recording() {
    let mut daemon = Daemon::start(&format!("{QUIET_RIG}recorder.enabled = false"));
    send(&daemon, [0x7ff]);
    for clock in ["real", "simulated"] {
        assert_eq!(
            run_through(&daemon, suite(&numbered(3, &[2]), json!({"clock": clock})))["passed"],
            2
        );
    }
    daemon.restart();
    for capture in ["run1_2", "run2_2"] {
        let kept = daemon.ok("capture_export", json!({"capture": capture}));
        assert_eq!((count(&kept["frames"]), &kept["gaps"]), (1, &json!([])), "{kept}");
        assert!(text(&kept["content"]).contains("body 002#"), "{kept}");
    }
    let to_file = json!({"capture": "run1_3", "path": "slice.log"}).to_string();
    let mut export = daemon.hilctl();
    run(export.current_dir(daemon.bench.folder()).args(["call", "capture_export", &to_file]))
        .success();
    assert!(std::fs::read_to_string(daemon.bench.path("slice.log")).unwrap().contains("003#"));
    daemon.client().fails("capture_export", json!({"capture": "run1_4"}), "not_found");
}

#[test]
fn a_capture_that_is_cut_short_says_so_wherever_it_is_read() {
    let daemon = Daemon::demo();
    let steps = json!([{"expect": {"signal": "Pressure", "min": 101, "within": "5s"}}]);
    run_through(&daemon, json!({"steps": steps}));
    let trace = || daemon.ok("get_signal_trace", json!({"run_id": 1, "signal_name": "RPM"}));
    assert_eq!(trace()["found"], true);

    let path = daemon.bench.state().join("captures/failures/run1_1.mcap");
    let whole = std::fs::read(&path).unwrap();
    for length in [whole.len() / 2, 0] {
        std::fs::write(&path, &whole[..length]).unwrap();
        assert!(text(&trace()["summary"]).contains("damaged"), "{}", trace());
        let export = daemon.ok("capture_export", json!({"capture": "run1_1"}));
        assert_eq!(export["gaps"][0]["cause"], "not_kept");
    }
}

#[test]
fn within_the_budget_the_slices_of_failures_stay_longest() {
    let daemon = Daemon::start(&format!("{QUIET_RIG}history.max_size = '1MiB'"));
    let run = run_through(&daemon, suite(&numbered(300, &[2]), json!({"clock": "simulated"})));
    assert_eq!((&run["passed"], &run["failed"]), (&json!(299), &json!(1)), "{run}");
    let is_kept = |id| daemon.client().call("capture_export", json!({"capture": id}))["ok"] == true;
    assert_eq!(["run1_1", "run1_2", "run1_3", "run1_300"].map(is_kept), [false, true, false, true]);
}
