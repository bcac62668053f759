//! From a field's bits to a physical value, and back.

use std::ops::RangeInclusive;

use crate::Value;

/// Every integer below this is a double.
const EXACT_IN_DOUBLE: f64 = (1_u64 << 53) as f64;

/// How a signal's bits make a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RawType {
    Unsigned,
    Signed,
    Float,
    Double,
}

/// The arithmetic, chosen once so that a signal keeps to one kind of [`Value`] where it can.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Formula {
    /// Every result fits, so wrapping arithmetic is exact.
    Unsigned {
        factor: u64,
        offset: u64,
    },
    Signed {
        factor: i64,
        offset: i64,
    },
    /// Whole numbers whose results fit neither type of 64 bits throughout.
    Wide {
        factor: i64,
        offset: i64,
    },
    /// Dividing last makes 3 × 0.1 come out as 0.3, not 0.30000000000000004.
    Fraction {
        factor: f64,
        offset: f64,
        divisor: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Scale {
    raw_type: RawType,
    /// 64 less the field's width.
    spare_bits: u32,
    formula: Formula,
}

impl Scale {
    pub fn new(raw_type: RawType, bits: u32, factor: Value, offset: Value) -> Self {
        let formula =
            Formula::Fraction { factor: factor.as_f64(), offset: offset.as_f64(), divisor: 1.0 };
        let plain = Self { raw_type, spare_bits: 64 - bits, formula };
        let Some(raws) = plain.raw_range() else { return plain };
        let better = whole(&raws, factor, offset).or_else(|| decimal(&raws, factor, offset));
        Self { formula: better.unwrap_or(formula), ..plain }
    }

    /// The raw values that the field can hold. A float or a double has no such range.
    pub fn raw_range(&self) -> Option<RangeInclusive<i128>> {
        let most = i128::from(u64::MAX >> self.spare_bits);
        match self.raw_type {
            RawType::Unsigned => Some(0..=most),
            RawType::Signed => Some(-(most / 2) - 1..=most / 2),
            RawType::Float | RawType::Double => None,
        }
    }

    pub const fn is_whole(&self) -> bool {
        !matches!(self.formula, Formula::Fraction { .. })
    }

    /// The number before scaling.
    #[inline]
    pub fn raw(&self, bits: u64) -> Value {
        match self.raw_type {
            RawType::Unsigned => Value::Unsigned(bits),
            RawType::Signed => Value::Signed(self.extended(bits)),
            RawType::Float => Value::Float(f32::from_bits(bits as u32).into()),
            RawType::Double => Value::Float(f64::from_bits(bits)),
        }
    }

    #[inline]
    fn extended(&self, bits: u64) -> i64 {
        match self.raw_type {
            RawType::Signed => ((bits << self.spare_bits) as i64) >> self.spare_bits,
            _ => bits as i64,
        }
    }

    #[inline]
    pub fn physical(&self, bits: u64) -> Value {
        match self.formula {
            Formula::Unsigned { factor, offset } => Value::Unsigned(
                (self.extended(bits) as u64).wrapping_mul(factor).wrapping_add(offset),
            ),
            Formula::Signed { factor, offset } => {
                Value::Signed(self.extended(bits).wrapping_mul(factor).wrapping_add(offset))
            }
            Formula::Wide { factor, offset } => {
                let raw = self.raw(bits).as_integer().unwrap_or_default();
                Value::from_integer(raw * i128::from(factor) + i128::from(offset))
            }
            Formula::Fraction { factor, offset, divisor } => {
                Value::Float((self.raw(bits).as_f64() * factor + offset) / divisor)
            }
        }
    }

    /// The bits of the number nearest to `raw`, or `None` if the field cannot hold it.
    pub fn bits_of_raw(&self, raw: Value) -> Option<u64> {
        let number = raw.as_f64();
        match self.raw_range() {
            Some(range) => {
                let nearest =
                    raw.as_integer().or_else(|| Value::Float(number.round()).as_integer());
                let nearest = nearest.filter(|nearest| range.contains(nearest))?;
                Some(nearest as u64 & (u64::MAX >> self.spare_bits))
            }
            None if self.raw_type == RawType::Float => {
                (number as f32).is_finite().then(|| (number as f32).to_bits().into())
            }
            None => number.is_finite().then(|| number.to_bits()),
        }
    }

    /// The least and greatest values that the field can hold.
    pub fn extremes(&self) -> [Value; 2] {
        let raws = match (self.raw_range(), self.raw_type) {
            (Some(range), _) => [*range.start(), *range.end()].map(Value::from_integer),
            (None, RawType::Float) => [f32::MIN, f32::MAX].map(|raw| Value::Float(raw.into())),
            (None, _) => [f64::MIN, f64::MAX].map(Value::Float),
        };
        let mut ends = raws.map(|raw| self.physical(self.bits_of_raw(raw).unwrap_or_default()));
        ends.sort_unstable_by(|a, b| a.as_f64().total_cmp(&b.as_f64()));
        ends
    }

    /// The bits whose value is nearest to `physical`, or `None` if the field cannot hold it.
    pub fn bits_of(&self, physical: Value) -> Option<u64> {
        let (factor, offset, divisor) = match self.formula {
            Formula::Unsigned { factor, offset } => {
                return self.bits_of_whole(physical, (factor as i64).into(), offset.into());
            }
            Formula::Signed { factor, offset } | Formula::Wide { factor, offset } => {
                return self.bits_of_whole(physical, factor.into(), offset.into());
            }
            Formula::Fraction { factor, offset, divisor } => (factor, offset, divisor),
        };
        self.bits_of_quotient(physical.as_f64() * divisor - offset, factor)
    }

    fn bits_of_whole(&self, physical: Value, factor: i128, offset: i128) -> Option<u64> {
        match physical.as_integer() {
            Some(number) if factor != 0 => {
                let excess = number - offset;
                let rounded = (excess + excess.signum() * (factor.abs() / 2)) / factor;
                self.raw_range()?.contains(&rounded).then_some(())?;
                self.bits_of_raw(Value::from_integer(rounded))
            }
            _ => self.bits_of_quotient(physical.as_f64() - offset as f64, factor as f64),
        }
    }

    /// With a factor of 0 a signal has one value, its offset.
    fn bits_of_quotient(&self, excess: f64, factor: f64) -> Option<u64> {
        self.bits_of_raw(Value::Float(if excess == 0.0 { 0.0 } else { excess / factor }))
    }
}

fn whole(raws: &RangeInclusive<i128>, factor: Value, offset: Value) -> Option<Formula> {
    let factor = i64::try_from(factor.as_integer()?).ok()?;
    let offset = i64::try_from(offset.as_integer()?).ok()?;
    let ends = [raws.start(), raws.end()].map(|raw| raw * i128::from(factor) + i128::from(offset));
    // A raw 0 lies between the ends, so `offset` is not negative if they are not.
    Some(if ends.iter().all(|&end| u64::try_from(end).is_ok()) {
        Formula::Unsigned { factor: factor as u64, offset: offset as u64 }
    } else if ends.iter().all(|&end| i64::try_from(end).is_ok()) {
        Formula::Signed { factor, offset }
    } else {
        Formula::Wide { factor, offset }
    })
}

/// The factor and offset as whole numbers over a power of ten, if all sums are then exact.
fn decimal(raws: &RangeInclusive<i128>, factor: Value, offset: Value) -> Option<Formula> {
    let largest_raw = (raws.end() + 1) as f64;
    (1..=15).map(|places| 10_u64.pow(places) as f64).find_map(|divisor| {
        let numerator = |number: Value| {
            Some((number.as_f64() * divisor).round()).filter(|top| top / divisor == number.as_f64())
        };
        let (factor, offset) = (numerator(factor)?, numerator(offset)?);
        let is_exact = largest_raw * factor.abs() + offset.abs() < EXACT_IN_DOUBLE;
        is_exact.then_some(Formula::Fraction { factor, offset, divisor })
    })
}
