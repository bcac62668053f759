//! An allocator that counts, and giving freed memory back to the system.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// It has no destructor, so using it never allocates.
    static OF_THIS_THREAD: Cell<isize> = const { Cell::new(0) };
}

/// The system's allocator, with a count of what is in use.
pub struct Counting;

#[inline]
fn count(change: isize) {
    OF_THIS_THREAD.set(OF_THIS_THREAD.get().wrapping_add(change));
    let change = change.cast_unsigned();
    let in_use = IN_USE.fetch_add(change, Relaxed).wrapping_add(change);
    if in_use > PEAK.load(Relaxed) {
        PEAK.store(in_use, Relaxed);
    }
}

/// What a block takes with the allocator's header and rounding. For the many small blocks of parsed
/// JSON or YAML, that is much more than was asked for.
#[inline]
const fn footprint(size: usize) -> isize {
    let rounded = size.wrapping_add(8 + 15) & !15;
    if rounded < 32 { 32 } else { rounded.cast_signed() }
}

#[inline]
fn counted(memory: *mut u8, change: isize) -> *mut u8 {
    if !memory.is_null() {
        count(change);
    }
    memory
}

// SAFETY: every call is passed on to `System` as it is, and counting neither allocates nor panics.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller keeps the same contract.
        counted(unsafe { System.alloc(layout) }, footprint(layout.size()))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        counted(unsafe { System.alloc_zeroed(layout) }, footprint(layout.size()))
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let change = footprint(size).wrapping_sub(footprint(layout.size()));
        // SAFETY: as above.
        counted(unsafe { System.realloc(memory, layout, size) }, change)
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        count(-footprint(layout.size()));
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

/// The bytes that [`Counting`] has handed out and not got back.
pub fn in_use() -> usize {
    IN_USE.load(Relaxed)
}

/// The bytes that the calling thread has allocated, less those that it has freed.
pub fn of_this_thread() -> isize {
    OF_THIS_THREAD.get()
}

/// By how many bytes the use has fallen from its peak since the last [`trim`].
pub fn freed() -> usize {
    PEAK.load(Relaxed).saturating_sub(in_use())
}

/// Keeps glibc from holding on to freed memory. By default it raises its thresholds to the largest
/// block that it has seen, and then each thread's arena keeps up to 64 MiB that [`trim`] cannot reach.
pub fn keep_small() {
    #[cfg(target_env = "gnu")]
    // SAFETY: these only set parameters of the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 512 << 10);
        libc::mallopt(libc::M_MXFAST, 0);
        libc::mallopt(libc::M_ARENA_MAX, 4);
    }
}

/// Gives the free pages of the heap back to the system. It can take some milliseconds.
pub fn trim() {
    PEAK.store(in_use(), Relaxed);
    #[cfg(target_env = "gnu")]
    // SAFETY: it releases only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
