//! Which bits of a value carry something.

/// The bits of a value that carry something.
#[derive(Clone, Copy)]
pub struct Shape {
    pub sure: i64,
    pub possible: i64,
}

impl Shape {
    /// The shape of a variable, whose width is not known.
    pub const ANY: Self = Self { sure: 1, possible: !0 };

    pub const fn exactly(bits: i64) -> Self {
        Self { sure: bits, possible: bits }
    }

    pub fn with(self, other: Self) -> Self {
        Self { sure: self.sure | other.sure, possible: self.possible | other.possible }
    }
}

/// Shifts to the left, or to the right if `by` is negative.
pub fn shifted(bits: i64, by: i64) -> i64 {
    match by {
        0..64 => bits << by,
        -63..0 => bits >> -by,
        _ => 0,
    }
}
