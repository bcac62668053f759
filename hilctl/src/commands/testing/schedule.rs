//! `hilctl schedule`

use rigd_api::labels::Selector;
use rigd_api::ops::{CreateSchedule, DeleteSchedule, ListSchedules, Schedule};
use rigd_api::runs::ScheduleId;
use rigd_base::values::Address;
use rigd_client::upload;
use rigd_project::origin;
use rigd_project::run::work::Work;
use rigd_report::words;

use crate::prelude::*;

const EXAMPLES: &str = r#"Examples:
  hilctl schedule                                   List the schedules
  hilctl schedule add "0 2 * * *" tests/soak.yaml   Store the suite, and run it at 02:00
  hilctl schedule add @hourly --tags smoke          All of this project's suites
  hilctl schedule remove 2"#;

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the schedules.
    List,
    /// Store suites on the bench as they are now, and run them by the clock.
    Add(Add),
    /// Delete a schedule.
    Remove {
        /// This is the schedule's id in the list.
        id: ScheduleId,
    },
}

#[derive(Debug, clap::Args)]
struct Add {
    /// Run at this minute, hour, day, month and weekday, given in quotes, or at @daily and the
    /// like.
    cron: String,

    /// Take these manifests, or folders of them [default: all under the working folder]
    #[arg(value_name = "SUITE")]
    suites: Vec<PathBuf>,

    /// Read the times in this zone, such as Europe/Berlin [default: the bench's]
    #[arg(long, value_name = "ZONE")]
    timezone: Option<String>,

    /// Run only the tests that have one of these tags.
    #[arg(long, value_name = "TAG,...", value_delimiter = ',')]
    tags: Vec<String>,

    /// Run only the tests of this suite type.
    #[arg(long, value_name = "TYPE")]
    suite_type: Option<String>,

    /// Flash this firmware before each run.
    #[arg(long, value_name = "FILE")]
    firmware: Option<PathBuf>,

    /// Flash this target, if the rig has several.
    #[arg(long, value_name = "NAME", requires = "firmware")]
    target: Option<Name>,

    /// Place a raw binary at this address, such as 0x08000000.
    #[arg(long, requires = "firmware")]
    address: Option<Address>,

    /// In a lab, have this many benches share the tests.
    #[arg(long, value_name = "N")]
    shards: Option<u32>,

    /// Keep the history under this name [default: as for `hilctl run`]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
}

pub async fn run(args: Args, bench: &Bench, json: bool) -> Result<()> {
    let on = bench.connector().any_bench().map(|any| any.on().clone());
    let mut connection = bench.of_runs().connect().await?;
    let reply = match args.action {
        Some(Action::Add(args)) => add(args, on, &mut connection).await?,
        Some(Action::Remove { id }) => {
            connection.call_untyped(&DeleteSchedule { schedule_id: id }).await?
        }
        None | Some(Action::List) => {
            let list = connection.call(&ListSchedules { project: None }).await?;
            let headings = ["ID", "CRON", "PROJECT", "SUITES", "NEXT", "LAST"];
            let table = table(headings, list.schedules.iter().map(row));
            return output::print_table(&Reply::success(&list), &table, json);
        }
    };
    output::print_reply(&reply, json)
}

fn row(schedule: &Schedule) -> [Cell; 6] {
    let settings = &schedule.settings;
    let last = schedule.problem.clone().or(schedule.last_run_id.map(|id| format!("run {id}")));
    [
        Some(schedule.schedule_id.to_string()),
        Some(settings.cron.clone()),
        settings.project.clone(),
        Some(if settings.suites.is_empty() { "all".into() } else { settings.suites.join(", ") }),
        schedule.next_at.map(words::date),
        last,
    ]
    .map(Cell::or_dash)
}

async fn add(args: Add, on: Option<Selector>, connection: &mut Connection) -> Result<Reply> {
    let work = Work::gather(&project(), &args.suites)?;
    if let Some(suite) = work.needs_python() {
        return Err(Error::input(
            format!("{suite} has tests in Python or Robot, which the bench cannot run by itself"),
            "name only the other suites, or have your CI start `hilctl run` by the clock",
        ));
    }
    let project_name = origin::name(args.project)?;
    let firmware = match &args.firmware {
        Some(path) => Some(upload::file(connection, path).await?.artifact),
        None => None,
    };
    let files = work.gathered.send(connection, &project()).await?;
    let request = CreateSchedule {
        cron: args.cron,
        timezone: args.timezone,
        project: project_name,
        suites: work.manifests,
        tags: args.tags,
        suite_type: args.suite_type,
        firmware,
        target: args.target,
        address: args.address,
        on,
        shards: args.shards,
        files,
        ..CreateSchedule::default()
    };
    Ok(connection.call_untyped(&request).await?)
}
