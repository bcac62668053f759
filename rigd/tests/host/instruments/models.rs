//! Models of instruments that people own, written from what public drivers and their reports say.
//!
//! Each knows only its own commands, keeps a selected output, and has its maker's oddities.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::simulator::Firmware;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Dp800,
    E36300,
    Hmp,
    Nge,
    Spd3303,
    /// A supply of standard SCPI that has no profile of its own.
    Unknown,
    /// A multimeter.
    Meter,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Output {
    pub volts: f64,
    pub amps: f64,
    /// It delivers power if the master switch is on too.
    pub is_armed: bool,
    pub ovp: f64,
    pub has_ovp: bool,
    /// This is `None` where the protection trips at `amps`.
    pub ocp: Option<f64>,
    pub has_ocp: bool,
    pub has_tripped: bool,
}

pub struct Model {
    family: Family,
    identity: &'static str,
    pub outputs: Vec<Output>,
    /// The index of the selected output.
    pub selected: usize,
    /// Only Rohde & Schwarz have a master switch. On the others it is always on.
    pub master: bool,
    /// Whether it refuses all but `*IDN?` and its error queue, as on a serial port before `SYST:REM`.
    pub is_local: bool,
    /// What follows each reply.
    pub ending: &'static str,
    /// The lines that it did not know, or had no time for.
    pub faults: Vec<String>,
    errors: VecDeque<(i32, &'static str)>,
    replied: Instant,
    lines_since_reply: u32,
}

/// How long a Siglent needs for a line before it can take the next.
const PAUSE: Duration = Duration::from_millis(80);
const NGE_WATTS: f64 = 33.6;

impl Model {
    /// Its outputs are at 3.3 V, and the last of them is selected.
    pub fn new(family: Family, identity: &'static str, outputs: usize) -> Self {
        Self {
            family,
            identity,
            outputs: vec![Output { volts: 3.3, amps: 0.1, ..Output::default() }; outputs],
            selected: outputs.saturating_sub(1),
            master: !matches!(family, Family::Hmp | Family::Nge),
            is_local: false,
            ending: "\n",
            faults: Vec::new(),
            errors: VecDeque::new(),
            replied: Instant::now(),
            lines_since_reply: 0,
        }
    }

    pub fn live(&self) -> Vec<bool> {
        self.outputs.iter().map(|output| output.is_armed && self.master).collect()
    }

    fn next_error(&mut self) -> String {
        let (code, text) = self.errors.pop_front().unwrap_or((0, "No error"));
        match self.family {
            Family::Spd3303 => format!("{code}  {text}"),
            _ => format!("{code:+},\"{text}\""),
        }
    }

    /// Returns `None` for a line that it does not know, and an empty reply for a command.
    fn carry_out(&mut self, line: &str) -> Option<String> {
        let (header, argument) = line.split_once(' ').unwrap_or((line, ""));
        match (self.family, header) {
            (_, "*IDN?") => Some(self.identity.to_owned()),
            (_, "SYST:ERR?") => Some(self.next_error()),
            (Family::Spd3303, _) => self.siglent(line),
            (_, "SYST:REM") => {
                self.is_local = false;
                Some(String::new())
            }
            _ if self.is_local => self.refuse(550, "Command not allowed in local"),
            (Family::Meter, "MEAS:VOLT:DC?" | "MEAS:FRES?") => Some("+1.25000000E+00".to_owned()),
            (Family::Meter, _) => None,
            (_, "INST:NSEL?") if self.outputs.len() > 1 => Some((self.selected + 1).to_string()),
            (_, "INST:NSEL") if self.outputs.len() > 1 => match argument.parse::<usize>().ok()? {
                number if (1..=self.outputs.len()).contains(&number) => {
                    self.selected = number - 1;
                    Some(String::new())
                }
                _ => self.refuse(-222, "Data out of range"),
            },
            (_, query) if query.ends_with('?') => self.answer(self.selected, query),
            _ => self.set(self.selected, header, argument),
        }
    }

    fn refuse(&mut self, code: i32, text: &'static str) -> Option<String> {
        self.errors.push_back((code, text));
        Some(String::new())
    }

    /// Each of its commands names the output.
    fn siglent(&mut self, line: &str) -> Option<String> {
        if line == "SYST:STAT?" {
            let live = self.live();
            return Some(format!("{:#06x}", 4 | u8::from(live[0]) << 4 | u8::from(live[1]) << 5));
        }
        let (before, after) = line.split_once("CH")?;
        let index = ["1", "2"].iter().position(|number| after.starts_with(number))?;
        match (before.trim(), after[1..].trim_start_matches([':', ','])) {
            (query @ ("MEAS:VOLT?" | "MEAS:CURR?"), "") | ("", query @ ("VOLT?" | "CURR?")) => {
                self.answer(index, query)
            }
            ("OUTP", state) => self.set(index, "OUTP", state),
            ("", setting) => setting.split_once(' ').and_then(|(it, to)| self.set(index, it, to)),
            _ => None,
        }
    }

