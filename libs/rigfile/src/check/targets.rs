//! The rules for targets, and for the ports that depend on one.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use rigd_base::limits::SYMBOL_BYTES;
use rigd_base::values::{Size, Span};

use super::channels::check_number;
use super::{Finding, Table, unknown};
use crate::file::RigFile;
use crate::tables::{Commands, SampledConfig, TargetConfig, TargetDriver, UartConfig, UartDriver};

const MOST_SYMBOLS: usize = 1024;
const MOST_STEPS: usize = 256;
const MOST_RANGES: usize = 64;
/// A verdict waits for the next sample or its gap, and must have one of them within seconds.
const PERIODS: RangeInclusive<Span> = Span(Duration::from_millis(5))..=Span(Duration::from_secs(1));

pub(super) fn check(rig: &RigFile, findings: &mut Vec<Finding>) {
    let real = rig.target.values().filter(|target| target.driver == TargetDriver::ProbeRs);
    let mut probes = BTreeMap::new();
    for (name, target) in &rig.target {
        let mut table = Table { path: &["target", name], findings };
        check_target(&mut table, target);
        if target.driver == TargetDriver::Uds {
            check_sequence(&mut table, target, rig);
        }
        if let Some(console) = target.console.as_ref().filter(|port| !rig.uart.contains_key(*port))
        {
            table.report("console", unknown("port", console, rig.uart.keys()));
        }
        let is_unnamed = target.driver == TargetDriver::ProbeRs && target.probe.is_none();
        let problem = "with several probes, each target needs the serial number of its own";
        table.forbid(is_unnamed && real.clone().count() > 1, "probe", problem);
        if let Some(other) = target.probe.as_ref().and_then(|probe| probes.insert(probe, name)) {
            table.report("probe", format!("target {other} uses this probe already"));
        }
        check_commands(&mut Table { path: &["target", name, "commands"], findings }, target);
        for (part, sampled) in &target.channels {
            let path = &["target", name, "channels", part];
            check_sampled(&mut Table { path, findings }, sampled);
        }
    }
    let mut taken = BTreeMap::new();
    for (name, port) in &rig.uart {
        let mut table = Table { path: &["uart", name], findings };
        check_port(&mut table, rig, port);
        let line = (&port.target, (port.driver == UartDriver::Rtt).then(|| port.rtt_channel()));
        if let Some(other) = port.target.as_ref().and_then(|_| taken.insert(line, name)) {
            table.report("target", format!("port {other} is this UART or channel already"));
        }
    }
}

fn check_target(table: &mut Table<'_>, target: &TargetConfig) {
    use TargetDriver::{Command, ProbeRs, Uds, Virtual};
    table.timeout(target.timeout);
    table.within("speed_khz", target.speed_khz, 1..=200_000, " kHz");
    for (key, ranges) in
        [("flash", &target.flash), ("protected", &target.protected), ("one_time", &target.one_time)]
    {
        table.within(key, Some(ranges.len()), 0..=MOST_RANGES, " ranges");
    }
    table.within("max_symbol_size", target.max_symbol_size, Size(1)..=Size::mebibytes(8), "");
    let symbols = target.allowed_symbols.as_deref().unwrap_or_default();
    table.within("allowed_symbols", Some(symbols.len()), 0..=MOST_SYMBOLS, " entries");
    if symbols.iter().any(|symbol| symbol.trim_end_matches('*').contains('*')) {
        table.report("allowed_symbols", "`*` can stand only at the end of an entry");
    }
    if let Some(svd) = target.svd.as_ref().filter(|svd| !svd.is_file()) {
        let svd = svd.display();
        table.report("svd", format!("there is no file {svd} (paths are relative to the rig file)"));
    }
    let keys: [(_, _, &[_]); 13] = [
        ("ecu", target.ecu.is_some(), &[Uds]),
        ("sequence", target.sequence.is_some(), &[Uds]),
        ("channels", !target.channels.is_empty(), &[ProbeRs, Virtual]),
        ("svd", target.svd.is_some(), &[ProbeRs, Virtual]),
        ("chip", target.chip.is_some(), &[ProbeRs, Command, Uds]),
        ("flash", !target.flash.is_empty(), &[Command, Uds]),
        ("one_time", !target.one_time.is_empty(), &[ProbeRs, Command]),
        ("watch", target.watch.is_some(), &[ProbeRs, Virtual]),
        ("probe", target.probe.is_some(), &[ProbeRs]),
        ("protocol", target.protocol.is_some(), &[ProbeRs]),
        ("speed_khz", target.speed_khz.is_some(), &[ProbeRs, Virtual]),
        ("connect_under_reset", target.connect_under_reset, &[ProbeRs, Virtual]),
        ("commands", target.commands != Commands::default(), &[Command]),
    ];
    for (key, given, drivers) in keys {
        let problem = "this driver has no use for it; remove the key or change `driver`";
        table.forbid(given && !drivers.contains(&target.driver), key, problem);
    }
    let has_chip = target.chip.as_ref().is_some_and(|chip| !chip.trim().is_empty());
    if target.driver == ProbeRs && !has_chip {
        table.report("chip", "name the chip as probe-rs does, such as \"STM32F407VG\"");
    }
    table.forbid(
        !target.driver.has_probe() && has_chip != target.flash.is_empty(),
        "chip",
        "images are checked against either `chip` or the ranges in `flash`; give one of the two",
    );
}

