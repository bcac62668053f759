use rigd_testkit::{items, run};

use super::{BRAKE, in_project, project, read, write};
use crate::{assert_fails, json};

#[test]
fn runs_and_report_show_what_was_run_and_a_long_run_is_fetched_whole() {
    let daemon = project(&[("brake.yaml", BRAKE)]);
    let hilctl = |line: &str| run(&mut in_project(&daemon, line));
    assert_fails(&hilctl("report"), 1, "run");
    hilctl("run --project door");
    hilctl("run --tags smoke --repeat 250").success();
    let listed = hilctl("runs --project door").success();
    assert!(listed.contains("failed   door") && listed.lines().count() == 2, "{listed}");
    assert!(hilctl("report 1").success().contains("FAIL    brake/../too_high"));
    assert!(hilctl("report 1 --format junit").success().starts_with("<?xml"));
    assert_eq!(items(&json(&hilctl("report --json").success())["results"]).len(), 251);
    hilctl("report --html all.html").success();
    assert!(read(&daemon, "all.html").contains("rises #250"));
    let bounded = json(&hilctl(r#"call get_run_report {"run_id":2}"#).success());
    assert!(bounded["truncated"] == true && bounded["bytes"].as_u64() <= Some(256 << 10));
}

#[test]
fn a_test_that_flips_is_compared_scored_and_quarantined() {
    let daemon = project(&[("brake.yaml", &BRAKE.replace("min: 99", "max: 100"))]);
    let hilctl = |line: &str| run(&mut in_project(&daemon, line));
    hilctl("run").success();
    write(&daemon.bench, &[("brake.yaml", BRAKE)]);
    assert_eq!(hilctl("run").code, Some(1));
    assert!(hilctl("compare 1").success().contains("regressed  brake  ../too_high"));
    assert!(hilctl("flakes").success().contains("../too_high"));
    hilctl("quarantine ../too_high --reason loose").success();
    assert!(hilctl("quarantine").success().contains("loose"));
    assert!(hilctl("run").success().contains("[quarantined]"));
    hilctl("quarantine ../too_high --lift").success();
    assert_eq!(hilctl("run").code, Some(1));
}

#[test]
fn a_schedule_stores_its_suites_and_is_listed_and_removed() {
    let daemon = project(&[("brake.yaml", BRAKE)]);
    let hilctl = |line: &str| run(&mut in_project(&daemon, line));
    hilctl("schedule add @yearly brake.yaml --project door").success();
    let listed = hilctl("schedule").success();
    assert!(listed.contains("@yearly  door     brake.yaml"), "{listed}");
    assert_eq!(hilctl("schedule add sometimes").code, Some(2));
    hilctl("schedule remove 1").success();
    assert!(items(&json(&hilctl("schedule --json").success())["schedules"]).is_empty());
}

#[test]
fn a_schedule_that_is_refused_stores_nothing() {
    let daemon = project(&[("brake.yaml", BRAKE), ("app.bin", "firmware")]);
    let hilctl = |line: &str| run(&mut in_project(&daemon, line));
    assert_fails(&hilctl("schedule add sometimes --project door"), 2, "cron");
    assert_fails(&hilctl("schedule add @daily --timezone Mars --project door"), 2, "Mars");
    let flashing = hilctl("schedule add @daily --project door --firmware app.bin --address 0x80");
    assert!(flashing.code != Some(0) && flashing.stderr.contains("no target"));
    assert!(!hilctl("call list_projects").success().contains("door"));
    hilctl("schedule add @yearly --project door").success();
    assert!(
        hilctl(r#"call trigger_run {"project":"door","dry_run":true}"#).success().contains("rises")
    );
}

#[test]
fn a_dry_run_finds_a_suite_behind_links_once_and_says_blocked_once() {
    let lacking =
        "suite: {name: far}\ntests: [{id: lacks, steps: [{can_send: {bus: can0, id: 1}}]}]";
    let daemon = project(&[
        ("rig.toml", "[can.can0]\ndriver = \"virtual\""),
        ("../common/far.yaml", lacking),
    ]);
    for (link, to) in [("one", "../common"), ("two", "../common"), ("up", ".."), ("gone", "none")] {
        std::os::unix::fs::symlink(to, daemon.bench.path("project").join(link)).unwrap();
    }
    let mut dry_run = rigd_testkit::hilctl();
    dry_run.current_dir(daemon.bench.path("project")).args(["--rig=rig.toml", "run", "--dry-run"]);
    let shown = run(&mut dry_run).success();
    let rows = Vec::from_iter(shown.lines().filter(|line| line.starts_with("far")));
    assert!(rows.len() == 1 && rows[0].matches("blocked").count() == 1, "{shown}");
}
