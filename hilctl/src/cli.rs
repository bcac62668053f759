//! The command line. Each command's own arguments are in its module.

use clap::{Parser, Subcommand};

use crate::bench_args::BenchArgs;
use crate::commands::agents::*;
use crate::commands::authoring::*;
use crate::commands::drive::*;
use crate::commands::firmware::*;
use crate::commands::logs::*;
use crate::commands::observe::*;
use crate::commands::results::*;
use crate::commands::setup::*;
use crate::commands::sharing::*;
use crate::commands::testing::*;

const EXAMPLES: &str = "\
Examples:
  hilctl --rig demo capture can0         Try it on a built-in virtual rig
  hilctl status                          See the buses and ports of this bench
  hilctl capture can0 --since 10s        Look back ten seconds, then follow
  hilctl send can0 123#DEADBEEF          Send a frame
  hilctl console console                 Talk to the serial port named `console`
  hilctl --ssh pi@bench capture can0     Reach a bench from another machine

Exit status: 0 done, 1 failed or refused, 2 wrong usage or input.";

const INSTRUMENTS_EXAMPLES: &str = "\
Examples:
  hilctl instruments
  hilctl --rig rigs/regulator.toml --json instruments";

const STATUS_EXAMPLES: &str = "\
Examples:
  hilctl status
  hilctl --json status | jq '.buses[].bus_load_percent'";

/// Capture and drive the CAN buses and serial ports of a test bench, through rigd
#[derive(Debug, Parser)]
#[command(name = "hilctl", version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Cli {
    #[command(flatten, next_help_heading = "Global options")]
    pub(crate) bench: BenchArgs,

    /// Print results as JSON
    #[arg(long, global = true, help_heading = "Global options")]
    pub(crate) json: bool,

    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Show the buses, ports and recorder, and any problem with its remedy
    #[command(after_help = STATUS_EXAMPLES)]
    Status,
    /// Print or save CAN frames and serial text, live or from the recording
    Capture(capture::Args),
    /// Show a live table of CAN ids with cycle times, changing bytes and signals
    Watch(watch::Args),
    /// Draw signals from a log or the recording to an SVG or HTML file
    Plot(plot::Args),
    /// List the rig file's triggers and the captures that they kept, or fetch one
    Triggers(triggers::Args),
    /// Send a CAN frame or a message of a DBC, or text or bytes to a serial port
    Send(send::Args),
    /// Send a diagnostic request to an ECU: identifiers, trouble codes, sessions, reset
    Uds(uds::Args),
    /// Send messages cyclically as the rest of the vehicle, set their signals, or stop them
    Sim(sim::Args),
    /// Judge a signal, a message or a serial port by recorded timestamps
    Expect(expect::Args),
    /// Read a channel or a signal, and judge it against a limit or a specification
    Measure(measure::Args),
    /// List, print or save the specifications of the project's products
    #[command(aliases = ["spec", "specifications", "products"])]
    Specs(specs::Args),
    /// List or search the signals in the DBCs of the bench, or in a file
    Signals(signals::Args),
    /// Play a CAN log onto a bus, with its own timing
    Replay(replay::Args),
    /// Load a bus at a paced rate, and measure how fast the device answers
    Load(load::Args),
    /// Check a bus or a log against its DBC
    Audit(audit::Args),
    /// Use a serial port as a terminal; Ctrl-] leaves
    Console(console::Args),
    /// Flash firmware, start it, and optionally wait for its banner
    Flash(flash::FlashArgs),
    /// Reset the chip through its debug probe
    Reset(flash::ResetArgs),
    /// Check that the debug probe and the chip answer
    Probe(flash::ProbeArgs),
    /// Halt, step and inspect the firmware, or find out where it crashed
    Debug(debug::Args),
    /// Switch a power rail on or off, or off and on again
    Power(channel::PowerArgs),
    /// Read or set a channel: a rail, a GPIO line, or a value of an instrument or a test adapter
    Channel(channel::Args),
    /// List the rig's instruments: who they are, whether they answer, and their channels
    #[command(after_help = INSTRUMENTS_EXAMPLES)]
    Instruments,
    /// Start or stop a helper program of the rig file
    Process(process::Args),
    /// Reserve the bench while a command runs, or show or break its lease
    Lease(lease::Args),
    /// Force the safe state, whoever holds the lease
    #[command(after_help = lease::STOP_EXAMPLES)]
    Stop,
    /// Run test suites, show their results, and write reports
    Run(run::Args),
    /// Prove that a suite can fail: run it under mutations, and score what it catches
    Verify(verify::Args),
    /// Find the signals that a C or C++ component reads and writes
    Analyze(analyze::Args),
    /// List the runs of the bench, or cancel one
    Runs(runs::RunsArgs),
    /// Show the results of a run, or write its reports
    Report(runs::ReportArgs),
    /// List the tests of a run with their outcomes, or roll them up
    Steps(measurements::StepsArgs),
    /// List stored measurements with their limits and conditions
    Measurements(measurements::Args),
    /// Show a channel's values over time, from the recording and from measurements
    History(measurements::HistoryArgs),
    /// Compute yield, a Pareto of failures, Cpk, the trend, retests or time lost
    Metrics(metrics::Args),
    /// Write measurements or runs as Parquet or CSV
    Export(export::Args),
    /// Compare the verdicts and timings of two runs, or of two firmwares
    Compare(triage::CompareArgs),
    /// List the tests whose verdict flips on the same firmware
    Flakes(triage::FlakesArgs),
    /// Keep a test from failing its runs, or list those that are kept so
    Quarantine(triage::QuarantineArgs),
    /// Run suites by the clock
    Schedule(schedule::Args),
    /// Call a tool and print its JSON result
    Call(call::Args),
    /// Decode a CAN log into signals with a DBC, with no daemon
    Decode(decode::Args),
    /// Convert a CAN log to another format, with no daemon
    Convert(convert::Args),
    /// Check a rig file, suites or specifications for mistakes, without driving anything
    Check(check::Args),
    /// Write a suite from the DBC and the rig
    Generate(generate::Args),
    /// Write a suite from a component's source, once it passes and has been seen to fail
    Author(author::Args),
    /// List what a run never exercised of a component's signals
    Gaps(generate::GapsArgs),
    /// Print the JSON Schema of suites, rig files or specifications, for an editor
    Schema(schema::Args),
    /// Serve the bench's tools to an MCP client on stdin and stdout
    Mcp(mcp::Args),
    /// Print the settings that connect an MCP client to the bench, or merge them into its file
    McpConfig(mcp_config::Args),
    /// Install the guide to this bench as a skill of an AI agent
    SkillInstall(skill::Args),
    /// Write a commented rig file for the hardware of this computer, or lay out a test project
    Init(init::Args),
    /// Turn HardCI's config, CruciHiL's rig or Litmus's station into a rig file, and say what differs
    Import(import::Args),
    /// Find the channel for each characteristic of a product, and say what the rig lacks
    Match(matching::Args),
    /// Check the set-up, and give the command that mends each fault
    #[command(after_help = doctor::EXAMPLES)]
    Doctor,
    /// Keep benches by name, for --ssh and for agents to list
    Rigs(rigs::Args),
    /// Join stdin and stdout to rigd, as the forced command of an SSH key
    Relay(relay::Args),
}

