//! `hilctl debug`

mod show;

use std::io::{self, IsTerminal, Write};

use clap::{Parser, Subcommand};
use rigd_api::ops::{DebugMode, StepBy, WatchAccess};
use rigd_project::tools;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::prelude::*;

const LONGEST_LINE: u64 = 16 << 10;

const EXAMPLES: &str = "\
Examples:
  hilctl debug start                  Halt the firmware; after a crash, show where it faulted
  hilctl debug start app.elf --load   Flash it, and halt at its first instruction
  hilctl debug break main.c:42        Or a function: hilctl debug break tick
  hilctl debug watch cfg.setpoint     Stop when it is written
  hilctl debug continue
  hilctl debug read cfg.setpoint      Or a local, buffer[0..16], *pointer, UART0.CONFIG
  hilctl debug stop

With no command, it reads commands from stdin, one to a line. That is the way to use it with --rig:
  hilctl --rig rigs/virtual-mcu.toml debug";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Debug this target, if the rig has several.
    #[arg(long, global = true, value_name = "NAME")]
    target: Option<Name>,

    #[command(subcommand)]
    action: Option<Action>,
}

/// A line of stdin. `quit` or the end of input leaves.
#[derive(Debug, Parser)]
#[command(multicall = true, about = None, long_about = None)]
struct Line {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, Subcommand)]
enum Action {
    /// Start a session, and halt the core.
    Start {
        /// This is the firmware's ELF [default: the one last flashed]
        #[arg(id = "path", value_name = "ELF")]
        elf: Option<PathBuf>,
        /// Reset the chip, and halt at its first instruction.
        #[arg(long, conflicts_with = "load")]
        reset: bool,
        /// Flash the ELF first.
        #[arg(long)]
        load: bool,
    },
    /// Show where and why the core stopped, with its registers and a backtrace.
    #[command(visible_alias = "bt")]
    Status {
        /// Wait this long for a running core to stop.
        #[arg(long, value_name = "TIME")]
        wait: Option<Span>,
    },
    /// Set a breakpoint.
    #[command(visible_alias = "b")]
    Break {
        /// Stop at this function, or at FILE:LINE.
        location: String,
    },
    /// Stop when a variable is written or read.
    Watch {
        /// This is its name, such as `cfg.setpoint`.
        symbol: String,
        /// Stop at this access: write, read or any [default: write]
        #[arg(long, value_parser = named::<WatchAccess>)]
        access: Option<WatchAccess>,
    },
    /// List the breakpoints and watchpoints.
    Breakpoints,
    /// Remove a breakpoint or watchpoint, or all.
    Clear {
        /// Remove only the one with this id.
        id: Option<u32>,
    },
    /// Run until a breakpoint, a watchpoint or a fault.
    #[command(visible_alias = "c")]
    Continue {
        /// Wait this long for the core to stop [default: 5s]
        #[arg(long, value_name = "TIME")]
        wait: Option<Span>,
    },
    /// Halt the core.
    Halt,
    /// Step by source lines, into calls.
    #[command(visible_alias = "s")]
    Step {
        /// Take this many steps [default: 1]
        count: Option<u32>,
        /// Step by instructions.
        #[arg(short, long)]
        instruction: bool,
    },
    /// Step by source lines, over calls.
    #[command(visible_alias = "n")]
    Next {
        /// Take this many steps [default: 1]
        count: Option<u32>,
    },
    /// Run until the function returns.
    Finish,
    /// Show the address, size and type of a symbol.
    Info {
        /// This is the name of a function or a variable.
        symbol: String,
    },
    /// Read a variable, a part of one, or a peripheral's register.
    #[command(visible_aliases = ["p", "print"])]
    Read {
        /// This is its name, such as `cfg.limits[2]` or `UART0.CONFIG`.
        symbol: String,
        /// Take locals from this frame of the backtrace [default: 0, or the one that faulted]
        #[arg(long, short, value_name = "NUMBER")]
        frame: Option<usize>,
        /// Read also what a read may change, such as a register that clears its flags.
        #[arg(long)]
        force: bool,
        /// Begin this many bytes into a large variable.
        #[arg(long, value_name = "BYTES")]
        offset: Option<u64>,
    },
    /// Show the arguments and locals of a frame.
    Locals {
        /// Show this frame of the backtrace [default: 0, or the one that faulted]
        #[arg(long, short, value_name = "NUMBER")]
        frame: Option<usize>,
    },
    /// Print a variable as Intel HEX.
    Dump {
        /// This is the variable's name.
        symbol: String,
        /// Write the dump to this file.
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// End the session, and let the core run.
    Stop,
}

impl Action {
    fn call(&self) -> (&'static str, Value) {
        let text =
            |path: &Option<PathBuf>| path.as_deref().map(Path::to_string_lossy).map(String::from);
        match self {
            Self::Start { elf, reset, load } => {
                let mode = match (load, reset) {
                    (true, _) => DebugMode::Load,
                    (_, true) => DebugMode::ResetHalt,
                    _ => DebugMode::Attach,
                };
                ("debug_start", json!({"path": text(elf), "mode": mode}))
            }
            Self::Status { wait } => ("debug_status", json!({"wait": wait})),
            Self::Break { location } => ("debug_set_breakpoint", breakpoint(location)),
            Self::Watch { symbol, access } => {
                ("debug_set_watchpoint", json!({"symbol": symbol, "access": access}))
            }
            Self::Breakpoints => ("debug_list_breakpoints", json!({})),
            Self::Clear { id } => ("debug_clear_breakpoints", json!({"id": id})),
            Self::Continue { wait } => ("debug_continue", json!({"wait": wait})),
            Self::Halt => ("debug_halt", json!({})),
            Self::Step { count, instruction } => {
                let by = if *instruction { StepBy::Instruction } else { StepBy::Line };
                ("debug_step", json!({"by": by, "count": count}))
            }
            Self::Next { count } => ("debug_step", json!({"by": StepBy::Over, "count": count})),
            Self::Finish => ("debug_step", json!({"by": StepBy::Out})),
            Self::Info { symbol } => ("debug_symbol_info", json!({"symbol": symbol})),
            Self::Read { symbol, frame, force, offset } => (
                "debug_read_symbol",
                json!({"symbol": symbol, "frame": frame, "force": force, "offset": offset}),
            ),
            Self::Locals { frame } => ("debug_locals", json!({"frame": frame})),
            Self::Dump { symbol, output } => {
                ("debug_dump_symbol", json!({"symbol": symbol, "path": text(output)}))
            }
            Self::Stop => ("debug_stop", json!({})),
        }
    }
}

fn breakpoint(location: &str) -> Value {
    match location.rsplit_once(':').map(|(file, line)| (file, line.trim().parse::<u32>())) {
        Some((file, Ok(line))) => json!({"file": file, "line": line}),
        _ => json!({"symbol": location}),
    }
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let perform = async |action: Action| {
        let (tool, mut arguments) = action.call();
        arguments["target"] = json!(args.target);
        let reply = tools::call(bench, &project(), tool, arguments).await?;
        if json { output::print_json(&reply) } else { output::print(&show::text(&action, reply)?) }
    };
    match args.action {
        Some(action) => perform(action).await,
        None => read_commands(perform).await,
    }
}

/// A person may try again after a failure. A script ends at its first.
async fn read_commands(perform: impl AsyncFn(Action) -> Result<()>) -> Result<()> {
    let interactive = io::stdin().is_terminal();
    let mut input = BufReader::new(tokio::io::stdin());
    output::remark("Begin with `start`. `help` lists the commands, and `quit` leaves.");
    loop {
        if interactive {
            let _ = io::stderr().write_all(b"(debug) ");
        }
        let mut line = String::new();
        let read = (&mut input).take(LONGEST_LINE).read_line(&mut line).await;
        let length = read.map_err(|cause| Error::io("cannot read standard input", cause))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if length == 0 || matches!(line, "quit" | "q" | "exit") {
            return Ok(());
        }
        if length as u64 == LONGEST_LINE {
            return Err(Error::input("a line is over 16 KiB", "give one command to a line"));
        }
        let outcome = match parse(line) {
            Ok(Some(action)) => perform(action).await,
            other => other.map(drop),
        };
        match outcome {
            Err(error) if interactive => drop(output::report(error, false)),
            outcome => outcome?,
        }
    }
}

/// Gives `None` for a line that is blank, a comment, or a request for help that has been answered.
fn parse(line: &str) -> Result<Option<Action>> {
    let refuse = |problem: &str| Error::input(problem, "`help` lists the commands");
    let words = shlex::split(line).ok_or_else(|| refuse("a quote is not closed"))?;
    if words.is_empty() {
        return Ok(None);
    }
    match Line::try_parse_from(words) {
        Ok(line) => Ok(Some(line.action)),
        Err(help) if !help.use_stderr() => output::print(help.to_string().trim()).map(|()| None),
        Err(wrong) => {
            let text = wrong.to_string();
            let first = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            Err(refuse(&Vec::from_iter(first.split_whitespace()).join(" ")))
        }
    }
}
