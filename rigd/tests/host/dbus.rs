//! rigd on a bus of the test's own, with systemd's `busctl` and `dbus-monitor` as the other side.

use std::fs;
use std::process::Command;

use rigd_testkit::{Bench, Daemon, Process, binary, column, items, run, text, wait_until};
use serde_json::{Value, json};

use crate::support::QUIET_RIG;

const NAME: &str = "org.rigd.Rig1";
const ROOT: &str = "/org/rigd/Rig1";

pub struct OnBus {
    pub daemon: Daemon,
    address: String,
    _bus: Process,
}

fn on_bus(bench: Bench, address: &str) -> Daemon {
    let variable = format!("DBUS_SYSTEM_BUS_ADDRESS={address}");
    bench.launched_by(["env".into(), variable.into(), binary("rigd")]).start()
}

impl OnBus {
    fn start(rig: &str) -> Self {
        Self::on(Bench::new(rig))
    }

    pub fn on(bench: Bench) -> Self {
        let address = format!("unix:path={}", bench.path("bus").display());
        let options = ["--session", "--nofork", "--print-address", "--address", &address];
        let bus = Process::spawn(Command::new("dbus-daemon").args(options));
        wait_until("the bus to listen", || bus.stdout().contains("guid="));
        let daemon = on_bus(bench, &address);
        wait_until("rigd to own its name", || daemon.process.stderr().contains("serving org.rigd"));
        Self { daemon, address, _bus: bus }
    }

    fn busctl(&self, arguments: &[&str]) -> Value {
        let mut busctl = Command::new("busctl");
        busctl.args(["--json=short", "--address", &self.address]).args(arguments);
        serde_json::from_str(&run(&mut busctl).success()).unwrap()
    }

    /// The type and value of a property of `kind`, which is "", "Bus" or "Port".
    fn property(&self, kind: &str, name: &str, property: &str) -> Value {
        let (path, interface) = match kind {
            "" => (ROOT.to_owned(), NAME.to_owned()),
            _ => (format!("{ROOT}/{}/{name}", kind.to_lowercase()), format!("{NAME}.{kind}")),
        };
        let answer = self.busctl(&["get-property", NAME, &path, &interface, property]);
        json!([answer["type"], answer["data"]])
    }

    pub fn call(&self, tool: &str, arguments: &str) -> Value {
        let answer = self.busctl(&["call", NAME, ROOT, NAME, "Call", "ss", tool, arguments]);
        serde_json::from_str(text(&answer["data"][0])).unwrap()
    }
}

#[test]
#[ignore = "needs dbus-daemon and busctl"]
fn properties_are_typed_and_live() {
    let bus = OnBus::start(&format!("name = 'door'\ncan.'a-b'.driver = 'virtual'\n{QUIET_RIG}"));
    assert_eq!(bus.property("", "", "Name"), json!(["s", "door"]));
    let paths = ["a_2db", "body", "chassis"].map(|name| format!("{ROOT}/bus/{name}"));
    assert_eq!(bus.property("", "", "Buses"), json!(["ao", paths]));
    assert_eq!(bus.property("Bus", "a_2db", "Name"), json!(["s", "a-b"]));
    assert_eq!(bus.property("Bus", "chassis", "Fd"), json!(["b", false]));
    assert_eq!(bus.property("Port", "console", "Baud"), json!(["u", 115_200]));

    bus.daemon.ok("can_send", json!({"bus": "body", "id": 1, "count": 3}));
    assert_eq!(bus.property("Bus", "body", "Frames"), json!(["t", 3]));
    let manager = "org.freedesktop.DBus.ObjectManager";
    let objects = bus.busctl(&["call", NAME, ROOT, manager, "GetManagedObjects"]);
    let body = &objects["data"][0][&paths[1]]["org.rigd.Rig1.Bus"];
    assert_eq!((&body["State"]["data"], &body["FrameRate"]["type"]), (&json!("up"), &json!("d")));
}

#[test]
#[ignore = "needs dbus-daemon and busctl"]
fn call_passes_the_gate_and_is_audited_with_the_uid() {
    let bus = OnBus::start(&QUIET_RIG.replace("can_write = true", "can_write = ['body']"));
    assert_eq!(bus.call("can_send", r#"{"bus": "body", "id": 1}"#)["sent"], 1);
    let refused = bus.call("can_send", r#"{"bus": "chassis", "id": 2}"#);
    assert_eq!(refused["error_type"], "permission_denied");
    assert_eq!(bus.call("can_read", "{")["error_type"], "invalid_argument");
    assert_eq!(bus.call("rig_status", "")["ok"], true);

    let timeline = bus.daemon.ok("timeline", json!({"cursor": 0}));
    let events = items(&timeline["events"]);
    assert_eq!(column(events, "kind"), json!(["action", "can", "action"]));
    let uid = run(Command::new("id").arg("-u")).success();
    let caller = text(&events[2]["caller"]);
    assert!(
        caller.starts_with(&format!("uid {} ", uid.trim())) && caller.ends_with("on D-Bus"),
        "{caller}"
    );
}

#[test]
#[ignore = "needs dbus-daemon and busctl"]
fn a_reload_is_signalled() {
    let mut bus = OnBus::start(QUIET_RIG);
    let monitor = Process::spawn(Command::new("dbus-monitor").args(["--address", &bus.address]));
    wait_until("the monitor to listen", || monitor.stdout().contains("NameLost"));
    let changed = QUIET_RIG
        .replace("can_write = true", "can_write = false")
        .replace("can.chassis", "can.trailer");
    fs::write(bus.daemon.bench.path("rig.toml"), changed).unwrap();
    bus.daemon.process.hang_up();

    for expected in
        ["InterfacesAdded", "InterfacesRemoved", "\"Writable\"", "\"Buses\"", "\"daemon_down\""]
    {
        wait_until(expected, || monitor.stdout().contains(expected));
    }
    assert_eq!(bus.property("Bus", "body", "Writable"), json!(["b", false]));
    assert_eq!(bus.property("Bus", "trailer", "State"), json!(["s", "up"]));
}

#[test]
fn with_no_bus_the_daemon_says_so_and_runs_on() {
    let bench = Bench::demo();
    let address = format!("unix:path={}", bench.path("nothing").display());
    let daemon = on_bus(bench, &address);
    wait_until("the log to say so", || daemon.process.stderr().contains("running without D-Bus"));
    assert_eq!(daemon.status()["name"], "demo");
}

#[test]
#[ignore = "needs dbus-daemon and busctl"]
fn a_finished_run_is_signalled() {
    let bus = OnBus::on(Bench::demo());
    let filter = ["--address", &bus.address, "member=RunFinished"];
    let monitor = Process::spawn(Command::new("dbus-monitor").args(filter));
    wait_until("the monitor to listen", || monitor.stdout().contains("NameLost"));
    crate::triage::run_suite(&bus.daemon, 50);
    wait_until("the signal", || monitor.stdout().contains("\"1 test failed\""));
    assert!(monitor.stdout().contains("string \"completed\"\n   boolean false"));
}
