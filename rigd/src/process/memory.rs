//! Measuring the daemon's memory for its budget, and giving back what calls have used.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rigd_base::memory::{self, Gauge};
use rigd_timeline::Memory;
use rt_core::heap;

use crate::hw::{Hardware, off_thread};

const LOOK_EVERY: Duration = Duration::from_millis(200);
/// The heap is trimmed once this many bytes have been freed.
const WORTH_TRIMMING: usize = 3 << 20;
/// When this many bytes have been freed at once and a calm has followed, the code that those calls
/// have brought in is given back too, and so are the pages between the events that they have left.
const BURST: usize = 16 << 20;
const CALM: Duration = Duration::from_secs(20);
/// The most that the ring of a real bus or port takes.
const RING_BYTES: usize = 1 << 20;

pub fn start_measuring() {
    heap::keep_small();
    memory::install(Gauge { in_use: heap::in_use, of_this_thread: heap::of_this_thread });
}

/// Keeps the budget in step with the rig, and trims the heap, for ever.
pub async fn follow(hw: &Hardware) {
    let mut last_burst = None;
    loop {
        memory::set_budget(hw.setup().file.limits.memory);
        let rings = hw.setup().file.resources().count() * RING_BYTES;
        let events = hw.timeline.memory().lock().bytes();
        memory::set_apart(rings + events as usize);
        if heap::freed() > BURST {
            last_burst = Some(Instant::now());
        } else if last_burst.take_if(|time| time.elapsed() > CALM).is_some() {
            let events = Arc::clone(hw.timeline.memory());
            off_thread(move || Memory::repack(&events)).await;
            off_thread(heap::trim).await;
            off_thread(rt_core::unmap_program_pages).await;
        }
        if heap::freed() > WORTH_TRIMMING {
            off_thread(heap::trim).await;
        }
        tokio::time::sleep(LOOK_EVERY).await;
    }
}
