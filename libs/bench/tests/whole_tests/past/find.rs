//! The model works out each term anew for each millisecond, from all that came before.

use proptest::prelude::*;
use proptest::test_runner::Config;
use rigd_api::moment::Moment;
use rigd_api::ops::{Find, Matches};
use rigd_bench::past::{Recorded, find};

use super::{Came, END, SNA, World, at_once, millis, moment, source, spans, worlds};

/// `None` is unknown.
type Truth = Option<bool>;

#[derive(Clone, Debug)]
enum Formula {
    Above { id: u32 },
    RareId,
    Panic,
    Not(Box<Self>),
    And(Box<Self>, Box<Self>),
    Or(Box<Self>, Box<Self>),
    For(Box<Self>, i64),
}

/// The moments within one millisecond. The last lasts until the next millisecond.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Part {
    Before,
    Event,
    Over,
    After,
}

const PARTS: [Part; 4] = [Part::Before, Part::Event, Part::Over, Part::After];

fn moments() -> impl Iterator<Item = (i64, Part)> {
    (0..END).flat_map(|ms| PARTS.map(|part| (ms, part)))
}

impl World {
    fn is_lost(&self, resource: &str, now: (i64, Part)) -> bool {
        let lasts = |from, to| {
            (from, Part::Over) <= now
                && now < if from == to { (to, Part::After) } else { (to, Part::Before) }
        };
        self.losses_of(resource).any(|loss| lasts(loss.from, loss.to))
    }

    fn latest(&self, wanted: u32, (ms, part): (i64, Part)) -> Option<(i64, u8)> {
        let mut earlier = self.came.range(..ms + i64::from(part != Part::Before)).rev();
        earlier.find_map(|(&time, came)| match came {
            Came::Frame { id, data } if *id == wanted => Some((time, data[0])),
            _ => None,
        })
    }

    fn is_above(&self, id: u32, now: (i64, Part)) -> Truth {
        let (time, value) = self.latest(id, now)?;
        let is_fresh = now < (time + stale_after(id), Part::After);
        let has_gap_since =
            self.losses_of("can0").any(|loss| (loss.from, Part::Over) <= now && loss.to > time);
        (value != SNA && is_fresh && (!has_gap_since || now == (time, Part::Event)))
            .then_some(value > 50)
    }

    fn comes(&self, resource: &str, wanted: Came, now: (i64, Part)) -> Truth {
        let has_come = now.1 == Part::Event && self.came.get(&now.0) == Some(&wanted);
        (has_come || !self.is_lost(resource, now)).then_some(has_come)
    }
}

const fn stale_after(id: u32) -> i64 {
    if id == 1 { 36 } else { 60 }
}

impl Formula {
    fn text(&self) -> String {
        match self {
            Self::Above { id } => format!("{} > 50", if *id == 1 { "X" } else { "Y" }),
            Self::RareId => "id 0x3".to_owned(),
            Self::Panic => "tty ~ panic".to_owned(),
            Self::Not(part) => format!("not ({})", part.text()),
            Self::And(one, other) => format!("({}) and ({})", one.text(), other.text()),
            Self::Or(one, other) => format!("({}) or ({})", one.text(), other.text()),
            Self::For(part, ms) => format!("({}) for {ms}ms", part.text()),
        }
    }

    fn terms(&self) -> Vec<&Self> {
        match self {
            Self::Not(part) | Self::For(part, _) => part.terms(),
            Self::And(one, other) | Self::Or(one, other) => [one.terms(), other.terms()].concat(),
            term => vec![term],
        }
    }