    fn answer(&self, index: usize, query: &str) -> Option<String> {
        use Family::{Dp800, E36300, Hmp, Nge};
        let (output, is_live) = (self.outputs[index], self.live()[index]);
        let number = |value: f64| format!("{value:.3}");
        let switch = |is_on: bool, words: [&str; 2]| {
            (if self.family == Dp800 { words } else { ["0", "1"] })[usize::from(is_on)].to_owned()
        };
        Some(match (self.family, query) {
            (_, "VOLT?") => number(output.volts),
            (_, "CURR?") => number(output.amps),
            (_, "OUTP?") => switch(is_live, ["OFF", "ON"]),
            (_, "MEAS:VOLT?") => number(if is_live { output.volts } else { 0.0 }),
            (_, "MEAS:CURR?") => number(0.0),
            (Dp800, "OUTP:OVP:VAL?") | (E36300, "VOLT:PROT?") | (Hmp | Nge, "VOLT:PROT:LEV?") => {
                number(output.ovp)
            }
            (Dp800, "OUTP:OVP?") | (Nge, "VOLT:PROT:STAT?") => {
                switch(output.has_ovp, ["OFF", "ON"])
            }
            (Dp800, "OUTP:OVP:QUES?") | (E36300 | Hmp | Nge, "VOLT:PROT:TRIP?") => {
                switch(output.has_tripped, ["NO", "YES"])
            }
            (Dp800, "OUTP:OCP:VAL?") => number(output.ocp?),
            (Dp800, "OUTP:OCP?") | (E36300, "CURR:PROT:STAT?") | (Hmp | Nge, "FUSE:STAT?") => {
                switch(output.has_ocp, ["OFF", "ON"])
            }
            (Dp800, "OUTP:OCP:QUES?") | (E36300, "CURR:PROT:TRIP?") | (Hmp | Nge, "FUSE:TRIP?") => {
                switch(false, ["NO", "YES"])
            }
            _ => return None,
        })
    }

    fn set(&mut self, index: usize, header: &str, argument: &str) -> Option<String> {
        use Family::{Dp800, E36300, Hmp, Nge};
        let (number, is_on, is_live) =
            (argument.parse().ok(), argument == "ON", self.live()[index]);
        let output = &mut self.outputs[index];
        match (self.family, header) {
            (_, "VOLT") => output.volts = number?,
            (_, "CURR") => output.amps = number?,
            (_, "OUTP") => {
                output.is_armed = is_on && !output.has_tripped;
                self.master |= is_on;
            }
            (Dp800, "OUTP:OVP:VAL") | (E36300, "VOLT:PROT") | (Hmp | Nge, "VOLT:PROT:LEV") => {
                output.ovp = number?;
                output.has_ovp |= matches!(self.family, E36300 | Hmp);
            }
            (Dp800, "OUTP:OVP") | (Nge, "VOLT:PROT:STAT") => output.has_ovp = is_on,
            (Dp800, "OUTP:OVP:CLEAR") | (E36300 | Hmp | Nge, "VOLT:PROT:CLE") => {
                output.has_tripped = false;
            }
            (Dp800, "OUTP:OCP:VAL") => output.ocp = Some(number?),
            (Nge, "FUSE:STAT") if is_live => return self.refuse(-221, "Settings conflict"),
            (Dp800, "OUTP:OCP") | (E36300, "CURR:PROT:STAT") | (Hmp | Nge, "FUSE:STAT") => {
                output.has_ocp = is_on;
            }
            _ => return None,
        }
        if self.family == Nge {
            output.amps = output.amps.min(NGE_WATTS / output.volts);
        }
        Some(String::new())
    }
}

impl Firmware for Model {
    fn hear(&mut self, line: &str) -> Option<String> {
        // This counts from its own last reply, so that a test thread which runs late blames nobody.
        let is_busy = self.replied.elapsed() < PAUSE * self.lines_since_reply;
        self.lines_since_reply += 1;
        if self.family == Family::Spd3303 && is_busy {
            self.faults.push(format!("{line}, too early"));
            return Some(String::new());
        }
        let reply = self.carry_out(line).or_else(|| {
            self.faults.push(line.to_owned());
            self.refuse(-113, "Undefined header")
        })?;
        if reply.is_empty() {
            return Some(reply);
        }
        (self.replied, self.lines_since_reply) = (Instant::now(), 0);
        Some(reply + self.ending)
    }
}
