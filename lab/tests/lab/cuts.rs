//! Links that are cut, and clients that are killed.

use std::fs;

use rigd_testkit::{Bench, Daemon, Lab, Process, Proxy, run, wait_until, workspace};
use serde_json::json;

use crate::{Capture, QUIET_RIG, assert_fails, send, through, wait_for_success};

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_busy_capture_across_cuts_on_either_side_equals_the_recording() {
    let lab = Lab::start();
    let (ann, file) = (lab.user("ann"), lab.add("bench", "b1"));
    let links = [Proxy::before(&file), Proxy::before(&ann)];
    let bench = lab.join("b1", file, Daemon::start(QUIET_RIG));
    let capture = Capture::start(&lab, &ann);
    for (cuts, link) in (1..).zip(&links) {
        send(&bench.daemon, 1, 5000);
        link.cut();
        send(&bench.daemon, 2, 5000);
        wait_until("the cut to be told", || {
            capture.process.stderr().matches("reconnecting").count() >= cuts
        });
        link.mend();
        capture.wait_for_reconnections(cuts);
    }
    capture.assert_whole(&bench.daemon);
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_flash_that_is_cut_off_has_no_verdict_and_is_finished_once() {
    let lab = Lab::start();
    let (ann, file) = (lab.user("ann"), lab.add("bench", "b1"));
    let link = Proxy::before(&file);
    let (steps, go) = (lab.path("steps"), lab.path("go"));
    let flasher = "echo began >>$0; until [ -e $1 ]; do sleep 0.05; done; echo ended >>$0";
    let rig = format!(
        r#"
        permissions.flash = true
        [target.mcu]
        driver = "command"
        chip = "nRF51822_xxAA"
        commands.flash = ["sh", "-c", {flasher:?}, {steps:?}, {go:?}]
        commands.reset = ["true"]
        "#
    );
    let bench = lab.join("b1", file, Bench::new(&rig).start());
    let mut flash = through(&lab, &ann, "--bench b1 flash");
    let mut flash = Process::spawn(flash.arg(workspace().join("rigs/virtual-mcu/app.elf")));
    wait_until("the flasher to start", || {
        assert!(flash.is_running(), "{}", flash.stderr());
        steps.exists()
    });

    link.cut();
    assert_fails(&flash.finish(), 3, "may have been carried out");
    fs::write(go, "").unwrap();
    link.mend();
    bench.daemon.wait_for_status("the flash to end", |status| {
        status["targets"][0]["firmware"]["name"] == "app.elf"
    });
    lab.wait_for_bench("b1", |rig| {
        rig["firmware"].as_str().is_some_and(|is| is.contains("app.elf"))
    });
    assert_eq!(fs::read_to_string(steps).unwrap(), "began\nended\n");
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_cut_gives_the_bench_to_no_second_holder_and_a_killed_client_leaves_the_queue() {
    let lab = Lab::start();
    let (ann, bob) = (lab.user("ann"), lab.user("bob"));
    let link = Proxy::before(&ann);
    let bench = lab.bench("b1", Daemon::start(QUIET_RIG));
    let mut hold = through(&lab, &ann, "--bench b1 lease --ttl 5m -- cat");
    let (mut holder, input, _output) = Process::spawn_piped(&mut hold);
    bench.daemon.wait_for_status("Ann's lease", |status| status["lease"].is_object());

    link.cut();
    assert_fails(&run(&mut through(&lab, &bob, "--bench b1 send can0 1#")), 3, "ann");
    let mut waiting =
        Process::spawn(&mut through(&lab, &bob, "--bench b1 lease --wait 5m -- true"));
    bench.daemon.wait_for_status("Bob to queue", |status| status["lease"]["queue"][0].is_string());
    waiting.kill();
    bench.daemon.wait_for_status("Bob to leave", |status| status["lease"]["queue"][0].is_null());

    link.mend();
    drop(input);
    holder.finish().success();
    wait_for_success(through(&lab, &bob, "--bench b1 send can0 1#"));
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_bench_that_falls_silent_ends_a_call_that_would_wait_for_long() {
    let lab = Lab::start();
    let ann = lab.user("ann");
    let mut bench = lab.bench("b1", Daemon::start(QUIET_RIG));
    bench.daemon.ok("lease_acquire", json!({"holder": "another", "ttl": "10m"}));
    let mut waiting =
        Process::spawn(&mut through(&lab, &ann, "--bench b1 lease --wait 5m -- true"));
    bench.daemon.wait_for_status("Ann to queue", |status| status["lease"]["queue"][0].is_string());
    bench.join.pause();
    assert_fails(&waiting.finish(), 3, "the tunnel to the bench b1 was cut");
    bench.join.resume();
    wait_for_success(through(&lab, &ann, "--bench b1 status"));
}
