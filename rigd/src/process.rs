//! The daemon's process: its command line, and its life from start to stop.

pub mod cli;
mod daemon;
mod memory;
mod panics;
mod parts;
mod recovery;
mod reload;
mod service;
mod simulate;

use std::process::ExitCode;

use clap::Parser;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rigd_rigfile::RigFile;

use self::cli::Options;
use crate::hw::child::{Helper, supervisor};
use crate::hw::debug::inspector;
use crate::hw::inventory;
use crate::hw::targets::{Layout, defmt};

/// The exit status for a rig file that has a mistake.
const INVALID_RIG_FILE: u8 = 2;
pub fn main() -> ExitCode {
    let as_helper = supervisor::run_if_asked()
        .or_else(|| [defmt::DECODER, inspector::INSPECTOR].iter().find_map(Helper::run_if_asked));
    if let Some(code) = as_helper {
        return code;
    }
    let options = Options::parse();
    service::start_logging(options.private);
    panics::set_hook();
    memory::start_measuring();
    let code = run(options);
    log::logger().flush();
    code
}

fn run(options: Options) -> ExitCode {
    // The usual 1024 is too few for the most connections that are accepted.
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, most.min(8192), most);
    }
    if options.discover {
        return exit_code(inventory::print().map_err(anyhow::Error::from));
    }
    if let Some(name) = &options.find_chip {
        let found = rigd_probe::Chip::named(name).map(|chip| println!("{}", chip.name()));
        return if found.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    // The safe state must not depend on the rest of the file being right.
    if options.safe_state {
        return exit_code(block_on(recovery::apply_safe_state(&options)));
    }
    let file = match options.load_rig() {
        Ok(file) if options.check => return check_targets(&file.unwrap_or_default()),
        Ok(file) => file,
        Err(error) => {
            eprintln!("rigd: {error}");
            return ExitCode::from(INVALID_RIG_FILE);
        }
    };
    if let (Some(rig), Some(span), Some(path)) = (&file, options.simulate, &options.output) {
        return exit_code(simulate::run(rig, span, path));
    }
    exit_code(block_on(daemon::run(&options, file)))
}

fn block_on(work: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<()> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_all().thread_name("worker").build()?;
    let outcome = runtime.block_on(work);
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    outcome
}

fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("rigd: {error:#}");
    ExitCode::FAILURE
}

/// Only rigd has the list of chips, so loading a rig file does not check these.
fn check_targets(file: &RigFile) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for (name, config) in &file.target {
        if let Err(failure) = Layout::of(config) {
            eprintln!("rigd: target.{name}: {failure}; {}", failure.likely_causes.join("; "));
            code = ExitCode::from(INVALID_RIG_FILE);
        }
    }
    code
}
