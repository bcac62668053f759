//! Values that users type in more than one way: durations, sizes, CAN ids and bytes.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use rigd_frames::{CanFrame, CanId, FrameFormat, json_schema_for};
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::text::shortened;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{typed:?} is not {expected}")]
pub struct ValueError {
    typed: String,
    expected: &'static str,
}

/// A value that is written as text, or as a number that means the same as its digits.
pub trait Typed: FromStr<Err = ValueError> {
    const EXPECTED: &'static str;

    fn refuse(typed: &str) -> ValueError {
        ValueError { typed: shortened(typed, 40), expected: Self::EXPECTED }
    }
}

/// Serializes through `Display`, and inlines a schema that allows a string or `$other`.
#[macro_export]
macro_rules! text_form {
    ($type:ident, $other:tt) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        rigd_frames::json_schema_for!($type, inline: true, {"anyOf": [{"type": "string"}, $other]});
    };
}

/// Deserializes through `FromStr`, from text or from a number. A refusal says what was `$expected`.
#[macro_export]
macro_rules! parsed {
    ($type:ident, $expected:literal) => {
        impl $crate::values::Typed for $type {
            const EXPECTED: &'static str = $expected;
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                rigd_frames::deserialize_parsed(deserializer, $expected)
            }
        }
    };
}

/// Both of the above, for a value whose other form is of the JSON type `$number`.
#[macro_export]
macro_rules! typed {
    ($type:ident, $number:literal, $expected:literal) => {
        $crate::text_form!($type, {"type": $number});
        $crate::parsed!($type, $expected);
    };
}

/// Shows each variant of an enum by the name that serde gives it.
#[macro_export]
macro_rules! display_as_serialized {
    ($type:ident) => {
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    };
}

pub use {text_form, typed};

/// The text of an expression, before its names have a meaning. A constant needs no quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Written(pub String);

parsed!(Written, "an expression in quotes, or a number");
json_schema_for!(Written, inline: false, {"type": ["string", "number", "boolean"]});

impl FromStr for Written {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Ok(Self(text.to_owned()))
    }
}

/// A length of time: `"200ms"`, `"2s"`, or a bare number of seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

typed!(Span, "number", "a duration such as \"200ms\", \"2s\" or a number of seconds");

/// Gives `span` in seconds, cut to whole milliseconds, as results show it.
pub fn rounded_seconds(span: Duration) -> f64 {
    span.as_millis() as f64 / 1e3
}

impl FromStr for Span {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let duration = match text.trim().parse() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
            Err(_) => humantime::parse_duration(text).ok().or_else(|| float_with_unit(text)),
        };
        duration.map(|duration| Self(duration.min(Self::LONGEST))).ok_or_else(|| Self::refuse(text))
    }
}

impl Span {
    /// A longer time is taken as this, a thousand years. It means the same to a bench, and such
    /// times can be summed, multiplied by a count or added to the present without overflow.
    pub const LONGEST: Duration = Duration::from_secs(1000 * 31_557_600);
}

/// Reads what a program prints for a computed time, such as `0.30000000000000004s` or `1e-05s`.
/// humantime takes neither an exponent nor a fraction of a nanosecond.
fn float_with_unit(text: &str) -> Option<Duration> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = humantime::parse_duration(&format!("1{unit}")).ok()?;
    Duration::try_from_secs_f64(number.trim_end().parse::<f64>().ok()? * unit.as_secs_f64()).ok()
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(f)
    }
}

/// A number of bytes: `"512MiB"`, `"2 GB"` or a bare number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size(pub u64);

typed!(Size, "integer", "a size such as \"512MiB\" or \"2GB\"");

impl Size {
    pub const fn mebibytes(count: u64) -> Self {
        Self(count << 20)
    }
}

impl FromStr for Size {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        text.trim()
            .parse()
            .map(|bytesize::ByteSize(bytes)| Self(bytes))
            .map_err(|_| Self::refuse(text))
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bytesize::ByteSize(self.0).fmt(f)
    }
}

