//! Tests on the target, on whichever bench the lab picks.

use std::fs;

use rigd_testkit::{Daemon, Lab, run, workspace};

#[test]
#[ignore = "needs nats-server and qemu-system-arm"]
fn the_output_is_shown_and_the_labs_quarantine_of_a_case_counts() {
    let lab = Lab::start();
    let rig = fs::read_to_string(workspace().join("rigs/virtual-mcu.toml")).unwrap();
    let rig = rig.replace("[permissions]", "[permissions]\ntriage = true");
    let bench = lab.bench("b1", Daemon::start(&rig));
    let (user, folder) = (lab.admin("ann"), bench.daemon.bench.folder());
    let elf = workspace().join("rigs/virtual-mcu/unity.elf");
    let run_tests = || run(lab.hilctl(&user).current_dir(folder).arg("run").arg(&elf));
    let failed = run_tests();
    assert!(failed.code == Some(1) && failed.stdout.contains("3 Tests 1 Failures"), "{failed:?}");
    let quarantine = ["quarantine", "test_idles_at_the_setpoint", "--reason", "known"];
    run(lab.hilctl(&user).current_dir(folder).args(quarantine)).success();
    assert!(run_tests().success().contains("1 failure excused"));
}
