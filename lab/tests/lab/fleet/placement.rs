use rigd_testkit::Client;

use super::*;

#[test]
fn a_run_goes_to_a_bench_that_matches_and_the_impossible_is_refused() {
    let lab = Lab::start();
    let _b1 = bench(&lab, "b1", "a");
    let b2 = lab.bench("b2", Daemon::start(&(rig("b", 5) + "uart.console.driver = 'virtual'")));
    let ann = User::new(&lab, "ann");
    assert_has(&ann.run("run one.yaml --on board=a,instrument=multimeter").success(), "on b1");
    ann.write("port.yaml", &(ann.read("one.yaml") + "hardware: {required: [console]}"));
    for _ in 0..2 {
        assert_has(&ann.run("run port.yaml").success(), "on b2");
    }
    let started_by = &b2.daemon.ok("list_runs", json!({}))["runs"][0]["triggered_by"];
    assert_has(started_by.as_str().unwrap(), "ann via uid");

    ann.write("wrong.yaml", &ann.read("one.yaml").replace("dmm.", "dvm."));
    for (line, why) in [
        ("run one.yaml --on board=c", "no bench has `board=c`; the lab has board: a, b"),
        ("run port.yaml --on board=a", "no bench has all of `board=a,has=console` together"),
        ("status --on bord=a", "did you mean `board`?"),
        ("run wrong.yaml", "wrong.yaml:3"),
        ("stop", "--bench"),
        ("call rig_stop", "--bench"),
    ] {
        let refused = ann.run(line);
        assert_has(&refused.stderr, why);
        assert_ne!(refused.code, Some(0));
    }
    assert_eq!(items(&ann.call("list_runs", json!({}))["runs"]).len(), 3);
    assert_has(&ann.run("status --on port=console").success(), "console");
}

#[test]
fn users_take_turns_and_a_waiting_run_says_behind_whom() {
    let lab = Lab::start();
    let b1 = bench(&lab, "b1", "a");
    let [ann, bob] = ["ann", "bob"].map(|name| User::new(&lab, name));
    ann.suite("slow", &[gated("waits", "")]);
    hold(&b1, "test");
    let runs = [ann.queue("slow.yaml"), ann.queue("one.yaml"), ann.queue("one.yaml")];
    let (of_bob, urgent) = (bob.queue("one.yaml"), ann.queue("one.yaml --priority high"));
    let why = bob.call("get_run_summary", json!({"run_id": of_bob}))["summary"].to_string();
    assert_has(&why, "b1 is busy with run 1 of ann; it is behind run 5 of ann, in a queue of 4");
    assert_has(&bob.run("queue").success(), "it is next");
    let impatient = bob.run("run one.yaml --wait 1s");
    assert_eq!(impatient.code, Some(3), "{impatient:?}");
    assert_has(&impatient.stdout, "it got no bench within 1s");

    assert_has(&User::new(&lab, "guest").run("runs cancel 3").stderr, "`triage`");
    ann.run("runs cancel 3").success();
    let_go(&b1, "test");
    let start = |run: &&String| ann.verdict(run)["started_at"].as_f64().unwrap().to_bits();
    assert!([&runs[0], &urgent, &of_bob, &runs[1]].iter().is_sorted_by_key(start));
    assert_eq!(ann.verdict(&runs[2])["status"], "cancelled");
    assert_eq!(items(&b1.daemon.ok("list_runs", json!({}))["runs"]).len(), 4);
}

