//! The formats that `convert` also writes. MCAP keeps every event, and the others only frames.

use std::io;
use std::time::Duration;

use rigd_frames::{Body, CanFrame, Event, MonoTime, Name, Origin};
use rigd_logfiles::{Format, Writer, Zone};

use super::encoder::{Encoder, Records};

/// This is how much of a busy capture is held back to be compressed together, and so lost in a
/// crash.
const HELD: Duration = Duration::from_secs(1);

pub struct LogFile {
    format: Format,
    /// There is none before the first event.
    writer: Option<Writer>,
    /// When to write what is held back.
    due: Option<MonoTime>,
    told_of_serial: bool,
}

impl LogFile {
    pub const fn new(format: Format) -> Self {
        Self { format, writer: None, due: None, told_of_serial: false }
    }

    fn take_writer(&mut self, out: &mut Vec<u8>) -> io::Result<Writer> {
        self.writer.take().map_or_else(|| Writer::new(self.format, Zone::default(), out), Ok)
    }

    fn write(&mut self, event: &Event, out: &mut Records) {
        if out.is_full() || out.failure.is_some() {
            return;
        }
        self.due.get_or_insert(event.time + HELD);
        let written = self
            .take_writer(&mut out.bytes)
            .and_then(|writer| self.writer.insert(writer).write_event(event, &mut out.bytes));
        out.failure = written.err();
        out.count += u64::from(matches!(event.body, Body::Can { .. } | Body::Uart { .. }));
    }
}

impl Encoder for LogFile {
    fn frame(&mut self, event: &Event, _: &CanFrame, _: Origin, out: &mut Records) {
        self.write(event, out);
    }

    fn serial(&mut self, event: &Event, _: &[u8], _: Origin, out: &mut Records) {
        if self.format == Format::Mcap {
            self.write(event, out);
        } else if !std::mem::replace(&mut self.told_of_serial, true) {
            out.warnings
                .push(format!("{} holds only frames, so serial text is left out", self.format));
        }
    }

    fn notice(&mut self, event: &Event, out: &mut Records) {
        self.write(event, out);
    }

    fn release(&mut self, _: &Name, _: &mut Records) {}

    fn awaits_idle(&self) -> bool {
        self.due.is_some()
    }

    fn advance(&mut self, now: MonoTime, out: &mut Records) {
        if self.due.take_if(|due| *due <= now).is_some()
            && let Some(writer) = &mut self.writer
            && let Err(cause) = writer.flush(&mut out.bytes)
        {
            out.failure = Some(cause);
        }
    }

    fn finish(&mut self, out: &mut Records) {
        match self.take_writer(&mut out.bytes).and_then(|writer| writer.finish(&mut out.bytes)) {
            Ok(written) => out.final_header = written.final_header,
            Err(cause) => out.failure = Some(cause),
        }
    }
}
