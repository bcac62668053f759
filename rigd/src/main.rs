use std::process::ExitCode;

use clap::Parser;
use rigd::hw::targets::Layout;
use rigd::process::cli::Options;
use rigd_api::rig::RigFile;

fn main() -> ExitCode {
    if let Some(code) =
        rigd::hw::child::supervisor::run_if_asked().or_else(rigd::hw::targets::defmt::run_if_asked)
    {
        return code;
    }
    if let Some(code) = rigd::hw::debug::inspector::run_if_asked() {
        return code;
    }
    let options = Options::parse();
    rigd::process::service::start_logging(options.private);
    // A daemon that has lost a thread would go on answering as if the bus were silent.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));

    if options.discover {
        let printed = rigd::hw::inventory::print().inspect_err(|error| eprintln!("rigd: {error}"));
        return if printed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    if let Some(name) = &options.find_chip {
        let found = rigd_probe::Chip::named(name).map(|chip| println!("{}", chip.name()));
        return if found.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE };
    }
    // The safe state must not depend on the rest of the file being right.
    let file = match if options.safe_state { Ok(None) } else { options.load_rig() } {
        Ok(file) if options.check => return check_targets(&file.unwrap_or_default()),
        Ok(file) => file,
        Err(error) => {
            eprintln!("rigd: {error}");
            return ExitCode::from(2);
        }
    };
    if let (Some(rig), Some(span), Some(path)) = (&file, options.simulate, &options.output) {
        return exit_code(rigd::process::simulate::run(rig, span, path));
    }
    let outcome = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(16)
        .build()
        .map_err(anyhow::Error::from)
        .and_then(|runtime| {
            let outcome = if options.safe_state {
                runtime.block_on(rigd::process::daemon::apply_safe_state(&options))
            } else {
                runtime.block_on(rigd::process::daemon::run(&options, file))
            };
            // A read of standard input cannot be cancelled.
            runtime.shutdown_background();
            outcome
        });
    exit_code(outcome)
}

fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    outcome.map_or_else(
        |error| {
            eprintln!("rigd: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// Only rigd has the list of chips, so loading a rig file does not check these.
fn check_targets(file: &RigFile) -> ExitCode {
    let mut code = ExitCode::SUCCESS;
    for (name, config) in &file.target {
        if let Err(failure) = Layout::of(config) {
            eprintln!("rigd: target.{name}: {failure}; {}", failure.likely_causes.join("; "));
            code = ExitCode::from(2);
        }
    }
    code
}