    /// Its truth at each of the [`moments`].
    fn truths(&self, world: &World) -> Vec<Truth> {
        let joined = |one: &Self, other: &Self, decisive: bool| {
            let pairs = one.truths(world).into_iter().zip(other.truths(world));
            Vec::from_iter(pairs.map(|(a, b)| {
                if [a, b].contains(&Some(decisive)) { Some(decisive) } else { a.and(b) }
            }))
        };
        match self {
            Self::Above { id } => moments().map(|now| world.is_above(*id, now)).collect(),
            Self::RareId => moments()
                .map(|now| world.comes("can0", Came::Frame { id: 3, data: [0, 0] }, now))
                .collect(),
            Self::Panic => moments().map(|now| world.comes("tty", Came::Panic, now)).collect(),
            Self::Not(part) => {
                part.truths(world).into_iter().map(|truth| truth.map(|it| !it)).collect()
            }
            Self::And(one, other) => joined(one, other, false),
            Self::Or(one, other) => joined(one, other, true),
            Self::For(part, length) => {
                let truths = part.truths(world);
                let lasted = |(index, (ms, _)): (usize, (i64, Part))| {
                    let window = &truths[(4 * (ms - length) + 3).max(0) as usize..=index];
                    let is_whole = ms >= *length && window.iter().all(|truth| *truth == Some(true));
                    if window.contains(&Some(false)) {
                        Some(false)
                    } else {
                        is_whole.then_some(true)
                    }
                };
                moments().enumerate().map(lasted).collect()
            }
        }
    }
}

/// Each time throughout which the truth is the same. One that a stopped signal ends is cut back to
/// that signal's last frame, or to any later change that was seen.
fn phases(formula: &Formula, world: &World, (from, to): (i64, i64)) -> Vec<(i64, i64, Truth)> {
    let truths = formula.truths(world);
    let terms = Vec::from_iter(formula.terms().into_iter().map(|term| (term, term.truths(world))));
    let (mut starts, mut known_until) = (vec![(from, truths[4 * from as usize])], 0);
    for (index, now @ (ms, part)) in moments().enumerate().skip(1) {
        let changed = Vec::from_iter(terms.iter().filter(|(_, all)| all[index] != all[index - 1]));
        let is_new = truths[index] != truths[index - 1];
        let stopped =
            changed.iter().filter(|_| part == Part::After).filter_map(|(term, _)| match term {
                Formula::Above { id } => Some(world.latest(*id, now)?.0),
                _ => None,
            });
        let stopped = stopped.max();
        match stopped {
            Some(last_frame) => known_until = last_frame.max(known_until),
            None if is_new || !changed.is_empty() => known_until = ms,
            None => {}
        }
        if is_new && now > (from, Part::Before) && known_until < to {
            // What became true only after a signal's last frame was never seen to be so.
            let (began, truth) = starts.last_mut().unwrap();
            if stopped.is_some_and(|last_frame| last_frame < *began && known_until <= *began) {
                truth.take_if(|is_true| *is_true);
            }
            starts.push((known_until.max(from), truths[index]));
        }
    }
    let ends = starts.iter().skip(1).map(|start| start.0).chain([to]);
    let mut phases =
        Vec::from_iter(starts.iter().zip(ends).map(|(&(from, truth), to)| (from, to, truth)));
    if phases[0].0 == phases[0].1 {
        phases.remove(0);
    }
    phases
}

fn formulas() -> impl Strategy<Value = Formula> {
    let term = prop_oneof![
        3 => Just(Formula::Above { id: 1 }),
        3 => Just(Formula::Above { id: 2 }),
        1 => Just(Formula::RareId),
        1 => Just(Formula::Panic),
    ];
    term.prop_recursive(2, 4, 2, |part| {
        let pair =
            (part.clone(), part.clone()).prop_map(|(one, other)| (Box::new(one), Box::new(other)));
        prop_oneof![
            part.prop_map(|part| Formula::Not(Box::new(part))),
            pair.clone().prop_map(|(one, other)| Formula::And(one, other)),
            pair.prop_map(|(one, other)| Formula::Or(one, other)),
        ]
    })
}

/// Returns `None` for a condition that is refused because it could never hold.
fn ask(
    world: &World,
    condition: &str,
    from: Option<Moment>,
    to: i64,
    limit: usize,
) -> Option<Matches> {
    let request = Find {
        condition: condition.to_owned(),
        from,
        to: moment(to),
        around: None,
        limit: Some(limit),
    };
    match at_once(find(&request, &source(&Recorded(&world.bench(limit))))) {
        Ok(found) => Some(found),
        Err(failure)
            if failure.summary.contains("a frame or a text lasts")
                || failure.summary.contains("one instant") =>
        {
            None
        }
        Err(failure) => panic!("{failure}"),
    }
}

