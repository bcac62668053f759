//! Runs that the lab places, on benches whose flashes and tests can be held up by a file.

mod failures;
mod history;
mod placement;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rigd_testkit::{Daemon, Finished, Joined, Lab, Process, items, run, wait_for, wait_until};
use serde_json::{Value, json};
use tempfile::TempDir;

/// Switching `gate` on and flashing each add a line to a file, and last while another file exists.
fn rig(board: &str, volts: u32) -> String {
    format!(
        r#"labels.board = "{board}"
can.can0.driver = "virtual"
power.gate.driver = "command"
power.gate.on = ["sh", "-c", "echo >> switched; while [ -e hold-test ]; do sleep 0.05; done"]
power.gate.off = ["true"]
power.gate.timeout = "5m"
instrument.dmm = {{ driver = "virtual", profile = "multimeter", channels.dc_voltage.value = {volts} }}
target.mcu.driver = "command"
target.mcu.flash = ["0x0..0x1000"]
target.mcu.commands.flash = ["sh", "-c", "echo >> flashed; while [ -e hold-flash ]; do sleep 0.05; done; [ ! -e no-probe ]"]
target.mcu.commands.reset = ["true"]
permissions = {{ channel_write = true, flash = true, reset = true, triage = true }}
callers.guest.permissions.channel_write = true
"#
    )
}

/// A test that passes on a bench with 5 V. `more` has further keys, each with a comma after it.
fn test(id: &str, more: &str) -> String {
    let measure = "{measure: {channel: dmm.dc_voltage, limit: {low: 4}}}";
    format!("  - {{id: {id}, {more} steps: [{measure}]}}\n")
}

/// A test that switches `gate` on first.
fn gated(id: &str, more: &str) -> String {
    test(id, more).replace("steps: [", "timeout: 5m, steps: [{power.on: gate}, ")
}

fn hold(bench: &Joined, what: &str) {
    fs::write(bench.daemon.bench.path(&format!("hold-{what}")), "").unwrap();
}

fn let_go(bench: &Joined, what: &str) {
    fs::remove_file(bench.daemon.bench.path(&format!("hold-{what}"))).unwrap();
}

/// How often the bench has `flashed` or `switched`.
fn count(bench: &Joined, what: &str) -> usize {
    fs::read_to_string(bench.daemon.bench.path(what)).unwrap_or_default().lines().count()
}

/// A user of a lab, in a project of their own.
struct User {
    file: PathBuf,
    project: TempDir,
}

impl User {
    fn new(lab: &Lab, name: &str) -> Self {
        let user = Self { file: lab.user(name), project: TempDir::new().unwrap() };
        user.write("app.hex", ":04000000DEADBEEFC4\n:00000001FF\n");
        user.write(".hilctl.toml", "project = 'door'");
        user.suite("one", &[test("supply", "")]);
        user
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.project.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.project.path().join(name)).unwrap()
    }

    fn suite(&self, name: &str, tests: &[String]) {
        let text = format!("suite: {{name: {name}}}\ntests:\n{}", tests.concat());
        self.write(&format!("{name}.yaml"), &text);
    }

    fn command(&self, line: &str) -> Command {
        let mut command = rigd_testkit::hilctl();
        command.current_dir(self.project.path()).arg("--lab").arg(&self.file);
        command.args(line.split(' '));
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> Finished {
        run(&mut self.command(line))
    }

    fn spawn(&self, line: &str) -> Process {
        Process::spawn(&mut self.command(line))
    }

    #[track_caller]
    fn call(&self, tool: &str, arguments: Value) -> Value {
        let finished = run(self.command("call").arg(tool).arg(arguments.to_string()));
        serde_json::from_str(&finished.stdout).unwrap()
    }

    /// Queues a run, and gives its id.
    #[track_caller]
    fn queue(&self, line: &str) -> String {
        let printed = self.run(&format!("--json run --detach {line}")).success();
        serde_json::from_str::<Value>(&printed).unwrap()["run_id"].as_str().unwrap().to_owned()
    }

    /// Waits until the run is over, also through a change of leader.
    #[track_caller]
    fn verdict(&self, run_id: &str) -> Value {
        wait_for("the run's end", || {
            let state = self.call("get_run_summary", json!({"run_id": run_id, "wait": "5s"}));
            state["gate"].is_object().then_some(state)
        })
    }

    /// Each result of a run, as `id status bench`, in the order of the ids.
    #[track_caller]
    fn results(&self, run_id: &str) -> Vec<String> {
        let list = self.call("get_results", json!({"run_id": run_id}));
        let words = |row: &Value| {
            ["test_id", "status", "bench"].map(|key| row[key].as_str().unwrap()).join(" ")
        };
        let mut results = Vec::from_iter(items(&list["results"]).iter().map(words));
        results.sort();
        results
    }

    #[track_caller]
    fn await_bench(&self, name: &str, condition: impl Fn(&Value) -> bool) {
        wait_until(&format!("the lab to see {name} so"), || {
            let status = self.call("lab_status", json!({}));
            let mut benches = status["benches"].as_array().into_iter().flatten();
            benches.any(|bench| bench["name"] == name && condition(bench))
        });
    }
}

fn bench(lab: &Lab, name: &str, board: &str) -> Joined {
    lab.bench(name, Daemon::start(&rig(board, 5)))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
