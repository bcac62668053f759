//! Counting the bytes that a reader has taken.

use std::cell::Cell;
use std::io::{self, Read};
use std::rc::Rc;

pub(crate) type Count = Rc<Cell<u64>>;

/// Counts bytes for someone who has given the input away.
pub(crate) struct Counted<R> {
    input: R,
    count: Count,
}

impl<R> Counted<R> {
    pub fn new(input: R) -> (Self, Count) {
        let count = Count::default();
        (Self { input, count: count.clone() }, count)
    }
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.count.set(self.count.get() + count as u64);
        Ok(count)
    }
}
