//! `hilctl sim`

mod learn;

use std::collections::BTreeMap;

use rigd_api::ops::{
    JobId, JobStop, RestbusStatus, RigStatus, SignalSet, SimStart, SimStarted, Stimulus, Waveform,
};
use rigd_signals::SignalValue;

use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl sim start BrakeDemand Demand=20     Send a message at its cycle time
  hilctl sim start --node Gateway            All that one node sends
  hilctl sim start --all-but Brake           All but the device under test
  hilctl sim set Demand=40                   Change a value; the phase is kept
  hilctl sim set Demand=ramp:0,80,2s         Or steps:0,20,40,500ms  sine:0,80,1s  noise:0,80,7
  hilctl sim                                 What is being sent, and what was missed
  hilctl sim stop
  hilctl sim learn --all-but Brake           Write the rig file's tables for the last minute
  hilctl sim learn --log drive.blf --dbc car.dbc";

const SETTING_FORM: &str = "write Signal=VALUE, where VALUE is a number, a label, \
    ramp:FROM,TO,TIME[,repeat], steps:A,B,...,TIME[,repeat], sine:MIN,MAX,PERIOD or \
    noise:MIN,MAX[,SEED]";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Start to send a message, the messages of a node, or those of all but some nodes.
    Start {
        /// Name the message first, unless --node or --all-but is given. Then set any signals as
        /// Signal=VALUE.
        #[arg(value_name = "MESSAGE | SIGNAL=VALUE")]
        words: Vec<String>,
        /// Send every cyclic message of this node of the DBC.
        #[arg(long)]
        node: Option<String>,
        /// Send every cyclic message but those of these nodes.
        #[arg(long, value_name = "NODE,...", value_delimiter = ',', conflicts_with = "node")]
        all_but: Option<Vec<String>>,
        /// Send with this period, in place of the DBC's cycle times.
        #[arg(long, value_name = "DURATION")]
        period: Option<Span>,
        /// Send on this bus, if several have the message or node.
        #[arg(long)]
        bus: Option<Name>,
    },
    /// Set signals, and start their messages if they are not being sent.
    Set {
        #[arg(required = true, value_name = "SIGNAL=VALUE", help = SETTING_FORM)]
        settings: Vec<String>,
        /// Send on this bus, if several have the signal.
        #[arg(long)]
        bus: Option<Name>,
    },
    /// Stop cyclic sends.
    Stop {
        /// Stop the job that has this number or sends this message [default: all]
        job: Option<String>,
    },
    /// Show what is being sent. This is the default.
    List,
    /// Write the restbus of a rig file from a recording: periods, values, counters and checksums.
    Learn(Box<learn::Args>),
}

pub async fn run(Args { action }: Args, bench: &BenchArgs, json: bool) -> Result<()> {
    match action.unwrap_or(Action::List) {
        Action::Learn(args) => learn::run(*args, bench, json).await,
        Action::Start { mut words, node, all_but, period, bus } => {
            let message =
                words.first().is_some_and(|word| !word.contains('=')).then(|| words.remove(0));
            if message.is_some() == (node.is_some() || all_but.is_some()) {
                let remedy = "give a message, --node NODE or --all-but NODE, and only one of them";
                return Err(Error::input("it is not clear what to send", remedy));
            }
            let signals = BTreeMap::from_iter(settings_of(&words)?);
            let request = SimStart { message, node, all_but, bus, period, signals };
            let reply = bench.open()?.call_untyped(&request).await?;
            output::print_reply(&reply, json)?;
            let skipped = if json { BTreeMap::new() } else { reply.parse::<SimStarted>()?.skipped };
            output::print_lines(skipped.iter().map(|(name, why)| format!("  {name}: {why}")))
        }
        Action::Set { settings, bus } => {
            let settings = settings_of(&settings)?;
            let mut connection = bench.open()?.connect().await?;
            for (signal, value) in settings {
                let request = SignalSet { signal, value, bus: bus.clone() };
                output::print_reply(&connection.call_untyped(&request).await?, json)?;
            }
            Ok(())
        }
        Action::Stop { job } => {
            stop(&mut bench.open()?.connect().await?, job.as_deref(), json).await
        }
        Action::List => {
            let restbus = bench.open()?.call(&RigStatus {}).await?.restbus;
            let mut lines: Vec<String> = restbus.iter().map(describe).collect();
            if lines.is_empty() {
                lines.push("nothing is being sent cyclically".to_owned());
            }
            let result = json!({"summary": lines.join("\n"), "restbus": restbus});
            output::print_result(&result, lines, json)
        }
    }
}