#[test]
fn a_bench_that_is_leased_drained_or_unhealthy_gets_no_run_until_that_ends() {
    let lab = Lab::start();
    let b1 = bench(&lab, "b1", "a");
    let ann = User::new(&lab, "ann");
    let await_reason = |run: &str, why: &str| {
        wait_until(why, || {
            let state = ann.call("get_run_summary", json!({"run_id": run}));
            assert_ne!(state["status"], "completed");
            state["summary"].as_str().unwrap().contains(why)
        });
    };
    let lease = b1.daemon.ok("lease_acquire", json!({"holder": "eve"}))["lease"].take();
    ann.await_bench("b1", |bench| bench["holder"] == "eve");
    let run = ann.queue("one.yaml");
    await_reason(&run, "b1 is leased to eve");
    ann.run("drain b1 --reason rewiring").success();
    b1.daemon.ok("lease_release", json!({"lease": lease}));
    await_reason(&run, "b1 is drained by ann: rewiring");

    ann.write("sick.yaml", &ann.read("one.yaml").replace("low: 4", "low: 6"));
    assert_eq!(ann.run("--bench b1 run sick.yaml --project health").code, Some(1));
    ann.await_bench("b1", |bench| bench["health"]["passed"] == false);
    ann.run("drain b1 --undo").success();
    await_reason(&run, "b1 is unhealthy: supply: ");
    ann.run("run one.yaml --project health").success();
    assert_eq!(ann.verdict(&run)["gate"]["passed"], true);
}

