use std::process::ExitCode;

fn main() -> ExitCode {
    riglab::cli::run()
}
