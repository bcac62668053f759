//! Values that change with time.

use std::f64::consts::TAU;
use std::time::Duration;

use rigd_api::ops::Waveform;
use rigd_base::values::Span;

/// The value of `wave` in the frame that has `frames` before it, `elapsed` after the wave began.
pub fn value_at(wave: &Waveform, elapsed: Duration, frames: u64) -> f64 {
    let nanos = |span: &Span| span.0.as_nanos().max(1);
    let phase = |period| (elapsed.as_nanos() % nanos(period)) as f64 / nanos(period) as f64;
    let between = |from: f64, to: f64, part: f64| from * (1.0 - part) + to * part;
    match wave {
        // A ramp or steps that do not repeat stay at their last value.
        Waveform::Ramp { to, over, repeat: false, .. } if elapsed >= over.0 => *to,
        Waveform::Ramp { from, to, over, .. } => between(*from, *to, phase(over)),
        Waveform::Steps { values, every, repeat } => {
            let (step, count) = (elapsed.as_nanos() / nanos(every), values.len().max(1) as u128);
            let index = if *repeat { step % count } else { step.min(count - 1) };
            values.get(index as usize).copied().unwrap_or(f64::NAN)
        }
        // A sine begins halfway, rising.
        Waveform::Sine { min, max, period } => {
            between(*min, *max, (1.0 + (TAU * phase(period)).sin()) / 2.0)
        }
        // Noise is uniform, with a new value for each frame.
        Waveform::Noise { min, max, seed } => {
            between(*min, *max, (random(*seed, frames) >> 11) as f64 / (1_u64 << 53) as f64)
        }
    }
}

/// Number `index` of SplitMix64. It is spelled out because a seed must give the same values in
/// every version.
pub const fn random(seed: u64, index: u64) -> u64 {
    let mut mixed = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    mixed = (mixed ^ mixed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ mixed >> 31
}
