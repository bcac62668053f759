//! What users type for J1939: PGNs, addresses and the names of nodes.

use std::fmt;
use std::str::FromStr;

use rigd_base::values::{Typed, ValueError, typed, without_hex_prefix};
use rigd_frames::j1939::{MAX_PGN, has_destination};

fn number(text: &str) -> Option<u64> {
    match without_hex_prefix(text.trim()) {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text.trim().parse().ok(),
    }
}

/// A parameter group number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pgn(pub u32);

typed!(
    Pgn,
    "integer",
    "a PGN such as 65226, \"0xFECA\" or \"DM1\"; below 0xF000 its last byte is 00"
);

impl Pgn {
    pub const DM1: Self = Self(0xfeca);
    pub const DM2: Self = Self(0xfecb);
    pub const ADDRESS_CLAIMED: Self = Self(super::ADDRESS_CLAIMED);
    const NAMED: [(&str, Self); 7] = [
        ("DM1", Self::DM1),
        ("DM2", Self::DM2),
        ("DM3", Self(0xfecc)),
        ("DM6", Self(0xfecf)),
        ("DM11", Self(0xfed3)),
        ("DM12", Self(0xfed4)),
        ("address_claimed", Self::ADDRESS_CLAIMED),
    ];

    /// Whether the message lists lamps and trouble codes, as DM1, DM2, DM6 and DM12 do.
    pub const fn lists_codes(self) -> bool {
        matches!(self.0, 0xfeca | 0xfecb | 0xfecf | 0xfed4)
    }
}

impl FromStr for Pgn {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let named = Self::NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim()));
        let is_sound = |&pgn: &u32| pgn <= MAX_PGN && !(has_destination(pgn) && pgn & 0xff != 0);
        let numbered = || u32::try_from(number(text)?).ok().filter(is_sound).map(Self);
        named.map(|&(_, pgn)| pgn).or_else(numbered).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for Pgn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::NAMED.iter().find(|(_, pgn)| pgn == self) {
            Some((name, _)) => f.write_str(name),
            None => write!(f, "{:#06x}", self.0),
        }
    }
}

/// The address of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u8);

typed!(Address, "integer", "a J1939 address from 0 to 255, such as 49 or \"0x31\"");

impl FromStr for Address {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let address = number(text).and_then(|number| number.try_into().ok());
        address.map(Self).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#04x}", self.0)
    }
}

/// The 64 bits by which a node claims its address. The lower name wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeName(pub u64);

typed!(NodeName, "integer", "a J1939 name of 64 bits, such as \"0x80008100ffe00001\"");

impl FromStr for NodeName {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        number(text).map(Self).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for NodeName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#018x}", self.0)
    }
}