fn describe(status: &RestbusStatus) -> String {
    let RestbusStatus { job, bus, messages, sent, missed, refused, problem, .. } = status;
    let messages = shortened(&messages.join(", "), 200);
    let counts = format!("{sent} sent, {missed} missed, {refused} refused");
    let remedy =
        problem.as_ref().map(|problem| format!(" ({})", problem.remedy)).unwrap_or_default();
    printable(&format!("job {} on {bus}: {messages}; {counts}{remedy}", job.0))
}

async fn stop(connection: &mut Connection, which: Option<&str>, json: bool) -> Result<()> {
    let is_meant = |status: &RestbusStatus| {
        which.map(str::trim).is_none_or(|which| {
            which.parse().map(JobId) == Ok(status.job)
                || status.messages.iter().any(|name| name.eq_ignore_ascii_case(which))
        })
    };
    let mut jobs = connection.call(&RigStatus {}).await?.restbus;
    jobs.retain(is_meant);
    if let Some(which) = which.filter(|_| jobs.is_empty()) {
        let summary = printable(&format!("{:?} is not being sent", shortened(which, 128)));
        let remedy = "`hilctl sim` lists the jobs and their messages";
        return Err(Failure::new(ErrorType::UnknownResource, summary, remedy).into());
    }
    let mut stopped = Vec::new();
    for status in &jobs {
        let request = JobStop { job: Some(status.job), ..JobStop::default() };
        stopped.extend(connection.call(&request).await?.stopped);
    }
    let summary = match jobs.iter().map(|job| job.messages.len()).sum::<usize>() {
        0 => "nothing was being sent cyclically".to_owned(),
        count => format!("stopped sending {}", counted(count, "message")),
    };
    output::print_reply(&Reply::success(&json!({"summary": summary, "stopped": stopped})), json)
}

fn settings_of(words: &[String]) -> Result<Vec<(String, Stimulus)>> {
    let setting = |word: &String| {
        let parsed = word
            .split_once('=')
            .and_then(|(name, value)| Some((name.trim().to_owned(), stimulus_of(value.trim())?)));
        let problem = || printable(&format!("{:?} is not a setting", shortened(word, 160)));
        parsed.ok_or_else(|| Error::input(problem(), SETTING_FORM))
    };
    words.iter().map(setting).collect()
}

fn stimulus_of(text: &str) -> Option<Stimulus> {
    let (shape, list) = text.split_once(':').unwrap_or_default();
    let mut parts = Vec::from_iter(list.split(',').map(str::trim));
    let repeat = parts.pop_if(|last| *last == "repeat").is_some();
    let number = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    Some(Stimulus::Wave(match (shape.to_ascii_lowercase().as_str(), parts.as_slice()) {
        ("ramp", [from, to, over]) => Waveform::Ramp {
            from: number(from)?,
            to: number(to)?,
            over: over.parse().ok()?,
            repeat,
        },
        ("steps", [values @ .., every]) => {
            let values = values.iter().map(|value| number(value)).collect::<Option<_>>()?;
            // Without its unit, a time that was forgotten would look like one that was given.
            let every = every.parse().ok().filter(|_| number(every).is_none())?;
            Waveform::Steps { values, every, repeat }
        }
        ("sine", [min, max, period]) => {
            Waveform::Sine { min: number(min)?, max: number(max)?, period: period.parse().ok()? }
        }
        ("noise", [min, max, seed @ ..]) if seed.len() < 2 => {
            let seed = seed.first().map_or(Some(0), |seed| seed.parse().ok())?;
            Waveform::Noise { min: number(min)?, max: number(max)?, seed }
        }
        ("ramp" | "steps" | "sine" | "noise", _) => return None,
        _ => {
            let value = text.parse().map_or(SignalValue::Text(text.into()), SignalValue::Number);
            return Some(Stimulus::Constant(value));
        }
    }))
}
