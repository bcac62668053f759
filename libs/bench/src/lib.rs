//! The operations that run on both a live and a simulated bench.

pub mod lens;