fn check_sequence(table: &mut Table<'_>, target: &TargetConfig, rig: &RigFile) {
    match &target.ecu {
        None => table.report("ecu", "name the [uds] table of the ECU that is flashed"),
        Some(ecu) if !rig.uds.contains_key(ecu) => {
            table.report("ecu", unknown("ECU", ecu, rig.uds.keys()))
        }
        Some(_) => {}
    }
    let Some(steps) = &target.sequence else { return };
    table.within("sequence", Some(steps.len()), 1..=MOST_STEPS, " steps");
    let has_key_program = target.ecu.as_ref().is_some_and(|ecu| rig.key_programs.contains_key(ecu));
    for (step, number) in steps.iter().zip(1..) {
        if let Err(problem) = step.actions(&[(0, &[0])]) {
            table.report("sequence", format!("step {number}: {problem}"));
        } else if step.unlock.is_some() && !has_key_program {
            table.report("sequence", format!("step {number}: the ECU has no `key_program`"));
        }
    }
    let downloads = steps.iter().filter(|step| step.download.is_some()).count();
    table.forbid(downloads != 1, "sequence", "just one step must be a `download`");
}

fn check_sampled(table: &mut Table<'_>, sampled: &SampledConfig) {
    table.within("period", sampled.period, PERIODS, "");
    table.within("variable", Some(sampled.variable.trim().len()), 1..=SYMBOL_BYTES, " characters");
    let is_odd = sampled.scale.is_some_and(|scale| !scale.is_normal());
    table.forbid(is_odd, "scale", "give a finite number other than 0");
    check_number(table, &sampled.as_number());
}

fn check_commands(table: &mut Table<'_>, target: &TargetConfig) {
    table.forbid(
        target.driver == TargetDriver::Command && target.commands.flash.is_none(),
        "flash",
        "name the flasher, such as [\"pyocd\", \"load\", \"--no-reset\", \"{hex}\"]",
    );
    for (key, program) in target.commands.by_key() {
        for (placeholder, variable) in Commands::PLACEHOLDERS {
            let mut using = program.arguments.iter().filter(|word| word.contains(placeholder));
            if key != "flash" && using.clone().next().is_some() {
                table.report(key, format!("only `flash` has {placeholder}"));
            } else if using.any(|word| word != placeholder) {
                table.report(
                    key,
                    format!(
                        "{placeholder} must be a whole argument; within one, have the program \
                         read {variable} from its environment"
                    ),
                );
            }
        }
    }
}

fn check_port(table: &mut Table<'_>, rig: &RigFile, port: &UartConfig) {
    let is_rtt = port.driver == UartDriver::Rtt;
    table.within("channel", port.channel, 0..=31, "");
    table.forbid(port.channel.is_some() && !is_rtt, "channel", "this needs `driver = \"rtt\"`");
    let Some(name) = &port.target else {
        return table.forbid(is_rtt, "target", "name the target whose RTT this is");
    };
    table.forbid(port.loopback, "loopback", "this port leads to the target");
    let Some(target) = rig.target.get(name) else {
        return table.report("target", unknown("target", name, rig.target.keys()));
    };
    let problem = match (port.driver, target.driver) {
        (UartDriver::Serial, _) => "a serial port needs none; name it as the target's `console`",
        (UartDriver::Rtt, driver) if !driver.has_probe() => {
            "RTT needs a target whose driver is probe-rs"
        }
        (UartDriver::Virtual, driver) if driver != TargetDriver::Virtual => {
            "only a virtual target has a virtual UART"
        }
        _ => return,
    };
    table.report("target", problem);
}
