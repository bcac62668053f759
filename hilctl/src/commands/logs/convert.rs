//! `hilctl convert`

use std::io;

use rigd_export::transcript::Format as Written;
use rigd_logfiles::{Format, Writer};
use rigd_project::destination::Destination;

use super::BUFFER_BYTES;
use crate::log_input::{InputArgs, format_parser, read_log};
use crate::output_format;
use crate::prelude::*;

const EXAMPLES: &str = "\
Examples:
  hilctl convert drive.blf drive.log                  From Vector's BLF to candump
  hilctl convert drive.log drive.pcapng               For Wireshark
  hilctl convert drive.trc - --format jsonl           JSON lines on stdout
  hilctl convert drive.log drive.asc --timezone local

It reads candump, ASC, BLF, TRC, pcap, pcapng and rigd's MCAP. A record that cannot be read is
told on stderr; the rest is converted, and the exit status is 1.";

#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Read this log, or stdin if it is `-`.
    #[arg(value_name = "IN")]
    input: PathBuf,

    /// Write or replace this file, or write to stdout if it is `-`.
    #[arg(value_name = "OUT")]
    output: PathBuf,

    /// Write this format [default: by OUT's extension, where .log is candump; candump on stdout]
    #[arg(long, ignore_case = true, value_parser = format_parser(Format::WRITTEN))]
    format: Option<Format>,

    #[command(flatten)]
    reading: InputArgs,
}

impl Args {
    fn format(&self, json: bool) -> Result<Format> {
        let file = Some(&*self.output).filter(|path| path.as_os_str() != "-");
        let (flag, writable) = (self.format.map(Written::Log), Format::WRITTEN.map(Written::Log));
        Ok(match output_format::choose(flag, file, json && file.is_none(), writable.into_iter())? {
            Some(Written::Log(format)) => format,
            _ => Format::Candump,
        })
    }
}

pub fn run(args: &Args, json: bool) -> Result<()> {
    let format = args.format(json)?;
    let mut destination = Destination::open(&args.output, [&args.input])?;
    if format.is_binary() {
        destination.refuse_terminal(format)?;
    }
    let failed = |cause: io::Error| Error::io(&format!("cannot write {format}"), cause);
    let mut buffer = Vec::new();
    let mut writer = Writer::new(format, args.reading.zone(), &mut buffer).map_err(failed)?;
    let summary = read_log(&args.input, &args.reading, destination.is_terminal(), |record| {
        writer.write(record, &mut buffer).map_err(failed)?;
        if buffer.len() >= BUFFER_BYTES {
            destination.write(&buffer)?;
            buffer.clear();
        }
        Ok(())
    })?;
    let written = writer.finish(&mut buffer).map_err(failed)?;
    destination.write(&buffer)?;
    if written.frames == 0 && summary.lost_data() {
        return summary.into_result();
    }
    destination.finish(written.final_header.as_deref())?;
    if written.widened_ids > 0 {
        output::warn(&format!(
            "{format} cannot hold a standard id above 0x7FF, so {} became extended",
            counted(written.widened_ids, "frame")
        ));
    }
    output::remark(&format!("Wrote {}", counted(written.frames, "frame")));
    summary.into_result()
}
