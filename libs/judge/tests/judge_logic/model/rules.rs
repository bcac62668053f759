//! The rules on evidence, written down plainly. Times are in milliseconds from the start.

use proptest::prelude::*;
use rigd_api::ops::Verdict::{self, Error, Fail, Pass};
use serde_json::{Value, json};

use super::device::{Device, Frame, SNA};

const THREE_PERIODS: i64 = 30;

#[derive(Clone, Copy, Debug)]
pub enum Rule {
    Within { not_before: Option<i64> },
    Holds { after_arrival: bool },
    Never,
    Silence { may_begin_late: bool },
}

#[derive(Clone, Copy, Debug)]
pub enum Values {
    High,
    Low,
    Sna,
}

/// An expectation.
#[derive(Clone, Copy, Debug)]
pub struct Wish {
    pub rule: Rule,
    pub values: Values,
    pub within: i64,
    pub length: i64,
    pub own: bool,
    pub invalid: bool,
    pub max_interval: Option<i64>,
}

pub fn wish() -> impl Strategy<Value = Wish> {
    let rule = prop_oneof![
        prop::option::of(1..20_i64).prop_map(|not_before| Rule::Within { not_before }),
        any::<bool>().prop_map(|after_arrival| Rule::Holds { after_arrival }),
        Just(Rule::Never),
        any::<bool>().prop_map(|may_begin_late| Rule::Silence { may_begin_late }),
    ];
    let values = prop::sample::select(vec![Values::High, Values::High, Values::Low, Values::Sna]);
    let rarely = || prop::bool::weighted(0.2);
    let max_interval = prop::option::weighted(0.2, 9..60_i64);
    (rule, values, 20..200_i64, 10..150_i64, rarely(), rarely(), max_interval).prop_map(
        |(rule, values, within, length, own, invalid, max_interval)| Wish {
            rule,
            values,
            within,
            length,
            own,
            invalid,
            max_interval,
        },
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Counter {
    Follows,
    Wrong,
    Unknown,
}

fn counter_of(frames: &[Frame], index: usize) -> Counter {
    let frame = frames[index];
    let is_whole = |frame: &Frame| frame.has_its_checksum && !frame.is_short;
    let before = frames[..index].iter().rfind(|before| before.is_own == frame.is_own);
    let Some(before) = before.filter(|before| is_whole(before) && is_whole(&frame)) else {
        return Counter::Unknown;
    };
    let may_have_restarted =
        frame.ms - before.ms > THREE_PERIODS && before.counter != frame.counter;
    if (before.counter + 1) % 16 == frame.counter {
        Counter::Follows
    } else if before.ms < 0 || may_have_restarted {
        Counter::Unknown
    } else {
        Counter::Wrong
    }
}

/// What a wish makes of a device.
struct View<'a> {
    wish: &'a Wish,
    is_declared: bool,
    /// The frames that count.
    frames: Vec<Frame>,
}

impl View<'_> {
    fn is_checked(&self) -> bool {
        self.is_declared && !self.wish.invalid
    }

    fn is_valid(&self, index: usize) -> bool {
        let frame = self.frames[index];
        let is_protected =
            frame.has_its_checksum && counter_of(&self.frames, index) != Counter::Wrong;
        let is_named = self.wish.invalid || matches!(self.wish.values, Values::Sna);
        !frame.is_short && (is_protected || !self.is_checked()) && (frame.level != SNA || is_named)
    }

    fn matches(&self, index: usize) -> bool {
        let level = self.frames[index].level;
        self.is_valid(index)
            && match self.wish.values {
                Values::High => level >= 75,
                Values::Low => level <= 20,
                Values::Sna => level == SNA,
            }
    }

    /// Whether only the next frame shows that this one's counter does not run.
    fn is_taken_back(&self, index: usize) -> bool {
        let is_soon = |next: &Frame| next.ms - self.frames[index].ms <= THREE_PERIODS;
        self.is_checked()
            && counter_of(&self.frames, index) == Counter::Unknown
            && self.frames.get(index + 1).is_some_and(is_soon)
            && counter_of(&self.frames, index + 1) == Counter::Wrong
    }

    fn between(&self, from: i64, to: i64) -> Vec<usize> {
        (0..self.frames.len())
            .filter(|&index| (from..=to).contains(&self.frames[index].ms))
            .collect()
    }

    /// The longest pause after the first `count` frames.
    fn longest_pause(&self, count: usize) -> i64 {
        let intervals = self.frames[..count].windows(2).rev().map(|pair| pair[1].ms - pair[0].ms);
        let mut intervals = Vec::from_iter(intervals.take(32));
        intervals.sort_by(|a, b| b.cmp(a));
        let seen = || intervals[intervals.len().div_ceil(8)];
        let usual = || if self.is_declared { THREE_PERIODS } else { (3 * seen()).max(20) };
        self.wish.max_interval.unwrap_or_else(usual)
    }

    fn keeps_coming(&self, from: i64, to: i64) -> bool {
        let first = self.frames.partition_point(|frame| frame.ms < from);
        let last = self.frames.partition_point(|frame| frame.ms <= to);
        (first..=last).all(|index| {
            let before = index.checked_sub(1).map(|before| self.frames[before].ms);
            let next = if index == last { to } else { self.frames[index].ms };
            let longest = self.longest_pause(index);
            let is_booting = before.is_none_or(|before| from - before > longest);
            let longest = match self.wish.max_interval {
                None if is_booting => longest.max(100),
                _ => longest,
            };
            next - before.unwrap_or(from).max(from) <= longest
        })
    }

    fn holds_from(&self, from: i64) -> Verdict {
        let to = from + self.wish.length;
        let window = self.between(from, to);
        let is_right = !window.is_empty() && window.iter().all(|&index| self.matches(index));
        if is_right && self.keeps_coming(from, to) { Pass } else { Fail }
    }
}

