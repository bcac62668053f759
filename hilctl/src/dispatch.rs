//! Hands each command to its module.

use rigd_project::Result;

use crate::cli::{Cli, Command};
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

pub async fn run(Cli { bench, json, command }: Cli) -> Result<()> {
    match command {
        Command::Status => status::run(&bench.open()?, json).await,
        Command::Capture(args) => capture::run(args, &bench.open()?, json).await,
        Command::Watch(args) => watch::run(&args, bench).await,
        Command::Plot(args) => plot::run(&args, bench).await,
        Command::Triggers(args) => triggers::run(args, &bench.open()?, json).await,
        Command::Send(args) => send::run(args, &bench.open()?, json).await,
        Command::Sim(args) => sim::run(args, &bench.open()?, json).await,
        Command::Signals(args) => signals::run(args, bench, json).await,
        Command::Replay(args) => replay::run(args, &bench.open()?, json).await,
        Command::Load(args) => load::run(args, &bench.open()?, json).await,
        Command::Audit(args) => audit::run(args, bench, json).await,
        Command::Console(args) => console::run(args, &bench.open()?).await,
        Command::Flash(args) => flash::flash(args, &bench.open()?, json).await,
        Command::Reset(args) => flash::reset(args, &bench.open()?, json).await,
        Command::Probe(args) => flash::probe(args, &bench.open()?, json).await,
        Command::Power(args) => channel::power(args, &bench.open()?, json).await,
        Command::Instruments => instruments::run(&bench.open()?, json).await,
        Command::Channel(args) => channel::run(args, &bench.open()?, json).await,
        Command::Lease(args) => lease::run(args, &bench.open()?, json).await,
        Command::Process(args) => process::run(args, &bench.open()?, json).await,
        Command::Expect(args) => expect::run(args, &bench.open()?, json).await,
        Command::Measure(args) => measure::run(args, &bench.open()?, json).await,
        Command::Specs(args) => specs::run(args, json),
        Command::Uds(args) => uds::run(args, &bench.open()?, json).await,
        Command::Stop => lease::stop(&bench.open()?, json).await,
        Command::Run(args) => run::run(args, bench, json).await,
        Command::Analyze(args) => analyze::run(args, bench, json).await,
        Command::Verify(args) => verify::run(args, bench, json).await,
        Command::Runs(args) => runs::list(args, &bench.open()?, json).await,
        Command::Report(args) => runs::report(args, &bench.open()?, json).await,
        Command::Steps(args) => measurements::steps(args, &bench.open()?, json).await,
        Command::Measurements(args) => measurements::list(args, &bench.open()?, json).await,
        Command::History(args) => measurements::history(args, &bench.open()?, json).await,
        Command::Metrics(args) => metrics::run(args, &bench.open()?, json).await,
        Command::Export(args) => export::run(args, &bench.open()?).await,
        Command::Compare(args) => triage::compare(args, &bench.open()?, json).await,
        Command::Flakes(args) => triage::flakes(args, &bench.open()?, json).await,
        Command::Quarantine(args) => triage::quarantine(args, &bench.open()?, json).await,
        Command::Schedule(args) => schedule::run(args, &bench.open()?, json).await,
        Command::Call(args) => call::run(args, &bench.open()?).await,
        Command::Debug(args) => debug::run(args, &bench.open()?, json).await,
        Command::Decode(args) => decode::run(&args, json),
        Command::Convert(args) => convert::run(&args, json),
        Command::Check(args) => check::run(&args, bench, json).await,
        Command::Generate(args) => generate::run(args, bench, json).await,
        Command::Author(args) => author::run(args, bench, json).await,
        Command::Gaps(args) => generate::gaps(args, &bench.open()?, json).await,
        Command::SkillInstall(args) => skill::run(args, json),
        Command::Schema(args) => schema::run(&args),
        Command::Init(args) => init::run(&args, &bench, json),
        Command::Import(args) => import::run(&args, json),
        Command::Match(args) => matching::run(args, &bench.open()?, json).await,
        Command::Doctor => doctor::run(bench, json).await,
        Command::McpConfig(args) => mcp_config::run(args, bench, json),
        Command::Rigs(args) => rigs::run(args, bench, json).await,
        Command::Relay(args) => relay::run(args, &bench.open()?).await,
        Command::Mcp(args) => mcp::run(args, &bench).await,
    }
}
