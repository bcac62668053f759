use std::thread;
use std::time::{Duration, Instant};

/// How long anything may take. Only a failing test waits this long, so it allows for an emulated
/// CPU on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `probe` gives a value. `what` completes the sentence "timed out waiting for …".
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        let waited = start.elapsed();
        assert!(waited < PATIENCE, "timed out waiting for {what}");
        thread::sleep((waited / 4).clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}