#[test]
fn a_run_waits_for_the_verdict_of_a_health_suite_which_needs_triage() {
    let lab = Lab::start();
    // The bench is slow to reach its safe state, which comes between a run's lease and its verdict.
    let slow = rig("a", 3).replace(r#"off = ["true"]"#, r#"off = ["sleep", "0.3"]"#);
    let b1 = lab.bench("b1", Daemon::start(&slow));
    let [ann, guest] = ["ann", "guest"].map(|name| User::new(&lab, name));
    ann.suite("slow", &[gated("supply", "")]);
    hold(&b1, "test");
    let mut check = ann.spawn("--bench b1 run slow.yaml --project health");
    ann.await_bench("b1", |bench| bench["holder"].is_string());
    let queued = ann.queue("one.yaml");
    let_go(&b1, "test");
    assert_eq!(check.finish().code, Some(1));
    ann.await_bench("b1", |bench| bench["health"]["passed"] == false);

    guest.write("lax.yaml", &guest.read("one.yaml").replace("low: 4", "low: 1"));
    for line in ["run lax.yaml --project health", "--bench b1 run lax.yaml --project health"] {
        assert_has(&guest.run(line).stderr, "`triage`");
    }
    assert_has(&ann.run("run slow.yaml --project health --shards 2").stderr, "judges one bench");
    let state = ann.call("get_run_summary", json!({"run_id": queued}));
    assert_has(state["summary"].as_str().unwrap(), "b1 is unhealthy");
    assert_eq!(items(&b1.daemon.ok("list_runs", json!({}))["runs"]).len(), 1);
}

#[test]
fn a_holder_has_the_labs_id_of_its_run() {
    let lab = Lab::start();
    let (_b1, b2) = (bench(&lab, "b1", "a"), bench(&lab, "b2", "b"));
    let ann = User::new(&lab, "ann");
    ann.run("run one.yaml --on board=a").success();
    ann.suite("slow", &[gated("waits", "")]);
    hold(&b2, "test");
    ann.queue("slow.yaml --on board=b");
    assert_eq!(lab.wait_for_bench("b2", |rig| rig["holder"].is_string())["holder"], "ann as run 2");
    let_go(&b2, "test");
}

#[test]
fn shards_flash_each_bench_keep_dependent_tests_together_and_give_one_report() {
    let lab = Lab::start();
    let benches = ["b1", "b2"].map(|name| bench(&lab, name, "a"));
    let ann = User::new(&lab, "ann");
    let long = test("long", "").replace("steps: [", "steps: [{sleep: 1s}, ");
    ann.suite("many", &[test("a", ""), long, test("b", "depends_on: [a],"), test("c", "")]);
    ann.run("run many.yaml --shards 2 --firmware app.hex --report-dir out").success();
    assert_eq!(ann.results("1"), ["a pass b1", "b pass b1", "c pass b2", "long pass b2"]);
    assert_eq!(benches.each_ref().map(|bench| count(bench, "flashed")), [1, 1]);
    assert_eq!(ann.read("out/junit.xml").matches(r#"name="bench" value="b"#).count(), 4);
    assert_has(&ann.read("out/ctrf.json"), r#""device""#);
    assert_has(&ann.read("out/report.html"), "on b2");

    // Now that the durations are known, the long test has a bench to itself.
    ann.run("run many.yaml --shards 5 --firmware app.hex").success();
    let on =
        Vec::from_iter(ann.results("2").into_iter().map(|line| line[line.len() - 2..].to_owned()));
    assert!(on[0] == on[1] && on[1] == on[2] && on[2] != on[3], "{on:?}");
}

#[test]
fn an_agent_keeps_to_one_bench_and_its_run_borrows_its_lease() {
    let lab = Lab::start();
    let (_b1, b2) = (bench(&lab, "b1", "a"), bench(&lab, "b2", "b"));
    let ann = User::new(&lab, "ann");
    let (mut agent, _server) = Client::spawn_raw(&mut ann.command("mcp --on board=b"));
    agent.initialize("2025-06-18");
    agent.ok("channel_set", json!({"channel": "gate.on", "value": true}));
    assert_eq!(count(&b2, "switched"), 1);
    let run = agent.ok("run_test_suite", json!({"suite_path": "one.yaml", "wait": "50s"}));
    assert_eq!((&run["gate"]["passed"], &run["rig_id"]), (&json!(true), &json!("b2")));
    assert_eq!(
        agent.ok("get_results", json!({"run_id": run["run_id"]}))["results"][0]["bench"],
        "b2"
    );
    assert!(b2.daemon.status()["lease"].is_object());
}

#[test]
#[ignore = "needs the Python packages of tools/requirements.txt"]
fn pytest_takes_a_bench_that_matches_and_goes_by_the_labs_quarantine() {
    let lab = Lab::start();
    let (b1, b2) = (bench(&lab, "b1", "a"), bench(&lab, "b2", "b"));
    let ann = User::new(&lab, "ann");
    let check = |name, low| {
        format!(
            "def test_{name}(rig):\n    rig.measure(channel='dmm.dc_voltage', limit={{'low': {low}}})\n"
        )
    };
    ann.write("test_it.py", &(check("good", 4) + &check("bad", 6)));
    let with_python = |command: &mut Command| {
        let programs = rigd_testkit::binary("hilctl").with_file_name("");
        command.env("PATH", format!("{}:{}", programs.display(), std::env::var("PATH").unwrap()));
        command.env("PYTHONPATH", rigd_testkit::workspace().join("python/src"));
        command
            .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
            .env("PYTEST_PLUGINS", "rigd.pytest_plugin");
        run(command.env("RIGD_LAB", &ann.file).current_dir(ann.project.path()))
    };
    let options = ["-m", "pytest", "--rig-on=board=b", "--rig-wait=1m"];
    let pytest = || with_python(Command::new("python3").args(options));
    assert_eq!(pytest().code, Some(1));
    wait_until("the run to be adopted", || {
        ann.call("list_runs", json!({}))["runs"][0]["rig_id"] == "b2"
    });
    let failed = ann.call("describe_failure", json!({"run_id": "1"}));
    ann.call("quarantine_case", json!({"test_id": failed["test_id"]}));
    wait_until("the bench to follow", || {
        b2.daemon.ok("list_quarantine", json!({}))["tests"] != json!([])
    });
    pytest().success();

    // These tests drive nothing, and must leave their bench in the pool all the same.
    ann.write("py.yaml", "suite: {name: py}\nframework: pytest\npath: test_it.py");
    with_python(&mut ann.command("run py.yaml --test test_good --on board=a")).success();
    assert_eq!(b1.daemon.ok("list_runs", json!({}))["runs"][0]["framework"], "pytest");
    assert_has(&ann.run("run one.yaml --on board=a").success(), "on b1");
}
