//! Whole-number expressions, as in `#if`.

use super::lexer::{Kind, Token};
use crate::limits;

/// The loosest first.
const PRECEDENCE: &[&[&str]] = &[
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

pub fn number(text: &str) -> Option<i64> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let digits = text.trim_end_matches(['u', 'l']);
    let (digits, radix) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (rest, 16),
        Some(("0b", rest)) => (rest, 2),
        _ => (digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    i64::from_str_radix(digits, radix).ok()
}

pub fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    Some(match operator {
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "+" => left.checked_add(right)?,
        "-" => left.checked_sub(right)?,
        "*" => left.checked_mul(right)?,
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        _ => return None,
    })
}

/// `word` gives the value of a name.
pub fn evaluate(tokens: &[Token], word: &mut dyn FnMut(&Token) -> Option<i64>) -> Option<i64> {
    let mut reader = Reader { rest: tokens, word };
    reader.choice(0).filter(|_| reader.rest.is_empty())
}

struct Reader<'a> {
    rest: &'a [Token],
    word: &'a mut dyn FnMut(&Token) -> Option<i64>,
}

impl Reader<'_> {
    fn take(&mut self, text: &str) -> Option<()> {
        self.rest = self.rest.split_first().filter(|(first, _)| first.is(text))?.1;
        Some(())
    }

    fn choice(&mut self, depth: usize) -> Option<i64> {
        let condition = self.binary(0, depth)?;
        if self.take("?").is_none() {
            return Some(condition);
        }
        let yes = self.choice(depth + 1)?;
        self.take(":")?;
        let no = self.choice(depth + 1)?;
        Some(if condition != 0 { yes } else { no })
    }

    fn binary(&mut self, level: usize, depth: usize) -> Option<i64> {
        let Some(operators) = PRECEDENCE.get(level) else { return self.unary(depth) };
        let mut left = self.binary(level + 1, depth)?;
        while let Some(operator) = operators.iter().find(|operator| self.take(operator).is_some()) {
            left = apply(operator, left, self.binary(level + 1, depth)?)?;
        }
        Some(left)
    }

    fn unary(&mut self, depth: usize) -> Option<i64> {
        let (first, rest) = self.rest.split_first().filter(|_| depth < limits::NESTING)?;
        self.rest = rest;
        match (&*first.text, rest) {
            ("!", _) => Some((self.unary(depth + 1)? == 0).into()),
            ("-", _) => self.unary(depth + 1)?.checked_neg(),
            ("+", _) => self.unary(depth + 1),
            ("~", _) => Some(!self.unary(depth + 1)?),
            ("(", [cast, close, value, ..])
                if cast.kind == Kind::Word && close.is(")") && value.kind != Kind::Mark =>
            {
                self.rest = &rest[2..];
                self.unary(depth + 1)
            }
            ("(", _) => self.choice(depth + 1).filter(|_| self.take(")").is_some()),
            ("true", _) => Some(1),
            ("false", _) => Some(0),
            _ if first.kind == Kind::Word => first.value.or_else(|| (self.word)(first)),
            (text, _) => number(text),
        }
    }
}
