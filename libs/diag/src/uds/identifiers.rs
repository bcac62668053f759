//! What users type in diagnostics: data identifiers, trouble codes, sessions and kinds of reset.

use std::fmt;
use std::str::FromStr;

use rigd_base::values::{Typed, ValueError, text_form, typed, without_hex_prefix};
use serde::{Deserialize, Deserializer, de};

/// Reads exactly `count` hex digits.
fn hex_digits(text: &str, count: usize) -> Option<u32> {
    let plain = text.len() == count && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    u32::from_str_radix(text, 16).ok().filter(|_| plain)
}

/// A data identifier. Text is always hex, as specifications write it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Did(pub u16);

text_form!(Did, {"type": "integer"});

impl Typed for Did {
    const EXPECTED: &'static str = "a data identifier: four hex digits, such as \"F190\"";
}

impl FromStr for Did {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let plain = text.trim().replace(' ', "");
        let number = match without_hex_prefix(&plain) {
            Some(digits) => hex_digits(&format!("{digits:0>4}"), 4).filter(|_| !digits.is_empty()),
            None => hex_digits(&plain, 4),
        };
        number.map(|number| Self(number as u16)).ok_or_else(|| Self::refuse(text))
    }
}

impl<'de> Deserialize<'de> for Did {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => text.parse(),
            other => (other.as_u64().and_then(|number| number.try_into().ok()).map(Self))
                .ok_or_else(|| Self::refuse(&other.to_string())),
        }
        .map_err(de::Error::custom)
    }
}

impl fmt::Display for Did {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04X}", self.0)
    }
}

/// A trouble code: two bytes that read as `P0123`, and a failure type, as in `P0123-1A`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Dtc(pub [u8; 3]);

typed!(Dtc, "string", "a trouble code such as \"P0123\", \"U0100-87\" or \"0xC10087\"");

impl Dtc {
    const SYSTEMS: [char; 4] = ['P', 'C', 'B', 'U'];

    fn number(text: &str) -> Option<u32> {
        if let Some(digits) = without_hex_prefix(text) {
            return hex_digits(digits, 6);
        }
        let (letter, rest) = text.split_at_checked(1)?;
        let system = Self::SYSTEMS.iter().position(|&system| letter.starts_with(system))?;
        let (code, failure) = rest.split_at_checked(4)?;
        let code = hex_digits(code, 4).filter(|&code| code < 0x4000)?;
        let failure = match failure {
            "" => 0,
            _ => hex_digits(failure.strip_prefix(['-', ':', ' ']).unwrap_or(failure), 2)?,
        };
        Some((system as u32) << 22 | code << 8 | failure)
    }
}

impl FromStr for Dtc {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let number = Self::number(&text.trim().to_ascii_uppercase());
        let [_, bytes @ ..] = number.ok_or_else(|| Self::refuse(text))?.to_be_bytes();
        Ok(Self(bytes))
    }
}

impl fmt::Display for Dtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [high, low, failure] = self.0;
        write!(f, "{}{:02X}{low:02X}", Self::SYSTEMS[usize::from(high >> 6)], high & 0x3f)?;
        if failure != 0 { write!(f, "-{failure:02X}") } else { Ok(()) }
    }
}

/// A trouble code as a test names it. Written with no failure type, it stands for all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DtcPattern {
    code: Dtc,
    has_failure_type: bool,
}

typed!(DtcPattern, "string", "a trouble code such as \"P0123\", \"U0100-87\" or \"0xC10087\"");

impl DtcPattern {
    pub fn matches(self, stored: Dtc) -> bool {
        let compared = if self.has_failure_type { 3 } else { 2 };
        self.code.0[..compared] == stored.0[..compared]
    }
}

impl FromStr for DtcPattern {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Ok(Self { code: text.parse()?, has_failure_type: text.trim().len() > "P0123".len() })
    }
}

impl fmt::Display for DtcPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A code leaves a failure type of zero out.
        let zero = if self.has_failure_type && self.code.0[2] == 0 { "-00" } else { "" };
        write!(f, "{}{zero}", self.code)
    }
}

/// A sub-function that is given by its name in the standard, or by its number.
macro_rules! sub_function {
    ($(#[$doc:meta])* $type:ident, $expected:literal, $names:expr) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $type(pub u8);

        typed!($type, "integer", $expected);

        impl FromStr for $type {
            type Err = ValueError;

            fn from_str(text: &str) -> Result<Self, ValueError> {
                let plain = text.trim().to_ascii_lowercase().replace('-', "_");
                let named = (1..).zip($names).find(|&(_, name)| name == plain);
                let number = match (named, without_hex_prefix(&plain)) {
                    (Some((number, _)), _) => Some(number),
                    (None, Some(digits)) => u8::from_str_radix(digits, 16).ok(),
                    (None, None) => plain.parse().ok(),
                };
                let number = number.filter(|number| (1..0x7f).contains(number));
                number.map(Self).ok_or_else(|| Self::refuse(text))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match (1..).zip($names).find(|&(number, _)| number == self.0) {
                    Some((_, name)) => f.write_str(name),
                    None => write!(f, "{:#04x}", self.0),
                }
            }
        }
    };
}

sub_function!(
    /// A diagnostic session.
    Session,
    "a session: default, programming, extended, safety, or a number from 1 to 0x7e",
    ["default", "programming", "extended", "safety"]
);

impl Session {
    pub const DEFAULT: Self = Self(1);
    pub const PROGRAMMING: Self = Self(2);
    pub const EXTENDED: Self = Self(3);
}

sub_function!(
    /// How an ECU is to reset itself.
    ResetKind,
    "a kind of reset: hard, key_off_on, soft, or a number from 1 to 0x7e",
    ["hard", "key_off_on", "soft"]
);
