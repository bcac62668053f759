//! What a line from an instrument means.

use rigd_base::text::{printable, shortened};
use rigd_base::{ErrorType, Failure};
use rigd_frames::ChannelValue;
use rigd_rigfile::Channel;

/// SCPI writes an overload as ±9.9E37 and not-a-number as 9.91E37. Single precision falls a little
/// short of either.
pub const OVERLOAD: f64 = 9.89e37;
const NOT_A_NUMBER: std::ops::Range<f64> = 9.905e37..9.915e37;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoReading {
    Overload,
    NotANumber,
    Malformed,
}

impl NoReading {
    pub fn failure(self, channel: &Channel, query: &str, answer: &str) -> Failure {
        let (error_type, meaning, cause) = match self {
            Self::Overload => {
                (ErrorType::NoValue, "an overload", "the input is past the range, or is open")
            }
            Self::NotANumber => {
                (ErrorType::NoValue, "not a number", "the instrument has no valid measurement")
            }
            Self::Malformed => (
                ErrorType::InstrumentError,
                "not one value",
                "the profile's `read` does not suit this model",
            ),
        };
        let summary = format!("{channel}: `{query}` gave `{}`, which is {meaning}", shown(answer));
        Failure::new(error_type, summary, cause)
    }
}

pub fn shown(line: &str) -> String {
    printable(&shortened(line, 200))
}

pub fn value(line: &str, is_switch: bool, unit: Option<&str>) -> Result<ChannelValue, NoReading> {
    let bare = unit.and_then(|unit| line.strip_suffix(unit)).unwrap_or(line).trim();
    match (is_switch, bare.to_ascii_uppercase().as_str(), bare.parse::<f64>()) {
        (true, "ON" | "YES", _) | (true, _, Ok(1.0)) => Ok(ChannelValue::Switch(true)),
        (true, "OFF" | "NO", _) | (true, _, Ok(0.0)) => Ok(ChannelValue::Switch(false)),
        (true, ..) | (_, _, Err(_)) => Err(NoReading::Malformed),
        (_, _, Ok(number)) if number.is_nan() || NOT_A_NUMBER.contains(&number) => {
            Err(NoReading::NotANumber)
        }
        (_, _, Ok(number)) if number.abs() >= OVERLOAD => Err(NoReading::Overload),
        (_, _, Ok(number)) => Ok(ChannelValue::Number(number)),
    }
}

/// One bit of a status word, which is decimal unless it begins with `0x` or `#H`.
pub fn bit(line: &str, bit: u8) -> Result<ChannelValue, NoReading> {
    let line = line.to_ascii_lowercase();
    let word = match line.strip_prefix("0x").or(line.strip_prefix("#h")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => line.parse(),
    };
    word.map(|word| ChannelValue::Switch(word >> bit & 1 == 1)).map_err(|_| NoReading::Malformed)
}

/// The code of an entry of the error queue, such as `-113,"Undefined header"`, or as Siglent has it
/// `-113 Undefined header`. 0 is none.
pub fn error_code(line: &str) -> Option<i32> {
    let letters = |text: &str| text.matches(char::is_alphabetic).count();
    let with_comma = line.split_once(',').filter(|(_, text)| letters(text) > 0);
    // What follows a space must be longer than the unit of a reading.
    let with_space = line.split_once(' ').filter(|(_, text)| letters(text) > 4);
    let code =
        with_comma.into_iter().chain(with_space).find_map(|(code, _)| code.trim().parse().ok());
    code.or_else(|| line.to_ascii_lowercase().contains("no error").then_some(0))
}

/// Whether it answers `*IDN?`, which begins with a maker's name and a comma.
pub fn is_identity(line: &str) -> bool {
    let maker = line.split_once(',').map(|(maker, _)| maker.trim());
    maker.is_some_and(|maker| maker.parse::<f64>().is_err()) && error_code(line).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_is_told_from_a_reading() {
        for (line, code) in [
            ("+0,\"No error\"", Some(0)),
            ("0  No Error", Some(0)),
            ("-113 Undefined header, VOLX", Some(-113)),
            ("12 VDC", None),
            ("0", None),
            ("3,3", None),
        ] {
            assert_eq!(error_code(line), code, "{line}");
        }
    }

    #[test]
    fn a_status_word_is_hexadecimal_only_if_it_says_so() {
        for (line, is_set) in [("0x0214", true), ("#H24", false), ("+16", true), ("10", false)] {
            assert_eq!(bit(line, 4), Ok(ChannelValue::Switch(is_set)));
        }
        assert_eq!(bit("1.5", 4), Err(NoReading::Malformed));
    }

    #[test]
    fn only_a_plain_finite_number_is_a_reading() {
        let read = |line| value(line, false, Some("V"));
        for line in ["+3.30000E+00", "3.3", "3.3V", "3.3 V"] {
            assert_eq!(read(line), Ok(ChannelValue::Number(3.3)));
        }
        for line in ["9.9E37", "-9.9E+37", "+9.89999993E+37", "INF", "1e999"] {
            assert_eq!(read(line), Err(NoReading::Overload));
        }
        for line in ["9.91E37", "NAN"] {
            assert_eq!(read(line), Err(NoReading::NotANumber));
        }
        for line in ["3.3mV", "3,3", "0,\"No error\"", "ON"] {
            assert_eq!(read(line), Err(NoReading::Malformed));
        }
    }
}
