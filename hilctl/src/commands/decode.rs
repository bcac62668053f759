//! `hilctl decode`

mod lines;
mod parquet;
mod rows;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use rigd_base::suggest;
use rigd_base::text::counted;
use rigd_logfiles::Record;
use rigd_signals::{Database, Message};

use crate::destination::Destination;
use crate::error::{Error, Result};
use crate::log_input::{InputArgs, read_log};
use crate::{dbcs, output};

const EXAMPLES: &str = "\
Examples:
  hilctl decode --dbc body.dbc drive.blf                    Each frame with its signals
  hilctl capture can0 | hilctl decode --dbc body.dbc        From a pipe
  hilctl decode --dbc body.dbc drive.log --format jsonl     For a program
  hilctl decode --dbc body.dbc drive.asc -m Brake -o b.csv  One message, a row for each value";

const BUFFER_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// A candump line for each frame, and then its signals
    Text,
    /// A JSON object for each frame
    Jsonl,
    /// A row for each value
    Csv,
    /// A row for each value
    Parquet,
}

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A DBC file; give the option once for each
    #[arg(long = "dbc", value_name = "FILE", required = true)]
    databases: Vec<PathBuf>,

    /// The log, in any format that `convert` reads
    #[arg(default_value = "-")]
    log: PathBuf,

    /// Only these messages
    #[arg(long = "message", short, value_name = "NAME", value_delimiter = ',')]
    messages: Vec<String>,

    /// The output format: text, unless --json or the extension of -o asks for another
    #[arg(long, ignore_case = true)]
    format: Option<Format>,

    /// Write to this file, replacing it, instead of stdout
    #[arg(long, short, value_name = "FILE", default_value = "-", hide_default_value = true)]
    output: PathBuf,

    #[command(flatten)]
    input: InputArgs,
}

/// Where decoded frames go.
pub trait Decoded {
    /// `message` is the frame's, with its index among those that the writer was made for.
    fn add(&mut self, record: &Record, message: Option<(usize, &Message)>) -> io::Result<()>;

    /// Passes on the lines that it holds.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn finish(self: Box<Self>) -> io::Result<()>;
}

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }

    pub fn writer<'a>(
        self,
        messages: &[&Message],
        out: impl Write + Send + 'a,
    ) -> io::Result<Box<dyn Decoded + 'a>> {
        Ok(match self {
            Self::Text => Box::new(lines::Text::new(messages, out)),
            Self::Jsonl => Box::new(lines::Json::new(messages, out)),
            Self::Csv => Box::new(rows::Csv::new(out)?),
            Self::Parquet => Box::new(parquet::Parquet::new(out)?),
        })
    }
}

/// For each message of the database, whether it is wanted.
fn selection(database: &Database, names: &[String]) -> Result<Vec<bool>> {
    let known = || database.messages().iter().map(|message| message.name.as_str());
    if let Some(unknown) = names.iter().find(|name| !known().any(|known| known == *name)) {
        return Err(Error::input(
            format!(
                "the DBC has no message `{unknown}`{}",
                suggest::did_you_mean(unknown, known())
            ),
            "--message takes names as the DBC's BO_ lines have them",
        ));
    }
    Ok(known().map(|known| names.is_empty() || names.iter().any(|name| name == known)).collect())
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let implied = if json { Some(Format::Jsonl) } else { Format::of_file(&args.output) };
    let format = args.format.or(implied).unwrap_or(Format::Text);
    let database = dbcs::load(&args.databases)?;
    let wanted = selection(&database, &args.messages)?;
    let destination = Destination::open(&args.output, args.databases.iter().chain([&args.log]))?;
    if format == Format::Parquet {
        destination.refuse_terminal("Parquet")?;
    }
    let on_terminal = destination.is_terminal();
    // A person may be watching a live capture.
    let out =
        BufWriter::with_capacity(if on_terminal { 0 } else { BUFFER_BYTES }, destination.file());
    let failed = |cause| Error::io("cannot write the decoded signals", cause);
    let messages: Vec<_> = database.messages().iter().collect();
    let mut writer = format.writer(&messages, out).map_err(failed)?;
    let (mut frames, mut described) = (0_u64, 0_u64);
    let summary = read_log(&args.log, &args.input, on_terminal, |record| {
        let index = database.index_of(&record.frame);
        frames += 1;
        described += u64::from(index.is_some());
        if !index.map_or(args.messages.is_empty(), |index| wanted[index]) {
            return Ok(());
        }
        writer.add(record, index.map(|index| (index, messages[index]))).map_err(failed)?;
        if on_terminal { writer.flush().map_err(failed) } else { Ok(()) }
    })?;
    writer.finish().map_err(failed)?;
    if frames > 0 || !summary.lost_data() {
        destination.finish(None)?;
    }
    if frames > 0 && described == 0 {
        output::warn(&format!(
            "the DBC describes none of the log's {}; is it for this bus?",
            counted(frames, "frame")
        ));
    }
    summary.into_result()
}
