use std::process::ExitCode;

fn main() -> ExitCode {
    hilctl::run()
}
