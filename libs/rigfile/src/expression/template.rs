//! Text with expressions in it: `up {time:.1} s`.

use std::fmt::Write;

use rigd_base::limits;

use super::{Expression, NoValue, Scope};

const MOST_DECIMALS: usize = 9;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Text(String),
    Value {
        expression: Expression,
        decimals: Option<usize>,
    },
    /// The first word of what was typed, and the rest.
    Command,
    Arguments,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Template(pub Vec<Piece>);

impl Template {
    /// Only the `answer` to a command can quote it. Lines end in CR LF, as a terminal needs.
    pub fn parse(text: &str, answer: bool, scope: &mut dyn Scope) -> Result<Self, String> {
        if text.len() > limits::CONSOLE_TEXT_BYTES {
            return Err(format!("a text has at most {} bytes", limits::CONSOLE_TEXT_BYTES));
        }
        let lines: String = text.lines().flat_map(|line| [line, "\r\n"]).collect();
        let (mut pieces, mut rest) = (Vec::new(), &*lines);
        let plain = |text: &str| Piece::Text(text.replace("}}", "}"));
        while let Some((before, after)) = rest.split_once('{') {
            pieces.push(plain(before));
            if let Some(after) = after.strip_prefix('{') {
                pieces.push(plain("{"));
                rest = after;
                continue;
            }
            let (inside, after) =
                after.split_once('}').ok_or("a `{` is not closed; write `{{` to print one")?;
            pieces.push(match inside.trim() {
                "command" if answer => Piece::Command,
                "arguments" if answer => Piece::Arguments,
                inside => value(inside, scope)?,
            });
            rest = after;
        }
        pieces.push(plain(rest));
        Ok(Self(pieces))
    }

    /// A value that cannot be had is written as `?`, and is the error.
    pub fn write(&self, to: &mut String, slots: &[f64], typed: [&str; 2]) -> Result<(), NoValue> {
        let mut outcome = Ok(());
        for piece in &self.0 {
            let _ = match piece {
                Piece::Text(text) => to.write_str(text),
                Piece::Command => to.write_str(typed[0]),
                Piece::Arguments => to.write_str(typed[1]),
                Piece::Value { expression, decimals } => {
                    match (expression.evaluate(slots), decimals) {
                        (Ok(value), Some(decimals)) => write!(to, "{value:.decimals$}"),
                        (Ok(value), None) => {
                            let digits = format!("{value:.6}");
                            to.write_str(digits.trim_end_matches('0').trim_end_matches('.'))
                        }
                        (Err(why), _) => {
                            outcome = Err(why);
                            to.write_char('?')
                        }
                    }
                }
            };
        }
        outcome
    }
}

fn value(inside: &str, scope: &mut dyn Scope) -> Result<Piece, String> {
    let Some((text, format)) = inside.split_once(':') else {
        return Ok(Piece::Value { expression: Expression::parse(inside, scope)?, decimals: None });
    };
    let digits = format.trim().strip_prefix('.').map(|digits| digits.trim_end_matches('f'));
    let decimals =
        digits.and_then(|digits| digits.parse().ok()).filter(|&count| count <= MOST_DECIMALS);
    if decimals.is_none() {
        return Err(format!("the only format is 0 to {MOST_DECIMALS} decimals, as in {{time:.1}}"));
    }
    Ok(Piece::Value { expression: Expression::parse(text, scope)?, decimals })
}