pub fn without_hex_prefix(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

/// A place in a chip's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(pub u64);

typed!(Address, "integer", "an address such as \"0x08000000\"");

impl FromStr for Address {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let plain = text.trim().replace('_', "");
        let number = match without_hex_prefix(&plain) {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            // "08000000" is hex that has lost its prefix.
            None => plain.parse().ok().filter(|&number| number == 0 || !plain.starts_with('0')),
        };
        number.map(Self).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#010x}", self.0)
    }
}

/// `"0x08000000..0x08004000"`, without its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AddressRange(pub Range<u64>);

typed!(AddressRange, "string", "a range such as \"0x08000000..0x08004000\", its end not included");

impl FromStr for AddressRange {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let address = |text: &str| text.parse().ok().map(|Address(address)| address);
        let range =
            text.split_once("..").and_then(|(start, end)| Some(address(start)?..address(end)?));
        range.filter(|range| !range.is_empty()).map(Self).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for AddressRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", Address(self.0.start), Address(self.0.end))
    }
}

/// An id in `radix`, or in hex after `0x`.
fn id_number(text: &str, radix: u32) -> Option<u32> {
    let text = text.trim();
    let (digits, radix) = without_hex_prefix(text).map_or((text, radix), |digits| (digits, 16));
    u32::from_str_radix(digits, radix).ok().filter(|&number| number <= CanId::MAX_EXTENDED)
}

/// The number of a CAN id, whatever its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IdNumber(pub u32);

typed!(IdNumber, "integer", "a CAN id: an integer or \"0x…\", at most 0x1fffffff");

impl FromStr for IdNumber {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        id_number(text, 10).map(Self).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for IdNumber {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// Selects frames by the number of their id. Error frames have no id, and never match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IdFilter {
    Range { first: u32, last: u32 },
    Masked { id: u32, mask: u32 },
}

typed!(
    IdFilter,
    "integer",
    "a CAN id, a range such as 0x100-0x1ff, or an id and mask such as 0x100:0x700"
);

impl IdFilter {
    /// Reads every number as hex, with or without `0x`, as candump does.
    pub fn from_hex(text: &str) -> Result<Self, ValueError> {
        Self::parse(text, 16).ok_or_else(|| Self::refuse(text))
    }

    fn parse(text: &str, radix: u32) -> Option<Self> {
        if let Some((id, mask)) = text.split_once(':') {
            return Some(Self::Masked { id: id_number(id, radix)?, mask: id_number(mask, radix)? });
        }
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let (first, last) = (id_number(first, radix)?, id_number(last, radix)?);
        (first <= last).then_some(Self::Range { first, last })
    }

    /// Whether any of `filters` selects `frame`. With no filters, every frame is selected.
    pub fn any_selects(filters: &[Self], frame: &CanFrame) -> bool {
        let number = frame.id().number();
        let selects = |filter: &Self| match *filter {
            Self::Range { first, last } => (first..=last).contains(&number),
            Self::Masked { id, mask } => number & mask == id & mask,
        };
        filters.is_empty() || (frame.format() != FrameFormat::Error && filters.iter().any(selects))
    }
}

impl FromStr for IdFilter {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        Self::parse(text, 10).ok_or_else(|| Self::refuse(text))
    }
}

impl fmt::Display for IdFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Range { first, last } if first == last => write!(f, "{first:#x}"),
            Self::Range { first, last } => write!(f, "{first:#x}-{last:#x}"),
            Self::Masked { id, mask } => write!(f, "{id:#x}:{mask:#x}"),
        }
    }
}

/// Bytes: hex digits in pairs, with any usual separator, or an array of numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hex(pub Vec<u8>);

text_form!(Hex, {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 255}});

impl Typed for Hex {
    const EXPECTED: &'static str =
        "bytes: pairs of hex digits such as \"01 a2 ff\", or an array of numbers";
}