fn spans_of(found: &Matches) -> Vec<(i64, i64)> {
    found.matches.iter().map(|held| (millis(held.from), millis(held.to))).collect()
}

fn check(
    formula: &Formula,
    least: i64,
    world: &World,
    span: (i64, i64),
) -> Result<(), TestCaseError> {
    let text =
        if least > 0 { format!("({}) for {least}ms", formula.text()) } else { formula.text() };
    let Some(found) = ask(world, &text, moment(span.0), span.1, 1000) else { return Ok(()) };
    let phases = phases(formula, world, span);
    let held = phases.iter().filter(|(from, to, truth)| *truth == Some(true) && to - from >= least);
    prop_assert_eq!(
        spans_of(&found),
        Vec::from_iter(held.map(|phase| (phase.0, phase.1))),
        "{}",
        text
    );
    prop_assert_eq!(found.count, found.matches.len() as u64);

    // Whatever unknown time could hide a match is told, and no other.
    let runs = phases.split(|phase| phase.2 == Some(false));
    let long_enough =
        runs.filter(|run| !run.is_empty() && run[run.len() - 1].1 - run[0].0 >= least);
    let unknown = long_enough.flatten().filter(|phase| phase.2.is_none());
    let mut expected = Vec::from_iter(unknown.flat_map(|phase| phase.0..phase.1));
    let told =
        Vec::from_iter(found.unknown.iter().flat_map(|span| millis(span.from)..millis(span.to)));
    // The wait for the first frame of a signal is no news.
    let first = phases[0];
    let has_come = |id| {
        world
            .latest(id, (span.0, Part::Before))
            .is_some_and(|(time, _)| time >= span.0 - stale_after(id))
    };
    let is_awaited =
        formula.terms().iter().any(|term| matches!(term, Formula::Above { id } if !has_come(*id)));
    if is_awaited && first.2.is_none() && first.1 - first.0 <= 100 && !told.contains(&first.0) {
        expected.retain(|ms| *ms >= first.1);
    }
    prop_assert_eq!(told, expected, "{}", text);

    let resources = formula
        .terms()
        .into_iter()
        .map(|term| if matches!(term, Formula::Panic) { "tty" } else { "can0" });
    let mut losses = resources.flat_map(|resource| world.losses_of(resource));
    prop_assert_eq!(
        !found.gaps.is_empty(),
        losses.any(|loss| loss.from < span.1 && loss.to > span.0)
    );
    Ok(())
}

proptest! {
    #![proptest_config(Config { cases: 200, ..crate::seeded() })]

    #[test]
    fn it_finds_what_a_plain_scan_finds(
        formula in formulas(),
        least in prop_oneof![Just(0), 1..120_i64],
        world in worlds(),
        span in spans(),
    ) {
        check(&formula, least, &world, span)?;
    }

    #[test]
    fn an_inner_duration_holds_from_when_it_is_reached(
        (id, quarters) in (1..3_u32, 0..20_i64),
        other in formulas(),
        is_negated: bool,
        world in worlds(),
    ) {
        let lasting = Formula::For(Box::new(Formula::Above { id }), 4 * quarters + 2);
        let lasting = if is_negated { Formula::Not(Box::new(lasting)) } else { lasting };
        check(&Formula::And(Box::new(lasting), Box::new(other)), 0, &world, (0, END))?;
    }

    #[test]
    fn pages_list_each_match_once(formula in formulas(), limit in 1..4_usize, world in worlds()) {
        let Some(all) = ask(&world, &formula.text(), None, END, 1000) else { return Ok(()) };
        let (mut listed, mut from) = (Vec::new(), moment(0));
        while from.is_some() {
            let page = ask(&world, &formula.text(), from, END, limit).unwrap();
            listed.extend(spans_of(&page));
            from = page.next;
            prop_assert!(listed.len() <= all.matches.len(), "{listed:?}");
        }
        prop_assert_eq!(listed, spans_of(&all), "{}", formula.text());
    }
}