impl Command {
    /// Whether stdout gets one JSON result, which may be a failure.
    pub fn prints_json_result(&self, json: bool) -> bool {
        match self {
            Self::Call(_) => true,
            Self::Debug(_) | Self::Uds(_) | Self::Expect(_) => json,
            Self::Sim(_) | Self::Measure(_) | Self::Specs(_) => json,
            Self::Run(_) | Self::Runs(_) | Self::Report(_) | Self::Schedule(_) => json,
            Self::Steps(_) | Self::Measurements(_) | Self::History(_) | Self::Metrics(_) => json,
            Self::Generate(_) | Self::Gaps(_) | Self::SkillInstall(_) => json,
            Self::Export(_) => false,
            Self::Compare(_) | Self::Flakes(_) | Self::Quarantine(_) => json,
            Self::Replay(_) | Self::Load(_) | Self::Audit(_) => json,
            Self::Triggers(args) => json && args.lists(),
            Self::Flash(_) | Self::Reset(_) | Self::Probe(_) => json,
            Self::Power(_) | Self::Channel(_) | Self::Process(_) | Self::Stop => json,
            Self::Instruments | Self::Author(_) | Self::Verify(_) => json,
            Self::Analyze(_) => json,
            Self::Lease(args) => json && !args.runs_command(),
            Self::McpConfig(_) | Self::Init(_) | Self::Match(_) | Self::Doctor => json,
            Self::Rigs(_) | Self::Signals(_) | Self::Import(_) => json,
            Self::Relay(_) | Self::Convert(_) | Self::Decode(_) => false,
            Self::Status | Self::Send(_) | Self::Check(_) => json,
            Self::Watch(_) | Self::Plot(_) | Self::Schema(_) => false,
            Self::Capture(_) | Self::Console(_) | Self::Mcp(_) => false,
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_has_examples() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands() {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(help.contains("Examples:"), "{}", command.get_name());
        }
    }
}
