//! Probing, resetting and flashing a microcontroller.

use rigd_base::target::{CoreState, Protocol};
use rigd_base::values::Address;
use rigd_rigfile::TargetDriver;

use super::VIRTUAL_MCU;
use super::prelude::*;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TargetStatus {
    pub name: Name,
    pub driver: TargetDriver,
    pub chip: Option<String>,
    /// Which of `reset`, `flash`, `mass_erase`, `debug` and `debug_raw` the rig file allows.
    pub allowed: Vec<String>,
    /// The port on which `until` is looked for.
    pub console: Option<Name>,
    /// What rigd last flashed. It is null if it has flashed nothing, or the last attempt failed.
    pub firmware: Option<Firmware>,
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Firmware {
    /// The file's SHA-256.
    pub artifact: ArtifactId,
    /// The file's name.
    pub name: String,
    /// When it was flashed, in seconds since the Unix epoch.
    pub flashed_at: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProbeTarget {
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Probed {
    pub summary: String,
    pub target: Name,
    /// What does the work: `probe-rs`, or the flasher's program.
    pub backend: String,
    /// The debug probe, or null with `driver = "command"`.
    pub probe: Option<ProbeDetails>,
    /// The rig file's `chip`. The probe does not confirm it.
    pub chip: Option<String>,
    /// The core's state. A blank chip is `locked_up`, and the state is `unknown` where finding out
    /// would halt the core.
    pub core: CoreState,
    /// Where an image may lie, such as "0x08000000..0x08100000". An end is not part of its range.
    pub flash: Vec<String>,
    /// Where an image may not lie. These are the rig file's `protected` ranges, widened to whole
    /// sectors.
    pub protected: Vec<String>,
    /// What rigd last flashed, as in rig_status.
    pub firmware: Option<Firmware>,
    /// How many seconds the call took.
    pub elapsed: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ProbeDetails {
    pub name: String,
    pub serial: Option<String>,
    pub protocol: Option<Protocol>,
    pub speed_khz: u32,
    /// The board's supply in volts when rigd connected, if the probe measures it.
    pub voltage: Option<f64>,
}

impl Operation for ProbeTarget {
    const SPEC: Spec = Spec::bench(
        "probe_target",
        "Check that the debug probe and the chip answer, without halting or resetting it. It \
         returns the probe, the state of the core, the flash map and the firmware last flashed.",
        "{}",
    )
    .on(ResourceKind::Target)
    .shown_on(VIRTUAL_MCU)
    .shorthand("target");
    type Response = Probed;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResetMode {
    #[default]
    Run,
    Halt,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ResetTarget {
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
    /// What the core does after the reset. `halt` leaves it at its first instruction. The default
    /// is `run`.
    pub mode: Option<ResetMode>,
    /// A regular expression to wait for, in what the console sends after the reset.
    pub until: Option<String>,
    /// How long to wait for `until`. The default is "10s".
    pub wait: Option<Span>,
    /// Where to look for `until`. The default is the target's console.
    pub port: Option<Name>,
}

/// What the console sent after a reset.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Boot {
    pub port: Name,
    /// The last 16 KiB of the text from the reset to the end of `until`.
    pub text: String,
    /// The seconds from the reset to the end of `until`, or null if it did not come.
    pub elapsed: Option<f64>,
    /// Spans in which bytes may be missing.
    pub gaps: Vec<GapView>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct TargetReset {
    pub summary: String,
    pub target: Name,
    /// What does the work: `probe-rs`, or the flasher's program.
    pub backend: String,
    pub mode: ResetMode,
    /// How many seconds the call took, without the wait for `until`.
    pub elapsed: f64,
    /// What the console sent after the reset, or null without `until`.
    pub boot: Option<Boot>,
    /// The position of the reset. Read from it to see only what the new run sent.
    pub cursor: Seq,
}

impl Operation for ResetTarget {
    const SPEC: Spec = Spec::bench(
        "reset_target",
        "Reset the chip through its debug probe, and optionally wait `until` its console matches \
         a regular expression. It ends a debug session.",
        "{}",
    )
    .on(ResourceKind::Target)
    .driving(Permission::Reset)
    .shown_on(VIRTUAL_MCU)
    .anchored(Anchor::DeadlineFromReturn)
    .shorthand("target");
    type Response = TargetReset;
    acts_on!(target);

    fn check(&self) -> Result<(), Failure> {
        let runs = self.mode != Some(ResetMode::Halt);
        check_until(self.until.as_deref(), self.wait, self.port.as_ref(), runs)
    }

    fn judges(&self) -> bool {
        self.until.is_some()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlashFirmware {
    /// The file's SHA-256, from artifact_upload.
    pub artifact: ArtifactId,
    /// The target, as rig_status names it. It is needed only if the rig has several.
    pub target: Option<Name>,
    /// Where a raw binary begins, such as "0x08000000". An ELF or a HEX tells by itself.
    pub address: Option<Address>,
    /// Read the flash back and compare it. The default is true.
    pub verify: Option<bool>,
    /// Start the new firmware, which is the default. With false the core stays halted.
    pub reset: Option<bool>,
    /// A regular expression to wait for, in what the console sends after the reset.
    pub until: Option<String>,
    /// How long to wait for `until`. The default is "10s".
    pub wait: Option<Span>,
    /// Where to look for `until`. The default is the target's console.
    pub port: Option<Name>,
    /// Erase the whole chip first, which also lifts read protection where the chip allows that.
    /// This needs the permission `mass_erase`.
    pub mass_erase: Option<bool>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Flashed {
    pub summary: String,
    pub target: Name,
    /// What does the work: `probe-rs`, or the flasher's program.
    pub backend: String,
    /// What the chip now carries.
    pub firmware: Firmware,
    /// How many bytes the image has.
    pub bytes: u64,
    /// Whether rigd read it back. A flasher does as its command says.
    pub verified: bool,
    /// Whether the new firmware was started.
    pub reset: bool,
    /// How many seconds the call took, without the wait for `until`.
    pub elapsed: f64,
    /// What the console sent after the reset, or null without `until`.
    pub boot: Option<Boot>,
    /// The position of the reset. Read from it to see only what the new firmware sent.
    pub cursor: Seq,
}

impl Operation for FlashFirmware {
    const SPEC: Spec = Spec::bench(        "flash_firmware",
        "Check, flash, verify and start a firmware file, and optionally wait `until` its console \
         matches a regular expression. A file that is refused leaves the old firmware running. It \
         ends a debug session.",
        r#"{"artifact": "0000000000000000000000000000000000000000000000000000000000000000", "until": "ready"}"#,
    )
    .on(ResourceKind::Target)
    .driving(Permission::Flash)
    .uninterruptible()
    .shown_on(VIRTUAL_MCU)
    .with_local_file(LocalFile::Artifact)
    .anchored(Anchor::DeadlineFromReturn)
    .shorthand("path");
    type Response = Flashed;
    acts_on!(target);

    fn further_permissions(&self) -> Vec<Permission> {
        Vec::from_iter((self.mass_erase == Some(true)).then_some(Permission::MassErase))
    }

    fn check(&self) -> Result<(), Failure> {
        check_until(self.until.as_deref(), self.wait, self.port.as_ref(), self.reset != Some(false))
    }

    fn judges(&self) -> bool {
        self.until.is_some()
    }
}

fn check_until(
    until: Option<&str>,
    wait: Option<Span>,
    port: Option<&Name>,
    runs: bool,
) -> Result<(), Failure> {
    check_wait("`wait`", wait)?;
    check_bytes("`until`", until, limits::PATTERN_BYTES)?;
    match until {
        Some(_) if !runs => Err(Failure::invalid_argument(
            "`until` waits for firmware that this call leaves halted",
            "leave `until` out, or let the core run",
        )),
        None if wait.is_some() || port.is_some() => Err(Failure::invalid_argument(
            "`wait` and `port` belong to `until`, which is not given",
            "add `until`, such as \"ready\", or leave them out",
        )),
        _ => Ok(()),
    }
}
