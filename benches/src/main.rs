//! Measures rigd beside its peers. `docs/reference/performance.md` has the methods and the current figures.
//!
//! A benchmark is a module with a function that returns its [`Figure`]s, and a row in [`BENCHES`].
//! It fails, and reports nothing, unless the work that it measures was really done.

mod decode;
mod disk;
mod download;
mod figure;
mod gateway;
mod guest;
mod history;
mod instructions;
mod long_history;
mod loop_disk;
mod memory;
mod one_core;
mod overload;
mod page;
mod pipeline;
mod placement;
mod queries;
mod restbus;
mod shards;
mod simulation;
mod startup;
mod suite;
mod sweep;
mod throughput;
mod traffic;
mod tunnel;
mod variables;
mod verify;
mod wear;

use std::process::ExitCode;

use clap::Parser;
use clap::builder::{PossibleValue, PossibleValuesParser};

use crate::figure::Figure;

struct Bench {
    name: &'static str,
    about: &'static str,
    place: Place,
    measure: fn() -> anyhow::Result<Vec<Figure>>,
}

enum Place {
    Host,
    /// A kernel with SocketCAN, whose clock counts instructions.
    Guest,
}

const BENCHES: &[Bench] = &[
    Bench {
        name: "instructions",
        about: "Instructions per frame, with the recorder on and no client",
        place: Place::Guest,
        measure: instructions::measure,
    },
    Bench {
        name: "download",
        about: "A download of 1 MiB by UDS over CAN FD",
        place: Place::Guest,
        measure: download::measure,
    },
    Bench {
        name: "disk",
        about: "Bytes on disk for a real drive",
        place: Place::Host,
        measure: disk::measure,
    },
    Bench {
        name: "wear",
        about: "Bytes that reach an ext4 device",
        place: Place::Host,
        measure: wear::measure,
    },
    Bench {
        name: "queries",
        about: "Questions to a long recording, on one core",
        place: Place::Host,
        measure: queries::measure,
    },
    Bench {
        name: "day",
        about: "A plot of a whole day, on one core",
        place: Place::Host,
        measure: queries::day,
    },
    Bench {
        name: "page",
        about: "The page of hilctl ui in Chromium: opening, zooming, and 40 s of a busy bus",
        place: Place::Host,
        measure: page::short,
    },
    Bench {
        name: "page-day",
        about: "Zooming the page in a whole day",
        place: Place::Host,
        measure: page::day,
    },
    Bench {
        name: "page-busy",
        about: "The page through ten minutes of a busy bus",
        place: Place::Host,
        measure: page::ten_minutes,
    },
    Bench {
        name: "throughput",
        about: "From the ring to a synced file, on one core",
        place: Place::Host,
        measure: throughput::measure,
    },
    Bench {
        name: "memory-idle",
        about: "Resident memory with nothing to do",
        place: Place::Host,
        measure: memory::idle,
    },
    Bench {
        name: "memory-loaded",
        about: "Resident memory with four loaded buses",
        place: Place::Guest,
        measure: memory::loaded,
    },
    Bench {
        name: "overload",
        about: "The stop, the watchdog and memory, with costly clients and a frozen disk",
        place: Place::Host,
        measure: overload::measure,
    },
    Bench {
        name: "restbus",
        about: "The timing of 200 cyclic messages",
        place: Place::Guest,
        measure: restbus::measure,
    },
    Bench {
        name: "gateway",
        about: "The delay of a frame through a gateway",
        place: Place::Guest,
        measure: gateway::measure,
    },
    Bench {
        name: "startup",
        about: "From starting an MCP server to its answers",
        place: Place::Host,
        measure: startup::measure,
    },
    Bench {
        name: "tunnel",
        about: "A call, a command and a capture through a lab",
        place: Place::Host,
        measure: tunnel::measure,
    },
    Bench {
        name: "decode",
        about: "Decoding a long log",
        place: Place::Host,
        measure: decode::decode,
    },
    Bench {
        name: "simulation",
        about: "The demo rig on a simulated clock",
        place: Place::Host,
        measure: simulation::measure,
    },
    Bench {
        name: "suite",
        about: "A thousand short tests on the demo rig",
        place: Place::Host,
        measure: suite::measure,
    },
    Bench {
        name: "sweep",
        about: "A sweep on virtual instruments, as it grows tenfold",
        place: Place::Host,
        measure: sweep::measure,
    },
    Bench {
        name: "history",
        about: "Looking back, as the history grows tenfold",
        place: Place::Host,
        measure: history::measure,
    },
    Bench {
        name: "verify",
        about: "Verifying a suite by mutation",
        place: Place::Host,
        measure: verify::measure,
    },
    Bench {
        name: "variables",
        about: "Reading variables by their types from a large ELF",
        place: Place::Host,
        measure: variables::measure,
    },
    Bench {
        name: "placement",
        about: "A lab's queue, as it grows tenfold to 500 benches and 10,000 runs",
        place: Place::Host,
        measure: placement::measure,
    },
    Bench {
        name: "shards",
        about: "A suite that four benches share",
        place: Place::Host,
        measure: shards::measure,
    },
    Bench { name: "dbc", about: "Loading a large DBC", place: Place::Host, measure: decode::load },
];

/// Prints each figure beside its peer and its target.
#[derive(Parser)]
#[command(bin_name = "benches/run")]
struct Options {
    /// The benchmarks to run; all, if none is named
    #[arg(value_name = "NAME", value_parser = names())]
    names: Vec<String>,
    /// Measure here, and print the figures as JSON
    #[arg(long, hide = true)]
    in_guest: bool,
}

fn names() -> PossibleValuesParser {
    BENCHES.iter().map(|bench| PossibleValue::new(bench.name).help(bench.about)).into()
}

fn main() -> anyhow::Result<ExitCode> {
    let Options { names, in_guest } = Options::parse();
    let is_chosen = |bench: &&Bench| names.is_empty() || names.iter().any(|n| n == bench.name);
    let mut all_hold = true;
    for bench in BENCHES.iter().filter(is_chosen) {
        if in_guest {
            println!("{}", serde_json::to_string(&(bench.measure)()?)?);
            continue;
        }
        println!("\n{}: {}", bench.name, bench.about);
        let outcome = match bench.place {
            Place::Host => (bench.measure)(),
            Place::Guest => guest::measure(bench.name),
        };
        match outcome {
            Ok(figures) => {
                figures.iter().for_each(|figure| println!("{figure}"));
                all_hold &= figures.iter().all(Figure::holds);
            }
            Err(error) => {
                println!("  FAILED: {error:#}");
                all_hold = false;
            }
        }
    }
    Ok(if all_hold { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
