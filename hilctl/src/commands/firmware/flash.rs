//! `hilctl flash`, `hilctl reset` and `hilctl probe`

use rigd_api::ops::{Boot, FlashFirmware, ProbeTarget, Probed, ResetMode, ResetTarget};
use rigd_base::values::Address;
use rigd_client::upload;
use serde::Deserialize;

use crate::prelude::*;

const FLASH_EXAMPLES: &str = "\
Examples:
  hilctl flash build/app.elf                     Flash, verify and start it
  hilctl flash build/app.elf --until ready       The same, and wait for its banner
  hilctl flash app.bin --address 0x08000000      A raw binary needs an address
  hilctl --rig rigs/virtual-mcu.toml flash rigs/virtual-mcu/app.elf --until ready";

const RESET_EXAMPLES: &str = "\
Examples:
  hilctl reset
  hilctl reset --until 'ready'     Wait for the banner
  hilctl reset --halt              Stop at the first instruction";

const PROBE_EXAMPLES: &str = "\
Examples:
  hilctl probe
  hilctl --json probe --target door | jq .firmware";

#[derive(Debug, clap::Args)]
pub struct TargetArg {
    /// Use this target, if the rig has several.
    #[arg(long, value_name = "NAME")]
    target: Option<Name>,
}

#[derive(Debug, clap::Args)]
pub struct Until {
    /// Wait until the console sends this, after the reset.
    #[arg(long, value_name = "REGEX")]
    until: Option<String>,

    /// Wait this long for the text of --until [default: 10s]
    #[arg(long, alias = "timeout", value_name = "DURATION", requires = "until")]
    wait: Option<Span>,

    /// Look for the text of --until on this port [default: the target's console]
    #[arg(long, value_name = "NAME", requires = "until")]
    port: Option<Name>,
}

#[derive(Debug, clap::Args)]
#[command(after_help = FLASH_EXAMPLES)]
pub struct FlashArgs {
    /// This is the firmware: an ELF, an Intel HEX file or a raw binary.
    file: PathBuf,

    /// Place a raw binary at this address, such as 0x08000000.
    #[arg(long)]
    address: Option<Address>,

    #[command(flatten)]
    until: Until,

    /// Do not read the firmware back.
    #[arg(long)]
    no_verify: bool,

    /// Leave the core halted.
    #[arg(long, conflicts_with = "until")]
    no_reset: bool,

    /// Erase the whole chip first. The rig file must allow `mass_erase`.
    #[arg(long)]
    mass_erase: bool,

    #[command(flatten)]
    chip: TargetArg,
}

#[derive(Debug, clap::Args)]
#[command(after_help = RESET_EXAMPLES)]
pub struct ResetArgs {
    /// Leave the core halted at its first instruction.
    #[arg(long, conflicts_with = "until")]
    halt: bool,

    #[command(flatten)]
    until: Until,

    #[command(flatten)]
    chip: TargetArg,
}

#[derive(Debug, clap::Args)]
#[command(after_help = PROBE_EXAMPLES)]
pub struct ProbeArgs {
    #[command(flatten)]
    chip: TargetArg,
}

pub async fn flash(args: FlashArgs, bench: &Bench, json: bool) -> Result<()> {
    let mut connection = bench.connect().await?;
    let Until { until, wait, port } = args.until;
    let request = FlashFirmware {
        artifact: upload::file(&mut connection, &args.file).await?.artifact,
        target: args.chip.target,
        address: args.address,
        verify: args.no_verify.then_some(false),
        reset: args.no_reset.then_some(false),
        until,
        wait,
        port,
        mass_erase: args.mass_erase.then_some(true),
    };
    show(output::with_progress(connection.call_untyped(&request)).await, json)
}

pub async fn reset(args: ResetArgs, bench: &Bench, json: bool) -> Result<()> {
    let Until { until, wait, port } = args.until;
    let mode = args.halt.then_some(ResetMode::Halt);
    let request = ResetTarget { target: args.chip.target, mode, until, wait, port };
    show(bench.call_untyped(&request).await, json)
}

pub async fn probe(args: ProbeArgs, bench: &Bench, json: bool) -> Result<()> {
    let request = ProbeTarget { target: args.chip.target };
    let reply = bench.call_untyped(&request).await?;
    if json { output::print_json(&reply) } else { output::print(&describe(&reply.parse()?)) }
}

/// Prints what the console sent, also when that was not what was waited for.
fn show(outcome: Result<Reply, Failure>, json: bool) -> Result<()> {
    if json {
        return output::print_json(&outcome?);
    }
    let result = outcome.clone().unwrap_or_else(Reply::from).into_json();
    if let Ok(Boot { text, .. }) = Boot::deserialize(&result["boot"]) {
        output::print_lines(text.lines())?;
    }
    outcome?;
    output::print(&printable(result["summary"].as_str().unwrap_or_default()))
}

fn describe(probed: &Probed) -> String {
    let probe = probed.probe.as_ref().map(|probe| {
        let mut parts = vec![probe.name.clone()];
        parts.extend(probe.serial.as_ref().map(|serial| format!("serial number {serial}")));
        parts.extend(probe.protocol.map(|protocol| word(protocol).to_uppercase()));
        parts.push(format!("{} kHz", probe.speed_khz));
        parts.extend(probe.voltage.map(|volts| format!("{volts} V")));
        parts.join(", ")
    });
    let list = |ranges: &[String]| (!ranges.is_empty()).then(|| ranges.join(", "));
    let rows = [
        ("Probe", probe),
        ("Chip", probed.chip.clone()),
        ("Flash", list(&probed.flash)),
        ("Protected", list(&probed.protected)),
        ("SHA-256", probed.firmware.as_ref().map(|firmware| firmware.artifact.to_string())),
    ];
    let rows = rows.into_iter().filter_map(|(key, value)| Some(format!("  {key:10} {}", value?)));
    let lines = [probed.summary.clone()].into_iter().chain(rows);
    lines.map(|line| printable(&line)).collect::<Vec<_>>().join("\n")
}
