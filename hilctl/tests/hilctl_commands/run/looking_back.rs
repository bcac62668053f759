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
