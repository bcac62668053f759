//! What differs between two stretches of traffic.

use std::collections::BTreeMap;

use rigd_api::ops::{Difference, DifferenceKind, IdStats, SignalStats};
use rigd_base::text::counted;
use rigd_frames::{CanFrame, CanId};
use rigd_signals::catalog::Catalog;

use super::Counted;

/// By this factor a period must differ.
const OTHER_PERIOD: f64 = 1.2;
/// Fewer frames than these show no period.
const FEWEST_FRAMES: u64 = 5;
const CHANGING: &str = "changing";

type Id = (IdStats, Vec<SignalStats>);

/// What tells most comes first. For a bit, that is to be always 0 in one and always 1 in the other.
pub fn differences(here: &Counted, there: &Counted, catalog: &Catalog) -> Vec<Difference> {
    // Two logs of one bus may call it by different names.
    let is_one_bus = here.buses.len() == 1 && there.buses.len() == 1;
    let mut pairs = BTreeMap::<_, [Option<&Id>; 2]>::new();
    for (side, counted) in [here, there].into_iter().enumerate() {
        for id @ (stats, _) in &counted.ids {
            let bus = (!is_one_bus).then_some(&stats.bus);
            pairs.entry((bus, stats.extended, stats.id)).or_default()[side] = Some(id);
        }
    }
    let mut all = Vec::new();
    for pair in pairs.into_values() {
        match pair {
            [Some(here), Some(there)] => {
                all.extend(of_bits(&here.0, &there.0, catalog));
                all.extend(of_signals(here, there));
                all.extend(of_shape(&here.0, &there.0));
            }
            [Some((stats, _)), _] | [_, Some((stats, _))] => {
                let frames = pair.map(|id| counted(id.map_or(0, |id| id.0.count), "frame"));
                all.push(difference(DifferenceKind::Id, stats, frames));
            }
            [None, None] => {}
        }
    }
    all.sort_by_key(|it| (it.kind, it.here == CHANGING || it.there == CHANGING));
    all
}

fn difference(kind: DifferenceKind, of: &IdStats, [here, there]: [String; 2]) -> Difference {
    let (bus, id, extended) = (of.bus.clone(), of.id, of.extended);
    Difference { kind, bus, id, extended, byte: None, bit: None, signal: None, here, there }
}

fn of_bits(here: &IdStats, there: &IdStats, catalog: &Catalog) -> Vec<Difference> {
    let states = |stats: &IdStats| {
        let constant = hex::decode(&stats.constant).unwrap_or_default();
        let state = |(at, &flips): (usize, &u32)| match flips {
            0 => ["0", "1"][usize::from(constant[at / 8] >> (at % 8) & 1)],
            _ => CHANGING,
        };
        Vec::from_iter(stats.flips.iter().enumerate().map(state))
    };
    let pairs = states(here).into_iter().zip(states(there)).enumerate();
    let differing = pairs.filter(|(_, (one, other))| one != other);
    Vec::from_iter(differing.map(|(at, (one, other))| Difference {
        byte: Some(at / 8),
        bit: Some(at % 8),
        signal: signals_at(at, here, catalog),
        ..difference(DifferenceKind::Bit, here, [one, other].map(str::to_owned))
    }))
}

/// The signals that have the bit at this index.
fn signals_at(at: usize, of: &IdStats, catalog: &Catalog) -> Option<String> {
    let database = catalog.of(&of.bus)?;
    let message =
        &database.messages()[database.index_of_id(CanId::as_logged(of.id, of.extended))?];
    let mut data = [0; CanFrame::MAX_LEN];
    data[at / 8] = 1 << (at % 8);
    let covering = message.signals.iter().filter(|signal| signal.read_bits(&data) > Some(0));
    let names = Vec::from_iter(covering.map(|signal| format!("{}.{}", message.name, signal.name)));
    (!names.is_empty()).then(|| names.join(", "))
}

fn of_signals<'a>((stats, here): &'a Id, (_, there): &'a Id) -> impl Iterator<Item = Difference> {
    let range =
        |signal: &SignalStats| signal.min.as_ref()?.as_f64().zip(signal.max.as_ref()?.as_f64());
    let in_words = |signal: &SignalStats| match signal.min.as_ref().zip(signal.max.as_ref()) {
        Some((min, max)) if min == max => min.to_string(),
        Some((min, max)) => format!("{min} to {max}"),
        None => "invalid".to_owned(),
    };
    here.iter().filter_map(move |one| {
        let other = there.iter().find(|other| other.name == one.name)?;
        let differs = match (range(one), range(other)) {
            (Some(a), Some(b)) => a.1 < b.0 || b.1 < a.0 || (a.0 == a.1) != (b.0 == b.1),
            (a, b) => a.is_some() != b.is_some(),
        };
        differs.then(|| Difference {
            signal: Some(one.name.clone()),
            ..difference(DifferenceKind::Signal, stats, [one, other].map(in_words))
        })
    })
}

fn of_shape(here: &IdStats, there: &IdStats) -> impl Iterator<Item = Difference> {
    let bytes = |stats: &IdStats| match stats.lengths {
        [least, most] if least == most => counted(most, "byte"),
        [least, most] => format!("{least} to {most} bytes"),
    };
    let length = (here.lengths != there.lengths)
        .then(|| difference(DifferenceKind::Length, here, [here, there].map(bytes)));
    let period = |stats: &IdStats| stats.period.filter(|_| stats.count >= FEWEST_FRAMES);
    let periods =
        period(here).zip(period(there)).filter(|(a, b)| a.max(*b) > OTHER_PERIOD * a.min(*b));
    let period = periods.map(|(a, b)| {
        difference(
            DifferenceKind::Period,
            here,
            [a, b].map(|period| format!("{:.3} ms", period * 1e3)),
        )
    });
    length.into_iter().chain(period)
}