impl FromStr for Hex {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let mut bytes = Vec::new();
        for group in text.split(|c: char| c.is_whitespace() || ",:.-_".contains(c)) {
            let digits = without_hex_prefix(group).unwrap_or(group);
            bytes.extend(hex::decode(digits).map_err(|_| Self::refuse(text))?);
        }
        Ok(Self(bytes))
    }
}

impl fmt::Display for Hex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(&self.0))
    }
}

// A bare number is refused: 10 could mean 0x10 or 0x0a.
impl<'de> Deserialize<'de> for Hex {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct HexVisitor;

        impl<'de> Visitor<'de> for HexVisitor {
            type Value = Hex;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(Hex::EXPECTED)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Hex, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Hex, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Hex)
            }
        }

        deserializer.deserialize_any(HexVisitor)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn durations_are_text_or_seconds() {
        for form in [json!("1500ms"), json!("1.5s"), json!(" 1.5 "), json!(1.5), json!("1s 500ms")]
        {
            assert_eq!(from_value::<Span>(form).unwrap().0, Duration::from_millis(1500));
        }
        for form in
            [json!(-1), json!("NaN"), json!("inf"), json!(1e300), json!("soon"), json!(true)]
        {
            assert!(from_value::<Span>(form.clone()).is_err(), "{form}");
        }
    }

    #[test]
    fn a_duration_may_be_any_float_that_a_program_prints() {
        for (text, micros) in
            [("0.30000000000000004s", 300_000), ("1e-05s", 10), ("2.5E+2 ms", 250_000)]
        {
            assert_eq!(text.parse(), Ok(Span(Duration::from_micros(micros))), "{text}");
        }
        for text in ["-0.30000000000000004s", "nans", "1e999s", "1e-3 parsecs", "s"] {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
        for text in ["1e19", "1e19s", "500000000000years"] {
            assert_eq!(text.parse(), Ok(Span(Span::LONGEST)), "{text}");
        }
    }

    #[test]
    fn ids_are_decimal_unless_marked() {
        for form in [json!(291), json!("291"), json!("0x123"), json!("0X123")] {
            assert_eq!(from_value::<IdNumber>(form).unwrap(), IdNumber(0x123));
        }
        for form in [json!("1A0"), json!(-1), json!(1.5), json!(0x2000_0000)] {
            assert!(from_value::<IdNumber>(form.clone()).is_err(), "{form}");
        }
    }

    #[test]
    fn bytes_take_any_usual_separator() {
        for form in [
            json!("01a2FF"),
            json!("01 A2 ff"),
            json!("0x01, 0xa2, 0xff"),
            json!("01:a2:ff"),
            json!([1, 162, 255]),
        ] {
            assert_eq!(from_value::<Hex>(form).unwrap().0, [1, 0xa2, 0xff]);
        }
        for form in [json!("1 2"), json!("abc"), json!("zz"), json!(10), json!([256])] {
            assert!(from_value::<Hex>(form.clone()).is_err(), "{form}");
        }
    }

    #[test]
    fn filters_select_by_range_or_mask_and_leave_out_error_frames() {
        let frame = |number, format| {
            CanFrame::new(CanId::new(number, false).unwrap(), format, &[]).unwrap()
        };
        let filters = [IdFilter::from_hex("100-10f").unwrap(), "0x200:0x700".parse().unwrap()];
        let selected =
            |number| IdFilter::any_selects(&filters, &frame(number, FrameFormat::Classic));
        assert_eq!(
            [0xff, 0x100, 0x10f, 0x110, 0x2ab, 0x300].map(selected),
            [false, true, true, false, true, false]
        );
        assert!(!IdFilter::any_selects(&filters, &frame(0x100, FrameFormat::Error)));
        assert!(IdFilter::any_selects(&[], &frame(0x100, FrameFormat::Error)));
    }
}
