//! hilctl, MCP and Python through a lab.

use std::process::Command;
use std::{env, fs};

use rigd_testkit::{Daemon, Lab, binary, column, hilctl, items, run, workspace};
use serde_json::json;

use crate::{QUIET_RIG, assert_fails, mcp, send, through};

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn a_command_reaches_the_bench_that_it_names_or_says_why_not() {
    let lab = Lab::start();
    let ann = lab.user("ann");
    let mut quiet = lab.bench("b1", Daemon::start(QUIET_RIG));
    let _demo = lab.bench("b.2", Daemon::demo());
    lab.add("bench", "away");
    let hilctl_in_lab = |line| run(&mut through(&lab, &ann, line));

    assert!(hilctl_in_lab("--bench b.2 capture can0 --count 3").success().contains("can0"));
    let by_environment = run(hilctl().env("RIGD_LAB", &ann).env("RIGD_BENCH", "b1").arg("status"));
    assert!(by_environment.success().contains("quiet"));
    let own = run(hilctl().env("RIGD_LAB", &ann).args(["--rig", "demo", "status"]));
    assert!(own.success().contains("demo"));

    // Both ways, this is several times what a tunnel has credit for.
    (0..4).for_each(|id| drop(send(&quiet.daemon, id, 10_000)));
    let line = "capture can0 --cursor 0 --no-follow";
    let log = run(through(&lab, &ann, line).args(["--bench", "b1"])).success();
    assert_eq!(log.lines().filter(|line| line.starts_with('(')).count(), 40_000);
    assert!(log == run(quiet.daemon.hilctl().args(line.split(' '))).success());

    assert_fails(&hilctl_in_lab("--bench awai status"), 2, "did you mean `away`");
    assert_fails(&hilctl_in_lab("--bench away status"), 3, "not connected to the lab");
    assert_fails(&hilctl_in_lab("--rig demo status"), 2, "cannot go with");
    assert_fails(&run(hilctl().args(["--bench", "b1", "status"])), 2, "no lab is named");
    assert_fails(&run(&mut through(&lab, &quiet.file, "status")), 2, "not a user's");
    quiet.daemon.process.terminate().success();
    assert_fails(&hilctl_in_lab("--bench b1 status"), 3, "its rigd does not answer");
    quiet.daemon.restart();
    hilctl_in_lab("--bench b1 status").success();
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn the_users_name_reaches_the_rights_the_lease_and_the_audit_trail() {
    let lab = Lab::start();
    let (ann, bob) = (lab.user("ann.lee"), lab.user("bob"));
    let bench =
        lab.bench("b1", Daemon::start(&format!("{QUIET_RIG}callers.bob.permissions = {{}}")));

    assert_fails(&run(&mut through(&lab, &bob, "--bench b1 send can0 1#01")), 1, "bob");
    // The inner hilctl is handed the lab, the bench and the lease.
    let mut leased = through(&lab, &ann, "--bench b1 lease --holder nightly --");
    leased.env("RIGD_SOCKET", "/nonexistent").args(["sh", "-c", "$0 send can0 123#01 && $0 lease"]);
    let said = run(leased.arg(binary("hilctl"))).success();
    assert!(said.contains("leased to ann.lee as nightly"), "{said}");

    let trail = bench.daemon.ok("timeline", json!({"since": "1h"}));
    let is_send = |event: &&serde_json::Value| event.to_string().contains("can_send");
    let sends =
        Vec::from_iter(items(&trail["events"]).iter().filter(is_send).map(|e| e.to_string()));
    assert!(sends.iter().any(|entry| entry.contains("ann.lee via uid")), "{trail}");
}

#[test]
#[ignore = "needs nats-server: run tools/test"]
fn an_agent_sees_the_benches_with_their_labels_holders_and_queues() {
    let lab = Lab::start();
    let (ann, bob) = (lab.user("ann"), lab.user("bob"));
    let mut bench = lab.bench("b1", Daemon::start(&format!("{QUIET_RIG}labels.board = \"b\"")));
    lab.add("bench", "b2");
    let (mut agent, _server) = mcp(&lab, &ann, "--bench b1");
    assert!(agent.tools().contains(&"register_rig".to_owned()));
    agent.ok("can_send", json!({"bus": "can0", "id": 1}));
    let mut wait = through(&lab, &bob, "--bench b1 lease --wait 1m -- true");
    let _waiting = rigd_testkit::Process::spawn(&mut wait);

    let listed = lab.wait_for_bench("b1", |rig| rig["queue"] == 1);
    assert_eq!(listed["labels"]["board"], json!(["b"]));
    assert!(listed["holder"].as_str().unwrap().starts_with("ann as "), "{listed}");
    let rigs = agent.ok("list_rigs", json!({}));
    let rigs = items(&rigs["rigs"]);
    assert_eq!(column(rigs, "name"), json!(["b1", "b2"]));
    assert_eq!(
        [column(rigs, "connected"), column(rigs, "current")],
        [0, 1].map(|_| json!([true, false]))
    );
    let config = agent.ok("get_rig_config", json!({}));
    assert_eq!(config["hardware_summary"]["can_interfaces"], json!(["can0"]));
    agent.fails("get_rig_config", json!({"rig_name": "b3"}), "unknown_resource");
    let table = run(&mut through(&lab, &bob, "rigs list")).success();
    assert!(table.contains("busy") && table.contains("board=b"), "{table}");

    bench.join.kill();
    lab.wait_for_bench("b1", |rig| rig["connected"] == false);
}

#[test]
#[ignore = "needs nats-server and the Python packages of tools/requirements.txt"]
fn pytest_and_python_reach_a_bench_as_the_labs_user() {
    let lab = Lab::start();
    let ann = lab.user("ann");
    let _bench = lab.bench("b1", Daemon::demo());
    let test = r#"
import can, rigd

def test_by_the_fixture(rig):
    assert rig.rig_status()["lease"]["caller"].startswith("ann via")
    rig.expect(port="console", pattern="status: up", within="30s")

def test_by_a_connection_of_its_own(pytestconfig):
    with rigd.connect(lab=pytestconfig.getoption("rig_lab"), bench="b1") as rig:
        assert rig.rig_status()["name"] == "demo"

def test_by_python_can(pytestconfig, rig):
    with can.Bus("can0", "rigd", lab=pytestconfig.getoption("rig_lab"), bench="b1") as listener:
        listener.set_filters([{"can_id": 0x555, "can_mask": 0x7FF}])
        with can.Bus("can0", "rigd", rig=rig) as sender:
            sender.send(can.Message(arbitration_id=0x555, data=b"ab"))
        assert listener.recv(30).data == b"ab"
"#;
    fs::write(lab.path("test_lab.py"), test).unwrap();
    let programs = binary("hilctl").parent().unwrap().to_owned();
    let others = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([programs].into_iter().chain(env::split_paths(&others))).unwrap();
    let mut pytest = Command::new("python3");
    pytest.args(["-m", "pytest", "-q", "-p", "rigd.pytest_plugin", "test_lab.py"]);
    pytest.arg(format!("--rig-lab={}", ann.display())).arg("--rig-bench=b1");
    pytest.env("PYTHONPATH", workspace().join("python/src")).env("PATH", path);
    pytest.env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1").current_dir(lab.path(""));
    assert!(run(&mut pytest).success().contains("3 passed"));
}
