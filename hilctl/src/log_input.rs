//! Reading a log that the user names, with its progress and its warnings on stderr.

use std::fs;
use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rigd_base::text::counted;
use rigd_logfiles::{Format, Item, ReadOptions, Reader, Record, Zone};
use rigd_project::{Error, Result};

use crate::output;

const SHOWN_WARNINGS: u64 = 20;
/// A shorter file is read before anyone could read a progress bar.
const LONG_FILE_BYTES: u64 = 8 << 20;
const FRAMES_PER_UPDATE: u64 = 1 << 14;

#[derive(Debug, Default, clap::Args)]
pub struct InputArgs {
    /// Read the log as this format [default: found from its content]
    #[arg(long, value_name = "FORMAT", ignore_case = true, value_parser = format_parser(Format::READ))]
    input_format: Option<Format>,

    /// Take the start time of an ASC, BLF or TRC file, which records no zone, as UTC, local, +02:00
    /// or Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<Zone>,

    /// Add an ASC log's date to its times, which otherwise count from the start of measurement.
    #[arg(long)]
    absolute_times: bool,
}

impl InputArgs {
    pub fn zone(&self) -> Zone {
        self.timezone.clone().unwrap_or_default()
    }

    fn assumes_zone(&self, format: Option<Format>) -> bool {
        self.timezone.is_none()
            && (matches!(format, Some(Format::Blf | Format::Trc))
                || format == Some(Format::Asc) && self.absolute_times)
    }
}

pub fn format_parser(formats: [Format; 6]) -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(formats.map(Format::name))
        .map(|name| Format::from_name(&name).expect("it is the name of a format"))
}

/// This says how reading went.
#[must_use]
#[derive(Debug)]
pub struct Summary {
    name: String,
    frames: u64,
    warnings: u64,
    losses: u64,
}

impl Summary {
    pub const fn lost_data(&self) -> bool {
        self.losses > 0
    }

    /// Fails if frames may be missing.
    pub fn into_result(self) -> Result<()> {
        match self.losses {
            0 => Ok(()),
            losses => Err(Error::Local(format!(
                "frames may be missing in {} of {}; {} could be read",
                counted(losses, "place"),
                self.name,
                counted(self.frames, "frame")
            ))),
        }
    }
}

/// Calls `each` for every frame of the log at `path`, where `-` is standard input. With
/// `output_on_terminal` there is no progress bar, which that output would tear.
pub fn read_log(
    path: &Path,
    args: &InputArgs,
    output_on_terminal: bool,
    mut each: impl FnMut(&Record) -> Result<()>,
) -> Result<Summary> {
    read_items(path, args, output_on_terminal, |item| match item {
        Item::Frame(record) => each(record),
        Item::Warning(_) => Ok(()),
    })
}

/// Works as [`read_log`] does, with the warnings in their places. They are told in any case.
pub fn read_items(
    path: &Path,
    args: &InputArgs,
    output_on_terminal: bool,
    mut each: impl FnMut(&Item) -> Result<()>,
) -> Result<Summary> {
    let is_stdin = path.as_os_str() == "-";
    let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
    let options = ReadOptions {
        format: args.input_format,
        zone: args.zone(),
        absolute_times: args.absolute_times,
    };
    let mut reader = Reader::open(path, options).map_err(|cause| unreadable(&name, &cause))?;
    let size = fs::metadata(path).ok().filter(|_| !is_stdin).map_or(0, |file| file.len());
    let progress = if output_on_terminal { ProgressBar::hidden() } else { progress_bar(size) };
    let mut summary = Summary { name, frames: 0, warnings: 0, losses: 0 };
    while let Some(item) = reader.next() {
        let item = item.as_ref().map_err(|cause| unreadable(&summary.name, cause))?;
        each(item)?;
        match item {
            Item::Frame(_) => {
                summary.frames += 1;
                if summary.frames.is_multiple_of(FRAMES_PER_UPDATE) {
                    progress.set_position(reader.bytes_read());
                }
            }
            Item::Warning(warning) => {
                summary.warnings += 1;
                summary.losses += u64::from(warning.lost_data());
                // Harmless warnings must not use up the room of those that tell of a loss.
                let rank = if warning.lost_data() {
                    summary.losses
                } else {
                    summary.warnings - summary.losses
                };
                if rank <= SHOWN_WARNINGS {
                    progress.suspend(|| output::warn(&format!("{}: {warning}", summary.name)));
                }
            }
        }
    }
    drop(progress);
    let hidden = summary.losses.saturating_sub(SHOWN_WARNINGS)
        + (summary.warnings - summary.losses).saturating_sub(SHOWN_WARNINGS);
    if hidden > 0 {
        output::warn(&format!("{}: {} not shown", summary.name, counted(hidden, "more warning")));
    }
    if args.assumes_zone(reader.format()) {
        output::remark("The log's start time was taken as UTC; --timezone sets another zone.");
    }
    if summary.frames == 0 {
        output::warn(&format!("{} holds no CAN frame that could be read", summary.name));
    }
    Ok(summary)
}

fn unreadable(name: &str, cause: &rigd_logfiles::Error) -> Error {
    let remedy = match cause {
        rigd_logfiles::Error::Io(_) => "name a log file that you may read, or - for standard input",
        _ => "check the file, or name its format with --input-format",
    };
    Error::input(format!("cannot read {name}: {cause}"), remedy)
}

/// It draws only on a terminal.
fn progress_bar(size: u64) -> ProgressBar {
    if size < LONG_FILE_BYTES {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left");
    ProgressBar::new(size)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}
