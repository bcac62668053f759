//! HardCI's debugger as a target of a rig file.

use std::process::{Command, Stdio};

use rigd_base::values::Size;
use rigd_client::rigd_program;

use super::config::{Backend, Config, Debugger, Interface, Word};
use super::paths::Paths;
use super::{clamped, ignored, timeout};
use crate::import::draft::Draft;

/// The starts of the names of OpenOCD's files for probes that probe-rs drives too.
const COMMON_PROBES: [&str; 3] = ["interface/stlink", "interface/cmsis-dap", "interface/jlink"];
const LARGEST_DUMP: u64 = 8 << 20;

/// Adds the target, and returns whether probe-rs drives it.
pub fn target(draft: &mut Draft, paths: &Paths, config: &Config, name: &str) -> bool {
    let debugger = &config.debugger;
    let names =
        debugger.target_type.iter().map(|Word(name)| name).chain([&config.target.controller]);
    let chip = names.map(|name| known_chip(name)).find(|found| !matches!(found, Ok(None)));
    let own_setup = own_setup(paths, debugger);
    draft.table(&["target", name]);
    let by_probe_rs = match (chip, own_setup) {
        (Some(Ok(Some(chip))), None) => {
            let what = format!("probe-rs drives the {chip}, in place of {}", program_of(debugger));
            draft.note("debugger.type", what);
            draft.set("chip", chip);
            if let Some(Word(serial)) = &debugger.probe_id {
                draft.set("probe", serial);
            }
            if debugger.interface == Interface::Jtag {
                draft.set("protocol", "jtag");
            }
            true
        }
        (Some(Ok(Some(chip))), Some(key)) => {
            let what = "this set-up is your own, so its flasher stays, and there is no debugging. \
                        For probe-rs, remove `driver` and `commands`";
            draft.note(format_args!("debugger.{key}"), what);
            draft.set("driver", "command");
            draft.set("chip", chip);
            false
        }
        (unknown, _) => {
            let why = match unknown {
                Some(Err(cause)) => format!("rigd could not be asked about the chip ({cause})"),
                _ => format!("{:?} is not one chip that probe-rs knows", config.target.controller),
            };
            draft.note(
                "target.controller",
                format!(
                    "{why}, so {} stays, images are not checked against a flash map, and there is \
                     no debugging. Name the chip, such as STM32F446RE, and import again",
                    program_of(debugger)
                ),
            );
            draft.set("driver", "command");
            draft.set("flash", ["0x00000000..0x100000000"]);
            false
        }
    };
    timeout(draft, "debugger.timeout_s", debugger.timeout_s);
    if !by_probe_rs {
        commands(draft, paths, debugger, config.permissions.allow_probe);
    }
    let symbols: Vec<&str> = config.debug.allowed_symbols.iter().map(|symbol| &*symbol.0).collect();
    if symbols.is_empty() {
        draft.comment(
            "Every symbol is allowed, as by HardCI's empty list. Here that would allow none.",
        );
        draft.offer("allowed_symbols", ["counter"]);
    } else {
        draft.set("allowed_symbols", symbols);
    }
    let field = "debug.max_dump_size_bytes";
    let size =
        clamped(draft, field, Size(config.debug.max_dump_size_bytes), Size(1)..=Size(LARGEST_DUMP));
    draft.set("max_symbol_size", size.0);
    ignored(draft, "debug.gdb_executable", &config.debug.gdb_executable, "rigd needs no GDB");
    by_probe_rs
}

/// probe-rs's own name for a chip. Only rigd has the list.
fn known_chip(name: &str) -> Result<Option<String>, String> {
    if Word::try_from(name.to_owned()).is_err() || name.len() > 64 {
        return Ok(None);
    }
    let mut rigd = Command::new(rigd_program());
    let ran = rigd.arg(format!("--find-chip={name}")).stderr(Stdio::null()).output();
    let ran = ran.map_err(|cause| cause.to_string())?;
    match ran.status.code() {
        Some(0) => Ok(Some(String::from_utf8_lossy(&ran.stdout).trim().to_owned())),
        Some(1) => Ok(None),
        _ => Err(ran.status.to_string()),
    }
}

