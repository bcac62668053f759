//! The expressions of virtual ECUs. evalexpr parses them, and they are then lowered to a tree in
//! which every name is a slot and every number a double, so `1 / 2` is a half.

mod lower;
mod template;

use std::f64::consts::TAU;

use evalexpr::Operator;

pub use self::lower::{Flag, Scope};
pub use self::template::{Piece, Template};

/// The place where a value is kept while an ECU runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot(pub usize);

#[derive(Clone, Debug, PartialEq)]
pub enum Expression {
    Number(f64),
    Slot(Slot),
    Call(Function, Box<[Self]>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    /// One that computes or compares.
    Operator(Operator),
    If,
    Min,
    Max,
    Clamp,
    Abs,
    Floor,
    Ceil,
    Round,
    Sqrt,
    Exp,
    Ln,
    Sin,
    Cos,
    Swing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoValue {
    #[error("it divides by zero")]
    DivisionByZero,
    #[error("its result is not a finite number")]
    NotFinite,
}

impl Expression {
    /// False is 0 and true is 1. `if`, `&&` and `||` evaluate only what they need.
    // This crate is built for size, and the simulation, which calls this for each frame, for speed.
    #[inline]
    pub fn evaluate(&self, slots: &[f64]) -> Result<f64, NoValue> {
        let (function, arguments) = match self {
            Self::Number(number) => return Ok(*number),
            Self::Slot(slot) => return Ok(slots[slot.0]),
            Self::Call(function, arguments) => (function, arguments),
        };
        let argument = |index: usize| arguments[index].evaluate(slots);
        let divisor = || match argument(1)? {
            0.0 => Err(NoValue::DivisionByZero),
            divisor => Ok(divisor),
        };
        let first = argument(0)?;
        let result = match function {
            Function::Operator(Operator::Add) => first + argument(1)?,
            Function::Operator(Operator::Sub) => first - argument(1)?,
            Function::Operator(Operator::Mul) => first * argument(1)?,
            Function::Operator(Operator::Div) => first / divisor()?,
            Function::Operator(Operator::Mod) => first % divisor()?,
            Function::Operator(Operator::Exp) => first.powf(argument(1)?),
            Function::Operator(Operator::Neg) => -first,
            Function::Operator(Operator::Eq) => f64::from(first == argument(1)?),
            Function::Operator(Operator::Neq) => f64::from(first != argument(1)?),
            Function::Operator(Operator::Lt) => f64::from(first < argument(1)?),
            Function::Operator(Operator::Leq) => f64::from(first <= argument(1)?),
            Function::Operator(Operator::Gt) => f64::from(first > argument(1)?),
            Function::Operator(Operator::Geq) => f64::from(first >= argument(1)?),
            Function::Operator(Operator::And) => f64::from(first != 0.0 && argument(1)? != 0.0),
            Function::Operator(Operator::Or) => f64::from(first != 0.0 || argument(1)? != 0.0),
            Function::Operator(Operator::Not) => f64::from(first == 0.0),
            Function::Operator(other) => unreachable!("parsing refuses `{other}`"),
            Function::If => argument(if first != 0.0 { 1 } else { 2 })?,
            Function::Min => first.min(argument(1)?),
            Function::Max => first.max(argument(1)?),
            // `f64::clamp` panics if the bounds are crossed.
            Function::Clamp => first.max(argument(1)?).min(argument(2)?),
            Function::Abs => first.abs(),
            Function::Floor => first.floor(),
            Function::Ceil => first.ceil(),
            Function::Round => first.round(),
            Function::Sqrt => first.sqrt(),
            Function::Exp => first.exp(),
            Function::Ln => first.ln(),
            Function::Sin => first.sin(),
            Function::Cos => first.cos(),
            Function::Swing => (1.0 - (TAU * first / divisor()?).cos()) / 2.0,
        };
        if result.is_finite() { Ok(result) } else { Err(NoValue::NotFinite) }
    }

    /// Visits it and all that it is made of.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        if let Self::Call(_, arguments) = self {
            arguments.iter().for_each(|argument| argument.walk(visit));
        }
    }
}

#[cfg(test)]
mod tests;
