use rigd_testkit::{Daemon, run, wait_until};
use serde_json::json;

use crate::{Words, assert_fails};

#[test]
fn a_message_is_started_set_listed_and_stopped() {
    let daemon = Daemon::demo();
    let sim = |words: &str| run(daemon.hilctl().arg("sim").words(words));
    let reaches = |demand: f64| {
        wait_until("the demand", || {
            let read = daemon
                .client()
                .call("signal_read", json!({"signal": "BrakeDemand.Demand", "own": true}));
            read["value"].as_f64() == Some(demand)
        });
    };
    assert!(sim("start BrakeDemand Demand=20").success().contains("BrakeDemand every 10ms"));
    reaches(20.0);
    sim("set Demand=ramp:0,80,50ms").success();
    reaches(80.0);
    assert!(sim("list").success().contains("on can0: BrakeDemand;"));
    assert_fails(&sim("set Demand=steps:1,2,3"), 2, "steps:A,B");
    assert_fails(&sim("start"), 2, "--all-but");
    assert_fails(&sim("start BrakeStatus"), 2, "the virtual ECU brake sends it");
    assert_eq!(sim("stop brakedemand").success(), "stopped sending 1 message\n");
    assert_eq!(daemon.status()["jobs"], json!([]));
}