impl Wish {
    pub fn arguments(&self, message: &str) -> Value {
        let ms = |ms: i64| format!("{ms}ms");
        let (within, length) = (ms(self.within), ms(self.length));
        let max_interval = self.max_interval.map(ms);
        let mut arguments = match self.rule {
            Rule::Within { not_before } => {
                json!({"within": within, "not_before": not_before.map(ms)})
            }
            Rule::Holds { after_arrival } => json!({
                "holds": length, "within": after_arrival.then_some(within), "max_interval": max_interval,
            }),
            Rule::Never => json!({"never": length, "max_interval": max_interval}),
            Rule::Silence { may_begin_late } => {
                let within = may_begin_late.then_some(within);
                return json!({"message": message, "silence": length, "within": within, "own": self.own});
            }
        };
        let (key, value) = match self.values {
            Values::High => ("min", 75),
            Values::Low => ("max", 20),
            Values::Sna => ("equals", SNA),
        };
        arguments[key] = value.into();
        arguments["signal"] = format!("{message}.Level").into();
        (arguments["own"], arguments["invalid"]) = (self.own.into(), self.invalid.into());
        arguments
    }

    pub fn verdict(&self, device: &Device) -> Verdict {
        let mut frames = device.frames.clone();
        frames.retain(|frame| self.own || !frame.is_own);
        let is_silence = matches!(self.rule, Rule::Silence { .. });
        // Even on request, a frame that ends before the signal has no value of it.
        frames.retain(|frame| is_silence || !(self.invalid && frame.is_short));
        let view = View { wish: self, is_declared: device.is_declared, frames };
        let mut arrivals =
            view.between(0, self.within).into_iter().filter(|&index| view.matches(index));
        let time = |index: usize| view.frames[index].ms;
        match self.rule {
            Rule::Within { not_before } => match arrivals.find(|&index| !view.is_taken_back(index))
            {
                Some(index) if time(index) >= not_before.unwrap_or(0) => Pass,
                _ => Fail,
            },
            Rule::Holds { after_arrival: false } => view.holds_from(0),
            Rule::Holds { after_arrival: true } => {
                arrivals.next().map_or(Fail, |index| view.holds_from(time(index)))
            }
            Rule::Never => {
                let window = view.between(0, self.length);
                let has_come = window.iter().any(|&index| view.matches(index));
                if has_come || window.is_empty() || !view.keeps_coming(0, self.length) {
                    Fail
                } else if window.iter().all(|&index| view.is_valid(index)) {
                    Pass
                } else {
                    Error
                }
            }
            Rule::Silence { may_begin_late } => {
                let early = view.between(0, if may_begin_late { self.within } else { -1 });
                let mut beginnings =
                    [0].into_iter().chain(early.into_iter().map(|index| time(index) + 1));
                let is_silent =
                    |from: i64| view.between(from, (from - 1).max(0) + self.length).is_empty();
                if beginnings.any(is_silent) { Pass } else { Fail }
            }
        }
    }
}
