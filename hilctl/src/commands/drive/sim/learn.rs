//! `hilctl sim learn`

use std::collections::BTreeSet;

use rigd_api::stream::{Follow, Start};
use rigd_base::suggest;
use rigd_bus::learn::{Learned, Learner};
use rigd_frames::Body;
use rigd_signals::Message;
use serde_json::{Map, Value};
use toml_edit::Key;

use crate::prelude::*;
use crate::source::SpanArgs;

/// How much of a bench's recording is read unless told. A log is read whole.
const RECENT: Duration = Duration::from_secs(60);
const KEYS_IN_HEX: [&str; 5] = ["data_id", "data_ids", "poly", "init", "xor_out"];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Learn from these buses [default: all that have a DBC]
    #[arg(value_name = "BUS")]
    buses: Vec<Name>,

    /// Leave out the messages of these nodes, which are the devices under test.
    #[arg(long, value_name = "NODE,...", value_delimiter = ',')]
    all_but: Vec<String>,

    /// Decode with this DBC. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE")]
    databases: Vec<PathBuf>,

    /// Write the tables to this file [default: stdout]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    #[command(flatten)]
    span: SpanArgs,
}

pub async fn run(args: Args, bench: &BenchArgs, json: bool) -> Result<()> {
    let source = args.span.open(bench, &args.databases)?;
    let buses = source.buses(&args.buses).await?;
    let catalog = source.required_catalog(&buses, &args.databases).await?;
    let all = catalog.messages(None).map(|found| found.message);
    if let Some(node) = args.all_but.iter().find(|node| !all.clone().any(|it| it.is_sent_by(node)))
    {
        let guess =
            suggest::did_you_mean(node, BTreeSet::from_iter(all.flat_map(Message::senders)));
        let problem = printable(&format!("no message is sent by a node `{node}`{guess}"));
        return Err(Error::input(problem, "name the nodes as the DBC does"));
    }
    let described = buses.iter().filter_map(|bus| Some((bus, Learner::new(catalog.of(bus)?))));
    let mut learners = Vec::from_iter(described);
    let (start, duration) = (Start::Since(RECENT), Some(Duration::ZERO));
    let usual = Follow { resources: buses.clone(), start, duration };
    let mut events = source.events(args.span.bounds(), usual, &[], None).await?;
    let mut doubts = Vec::new();
    let mut gaps = 0_usize;
    while let Some(batch) = events.next().await? {
        gaps += batch.iter().filter(|event| matches!(event.body, Body::Gap(_))).count();
        for (bus, learner) in &mut learners {
            batch.iter().filter(|event| event.concerns(bus)).try_for_each(|it| learner.see(it))?;
        }
    }
    source.hide_progress();
    doubts.extend((gaps > 0).then(|| format!("the span has {}", counted(gaps, "gap"))));

    let (mut text, mut can, mut count) = (String::new(), Map::new(), 0_usize);
    for (bus, learner) in &learners {
        let learned = learner.learn(|it| !args.all_but.iter().any(|node| it.is_sent_by(node)));
        let mut tables = json!({"restbus": {}, "protect": {}});
        let mut sources = Map::new();
        for Learned { message, source, restbus, protect, doubts: own } in learned {
            sources.extend(source.map(|source| (message.name.clone(), source.into())));
            for doubt in own {
                text += &format!("# {}\n", printable(&doubt));
                doubts.push(format!("{} on {bus}: {doubt}", message.name));
            }
            for (section, table) in [("restbus", json!(restbus)), ("protect", json!(protect))] {
                let Some(Value::Object(table)) = without_defaults(table) else { continue };
                text +=
                    &format!("[can.{}.{section}.{}]\n", Key::new(&***bus), Key::new(&message.name));
                text += &lines("", &table);
                text.push('\n');
                tables[section][&message.name] = table.into();
            }
            count += 1;
        }
        if !sources.is_empty() {
            text +=
                &format!("[can.{}.j1939_sources]\n{}\n", Key::new(&***bus), lines("", &sources));
            tables["j1939_sources"] = sources.into();
        }
        can.insert(bus.to_string(), tables);
        let unknown = Vec::from_iter(learner.unknown_ids().iter().map(ToString::to_string));
        if !unknown.is_empty() {
            let ids = shortened(&unknown.join(" "), 200).to_string();
            doubts.push(format!("these ids on {bus} are in no DBC, and are left out: {ids}"));
        }
    }
    output::warn_each(doubts.iter().map(|doubt| printable(doubt)));
    if count == 0 {
        let remedy = "choose another span with --since or --from, or another DBC";
        return Err(Error::input("the span has no frame of a message to learn", remedy));
    }
    let summary = format!("learned {}", counted(count, "message"));
    let result = json!({"summary": summary, "can": can, "doubts": doubts, "toml": text});
    let Some(path) = &args.output else {
        return output::print_result(&result, text.trim_end().lines().map(str::to_owned), json);
    };
    let written = std::fs::write(path, &text);
    written.map_err(|cause| Error::io(&format!("cannot write {}", path.display()), cause))?;
    output::print_result(&result, [summary], json)
}

fn without_defaults(value: Value) -> Option<Value> {
    match value {
        Value::Null => None,
        Value::Array(items) if items.is_empty() => None,
        Value::Object(table) => {
            let given =
                table.into_iter().filter_map(|(key, it)| Some((key, without_defaults(it)?)));
            Some(Map::from_iter(given)).filter(|table| !table.is_empty()).map(Value::Object)
        }
        value => Some(value),
    }
}

/// One line of TOML for each value, with a dotted key where it is in an inner table.
fn lines(prefix: &str, table: &Map<String, Value>) -> String {
    let line = |(key, value): (&String, &Value)| {
        let in_hex = prefix != "signals." && KEYS_IN_HEX.contains(&key.as_str());
        let key = format!("{prefix}{}", Key::new(key));
        match value {
            Value::Object(inner) => lines(&format!("{key}."), inner),
            value => format!("{key} = {}\n", written(value, in_hex)),
        }
    };
    table.iter().map(line).collect()
}

fn written(value: &Value, in_hex: bool) -> String {
    match (value, value.as_u64()) {
        (Value::Array(items), _) => {
            format!("[{}]", Vec::from_iter(items.iter().map(|it| written(it, in_hex))).join(", "))
        }
        (Value::String(text), _) => toml_edit::Value::from(text).to_string(),
        (_, Some(number)) if in_hex => format!("{number:#04x}"),
        // TOML has no integer that large, and a signal takes a number as text too.
        (_, Some(number)) if !value.is_i64() => format!("\"{number}\""),
        _ => value.to_string(),
    }
}
