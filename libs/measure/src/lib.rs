//! Specifications, limits, sweeps and yield.
