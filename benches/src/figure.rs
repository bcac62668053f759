//! A measurement of rigd, the same of a peer, and what is asked of it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Figure {
    what: String,
    unit: Unit,
    value: f64,
    peer: String,
    peer_value: f64,
    target: Option<Target>,
    note: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Unit {
    Instructions,
    Bytes,
    Megabytes,
    Mebibytes,
    Milliseconds,
    Microseconds,
    Percent,
    MillionFramesPerSecond,
    TimesRealTime,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Target {
    AtMost(f64),
    AtLeast(f64),
    /// Ours is below the peer's.
    Less,
    /// The peer's value is at least this many times ours.
    TimesFewer(f64),
    /// Ours is at most this many percent above the peer's.
    WithinPercent(f64),
}

impl Figure {
    pub fn new(what: impl Into<String>, unit: Unit, value: f64, peer: (&str, f64)) -> Self {
        let (peer, peer_value) = (peer.0.to_owned(), peer.1);
        Self { what: what.into(), unit, value, peer, peer_value, target: None, note: None }
    }

    pub fn target(self, target: impl Into<Option<Target>>) -> Self {
        Self { target: target.into(), ..self }
    }

    pub fn note(self, note: String) -> Self {
        Self { note: Some(note), ..self }
    }

    pub fn holds(&self) -> bool {
        self.target.is_none_or(|target| match target {
            Target::AtMost(most) => self.value <= most,
            Target::AtLeast(least) => self.value >= least,
            Target::Less => self.value < self.peer_value,
            Target::TimesFewer(times) => self.value * times <= self.peer_value,
            Target::WithinPercent(rise) => self.value <= self.peer_value * (1.0 + rise / 100.0),
        })
    }
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Instructions => format!("{value:.0} instructions"),
            Self::Bytes => format!("{value:.0} bytes"),
            Self::Megabytes => format!("{value:.1} MB"),
            Self::Mebibytes => format!("{value:.1} MiB"),
            Self::Milliseconds => format!("{value:.1} ms"),
            Self::Microseconds => format!("{value:.1} µs"),
            Self::Percent => format!("{value:.5}%"),
            Self::TimesRealTime => format!("{value:.0}× real time"),
            Self::MillionFramesPerSecond => format!("{value:.1} M frames/s"),
        }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { what, unit, value, peer, peer_value, target, note } = self;
        writeln!(f, "  {what}")?;
        write!(f, "    {}; {peer}: {}; ", unit.show(*value), unit.show(*peer_value))?;
        if value == peer_value {
            f.write_str("the same")?;
        } else if *value == 0.0 {
            f.write_str("too small to measure")?;
        } else if value < peer_value {
            write!(f, "{:.2}× less", peer_value / value)?;
        } else {
            write!(f, "{:.2}× more", value / peer_value)?;
        }
        if let Some(note) = note {
            write!(f, "\n    {note}")?;
        }
        let wanted = match *target {
            None => return Ok(()),
            Some(Target::AtMost(most)) => format!("at most {}", unit.show(most)),
            Some(Target::AtLeast(least)) => format!("at least {}", unit.show(least)),
            Some(Target::Less) => "less".to_owned(),
            Some(Target::TimesFewer(times)) => format!("at least {times}× less"),
            Some(Target::WithinPercent(rise)) => format!("at most {rise}% more"),
        };
        write!(f, "\n    {}: {wanted}", if self.holds() { "holds" } else { "MISSED" })
    }
}
