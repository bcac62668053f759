//! Lamps and trouble codes, as DM1 and DM2 list them.

use std::fmt;
use std::str::FromStr;

use rigd_base::values::{Typed, ValueError, typed};
use rigd_frames::j1939::FRAME_LEN;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_SPN: u32 = 0x7_ffff;
const MAX_FMI: u8 = 0x1f;
const MAX_COUNT: u8 = 0x7f;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Lamp {
    Malfunction,
    RedStop,
    AmberWarning,
    Protect,
}

rigd_base::display_as_serialized!(Lamp);

impl Lamp {
    const ALL: [Self; 4] = [Self::Malfunction, Self::RedStop, Self::AmberWarning, Self::Protect];

    /// Where its two bits lie in the first byte.
    const fn shift(self) -> u8 {
        6 - 2 * self as u8
    }
}

/// A suspect parameter (SPN), how it fails (FMI), and how often that has happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code {
    pub spn: u32,
    pub fmi: u8,
    pub count: u8,
}

typed!(
    Code,
    "string",
    "a trouble code as SPN-FMI, such as \"110-3\", or \"110-3x5\" with its count"
);

impl FromStr for Code {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let (code, count) = text.trim().split_once(['x', 'X']).unwrap_or((text, "1"));
        match (code.parse(), count.trim().parse()) {
            (Ok(CodePattern { spn, fmi: Some(fmi) }), Ok(count @ ..=MAX_COUNT)) => {
                Ok(Self { spn, fmi, count })
            }
            _ => Err(Self::refuse(text)),
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.spn, self.fmi)?;
        if self.count == 1 { Ok(()) } else { write!(f, "x{}", self.count) }
    }
}

/// A trouble code as a test names it. Written with no FMI, it stands for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodePattern {
    spn: u32,
    fmi: Option<u8>,
}

typed!(CodePattern, "integer", "a trouble code as SPN-FMI, such as \"110-3\", or an SPN alone");

impl CodePattern {
    pub fn matches(self, code: Code) -> bool {
        self.spn == code.spn && self.fmi.is_none_or(|fmi| fmi == code.fmi)
    }
}

impl FromStr for CodePattern {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let numbers =
            Vec::from_iter(text.splitn(3, '-').map(|part| part.trim().parse::<u32>().ok()));
        match numbers[..] {
            [Some(spn @ 1..=MAX_SPN)] => Ok(Self { spn, fmi: None }),
            [Some(spn @ 1..=MAX_SPN), Some(fmi)] if fmi <= MAX_FMI.into() => {
                Ok(Self { spn, fmi: Some(fmi as u8) })
            }
            _ => Err(Self::refuse(text)),
        }
    }
}

impl fmt::Display for CodePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.spn)?;
        self.fmi.map_or(Ok(()), |fmi| write!(f, "-{fmi}"))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The lamps that are on.
    pub lamps: Vec<Lamp>,
    pub codes: Vec<Code>,
}

impl Report {
    /// Returns `None` unless `data` is the lamps and whole codes, with nothing else but padding.
    pub fn parse(data: &[u8]) -> Option<Self> {
        let ([lamps, _], rest) = data.split_first_chunk()?;
        let (records @ [_, ..], padding) = rest.as_chunks::<4>() else { return None };
        if padding.iter().any(|byte| ![0, 0xff].contains(byte)) {
            return None;
        }
        // A node with nothing to report sends one code of zeros, or of ones if it is old.
        let is_a_code =
            |record: &&[u8; 4]| ![[0; 3], [0xff; 3]].iter().any(|none| record[..3] == *none);
        let codes = records.iter().filter(is_a_code).map(|&[low, middle, high, count]| Code {
            spn: u32::from_le_bytes([low, middle, high >> 5, 0]),
            fmi: high & MAX_FMI,
            count: count & MAX_COUNT,
        });
        let lit = Lamp::ALL.into_iter().filter(|lamp| lamps >> lamp.shift() & 3 == 1);
        Some(Self { lamps: lit.collect(), codes: codes.collect() })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let lamps = self.lamps.iter().fold(0, |byte, lamp| byte | 1 << lamp.shift());
        let mut data = vec![lamps, 0xff];
        for &Code { spn, fmi, count } in &self.codes {
            let [low, middle, high, _] = spn.to_le_bytes();
            data.extend([low, middle, high << 5 | fmi, count]);
        }
        if self.codes.is_empty() {
            data.extend([0; 4]);
        }
        data.resize(data.len().max(FRAME_LEN), 0xff);
        data
    }
}
