//! What receiving and storing a frame costs. In the guest, a nanosecond is one instruction.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use anyhow::{Context, ensure};
use rigd_testkit::Process;

use crate::figure::{Figure, Target, Unit};
use crate::guest::{Receiver, Sender};

const BUSES: &[&str] = &["vcan0"];
const FULL_RATE: u32 = 8000;
const RATES: [u32; 2] = [FULL_RATE, 1000];
/// At the full rate this fills the timeline's memory, so that start-up is over.
const WARM_UP: Duration = Duration::from_secs(12);
const AFTER_CHANGE_OF_RATE: Duration = Duration::from_millis(1500);
/// Eight of the recorder's syncs.
const WINDOW: Duration = Duration::from_millis(7500);

/// Instructions per frame, in user space and in the kernel.
struct Cost {
    rate: f64,
    /// By the name of the thread.
    threads: BTreeMap<String, f64>,
    /// On vcan the kernel delivers a frame within `send`, so this grows with a receiver too.
    sender: f64,
}

impl Cost {
    fn receiver(&self) -> f64 {
        self.threads.values().sum()
    }

    fn describe(&self) -> String {
        let threads = self.threads.iter().map(|(name, cost)| format!("{name} {cost:.0}"));
        format!("at {:.0} frames/s: {}", self.rate, threads.collect::<Vec<_>>().join(", "))
    }
}

pub fn measure() -> anyhow::Result<Vec<Figure>> {
    let mut unheard = Sender::open(BUSES)?;
    let alone = [cost_at(RATES[0], &mut unheard, None)?, cost_at(RATES[1], &mut unheard, None)?];
    let candump = costs_of(Receiver::candump(BUSES)?, Sender::open(BUSES)?)?;
    let mut figures = Vec::new();
    for (path, times_fewer) in [("packet_ring", 10.0), ("recvmmsg", 2.5)] {
        let rigd = costs_of(Receiver::rigd(BUSES, path)?, Sender::open(BUSES)?)?;
        for (index, rate) in RATES.into_iter().enumerate() {
            let (ours, theirs) = (&rigd[index], &candump[index]);
            let figure = |what: String, count: &dyn Fn(&Cost) -> f64| {
                Figure::new(what, Unit::Instructions, count(ours), ("candump -l", count(theirs)))
            };
            let with_delivery = |cost: &Cost| cost.receiver() + cost.sender - alone[index].sender;
            figures.extend([
                figure(format!("{path}, {rate} frames/s"), &Cost::receiver)
                    .note(format!("{}; {}", ours.describe(), theirs.describe()))
                    .target((rate == FULL_RATE).then_some(Target::TimesFewer(times_fewer))),
                figure(format!("{path}, {rate} frames/s, with delivery"), &with_delivery),
            ]);
        }
    }
    let noisy = costs_of(Receiver::rigd(BUSES, "packet_ring")?, Sender::open(BUSES)?.with_noise())?;
    let what = format!("packet_ring, {FULL_RATE} frames/s of random bytes");
    let peer = ("candump -l", candump[0].receiver());
    figures.push(
        Figure::new(what, Unit::Instructions, noisy[0].receiver(), peer).note(noisy[0].describe()),
    );
    Ok(figures)
}

fn costs_of(receiver: Receiver, mut sender: Sender) -> anyhow::Result<Vec<Cost>> {
    sender.send(FULL_RATE, WARM_UP)?;
    let costs = RATES.into_iter().map(|rate| cost_at(rate, &mut sender, Some(receiver.process())));
    let costs = costs.collect::<anyhow::Result<_>>()?;
    sender.finish(receiver)?;
    Ok(costs)
}

fn cost_at(rate: u32, sender: &mut Sender, receiver: Option<&Process>) -> anyhow::Result<Cost> {
    sender.send(rate, AFTER_CHANGE_OF_RATE)?;
    let frames = f64::from(rate) * WINDOW.as_secs_f64();
    let (before, sender_before) = (by_thread(receiver)?, instructions("/proc/thread-self")?);
    let rate = sender.send(rate, WINDOW)?;
    let (sender_after, mut threads) = (instructions("/proc/thread-self")?, by_thread(receiver)?);
    for (name, count) in &mut threads {
        *count = (*count - before.get(name).unwrap_or(&0.0)) / frames;
    }
    ensure!(before.keys().eq(threads.keys()), "threads came or went during the count");
    Ok(Cost { rate, threads, sender: (sender_after - sender_before) / frames })
}

fn by_thread(process: Option<&Process>) -> anyhow::Result<BTreeMap<String, f64>> {
    let mut counts = BTreeMap::new();
    let Some(process) = process else { return Ok(counts) };
    for thread in process.thread_ids() {
        let folder = format!("/proc/{}/task/{thread}", process.id());
        let name = fs::read_to_string(format!("{folder}/comm"))?.trim().to_owned();
        *counts.entry(name).or_default() += instructions(&folder)?;
    }
    Ok(counts)
}

fn instructions(thread_folder: &str) -> anyhow::Result<f64> {
    let fields = fs::read_to_string(format!("{thread_folder}/schedstat"))?;
    Ok(fields.split(' ').next().context("schedstat is empty")?.parse()?)
}
