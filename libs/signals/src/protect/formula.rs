//! The expression that gives a checksum. Unlike those of virtual ECUs it computes with whole
//! numbers of 64 bits, and `^` is XOR. Evaluating one allocates nothing.

use rigd_base::{limits, suggest};

use super::crc::Crc;
use crate::Message;
use crate::field::{Field, Payload};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Formula {
    Number(i64),
    Length,
    Counter,
    DataId,
    Signal(Field),
    DataIds(Box<Self>),
    Byte(Box<Self>),
    Binary(&'static str, Box<[Self; 2]>),
    Fold(Fold, Vec<Operand>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fold {
    Sum,
    Xor,
    Nibbles,
    Crc,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Operand {
    /// The bytes from one index up to before another.
    Data(Formula, Formula),
    Number(Formula),
}

pub(super) struct Inputs<'a> {
    pub payload: &'a Payload<'a>,
    /// The bytes that are protected.
    pub data: &'a [u8],
    /// The checksum's own bits in each byte of `data`.
    pub own_bits: &'a [u8],
    pub counter: u64,
    pub data_id: u32,
    pub data_ids: &'a [u8],
    pub crc: Option<&'a Crc>,
}

/// The operators, from those that bind least.
const LEVELS: [&[&str]; 7] =
    [&["==", "!=", "<", ">"], &["|"], &["^"], &["&"], &["<<", ">>"], &["+", "-"], &["*", "/", "%"]];
const FOLDS: [(&str, Fold); 4] =
    [("sum", Fold::Sum), ("xor", Fold::Xor), ("nibbles", Fold::Nibbles), ("crc", Fold::Crc)];

impl Formula {
    pub fn parse(text: &str, message: &Message) -> Result<Self, String> {
        let (tokens, most) = (tokens(text), 2 * limits::EXPRESSION_OPERATORS);
        if text.len() > limits::EXPRESSION_BYTES || tokens.len() > most {
            let bytes = limits::EXPRESSION_BYTES;
            return Err(format!("it has at most {bytes} characters, and {most} words and signs"));
        }
        let mut parser = Parser { rest: &tokens, message, depth: 0 };
        let formula = parser.level(0)?;
        parser.rest.first().map_or(Ok(formula), |token| Err(format!("`{token}` is out of place")))
    }

    /// Returns `None` if it reads past the end of the data.
    pub fn value(&self, inputs: &Inputs<'_>) -> Option<i64> {
        Some(match self {
            Self::Number(number) => *number,
            Self::Length => inputs.data.len() as i64,
            Self::Counter => inputs.counter as i64,
            Self::DataId => inputs.data_id.into(),
            Self::Signal(field) => field.read(inputs.payload)? as i64,
            Self::DataIds(index) => {
                inputs.data_ids[index.index(inputs)?.checked_rem(inputs.data_ids.len())?].into()
            }
            Self::Byte(index) => {
                let index = index.index(inputs)?;
                (inputs.data.get(index)? & !inputs.own_bits_at(index)).into()
            }
            Self::Binary(operator, sides) => {
                compute(operator, sides[0].value(inputs)?, sides[1].value(inputs)?)
            }
            Self::Fold(fold, operands) => fold.over(operands, inputs)? as i64,
        })
    }

    fn index(&self, inputs: &Inputs<'_>) -> Option<usize> {
        self.value(inputs)?.try_into().ok()
    }
}

impl Inputs<'_> {
    fn own_bits_at(&self, index: usize) -> u8 {
        self.own_bits.get(index).copied().unwrap_or(0)
    }
}

fn compute(operator: &str, left: i64, right: i64) -> i64 {
    let places = u32::try_from(right).unwrap_or(u32::MAX);
    match operator {
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div_euclid(right).unwrap_or(0),
        "%" => left.checked_rem_euclid(right).unwrap_or(0),
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        "<<" => left.unbounded_shl(places),
        ">>" => left.unbounded_shr(places),
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        _ => unreachable!("`{operator}` is not in the table of operators"),
    }
}

impl Fold {
    fn over(self, operands: &[Operand], inputs: &Inputs<'_>) -> Option<u64> {
        let crc = if self == Self::Crc { Some(inputs.crc?) } else { None };
        let add = |total: u64, byte: u8| match (crc, self) {
            (Some(crc), _) => crc.add(total, byte),
            (None, Self::Xor) => total ^ u64::from(byte),
            (None, Self::Nibbles) => total + u64::from((byte >> 4) + (byte & 0xf)),
            (None, _) => total + u64::from(byte),
        };
        let mut total = crc.map_or(0, Crc::start);
        for operand in operands {
            total = match operand {
                Operand::Data(from, to) => {
                    let range = from.index(inputs)?..to.index(inputs)?;
                    let bytes = inputs.data.get(range.clone())?.iter().zip(range);
                    let bytes = bytes.map(|(byte, index)| (byte, inputs.own_bits_at(index)));
                    let others = bytes.filter(|&(_, own)| own != u8::MAX);
                    others.map(|(byte, own)| byte & !own).fold(total, add)
                }
                // Zeros change a CRC, so there a number must have a known length.
                Operand::Number(number) if crc.is_some() => add(total, number.value(inputs)? as u8),
                Operand::Number(number) => {
                    number.value(inputs)?.to_le_bytes().into_iter().fold(total, add)
                }
            };
        }
        Some(crc.map_or(total, |crc| crc.finish(total)))
    }
}

/// Splits `text` into words, numbers and signs.
pub(super) fn tokens(text: &str) -> Vec<&str> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        let is_pair = ["==", "!=", "<<", ">>", ".."].iter().any(|pair| rest.starts_with(pair));
        let (token, after) = rest.split_at(if is_pair { 2 } else { word.max(first.len_utf8()) });
        tokens.push(token);
        rest = after.trim_start();
    }
    tokens
}

