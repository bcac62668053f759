//! The commands that drive the device.

pub mod channel;
pub mod instruments;
pub mod j1939;
pub mod load;
pub mod process;
pub mod replay;
pub mod send;
pub mod sim;
pub mod uds;

use super::Runnable;
use crate::prelude::*;

const INSTRUMENTS_EXAMPLES: &str = "\
Examples:
  hilctl instruments
  hilctl --rig rigs/regulator.toml --json instruments";

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Send a CAN frame or a message of a DBC, or text or bytes to a serial port
    Send(send::Args),
    /// Send messages cyclically as the rest of the vehicle, set their signals, or stop them
    Sim(sim::Args),
    /// Send a diagnostic request to an ECU: identifiers, trouble codes, sessions, reset
    Uds(uds::Args),
    /// Speak J1939: send long messages, request a PGN, read trouble codes, or be a node
    J1939(j1939::Args),
    /// Play a CAN log onto a bus, with its own timing
    Replay(replay::Args),
    /// Load a bus at a paced rate, and measure how fast the device answers
    Load(load::Args),
    /// Switch a power rail on or off, or off and on again
    Power(channel::PowerArgs),
    /// Read or set a channel: a rail, a GPIO line, or a value of an instrument or a test adapter
    Channel(channel::Args),
    /// List the rig's instruments: who they are, whether they answer, and their channels
    #[command(after_help = INSTRUMENTS_EXAMPLES)]
    Instruments,
    /// Start or stop a helper program of the rig file
    Process(process::Args),
}

impl Runnable for Command {
    async fn run(self, bench: BenchArgs, json: bool) -> Result<()> {
        match self {
            Self::Send(args) => send::run(args, &bench.open()?, json).await,
            Self::Sim(args) => sim::run(args, &bench, json).await,
            Self::Uds(args) => uds::run(args, &bench.open()?, json).await,
            Self::J1939(args) => j1939::run(args, &bench.open()?, json).await,
            Self::Replay(args) => replay::run(args, &bench.open()?, json).await,
            Self::Load(args) => load::run(args, &bench.open()?, json).await,
            Self::Power(args) => channel::power(args, &bench.open()?, json).await,
            Self::Channel(args) => channel::run(args, &bench.open()?, json).await,
            Self::Instruments => instruments::run(&bench.open()?, json).await,
            Self::Process(args) => process::run(args, &bench.open()?, json).await,
        }
    }
}
