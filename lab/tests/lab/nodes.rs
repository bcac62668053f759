//! Nodes that are killed and started again.

use std::fs;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rigd_testkit::{Daemon, Lab, Process, run, wait_until};

use crate::{Capture, QUIET_RIG, assert_fails, send, through, wait_for_success};

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_lab_of_three_outlives_its_leader_who_later_learns_of_a_revoked_key() {
    // Each node has a copy of the folder, as on a computer of its own.
    let mut lab = Lab::init(3);
    let folders = ["lab", "second", "third"].map(|name| lab.path(name));
    for copy in &folders[1..] {
        run(std::process::Command::new("cp").arg("-a").args([&folders[0], copy])).success();
    }
    let riglab = |command: &str, node: usize| {
        let mut riglab = rigd_testkit::riglab();
        riglab.arg(command).arg(&folders[node]);
        riglab
    };
    let serve =
        |node| Process::spawn(riglab("serve", node).args(["--node", ["1", "2", "3"][node]]));
    lab.nodes = (0..3).map(serve).collect();
    let first = lab.leader();
    let other = (first + 1) % 3;
    let (ann, bob, file) = (lab.user("ann"), lab.user("bob"), lab.add("bench", "b1"));
    // So the capture passes the node that is killed, wherever the bench has connected.
    let link = lab.path("through-first.lab");
    fs::copy(&ann, &link).unwrap();
    lab.route(&link, &[first]);
    let bench = lab.join("b1", file, Daemon::start(QUIET_RIG));
    let (anywhere, through_first) = (Capture::start(&lab, &ann), Capture::start(&lab, &link));

    send(&bench.daemon, 1, 5000);
    lab.nodes[first].kill();
    send(&bench.daemon, 2, 5000);
    wait_for_success(through(&lab, &bob, "--bench b1 status"));
    let removed = run(riglab("remove", other).args(["user", "bob"]));
    assert_fails(&removed, 0, &format!("node-{} has not confirmed", first + 1));
    assert_fails(&run(&mut through(&lab, &bob, "--bench b1 status")), 1, "does not accept");
    assert_ne!(lab.leader(), first);
    lab.wait_for_bench("b1", |rig| rig["connected"] == true);

    lab.nodes[first] = serve(first);
    lab.route(&bob, &[first]);
    wait_until("the node to refuse the key", || {
        run(&mut through(&lab, &bob, "--bench b1 status")).stderr.contains("does not accept")
    });
    through_first.wait_for_reconnections(1);
    anywhere.assert_whole(&bench.daemon);
    through_first.assert_whole(&bench.daemon);
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn keys_and_a_capture_outlast_a_restart_of_everything() {
    let mut lab = Lab::start();
    let (ann, bob) = (lab.user("ann"), lab.user("bob"));
    let mut bench = lab.bench("b1", Daemon::start(QUIET_RIG));
    let capture = Capture::start(&lab, &ann);
    assert_fails(&run(&mut lab.riglab("serve")), 1, "node-1 runs already");

    let children = format!("/proc/{0}/task/{0}/children", lab.nodes[0].id());
    let server = fs::read_to_string(children).unwrap().trim().parse().unwrap();
    kill(Pid::from_raw(server), Signal::SIGKILL).unwrap();
    capture.wait_for_reconnections(1);

    lab.nodes[0].kill();
    bench.join.kill();
    send(&bench.daemon, 1, 1000);
    assert_fails(&run(&mut through(&lab, &ann, "--bench b1 status")), 3, "cannot reach the lab");
    run(lab.riglab("remove").args(["user", "bob"])).success();
    let late = lab.user("late");
    // A bench may well be back before its lab is.
    bench.join = Process::spawn(&mut Lab::join_command(&bench.file, &bench.daemon));
    lab.restart(0);

    wait_for_success(through(&lab, &late, "--bench b1 status"));
    assert_fails(&run(&mut through(&lab, &bob, "--bench b1 status")), 1, "does not accept");
    capture.wait_for_reconnections(2);
    capture.assert_whole(&bench.daemon);
    lab.nodes[0].terminate().success();
    std::net::TcpListener::bind(&lab.addresses[0]).expect("the server has ended with its node");
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_server_that_exists_is_used_and_told_of_new_and_revoked_keys() {
    let mut lab = Lab::init(1);
    let pid = lab.path("nats.pid");
    let mut nats = std::process::Command::new("nats-server");
    nats.args(["--config", "nats.conf", "--pid"]).arg(&pid).current_dir(lab.path("lab/node-1"));
    let mut nats = Process::spawn(&mut nats);
    wait_until("the server", || nats.stderr().contains("Server is ready"));
    lab.nodes.push(Process::spawn(lab.riglab("serve").arg("--nats-pid").arg(&pid)));
    lab.leader();

    let ann = lab.user("ann");
    run(&mut through(&lab, &ann, "rigs list")).success();
    run(lab.riglab("remove").args(["user", "ann"])).success();
    assert_fails(&run(&mut through(&lab, &ann, "rigs list")), 1, "does not accept");
    lab.nodes[0].terminate().success();
    assert!(nats.is_running());
}