/// The key that asks for something which probe-rs would not do.
fn own_setup(paths: &Paths, debugger: &Debugger) -> Option<&'static str> {
    let is_openocd = debugger.r#type == Backend::Openocd;
    let stock = |file: &str, starts: &[&str]| {
        starts.iter().any(|start| file.starts_with(start)) && !paths.folder.join(file).exists()
    };
    let own = [
        ("executable", debugger.executable.is_some()),
        ("interface_cfg", is_openocd && !stock(&debugger.interface_cfg, &COMMON_PROBES)),
        ("target_cfg", is_openocd && !stock(&debugger.target_cfg, &["target/"])),
    ];
    own.into_iter().find_map(|(key, is_own)| is_own.then_some(key))
}

const fn program_of(debugger: &Debugger) -> &'static str {
    match debugger.r#type {
        Backend::Openocd => "openocd",
        Backend::Pyocd => "pyocd",
        Backend::Stlink => "STM32_Programmer_CLI",
    }
}

fn commands(draft: &mut Draft, paths: &Paths, debugger: &Debugger, may_probe: bool) {
    let program = match debugger.executable.as_deref() {
        Some(file) if file.contains(['/', '\\']) => {
            paths.program(draft, "debugger.executable", file)
        }
        named => paths.within([named.unwrap_or(program_of(debugger)).to_owned()]),
    };
    let serial = debugger.probe_id.as_ref().map(|Word(serial)| serial);
    let words = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect::<Vec<_>>();
    let pair = |flag: &str, value: Option<String>| {
        value.map_or_else(Vec::new, |value| words(&[flag, &value]))
    };
    let [flash, reset, reset_halt, probe] = match debugger.r#type {
        Backend::Openocd => {
            let setup = [
                words(&["-f", &debugger.interface_cfg]),
                pair("-c", serial.map(|serial| format!("adapter serial {serial}"))),
                words(&["-f", &debugger.target_cfg]),
                words(&["-c", "gdb_port disabled; tcl_port disabled; telnet_port disabled", "-c"]),
            ];
            [
                "program $::env(RIGD_HEX) verify exit",
                "init; reset run; shutdown",
                "init; reset halt; shutdown",
                "init; targets; shutdown",
            ]
            .map(|script| [setup.concat(), words(&[script])].concat())
        }
        Backend::Pyocd => {
            let setup = [
                pair("--uid", serial.cloned()),
                pair("--target", debugger.target_type.as_ref().map(|Word(name)| name.clone())),
                // Or it would erase a protected chip in order to connect.
                words(&["-O", "auto_unlock=false"]),
            ];
            [
                &["load", "--erase", "sector", "--no-reset", "{hex}"][..],
                &["reset"],
                &["commander", "--command", "reset halt", "-O", "resume_on_disconnect=false"],
                &["commander", "--connect", "attach", "--command", "status"],
            ]
            .map(|action| [words(action), setup.concat()].concat())
        }
        Backend::Stlink => {
            let port = if debugger.interface == Interface::Jtag { "port=JTAG" } else { "port=SWD" };
            let serial = Vec::from_iter(serial.map(|serial| format!("sn={serial}")));
            [&["-w", "{hex}", "-v"][..], &["-rst"], &["-halt"], &["mode=HOTPLUG"]]
                .map(|action| [words(&["-q", "-c", port]), serial.clone(), words(action)].concat())
        }
    };
    let probe = may_probe.then_some(("probe", probe));
    let all = [("flash", flash), ("reset", reset), ("reset_halt", reset_halt)];
    for (key, arguments) in all.into_iter().chain(probe) {
        draft.set(&format!("commands.{key}"), [program.clone(), arguments].concat());
    }
}
