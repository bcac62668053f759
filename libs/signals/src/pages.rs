//! The pages of a multiplexed message.

use std::collections::BTreeSet;

use crate::Message;

/// The index and the bits of each multiplexer that selects a page, from the outermost.
pub type Page = Vec<(usize, u64)>;

impl Message {
    /// The indices of the signals that select others.
    pub fn multiplexers(&self) -> BTreeSet<usize> {
        let selectors = self.signals.iter().filter_map(|signal| signal.selector.as_ref());
        selectors.map(|selector| selector.multiplexer).collect()
    }

    /// The first multiplexer that every frame has.
    pub fn outer_multiplexer(&self) -> Option<usize> {
        self.multiplexers().into_iter().find(|&index| self.signals[index].selector.is_none())
    }

    /// Pages that together have every signal. A range of values gives one page.
    pub fn pages(&self) -> Vec<Page> {
        let mut pages = BTreeSet::new();
        for signal in &self.signals {
            let Some(own) = &signal.selector else { continue };
            let outer = self.selectors(signal).skip(1).filter_map(|selector| {
                Some((selector.multiplexer, *selector.values.first()?.start()))
            });
            let mut outer = Page::from_iter(outer);
            outer.reverse();
            for range in &own.values {
                pages.insert([&outer[..], &[(own.multiplexer, *range.start())]].concat());
            }
        }
        let mut pages = Vec::from_iter(pages.into_iter().rev());
        // A page that has inner pages is sent with each of them.
        pages.dedup_by(|page, longer| longer.starts_with(page));
        pages.reverse();
        pages
    }
}
