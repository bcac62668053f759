//! The options of `hilctl capture` for its format, its decoding and its trigger.

use std::fs;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use rigd_api::stream::Fired;
use rigd_client::feed::Trigger;
use rigd_export::transcript::Format;
use rigd_frames::WallTime;
use rigd_rigfile::TriggerConfig;
use rigd_signals::catalog::Catalog;

use crate::prelude::*;
use crate::source::Source;

pub const USUAL_FORMAT: Format = Format::Log(rigd_logfiles::Format::Candump);

pub fn format_parser() -> impl TypedValueParser<Value = Format> {
    let value = |format: Format| {
        PossibleValue::new(format.name()).aliases((format == USUAL_FORMAT).then_some("text"))
    };
    PossibleValuesParser::new(Format::all().map(value))
        .map(|name| Format::from_name(&name).unwrap_or(USUAL_FORMAT))
}

#[derive(Debug, clap::Args)]
pub struct DecodeArgs {
    /// Add the signals of each frame, by the DBCs of the rig. The formats csv and parquet imply it.
    #[arg(long)]
    decode: bool,

    /// Decode with this DBC instead of the rig's. Give the option once for each file.
    #[arg(long = "dbc", value_name = "FILE")]
    pub databases: Vec<PathBuf>,
}

impl DecodeArgs {
    /// The catalog is empty if nothing is to be decoded.
    pub async fn catalog(
        &self,
        format: Format,
        output: Option<&Path>,
        source: &Source,
        resources: &[Name],
    ) -> Result<Catalog> {
        if !self.decode && self.databases.is_empty() && !matches!(format, Format::Table(_)) {
            return Ok(Catalog::default());
        }
        if format.of_signals().is_none() {
            return Err(Error::input(
                "asc, blf, pcapng and mcap hold frames, and have no place for signals",
                "decode to text, jsonl, csv or parquet, or leave out --decode and --dbc",
            ));
        }
        if let Some(path) = output.and_then(|path| fs::canonicalize(path).ok())
            && self.databases.iter().any(|dbc| fs::canonicalize(dbc).is_ok_and(|dbc| dbc == path))
        {
            let summary = format!("cannot write to {}: it is the input", path.display());
            return Err(Error::input(summary, "name another file"));
        }
        source.required_catalog(resources, &self.databases).await
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Trigger")]
pub struct TriggerArgs {
    /// Wait for a condition as `hilctl find` takes it, such as 'Speed > 75 for 2s', and capture the
    /// time around it. --duration is then how long to wait.
    #[arg(long = "trigger", value_name = "CONDITION")]
    pub condition: Option<String>,

    /// Capture this much from before the trigger [default: 5s]
    #[arg(long, value_name = "TIME", requires = "condition")]
    pre: Option<Span>,

    /// Go on for this long after the trigger [default: 2s]
    #[arg(long, value_name = "TIME", requires = "condition")]
    post: Option<Span>,
}

impl TriggerArgs {
    pub fn trigger(&self) -> Option<Trigger> {
        let pre = self.pre.unwrap_or(TriggerConfig::DEFAULT_PRE);
        let post = self.post.unwrap_or(TriggerConfig::DEFAULT_POST);
        Some(Trigger::new(self.condition.clone()?, pre.0, post.0, tell_fired))
    }
}

fn tell_fired(fired: &Fired) {
    let time = WallTime::from_micros(fired.wall_micros);
    output::note(&format!("Triggered at {time}, cursor {}: {}", fired.seq, fired.on));
}
