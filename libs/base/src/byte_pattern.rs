//! Bytes with wildcards, which the data of a frame or of a diagnostic answer is matched against.

use std::fmt;
use std::str::FromStr;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::values::{Typed, ValueError, text_form, without_hex_prefix};

/// Hex digits in pairs, such as `62 f1 ?? 0? *`. A `?` stands for any digit, and one `*` for any
/// number of bytes. Without a `*`, the data must have the pattern's length.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BytePattern {
    bytes: Vec<Masked>,
    /// How many of `bytes` come before the `*`, if there is one.
    star: Option<usize>,
}

/// Only the bits of `mask` are compared, and `value` has no others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Masked {
    value: u8,
    mask: u8,
}

text_form!(BytePattern, {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 255}});

impl Typed for BytePattern {
    const EXPECTED: &'static str = "bytes to match, in quotes: pairs of hex digits such as \
        \"01 a? ?? *\", where ? is any digit and one * is any further bytes";
}

impl BytePattern {
    pub fn matches(&self, data: &[u8]) -> bool {
        let (head, tail) = self.bytes.split_at(self.star.unwrap_or(self.bytes.len()));
        let agree = |pattern: &[Masked], data: &[u8]| {
            pattern.iter().zip(data).all(|(wanted, byte)| byte & wanted.mask == wanted.value)
        };
        let fits = match self.star {
            Some(_) => data.len() >= self.bytes.len(),
            None => data.len() == self.bytes.len(),
        };
        fits && agree(head, data) && agree(tail, &data[data.len() - tail.len()..])
    }

    /// The length of the shortest data that can match.
    pub const fn least_len(&self) -> usize {
        self.bytes.len()
    }

    /// Whether longer data than [`Self::least_len`] can match too.
    pub const fn is_open(&self) -> bool {
        self.star.is_some()
    }
}

impl Masked {
    fn parse(pair: &[u8]) -> Option<Self> {
        let digit = |digit: u8| match digit {
            b'?' | b'x' | b'X' => Some((0, 0)),
            _ => char::from(digit).to_digit(16).map(|value| (value as u8, 0xf)),
        };
        let &[high, low] = pair else { return None };
        let ((high, high_mask), (low, low_mask)) = (digit(high)?, digit(low)?);
        Some(Self { value: high << 4 | low, mask: high_mask << 4 | low_mask })
    }
}

impl FromStr for BytePattern {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let mut pattern = Self { bytes: Vec::new(), star: None };
        let spaced = text.replace("...", "*").replace('*', " * ");
        for group in spaced.split(|c: char| c.is_whitespace() || ",:-_".contains(c)) {
            if group == "*" && pattern.star.is_none() {
                pattern.star = Some(pattern.bytes.len());
                continue;
            }
            let digits = without_hex_prefix(group).filter(|digits| !digits.is_empty());
            for pair in digits.unwrap_or(group).as_bytes().chunks(2) {
                pattern.bytes.push(Masked::parse(pair).ok_or_else(|| Self::refuse(text))?);
            }
        }
        // A `*` alone matches everything, and so would judge nothing.
        if pattern.bytes.is_empty() && pattern.is_open() {
            return Err(Self::refuse(text));
        }
        Ok(pattern)
    }
}

impl fmt::Display for BytePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut groups = Vec::from_iter(self.bytes.iter().map(|Masked { value, mask }| {
            let digit = |shift: u8| match mask >> shift & 0xf {
                0 => "?".to_owned(),
                _ => format!("{:x}", value >> shift & 0xf),
            };
            digit(4) + &digit(0)
        }));
        if let Some(star) = self.star {
            groups.insert(star, "*".to_owned());
        }
        f.write_str(&groups.join(" "))
    }
}

// A bare number is refused: 10 could mean 0x10 or 0x0a.
impl<'de> Deserialize<'de> for BytePattern {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct PatternVisitor;

        impl<'de> Visitor<'de> for PatternVisitor {
            type Value = BytePattern;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(BytePattern::EXPECTED)
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<BytePattern, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<BytePattern, A::Error> {
                let values = Vec::<u8>::deserialize(de::value::SeqAccessDeserializer::new(items))?;
                let bytes = values.into_iter().map(|value| Masked { value, mask: 0xff });
                Ok(BytePattern { bytes: bytes.collect(), star: None })
            }
        }

        deserializer.deserialize_any(PatternVisitor)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn wildcards_stand_for_a_digit_or_for_any_further_bytes() {
        let data = [0x62, 0xf1, 0x90, 0x0a];
        let matches = |form| from_value::<BytePattern>(form).unwrap().matches(&data);
        for form in ["62F1900a", "62 ?? 9? ?a", "0x62, XX, 90, 0x", "62 f1*", "62 * 0a", "62 ..."] {
            assert!(matches(json!(form)), "{form}");
        }
        for form in ["62 f1 90", "62 f1 90 0a ??", "62 ?? 8? ??", "* 90", "62 f1 90 * 90 0a", ""] {
            assert!(!matches(json!(form)), "{form}");
        }
        assert!(matches(json!([0x62, 0xf1, 0x90, 0x0a])));
    }

    #[test]
    fn what_is_ambiguous_or_matches_everything_is_refused() {
        for form in
            [json!("*"), json!("1 2"), json!("01 * 02 *"), json!("0g"), json!("é"), json!(10)]
        {
            assert!(from_value::<BytePattern>(form.clone()).is_err(), "{form}");
        }
    }

    #[test]
    fn it_is_shown_as_it_can_be_typed() {
        let pattern: BytePattern = "62F?xx*0A".parse().unwrap();
        assert_eq!(pattern.to_string(), "62 f? ?? * 0a");
        assert_eq!(pattern.to_string().parse(), Ok(pattern));
    }
}