struct Parser<'a> {
    rest: &'a [&'a str],
    message: &'a Message,
    depth: usize,
}

impl Parser<'_> {
    fn take(&mut self, token: &str) -> bool {
        let is_next = self.rest.first().is_some_and(|next| *next == token);
        self.rest = &self.rest[usize::from(is_next)..];
        is_next
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.take(token) { Ok(()) } else { Err(format!("a `{token}` is missing")) }
    }

    fn level(&mut self, level: usize) -> Result<Formula, String> {
        let Some(operators) = LEVELS.get(level) else { return self.nested_value() };
        let mut left = self.level(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.take(operator)) {
            left = Formula::Binary(operator, Box::new([left, self.level(level + 1)?]));
        }
        Ok(left)
    }

    fn nested_value(&mut self) -> Result<Formula, String> {
        if self.depth == limits::EXPRESSION_DEPTH {
            return Err(format!("it has more than {} levels", self.depth));
        }
        self.depth += 1;
        let value = self.value();
        self.depth -= 1;
        value
    }

    fn enclosed(&mut self, end: &str) -> Result<Formula, String> {
        let inner = self.level(0)?;
        self.expect(end).map(|()| inner)
    }

    fn value(&mut self) -> Result<Formula, String> {
        let token = *self.rest.split_off_first().ok_or("a value is missing at its end")?;
        if let Some((_, fold)) = FOLDS.iter().find(|(name, _)| *name == token && self.take("(")) {
            let mut operands = vec![self.operand()?];
            while self.take(",") {
                operands.push(self.operand()?);
            }
            return self.expect(")").map(|()| Formula::Fold(*fold, operands));
        }
        Ok(match token {
            "(" => self.enclosed(")")?,
            "-" => Formula::Binary("-", Box::new([Formula::Number(0), self.nested_value()?])),
            "~" => Formula::Binary("^", Box::new([Formula::Number(-1), self.nested_value()?])),
            "id" => Formula::Number(self.message.id.number().into()),
            "length" => Formula::Length,
            "counter" => Formula::Counter,
            "data_id" => Formula::DataId,
            "data_ids" if self.take("[") => Formula::DataIds(self.enclosed("]")?.into()),
            "data" if self.take("[") => Formula::Byte(self.enclosed("]")?.into()),
            "data" => return Err("`data` belongs in sum, xor, nibbles or crc".to_owned()),
            _ => self.number_or_signal(token)?,
        })
    }

    fn operand(&mut self) -> Result<Operand, String> {
        let mut inside = self.rest.iter().skip(2).take_while(|token| !["[", "]"].contains(token));
        let is_byte = self.rest.get(1) == Some(&"[") && !inside.any(|token| *token == "..");
        if is_byte || !self.take("data") {
            return self.level(0).map(Operand::Number);
        } else if !self.take("[") {
            return Ok(Operand::Data(Formula::Number(0), Formula::Length));
        }
        let from = if self.take("..") { Formula::Number(0) } else { self.enclosed("..")? };
        let to = if self.take("]") { Formula::Length } else { self.enclosed("]")? };
        Ok(Operand::Data(from, to))
    }

    fn number_or_signal(&self, token: &str) -> Result<Formula, String> {
        let signals = &self.message.signals;
        let number = match token.to_ascii_lowercase().strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => token.parse(),
        };
        if let Ok(number) = number {
            return Ok(Formula::Number(number as i64));
        } else if let Some(signal) = signals.iter().find(|signal| signal.name == token) {
            return Ok(Formula::Signal(signal.field));
        }
        let known = ["id", "length", "counter", "data", "data_id"].into_iter();
        let known = known.chain(FOLDS.map(|(name, _)| name));
        let guess = suggest::did_you_mean(token, known.chain(signals.iter().map(|it| &*it.name)));
        Err(format!("`{token}` is no number, input or signal of {}{guess}", self.message.name))
    }
}
