//! Reading a log that the user names, with its progress and its warnings on stderr.

use std::fs;
use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rigd_base::text::counted;
use rigd_logfiles::{Format, Item, ReadOptions, Reader, Record, Warning, Zone};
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

    /// Take times that name no zone as UTC, local, +02:00 or Europe/Berlin [default: UTC for an ASC,
    /// BLF or TRC file, and else local]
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

    /// The zone in which the user types and reads a time of day.
    pub fn zone_of_user(&self) -> Zone {
        self.timezone.clone().unwrap_or_else(Zone::local)
    }

    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            format: self.input_format,
            zone: self.zone(),
            absolute_times: self.absolute_times,
        }
    }

    pub fn remark_on_zone(&self, format: Option<Format>) {
        if self.assumes_zone(format) {
            output::remark("The log's start time was taken as UTC; --timezone sets another zone.");
        }
    }

    pub fn assumes_zone(&self, format: Option<Format>) -> bool {
        self.timezone.is_none()
            && (matches!(format, Some(Format::Blf | Format::Trc))
                || format == Some(Format::Asc) && self.absolute_times)
    }
}

pub fn format_parser(formats: [Format; 6]) -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(formats.map(Format::name))
        .map(|name| Format::from_name(&name).expect("it is the name of a format"))
}

/// Tells the first warnings of a log, and counts all.
#[derive(Debug)]
pub struct Warnings {
    name: String,
    harmless: u64,
    losses: u64,
}

impl Warnings {
    pub fn of(path: &Path) -> Self {
        let is_stdin = path.as_os_str() == "-";
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        Self { name, harmless: 0, losses: 0 }
    }

    pub fn tell(&mut self, warning: &Warning) {
        // Harmless warnings must not use up the room of those that tell of a loss.
        let count = if warning.lost_data() { &mut self.losses } else { &mut self.harmless };
        *count += 1;
        if *count <= SHOWN_WARNINGS {
            output::warn(&format!("{}: {warning}", self.name));
        }
    }

    pub fn tell_the_rest(&self) {
        let hidden: u64 =
            [self.losses, self.harmless].map(|it| it.saturating_sub(SHOWN_WARNINGS)).iter().sum();
        if hidden > 0 {
            output::warn(&format!("{}: {} not shown", self.name, counted(hidden, "more warning")));
        }
    }
}

/// This says how reading went.
#[must_use]
#[derive(Debug)]
pub struct Summary {
    warnings: Warnings,
    frames: u64,
}

impl Summary {
    pub const fn lost_data(&self) -> bool {
        self.warnings.losses > 0
    }

    /// Fails if frames may be missing.
    pub fn into_result(self) -> Result<()> {
        match self.warnings.losses {
            0 => Ok(()),
            losses => Err(Error::Local(format!(
                "frames may be missing in {} of {}; {} could be read",
                counted(losses, "place"),
                self.warnings.name,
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
    let (mut warnings, mut frames) = (Warnings::of(path), 0_u64);
    let name = warnings.name.clone();
    let unreadable = |cause: &rigd_logfiles::Error| {
        Error::input(format!("cannot read {name}: {cause}"), cause.remedy())
    };
    let mut reader = Reader::open(path, args.options()).map_err(|cause| unreadable(&cause))?;
    let size =
        fs::metadata(path).ok().filter(|_| path.as_os_str() != "-").map_or(0, |file| file.len());
    let progress = if output_on_terminal { ProgressBar::hidden() } else { progress_bar(size) };
    while let Some(item) = reader.next() {
        let item = item.as_ref().map_err(unreadable)?;
        each(item)?;
        match item {
            Item::Frame(_) => {
                frames += 1;
                if frames.is_multiple_of(FRAMES_PER_UPDATE) {
                    progress.set_position(reader.bytes_read());
                }
            }
            Item::Warning(warning) => progress.suspend(|| warnings.tell(warning)),
        }
    }
    drop(progress);
    warnings.tell_the_rest();
    args.remark_on_zone(reader.format());
    if frames == 0 {
        output::warn(&format!("{name} holds no CAN frame that could be read"));
    }
    Ok(Summary { warnings, frames })
}

/// It draws only on a terminal.
pub fn progress_bar(size: u64) -> ProgressBar {
    if size < LONG_FILE_BYTES {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left");
    ProgressBar::new(size)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear)
}
