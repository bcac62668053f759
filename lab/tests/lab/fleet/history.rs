use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use super::*;

#[test]
fn one_quarantine_holds_on_every_bench_and_flakes_blame_the_bad_one() {
    let lab = Lab::start();
    let (_b1, _b2) = (bench(&lab, "b1", "a"), lab.bench("b2", Daemon::start(&rig("b", 3))));
    let ann = User::new(&lab, "ann");
    let loose = test("other", "depends_on: [supply],").replace("low: 4", "low: 1");
    ann.suite("two", &[test("supply", ""), loose]);
    let codes =
        ["a", "b", "a", "b"].map(|board| ann.run(&format!("run two.yaml --on board={board}")).code);
    assert_eq!(codes, [0, 1, 0, 1].map(Some));
    assert_has(&ann.run("flakes").success(), "supply (fails only on b2)");
    assert_eq!(ann.call("compare_runs", json!({"base": "1", "head": "2"}))["regressed"], 1);
    assert_eq!(items(&ann.call("list_runs", json!({"rig_name": "b2"}))["runs"]).len(), 2);

    let failure = ann.call("describe_failure", json!({"run_id": "4"}));
    assert_eq!((&failure["bench"], &failure["capture"]["id"]), (&json!("b2"), &json!("run2_1@b2")));
    let exported = ann.call("capture_export", json!({"capture": "run2_1@b2", "path": "it.jsonl"}));
    assert_eq!(exported["ok"], true, "{exported}");
    assert!(ann.project.path().join("rigd-reports/run-4/captures/run2_1_b2.supply.mcap").exists());

    assert_has(&User::new(&lab, "guest").run("quarantine supply").stderr, "`triage`");
    ann.run("quarantine supply").success();
    assert_has(&ann.run("run two.yaml --dry-run").success(), "it is quarantined");
    ann.run("run two.yaml --on board=b").success();
    assert_eq!(ann.results("5"), ["other pass b2", "supply fail b2"]);
}

#[test]
fn the_history_is_rebuilt_with_its_schedules_events_and_adopted_runs() {
    let mut lab = Lab::start();
    let b1 = bench(&lab, "b1", "a");
    let ann = User::new(&lab, "ann");
    // So many results make the journal longer than a snapshot, which then takes its place.
    ann.run("run one.yaml --repeat 150").success();
    run(b1.daemon.hilctl().current_dir(ann.project.path()).args(["run", "one.yaml"])).success();
    wait_until("the run to be adopted", || {
        ann.call("get_run_summary", json!({"run_id": "2"}))["passed"] == 1
    });
    let claim = ann.call("claim_event", json!({"event_id": "1"}))["claim"].take();
    run(ann.command("schedule add --on board=a").args(["0 0 1 1 *", "one.yaml"])).success();
    ann.run("drain b1").success();
    let all =
        || ["list_runs", "list_schedules", "poll_events"].map(|tool| ann.call(tool, json!({})));
    let before = all();

    wait_until("the snapshot", || lab.nodes[0].stderr().contains("a snapshot has replaced"));
    lab.restart(0);
    ann.await_bench("b1", |bench| bench["unavailable"] == "drained by ann");
    assert_eq!(all(), before);
    assert_eq!(ann.call("resolve_event", json!({"event_id": "1", "claim": claim}))["ok"], true);
    ann.run("drain b1 --undo").success();
    ann.call("create_schedule", json!({"cron": "* * * * * *", "project": "door", "on": "board=a"}));
    assert_eq!(ann.verdict("3")["triggered_by"], "ann");
    assert_eq!(ann.results("3"), ["supply pass b1"]);
}

#[test]
fn firmware_is_deleted_unless_a_run_or_a_schedule_needs_it() {
    let mut lab = Lab::start();
    let b1 = bench(&lab, "b1", "a");
    let ann = User::new(&lab, "ann");
    ann.write("queued.hex", ":0100000001FE\n:00000001FF\n");
    ann.write("yearly.hex", ":0100000002FD\n:00000001FF\n");
    ann.run("drain b1").success();
    let queued = ann.queue("one.yaml --firmware queued.hex");
    ann.run("schedule add --firmware yearly.hex @yearly one.yaml").success();
    // It is stored last, so it is also the last to be looked at.
    let cancelled = ann.queue("one.yaml --firmware app.hex");
    ann.run(&format!("runs cancel {cancelled}")).success();
    let unused = ann.verdict(&cancelled)["firmware"].as_str().unwrap().to_owned();

    lab.nodes[0].terminate().success();
    lab.nodes[0] = Process::spawn(lab.riglab("serve").args(["--keep-files", "1s"]));
    wait_until("the deletion", || lab.nodes[0].stderr().contains(&format!("{unused} is deleted")));
    assert_eq!(lab.nodes[0].stderr().matches("is deleted").count(), 1);
    ann.await_bench("b1", |bench| bench["connected"] == true);
    let by_hash = ann.call("trigger_run", json!({"project": "door", "firmware": unused}));
    assert_has(&by_hash.to_string(), "the lab has no artifact");
    ann.run("drain b1 --undo").success();
    assert_eq!((&ann.verdict(&queued)["gate"]["passed"], count(&b1, "flashed")), (&json!(true), 1));
}

#[test]
fn prometheus_is_told_of_queues_use_and_gaps() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut lab = Lab::init(1);
    lab.nodes = vec![Process::spawn(lab.riglab("serve").arg("--metrics").arg(address.to_string()))];
    let b1 = bench(&lab, "b1", "a");
    let ann = User::new(&lab, "ann");
    ann.run("run one.yaml").success();
    b1.daemon.ok("lease_acquire", json!({"holder": "eve"}));
    ann.await_bench("b1", |bench| bench["holder"] == "eve");
    ann.queue("one.yaml");
    let (mut stream, mut page) = (TcpStream::connect(address).unwrap(), String::new());
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    for line in [
        "riglab_queue_length 1",
        r#"riglab_user_queue_length{user="ann"} 1"#,
        r#"riglab_bench_busy{bench="b1"} 1"#,
        r#"riglab_bench_gaps_total{bench="b1"} 0"#,
        r#"riglab_runs_total{verdict="passed"} 1"#,
    ] {
        assert_has(&page, &format!("\n{line}\n"));
    }
}
