use rigd_testkit::Proxy;

use super::*;

fn runs_on(bench: &Joined) -> Vec<Value> {
    items(&bench.daemon.ok("list_runs", json!({}))["runs"]).to_vec()
}

#[test]
fn the_next_leader_goes_on_with_a_flash_and_the_queue_and_so_does_the_client() {
    let mut lab = Lab::of_three();
    let b1 = bench(&lab, "b1", "a");
    let ann = User::new(&lab, "ann");
    hold(&b1, "flash");
    let mut client = ann.spawn("run one.yaml --firmware app.hex");
    wait_until("the flash", || count(&b1, "flashed") == 1);
    let queued = ann.queue("one.yaml");
    let leader = lab.leader();
    lab.nodes[leader].kill();
    let_go(&b1, "flash");

    assert_has(&client.finish().success(), "1 passed");
    assert_eq!(ann.verdict(&queued)["gate"]["passed"], true);
    assert_eq!((ann.results("1").len(), count(&b1, "flashed"), runs_on(&b1).len()), (1, 1, 2));
}

#[test]
fn the_unfinished_tests_of_a_killed_bench_run_elsewhere_and_a_killed_client_changes_nothing() {
    let lab = Lab::start();
    let (mut b1, b2) = (bench(&lab, "b1", "a"), bench(&lab, "b2", "a"));
    let ann = User::new(&lab, "ann");
    let chain = [test("a", ""), test("b", "depends_on: [a],"), gated("c", "depends_on: [b],")];
    ann.suite("many", &[&chain[..], &[test("d", "")]].concat());
    hold(&b1, "test");
    let mut client = ann.spawn("run many.yaml --shards 2");
    wait_until("the third test", || count(&b1, "switched") == 1 && ann.results("1").len() == 3);
    client.kill();
    b1.daemon.process.kill();
    b1.join.kill();

    let run = ann.verdict("1");
    assert_eq!(ann.results("1"), ["a pass b1", "b pass b1", "c pass b2", "d pass b2"]);
    assert_eq!(run["gate"]["passed"], true);
    let report = ann.run("report 1").success();
    assert_has(&report, "b1 was lost");
    assert_has(&report, "so 1 test went back into the queue");
    assert_eq!(runs_on(&b2)[0]["total"], 3, "what the test depends on was run again");
}

#[test]
fn a_test_that_a_stop_cuts_short_and_a_flash_that_fails_go_to_another_bench() {
    let lab = Lab::start();
    let [b1, b2, _b3] = ["b1", "b2", "b3"].map(|name| bench(&lab, name, "a"));
    let ann = User::new(&lab, "ann");
    ann.suite("slow", &[gated("waits", "")]);
    hold(&b1, "test");
    fs::write(b2.daemon.bench.path("no-probe"), "").unwrap();
    let run = ann.queue("slow.yaml --firmware app.hex");
    wait_until("the test", || count(&b1, "switched") == 1);
    ann.run("--bench b1 stop").success();
    let moved = ann.verdict(&run)["moved"].to_string();
    assert_eq!(ann.results(&run), ["waits pass b3"]);
    assert_has(&moved, "b2 could not go on (its firmware was not flashed");
    ann.await_bench("b1", |bench| bench["unavailable"].to_string().contains("stopped by ann"));

    let alone = ann.run("run one.yaml --firmware app.hex --on bench=b2");
    assert_eq!(alone.code, Some(3), "{alone:?}");
}

#[test]
fn a_bench_that_is_cut_off_in_a_flash_finishes_it_and_flashes_once() {
    let lab = Lab::start();
    let file = lab.add("bench", "b1");
    let proxy = Proxy::before(&file);
    let (b1, b2) = (lab.join("b1", file, Daemon::start(&rig("a", 5))), bench(&lab, "b2", "b"));
    let ann = User::new(&lab, "ann");
    let cut_in_flash = |line: &str, flashes: usize| {
        ann.await_bench("b1", |bench| bench["connected"] == true && bench["holder"].is_null());
        hold(&b1, "flash");
        let run = ann.queue(&format!("one.yaml --firmware app.hex {line}"));
        wait_until("the flash", || count(&b1, "flashed") == flashes);
        proxy.cut();
        ann.await_bench("b1", |bench| bench["connected"] == false);
        run
    };
    // No other bench matches, so the lab waits for this one, whose run goes on without it.
    let run = cut_in_flash("--on board=a", 1);
    let_go(&b1, "flash");
    wait_until("the run on the bench", || runs_on(&b1)[0]["status"] == "completed");
    proxy.mend();
    assert_eq!(ann.verdict(&run)["gate"]["reason"], "1 test passed");
    assert_eq!((ann.results(&run), count(&b1, "flashed")), (vec!["supply pass b1".into()], 1));

    ann.run("drain b2").success();
    let run = cut_in_flash("--on bus=can0", 2);
    ann.run("drain b2 --undo").success();
    assert_has(&ann.verdict(&run)["gate"]["reason"].to_string(), "b1 was lost");
    let_go(&b1, "flash");
    proxy.mend();
    ann.await_bench("b1", |bench| bench["connected"] == true && bench["holder"].is_null());
    assert_eq!(ann.results(&run), ["supply pass b2"]);
    assert_eq!([&b1, &b2].map(|bench| count(bench, "flashed")), [2, 1]);
}

#[test]
fn no_accepted_run_is_lost_when_everything_restarts() {
    let mut lab = Lab::start();
    let mut b1 = bench(&lab, "b1", "a");
    let ann = User::new(&lab, "ann");
    ann.suite("slow", &[test("first", ""), gated("waits", "")]);
    hold(&b1, "test");
    let runs = [ann.queue("slow.yaml"), ann.queue("one.yaml --firmware app.hex")];
    wait_until("the second test", || count(&b1, "switched") == 1 && ann.results("1").len() == 1);
    lab.nodes[0].kill();
    b1.join.kill();
    b1.daemon.process.kill();
    let_go(&b1, "test");

    lab.restart(0);
    lab.leader();
    let while_away = ann.queue("one.yaml --on board=a");
    b1.daemon.restart();
    b1.rejoin();
    for run in runs.iter().chain([&while_away]) {
        assert_eq!(ann.verdict(run)["gate"]["passed"], true, "{run}");
    }
    assert_eq!(ann.results("1"), ["first pass b1", "waits pass b1"]);
    assert_eq!((count(&b1, "flashed"), runs_on(&b1).len()), (1, 4));
}

#[test]
fn a_revoked_users_runs_are_cancelled_and_a_revoked_bench_matches_nothing() {
    let lab = Lab::start();
    let (b1, _b2) = (bench(&lab, "b1", "a"), bench(&lab, "b2", "b"));
    let [ann, bob] = ["ann", "bob"].map(|name| User::new(&lab, name));
    b1.daemon.ok("lease_acquire", json!({"holder": "eve"}));
    let queued = ann.queue("one.yaml --on board=a");
    for member in [["user", "ann"], ["bench", "b2"]] {
        run(lab.riglab("remove").args(member)).success();
    }
    assert_eq!(bob.verdict(&queued)["problem"], "the key of ann was revoked");
    wait_until("the refusal", || bob.run("status --on board=b").stderr.contains("no bench has"));
}
