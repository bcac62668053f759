//! candump's log format, with serial text as comments, which canplayer skips.

use std::collections::BTreeMap;
use std::io::Write;

use rigd_api::view::unfinished_character;
use rigd_base::text::printable;
use rigd_frames::{CanFrame, ChannelChange, Event, MonoTime, Name, Origin, WallTime};
use rigd_logfiles::candump::write_line;

use super::encoder::{Encoder, IDLE, Records};

/// canplayer gives up at a comment that does not fit its buffer, which may be as small as 400
/// bytes.
const TEXT_BYTES: usize = 320;
/// A line that has not ended is written at this length, so a binary stream takes no memory.
const HELD_BYTES: usize = 16 * TEXT_BYTES;

#[derive(Default)]
pub struct Candump {
    /// The key is the port, and whether the rig wrote the line.
    lines: BTreeMap<(Name, bool), Line>,
}

impl Encoder for Candump {
    fn frame(&mut self, event: &Event, frame: &CanFrame, _: Origin, out: &mut Records) {
        out.push(|line| write_line(line, event.wall_time(), &event.resource, frame));
    }

    fn serial(&mut self, event: &Event, bytes: &[u8], origin: Origin, out: &mut Records) {
        let written = origin == Origin::Rig;
        let line = self.lines.entry((event.resource.clone(), written)).or_insert_with(|| Line {
            label: format!("{}{}", event.resource, if written { "<" } else { "" }),
            ..Line::default()
        });
        for &byte in bytes {
            line.add(byte, event.wall_time(), out);
        }
        line.due = (!line.held.is_empty()).then(|| event.time + IDLE);
    }

    fn channel(&mut self, event: &Event, change: &ChannelChange, out: &mut Records) {
        let time = event.wall_time();
        let value = printable(&change.to_string());
        out.push(|line| drop(writeln!(line, "# ({time}) {} = {value}", event.resource)));
    }

    fn release(&mut self, resource: &Name, out: &mut Records) {
        for ((port, _), line) in &mut self.lines {
            if resource.is_rig() || port == resource {
                line.write(line.held.len(), out);
            }
        }
    }

    fn awaits_idle(&self) -> bool {
        self.lines.values().any(|line| line.due.is_some())
    }

    fn advance(&mut self, now: MonoTime, out: &mut Records) {
        for line in self.lines.values_mut() {
            if line.due.take_if(|due| *due <= now).is_some() {
                line.write_whole_characters(out);
            }
        }
    }
}

/// The line that one direction of a port is in.
#[derive(Default)]
struct Line {
    label: String,
    held: Vec<u8>,
    /// When the first of the held bytes came.
    began: WallTime,
    /// When to write them if no more come.
    due: Option<MonoTime>,
    /// This says whether anything was written since the last line feed, so that the next is no
    /// blank line.
    shown: bool,
}

impl Line {
    fn add(&mut self, byte: u8, time: WallTime, out: &mut Records) {
        if self.held.is_empty() {
            self.began = time;
        }
        match byte {
            b'\r' => self.write(self.held.len(), out),
            b'\n' => {
                self.write(self.held.len(), out);
                if !std::mem::take(&mut self.shown) {
                    self.comment("", out);
                }
            }
            _ => self.held.push(byte),
        }
        if self.held.len() >= HELD_BYTES {
            self.write_whole_characters(out);
            self.began = time;
        }
    }

    fn write_whole_characters(&mut self, out: &mut Records) {
        self.write(self.held.len() - unfinished_character(&self.held), out);
    }

    /// Writes the first `count` of the held bytes.
    fn write(&mut self, count: usize, out: &mut Records) {
        let text = spelled_out(self.held.drain(..count).as_slice());
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (part, after) = rest.split_at(rest.floor_char_boundary(TEXT_BYTES));
            self.comment(part, out);
            self.shown = true;
            rest = after;
        }
    }

    fn comment(&self, text: &str, out: &mut Records) {
        // Writing to a `Vec` cannot fail.
        out.push(|line| drop(writeln!(line, "# ({}) {} {text}", self.began, self.label)));
    }
}

/// Bytes that are not UTF-8 keep their values: at a wrong baud rate they are the clue.
fn spelled_out(bytes: &[u8]) -> String {
    bytes
        .utf8_chunks()
        .map(|chunk| format!("{}{}", printable(chunk.valid()), chunk.invalid().escape_ascii()))
        .collect()
}
