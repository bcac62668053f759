use rigd_testkit::{Daemon, run, wait_until};
use serde_json::json;

use crate::{Words, assert_fails};

#[test]
fn a_power_cycle_boots_the_demo_device_again_and_shows_in_a_capture() {
    let daemon = Daemon::demo();
    let printed = run(daemon.hilctl().words("power cycle --off-for 50ms")).success();
    assert_eq!(printed, "ecu.on is off\necu.on is on\n");
    let capture = || run(daemon.hilctl().words("capture console ecu.on --since 1h --no-follow"));
    wait_until("a second banner", || capture().stdout.matches("self-test passed").count() == 2);
    assert_eq!(capture().success().matches("ecu.on = off").count(), 1);

    run(daemon.hilctl().words("power off ecu")).success();
    let cursor = daemon.status()["cursor"].clone();
    let read = daemon.ok("can_read", json!({"bus": "can0", "cursor": cursor, "wait": "100ms"}));
    assert_eq!(read["frames"], json!([]));
}

#[test]
fn with_several_rails_one_must_be_named() {
    let rig = "power.ecu.driver = 'virtual'\npower.aux.driver = 'virtual'\npermissions.channel_write = ['aux.on']";
    let daemon = Daemon::start(rig);
    assert_fails(&run(daemon.hilctl().words("power on")), 2, "it has: aux, ecu");
    assert_fails(&run(daemon.hilctl().words("power on ecv")), 2, "did you mean `ecu`?");
    assert_fails(&run(daemon.hilctl().words("power on ecu")), 1, "channel_write");
    run(daemon.hilctl().words("power ON aux.on")).success();
    assert_eq!(run(daemon.hilctl().words("channel aux.on")).success(), "aux.on is on\n");
    let status = run(daemon.hilctl().arg("status")).success();
    assert!(status.contains("aux.on   on     read-write"), "{status}");
}

#[test]
fn a_stop_during_a_cycle_leaves_the_rail_off() {
    let daemon = Daemon::start("power.ecu.driver = 'virtual'\npermissions.channel_write = true");
    let mut cycle = rigd_testkit::Process::spawn(daemon.hilctl().words("power cycle --off-for 3s"));
    wait_until("the rail to be off", || !cycle.stdout().is_empty());
    cycle.pause();
    daemon.ok("rig_stop", json!({}));
    cycle.resume();
    assert_fails(&cycle.finish(), 3, "stays off");
    assert_eq!(daemon.status()["channels"][0]["value"], false);
}
