//! Prints the best of 15 times in which a DBC loads, in milliseconds.

use std::error::Error;
use std::time::{Duration, Instant};

use rigd_signals::Database;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: load FILE.dbc")?;
    let mut best = Duration::MAX;
    for _ in 0..15 {
        let start = Instant::now();
        let loaded = Database::load(&[&path]).map_err(|error| error.to_string())?;
        best = best.min(start.elapsed());
        std::hint::black_box(loaded);
    }
    println!("{:.3}", best.as_secs_f64() * 1e3);
    Ok(())
}
