//! What a database defines twice or by halves. It is decoded by a guess, but never judged by one.

use crate::{Message, Signal};

impl Message {
    /// Why `signal`, which is one of its own, is decoded by a guess.
    pub fn doubt_about<'a>(&'a self, signal: &'a Signal) -> Option<&'a String> {
        let multiplexers =
            self.selectors(signal).map(|selector| &self.signals[selector.multiplexer]);
        let of_signals =
            || [signal].into_iter().chain(multiplexers).find_map(|one| one.doubt.as_ref());
        self.doubt.as_ref().or_else(of_signals)
    }

    /// Takes note that it has taken the place of `earlier`, which has the same id. Two files often
    /// describe one message, and what they agree on is in no doubt.
    pub(crate) fn doubt_for(&mut self, earlier: &Self) {
        if earlier.name != self.name {
            let (id, first, second) = (self.id, &earlier.name, &self.name);
            self.doubt = Some(format!("the DBC gives the id 0x{id} to both {first} and {second}"));
            return;
        }
        self.doubt.clone_from(&earlier.doubt);
        for signal in &mut self.signals {
            let twin = earlier.signals.iter().find(|twin| twin.name == signal.name);
            if !twin.is_some_and(|twin| twin.doubt.is_none() && twin.is_laid_out_as(signal)) {
                let doubt = format!("the DBC has {} twice, and the two differ in this", self.name);
                signal.doubt.get_or_insert(doubt);
            }
        }
    }
}

impl Signal {
    pub(crate) fn is_laid_out_as(&self, other: &Self) -> bool {
        let pages =
            |signal: &Self| signal.selector.as_ref().map(|selector| selector.values.clone());
        self.field == other.field && self.scale == other.scale && pages(self) == pages(other)
    }
}
