//! One module for each command.

pub mod analyze;
pub mod audit;
pub mod author;
pub mod call;
pub mod capture;
pub mod channel;
pub mod check;
pub mod console;
pub mod convert;
pub mod debug;
pub mod decode;
pub mod doctor;
pub mod expect;
pub mod export;
pub mod flash;
pub mod generate;
pub mod import;
pub mod init;
pub mod instruments;
pub mod lease;
pub mod load;
pub mod matching;
pub mod mcp;
pub mod mcp_config;
pub mod measure;
pub mod measurements;
pub mod metrics;
pub mod plot;
pub mod process;
pub mod relay;
pub mod replay;
pub mod rigs;
pub mod run;
pub mod runs;
pub mod schedule;
pub mod schema;
pub mod send;
pub mod signals;
pub mod sim;
pub mod skill;
pub mod specs;
pub mod status;
pub mod triage;
pub mod triggers;
pub mod uds;
pub mod verify;
pub mod watch;

use crate::cli::{Cli, Command};
use crate::error::Result;
use crate::target::Target;

pub async fn run(Cli { target, json, command }: Cli) -> Result<()> {
    match command {
        Command::Status => status::run(&Target::open(target)?, json).await,
        Command::Capture(args) => capture::run(args, &Target::open(target)?, json).await,
        Command::Watch(args) => watch::run(&args, target).await,
        Command::Plot(args) => plot::run(&args, target).await,
        Command::Triggers(args) => triggers::run(args, &Target::open(target)?, json).await,
        Command::Send(args) => send::run(args, &Target::open(target)?, json).await,
        Command::Sim(args) => sim::run(args, &Target::open(target)?, json).await,
        Command::Signals(args) => signals::run(args, target, json).await,
        Command::Replay(args) => replay::run(args, &Target::open(target)?, json).await,
        Command::Load(args) => load::run(args, &Target::open(target)?, json).await,
        Command::Audit(args) => audit::run(args, target, json).await,
        Command::Console(args) => console::run(args, &Target::open(target)?).await,
        Command::Flash(args) => flash::flash(args, &Target::open(target)?, json).await,
        Command::Reset(args) => flash::reset(args, &Target::open(target)?, json).await,
        Command::Probe(args) => flash::probe(args, &Target::open(target)?, json).await,
        Command::Power(args) => channel::power(args, &Target::open(target)?, json).await,
        Command::Instruments => instruments::run(&Target::open(target)?, json).await,
        Command::Channel(args) => channel::run(args, &Target::open(target)?, json).await,
        Command::Lease(args) => lease::run(args, &Target::open(target)?, json).await,
        Command::Process(args) => process::run(args, &Target::open(target)?, json).await,
        Command::Expect(args) => expect::run(args, &Target::open(target)?, json).await,
        Command::Measure(args) => measure::run(args, &Target::open(target)?, json).await,
        Command::Specs(args) => specs::run(args, json),
        Command::Uds(args) => uds::run(args, &Target::open(target)?, json).await,
        Command::Stop => lease::stop(&Target::open(target)?, json).await,
        Command::Run(args) => run::run(args, target, json).await,
        Command::Analyze(args) => analyze::run(args, target, json).await,
        Command::Verify(args) => verify::run(args, target, json).await,
        Command::Runs(args) => runs::list(args, &Target::open(target)?, json).await,
        Command::Report(args) => runs::report(args, &Target::open(target)?, json).await,
        Command::Steps(args) => measurements::steps(args, &Target::open(target)?, json).await,
        Command::Measurements(args) => measurements::list(args, &Target::open(target)?, json).await,
        Command::History(args) => measurements::history(args, &Target::open(target)?, json).await,
        Command::Metrics(args) => metrics::run(args, &Target::open(target)?, json).await,
        Command::Export(args) => export::run(args, &Target::open(target)?).await,
        Command::Compare(args) => triage::compare(args, &Target::open(target)?, json).await,
        Command::Flakes(args) => triage::flakes(args, &Target::open(target)?, json).await,
        Command::Quarantine(args) => triage::quarantine(args, &Target::open(target)?, json).await,
        Command::Schedule(args) => schedule::run(args, &Target::open(target)?, json).await,
        Command::Call(args) => call::run(args, &Target::open(target)?).await,
        Command::Debug(args) => debug::run(args, &Target::open(target)?, json).await,
        Command::Decode(args) => decode::run(&args, json),
        Command::Convert(args) => convert::run(&args, json),
        Command::Check(args) => check::run(&args, target, json).await,
        Command::Generate(args) => generate::run(args, target, json).await,
        Command::Author(args) => author::run(args, target, json).await,
        Command::Gaps(args) => generate::gaps(args, &Target::open(target)?, json).await,
        Command::SkillInstall(args) => skill::run(args, json),
        Command::Schema(args) => schema::run(&args),
        Command::Init(args) => init::run(&args, &target, json),
        Command::Import(args) => import::run(&args, json),
        Command::Match(args) => matching::run(args, &Target::open(target)?, json).await,
        Command::Doctor => doctor::run(target, json).await,
        Command::McpConfig(args) => mcp_config::run(args, target, json),
        Command::Rigs(args) => rigs::run(args, target, json).await,
        Command::Relay(args) => relay::run(args, &Target::open(target)?).await,
        Command::Mcp(args) => mcp::run(args, Target::open(target)?).await,
    }
}
