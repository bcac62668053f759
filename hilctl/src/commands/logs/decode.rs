//! `hilctl decode`

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rigd_api::ops::TableFormat;
use rigd_base::suggest;
use rigd_export::signals::SignalFormat;
use rigd_export::transcript::Format;
use rigd_frames::j1939::{Broken, Reassembler};
use rigd_logfiles::Format as LogFormat;
use rigd_project::destination::Destination;
use rigd_signals::Database;

use super::BUFFER_BYTES;
use crate::log_input::{InputArgs, read_log};
use crate::output_format;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl decode --dbc body.dbc drive.blf                    Each frame with its signals
  hilctl capture can0 | hilctl decode --dbc body.dbc        From a pipe
  hilctl decode --dbc body.dbc drive.log --format jsonl     For a program
  hilctl decode --dbc body.dbc drive.asc -m Brake -o b.csv  One message, a row for each value";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Decode with this DBC. Give the option once for each file. With `--dbc j1939` besides, all
    /// 29-bit ids match by their PGN.
    #[arg(long = "dbc", value_name = "FILE", required = true)]
    databases: Vec<PathBuf>,

    /// This is the log, in any format that `hilctl convert` reads.
    #[arg(default_value = "-")]
    log: PathBuf,

    /// Decode only these messages.
    #[arg(long = "message", short, value_name = "NAME", value_delimiter = ',')]
    messages: Vec<String>,

    /// Write a candump line (text) or an object (jsonl) for each frame, or a row for each value (csv
    /// or parquet) [default: text, unless --json or the extension of -o asks for another]
    #[arg(long, ignore_case = true, value_parser = format_parser())]
    format: Option<Format>,

    /// Write to this file, replacing it, instead of stdout.
    #[arg(long, short, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,

    #[command(flatten)]
    input: InputArgs,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(["text", "jsonl", "csv", "parquet"])
        .map(|name| Format::from_name(&name).unwrap_or(Format::Log(LogFormat::Candump)))
}

/// Says for each message of the database whether it is wanted.
fn selection(database: &Database, names: &[String]) -> Result<Vec<bool>> {
    let known = || database.messages().iter().map(|message| message.name.as_str());
    if let Some(unknown) = names.iter().find(|name| !known().any(|known| known == *name)) {
        let guess = suggest::did_you_mean(unknown, known());
        let summary = format!("the DBC has no message `{unknown}`{guess}");
        return Err(Error::input(
            summary,
            "--message takes names as the DBC's BO_ lines have them",
        ));
    }
    Ok(known().map(|known| names.is_empty() || names.iter().any(|name| name == known)).collect())
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let writable = Format::all().filter(|format| format.of_signals().is_some());
    let format = output_format::choose(args.format, Some(&args.output), json, writable)?;
    let format = format.and_then(Format::of_signals).unwrap_or(SignalFormat::Text);
    let database = dbcs::load(&args.databases)?;
    let wanted = selection(&database, &args.messages)?;
    let mut destination =
        Destination::open(&args.output, args.databases.iter().chain([&args.log]))?;
    if format == SignalFormat::Table(TableFormat::Parquet) {
        destination.refuse_terminal("Parquet")?;
    }
    let on_terminal = destination.is_terminal();
    // A person may be watching a live capture.
    let buffer_bytes = if on_terminal { 0 } else { BUFFER_BYTES };
    let mut buffer = Vec::new();
    let failed = |cause| Error::io("cannot write the decoded signals", cause);
    let messages: Vec<_> = database.messages().iter().collect();
    let mut writer = format.writer(&messages);
    let mut frames = 0_u64;
    let mut described = 0_u64;
    let mut transfers = Reassembler::default();
    let (mut broken, mut first_broken) = (0_u64, None);
    let summary = read_log(&args.log, &args.input, on_terminal, |record| {
        let ended = record.add_to(&mut transfers);
        if let Some(Err(Broken { header, cause })) = ended {
            broken += 1;
            first_broken.get_or_insert_with(|| {
                format!(
                    "PGN {:#x} from {:#04x}, at {}: {cause}",
                    header.pgn, header.source, record.time
                )
            });
        }
        let found = database.identify(ended.and_then(Result::ok), record.pdu());
        frames += 1;
        described += u64::from(found.is_some());
        if !found.map_or(args.messages.is_empty(), |(index, _)| wanted[index]) {
            return Ok(());
        }
        let message = found.map(|(index, pdu)| (index, messages[index], pdu));
        writer.add(record, message, &mut buffer).map_err(failed)?;
        if buffer.len() > buffer_bytes {
            destination.write(&buffer)?;
            buffer.clear();
        }
        Ok(())
    })?;
    writer.finish(&mut buffer).map_err(failed)?;
    destination.write(&buffer)?;
    if frames > 0 || !summary.lost_data() {
        destination.finish(None)?;
    }
    if let Some(first) = first_broken.filter(|_| messages.iter().any(|message| message.j1939)) {
        let count = counted(broken, "long J1939 message");
        output::warn(&format!("{count} did not arrive whole; the first is {first}"));
    }
    if frames > 0 && described == 0 {
        let may_be_j1939 =
            messages.iter().any(|message| message.id.is_extended() && !message.j1939);
        let hint = if may_be_j1939 { " To match by PGN, add `--dbc j1939`" } else { "" };
        output::warn(&format!(
            "the DBC describes none of the log's {}; is it for this bus?{hint}",
            counted(frames, "frame")
        ));
    }
    summary.into_result()
}
