//! Computed numbers, as people would write them.

/// Takes the dust of binary arithmetic off a computed number, so that 10 - 0.4 is 9.6.
pub fn tidy(number: f64) -> f64 {
    format!("{number:.12e}").parse().unwrap_or(number)
}
