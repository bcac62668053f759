//! The physical value of a signal.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use rigd_base::values::without_hex_prefix;
use serde::{Serialize, Serializer};

/// An integer, exact in all 64 bits, where the signal's factor and offset are whole numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

impl Value {
    #[inline]
    pub const fn as_f64(self) -> f64 {
        match self {
            Self::Signed(number) => number as f64,
            Self::Unsigned(number) => number as f64,
            Self::Float(number) => number,
        }
    }

    /// Exact for integers of all 64 bits. `None` if either is NaN.
    pub fn compare(self, other: Self) -> Option<Ordering> {
        match self.as_integer().zip(other.as_integer()) {
            Some((this, other)) => Some(this.cmp(&other)),
            None => self.as_f64().partial_cmp(&other.as_f64()),
        }
    }

    /// Returns `None` for a fraction, and for a float past what 64 bits hold.
    pub(crate) fn as_integer(self) -> Option<i128> {
        match self {
            Self::Signed(number) => Some(number.into()),
            Self::Unsigned(number) => Some(number.into()),
            Self::Float(number) => {
                (number.fract() == 0.0 && number.abs() <= u64::MAX as f64).then_some(number as i128)
            }
        }
    }

    pub(crate) fn from_integer(number: i128) -> Self {
        u64::try_from(number)
            .map(Self::Unsigned)
            .or_else(|_| i64::try_from(number).map(Self::Signed))
            .unwrap_or(Self::Float(number as f64))
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a finite number")]
pub struct NotANumber;

/// A decimal number, or an integer in hex after `0x`.
impl FromStr for Value {
    type Err = NotANumber;

    fn from_str(text: &str) -> Result<Self, NotANumber> {
        if let Some(digits) = without_hex_prefix(text) {
            return u64::from_str_radix(digits, 16).map(Self::Unsigned).map_err(|_| NotANumber);
        }
        let float = || text.parse().ok().filter(|number: &f64| number.is_finite()).map(Self::Float);
        text.parse().map(Self::from_integer).ok().or_else(float).ok_or(NotANumber)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Signed(number) => number.fmt(f),
            Self::Unsigned(number) => number.fmt(f),
            // Written out, a double can take 300 digits.
            Self::Float(number) if number != 0.0 && !(1e-9..1e21).contains(&number.abs()) => {
                fmt::LowerExp::fmt(&number, f)
            }
            Self::Float(number) => number.fmt(f),
        }
    }
}

/// A bare number. JSON has no NaN or infinity, and gets `null` for them.
impl Serialize for Value {
    #[inline]
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Signed(number) => serializer.serialize_i64(number),
            Self::Unsigned(number) => serializer.serialize_u64(number),
            Self::Float(number) => serializer.serialize_f64(number),
        }
    }
}
