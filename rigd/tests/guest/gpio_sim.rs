//! GPIO lines on the kernel's simulated chip, which has edges and bias and can be unplugged.
//!
//! `tools/test-runner` boots a newer kernel for this module.

use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rigd_testkit::{Daemon, column, count, float, items, wait_until};
use serde_json::{Value, json};

use crate::system::exec;

in_guest![
    outputs_have_their_polarity_and_drive_and_end_safe,
    each_edge_is_recorded_or_lies_in_a_gap,
    an_unplugged_chip_is_a_gap_and_comes_back_safe,
];

const FOLDER: &str = "/sys/kernel/config/gpio-sim/bench";
const LINES: [&str; 4] = ["POWER", "RESET", "WAKE", "ALARM"];

const RIG: &str = r#"
power.ecu = { line = "POWER" }
gpio.reset = { line = "RESET", active_low = true }
gpio.wake = { line = "WAKE", active_low = true, open_drain = true, bias = "pull_up" }
gpio.alarm = { line = "ALARM", direction = "input", active_low = true, bias = "pull_up" }
permissions.channel_write = true
"#;

struct Chip;

impl Chip {
    fn new() -> Self {
        exec("modprobe gpio-sim");
        if !Path::new(FOLDER).parent().unwrap().exists() {
            exec("mount -t configfs none /sys/kernel/config");
        }
        for (offset, name) in LINES.iter().enumerate() {
            fs::create_dir_all(format!("{FOLDER}/bank/line{offset}")).unwrap();
            fs::write(format!("{FOLDER}/bank/line{offset}/name"), name).unwrap();
        }
        fs::write(format!("{FOLDER}/bank/num_lines"), LINES.len().to_string()).unwrap();
        let chip = Self;
        chip.plug(true);
        chip
    }

    fn plug(&self, is_in: bool) {
        fs::write(format!("{FOLDER}/live"), if is_in { "1" } else { "0" }).unwrap();
    }

    fn line(&self, name: &str) -> PathBuf {
        let [device, chip] = ["dev_name", "bank/chip_name"]
            .map(|attribute| fs::read_to_string(format!("{FOLDER}/{attribute}")).unwrap());
        let offset = LINES.iter().position(|line| *line == name).unwrap();
        format!("/sys/devices/platform/{}/{}/sim_gpio{offset}", device.trim(), chip.trim()).into()
    }

    /// The levels of the three outputs.
    fn levels(&self) -> String {
        let level = |name: &&str| fs::read_to_string(self.line(name).join("value")).unwrap();
        LINES[..3].iter().map(level).collect::<String>().replace('\n', "")
    }

    /// Plays the device, which pulls a line.
    fn pull(&self, name: &str, is_high: bool) {
        let pull = if is_high { "pull-up" } else { "pull-down" };
        fs::write(self.line(name).join("pull"), pull).unwrap();
    }
}

impl Drop for Chip {
    fn drop(&mut self) {
        let _ = fs::write(format!("{FOLDER}/live"), "0");
    }
}

fn set(daemon: &Daemon, channel: &str) {
    daemon.ok("channel_set", json!({"channel": channel, "value": true}));
}

fn events(daemon: &Daemon, resource: &str, kind: &str) -> Vec<Value> {
    let query = json!({"cursor": 0, "resources": [resource], "kinds": [kind], "limit": 10_000});
    items(&daemon.ok("timeline", query)["events"]).to_vec()
}

/// How many edges of the input the kernel has seen.
fn interrupts() -> u64 {
    let all = fs::read_to_string("/proc/interrupts").unwrap();
    let line =
        all.lines().find(|line| line.ends_with("rigd alarm")).unwrap_or_else(|| panic!("{all}"));
    line.split_whitespace().skip(1).map_while(|on_cpu| on_cpu.parse::<u64>().ok()).sum()
}

fn outputs_have_their_polarity_and_drive_and_end_safe() {
    let chip = Chip::new();
    let daemon = Daemon::start(RIG);
    assert_eq!(chip.levels(), "011");
    // An open drain that is released follows whoever else pulls the line. A push-pull one does not.
    ["RESET", "WAKE"].iter().for_each(|line| chip.pull(line, false));
    assert_eq!(chip.levels(), "010");
    chip.pull("WAKE", true);

    ["ecu.on", "reset", "wake"].iter().for_each(|channel| set(&daemon, channel));
    assert_eq!(chip.levels(), "100");
    daemon.ok("rig_stop", json!({}));
    // A simulated line that is released keeps its level until it is pulled.
    chip.pull("WAKE", true);
    assert_eq!(chip.levels(), "011");
}

fn each_edge_is_recorded_or_lies_in_a_gap() {
    const KEPT: u64 = 1024;
    let chip = Chip::new();
    let mut daemon = Daemon::start(RIG);
    let changes = |daemon: &Daemon| events(daemon, "alarm", "channel");
    for (is_high, recorded) in [(false, 2), (true, 3)] {
        chip.pull("ALARM", is_high);
        wait_until("the edge", || changes(&daemon).len() == recorded);
    }
    assert_eq!(column(&changes(&daemon), "value"), json!([false, true, false]));

    // The kernel keeps so many edges, and drops the oldest. It merges those that it has no time for.
    daemon.process.pause();
    let before = interrupts();
    wait_until("the kernel's queue to overflow", || {
        for edge in 0..100 {
            chip.pull("ALARM", edge % 2 == 1);
            thread::sleep(Duration::from_micros(100));
        }
        interrupts() > before + 2 * KEPT
    });
    daemon.process.resume();
    wait_until("all that the kernel has kept", || changes(&daemon).len() as u64 >= 3 + KEPT);
    let [gap] = <[_; 1]>::try_from(events(&daemon, "alarm", "gap")).unwrap();
    assert!((1..=interrupts() - before - KEPT).contains(&count(&gap["lost"])), "{gap}");
    let changes = changes(&daemon);
    assert!(float(&gap["from"]) <= float(&changes[2]["timestamp"]), "{gap}");
}

fn an_unplugged_chip_is_a_gap_and_comes_back_safe() {
    let chip = Chip::new();
    let daemon = Daemon::start(RIG);
    set(&daemon, "ecu.on");
    chip.plug(false);
    for resource in ["ecu.on", "alarm"] {
        wait_until("a gap", || !events(&daemon, resource, "gap").is_empty());
    }
    daemon.client().fails("channel_read", json!({"channel": "ecu.on"}), "gpio_unavailable");

    chip.plug(true);
    wait_until("the safe state", || chip.levels() == "011");
    wait_until("the end of the gap", || events(&daemon, "ecu.on", "gap").len() == 2);
    set(&daemon, "ecu.on");
    assert_eq!(chip.levels(), "111");
}
