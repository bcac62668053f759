//! What the `restbus` tables of a bus come to for one message.

use std::collections::BTreeMap;
use std::time::Duration;

use rigd_base::limits;
use rigd_signals::{Message, Page, names};

use crate::tables::{CanConfig, RestbusConfig};

/// The default is a message that no table matches.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declared {
    /// This is `None` if neither the rig file nor the DBC gives one that the rig can keep.
    pub period: Option<Duration>,
    pub autostart: bool,
    /// The index and the bits of each signal that has a start value, with the multiplexers last.
    pub values: Vec<(usize, u64)>,
    /// The pages that are sent in turn.
    pub pages: Vec<Page>,
    /// How many frames an event gives, if the message is not cyclic.
    pub event_frames: Option<u32>,
}

/// The table's key, the key in it, and what is wrong with that.
pub type Wrong<'a> = (&'a str, &'static str, String);

impl RestbusConfig {
    pub(crate) fn admits(&self, message: &Message) -> bool {
        self.node.iter().all(|node| message.is_sent_by(node))
            && !self.all_but.iter().any(|node| message.is_sent_by(node))
    }
}

/// The index of the signal that is typed as `Signal` or `Message.Signal`.
pub(crate) fn signal_in(message: &Message, typed: &str) -> Option<usize> {
    let plain = typed.strip_prefix(&format!("{}.", message.name)).unwrap_or(typed);
    let names = || message.signals.iter().map(|signal| &signal.name);
    let exact = names().position(|name| name == plain);
    exact.or_else(|| names().position(|name| name.eq_ignore_ascii_case(plain)))
}

impl CanConfig {
    /// Each key comes from the closest table that has it. A rig file that has loaded gives no error.
    pub fn restbus_of<'a>(&'a self, message: &Message) -> Result<Declared, Wrong<'a>> {
        let mut tables = names::entries_for(&self.restbus, &message.name);
        tables.retain(|(_, table)| table.admits(message));
        let all = || tables.iter().map(|(_, table)| *table);
        let allowed = limits::SHORTEST_PERIOD..=limits::LONGEST_PERIOD;
        let own = self.restbus.get(&message.name).and_then(|table| table.period);
        let period = own
            .map(|period| period.0)
            .or(message.cycle_time.filter(|period| allowed.contains(period)))
            .or_else(|| all().find_map(|table| Some(table.period?.0)));

        let mut values = BTreeMap::new();
        for (key, table) in tables.iter().rev() {
            for (typed, value) in &table.signals {
                let Some(index) = signal_in(message, typed) else { continue };
                let bits = message.signals[index].bits_for(value);
                values.insert(index, bits.map_err(|error| (*key, "signals", error.to_string()))?);
            }
        }
        let is_event = all().find_map(|table| table.event).unwrap_or(false);
        let listed = tables.iter().find_map(|(key, table)| Some((*key, table.pages.as_ref()?)));
        let mut pages = match (listed, message.outer_multiplexer()) {
            (Some((key, listed)), Some(outer)) => {
                listed_pages(message, outer, listed).map_err(|problem| (key, "pages", problem))?
            }
            _ if tables.is_empty() => Vec::new(),
            _ => message.pages(),
        };
        let is_held_elsewhere =
            |(index, bits): &(usize, u64)| values.get(index).is_some_and(|held| held != bits);
        pages.retain(|page| !is_event && !page.iter().any(is_held_elsewhere));
        let (mut values, multiplexers) = (Vec::from_iter(values), message.multiplexers());
        values.sort_by_key(|(index, _)| multiplexers.contains(index));
        Ok(Declared {
            period,
            autostart: !is_event && all().find_map(|table| table.autostart).unwrap_or(false),
            values,
            pages,
            event_frames: is_event.then(|| all().find_map(|table| table.repeat).unwrap_or(1)),
        })
    }
}

/// A value that has inner pages stands for all of them.
fn listed_pages(message: &Message, outer: usize, listed: &[u64]) -> Result<Vec<Page>, String> {
    let (known, mut pages) = (message.pages(), Vec::new());
    for &bits in listed {
        let signal = &message.signals[outer];
        if bits.unbounded_shr(signal.bit_length()) != 0 {
            return Err(format!("{bits} does not fit into {}", signal.name));
        }
        let inner = Vec::from_iter(known.iter().filter(|page| page[0] == (outer, bits)).cloned());
        pages.extend(if inner.is_empty() { vec![vec![(outer, bits)]] } else { inner });
    }
    Ok(pages)
}
