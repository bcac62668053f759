//! One module for each command.

pub mod call;
pub mod capture;
pub mod check;
pub mod console;
pub mod mcp;
pub mod send;
pub mod status;

use crate::cli::{Cli, Command};
use crate::error::Result;
use crate::target::Target;

pub async fn run(Cli { target, json, command }: Cli) -> Result<()> {
    let target = || Target::open(target);
    match command {
        Command::Status => status::run(&target()?, json).await,
        Command::Capture(args) => capture::run(args, &target()?, json).await,
        Command::Send(args) => send::run(args, &target()?, json).await,
        Command::Console(args) => console::run(args, &target()?).await,
        Command::Call(args) => call::run(args, &target()?).await,
        Command::Check(args) => check::run(&args, json),
        Command::Mcp(args) => mcp::run(args, target()?).await,
    }
}
