//! A bench on a fresh instance of a virtual rig, with a clock that jumps to whatever is due next.

use std::collections::VecDeque;
use std::time::Duration;

use rigd_api::mutation::Mutation;
use rigd_api::ops::{Expect, Measure, PythonCall, Request};
use rigd_api::rig::RigFile;
use rigd_api::runs::{Evidence, StepResult};
use rigd_base::{Failure, Reply};
use rigd_bench::lens::Lens;
use rigd_frames::{Body, Event, Gap, GapCause, MonoTime, Name, Seq, WallOffset, WallTime};
use rigd_judge::anchors::{Anchors, start_from};
use rigd_judge::expect::{Expectation, Judge, Start};
use rigd_judge::sampler::Sampler;
use rigd_measure::Reading;
use rigd_sim::simulation::{self, Simulation};

use crate::bench::{Bench, Captures, Limit, PythonOutcome, Stop};
use crate::evidence::{Collector, signals_named_by};
use crate::plan::{Action, Plan, Suite, Test};

/// The most that the clock moves between two looks at whether the run was cancelled.
const SLICE: Duration = Duration::from_millis(250);
/// How far back an expectation can look. A look further back meets a gap.
const HELD_EVENTS: usize = 100_000;
/// A point of a sweep that passes with fewer leaves no capture: the file would take longer than it.
const DEFERRED_EVENTS: usize = 4096;

/// Why the plan cannot run on the simulated clock.
pub fn why_not(plan: &Plan) -> Option<String> {
    let of_rig = plan.suites.iter().find_map(|suite| simulation::check_fitness(&suite.rig).err());
    of_rig.map(|failure| failure.summary).or_else(|| {
        plan.selected_steps().find_map(|step| match &step.action {
            Action::Call(request)
                if matches!(**request, Request::Expect(_) | Request::Measure(_)) =>
            {
                None
            }
            Action::Call(request) if simulation::is_simulated(request) => None,
            Action::Call(request) => {
                Some(format!("{} at {} is not simulated", request.spec().name, step.place))
            }
            Action::Sleep(_) => None,
            Action::Python(_) => Some(format!("the Python test at {} keeps real time", step.place)),
        })
    })
}

pub struct SimulatedBench<'plan, C, F> {
    /// From the first suite on.
    running: Option<(&'plan Suite, Simulation<'plan>)>,
    held: VecDeque<Event>,
    /// The time of the last event that is no longer held.
    let_go: Option<MonoTime>,
    anchors: Anchors,
    /// During an attempt.
    collector: Option<Collector>,
    /// The events of an attempt whose capture has not been begun.
    deferred: Option<Vec<Event>>,
    mutation: Option<Mutation>,
    captures: C,
    stopped: F,
}

impl<'plan, C: Captures, F: Fn() -> Option<Stop>> SimulatedBench<'plan, C, F> {
    /// For a plan of which [`why_not`] has nothing to say. It never waits, and keeps a core busy.
    pub fn new(captures: C, stopped: F) -> Self {
        let (running, held, let_go, anchors, collector, mutation) = Default::default();
        Self {
            running,
            held,
            let_go,
            anchors,
            collector,
            deferred: None,
            mutation,
            captures,
            stopped,
        }
    }

    #[must_use]
    pub fn mutated(self, mutation: Option<Mutation>) -> Self {
        Self { mutation, ..self }
    }

    fn simulation(&mut self) -> &mut Simulation<'plan> {
        &mut self.running.as_mut().expect("a suite has begun").1
    }

    fn rig(&self) -> &'plan RigFile {
        &self.running.as_ref().expect("a suite has begun").0.rig
    }

    fn here(&mut self) -> Start {
        Start::at(self.simulation().end(), self.simulation().now())
    }

    fn take_in(&mut self) {
        let (_, simulation) = self.running.as_mut().expect("a suite has begun");
        for event in simulation.take_events() {
            if let Some(collector) = &mut self.collector {
                collector.observe(&event);
                match &mut self.deferred {
                    Some(deferred) => deferred.push(event.clone()),
                    None => self.captures.add(&event),
                }
            }
            if self.held.len() == HELD_EVENTS {
                self.let_go = self.held.pop_front().map(|event| event.time);
            }
            self.held.push_back(event);
        }
        if self.deferred.as_ref().is_some_and(|events| events.len() >= DEFERRED_EVENTS) {
            self.begin_capture();
        }
    }

    fn begin_capture(&mut self) {
        if let Some(events) = self.deferred.take() {
            self.captures.begin();
            events.iter().for_each(|event| self.captures.add(event));
        }
    }

    /// Moves the clock towards `time`, by a slice at most.
    fn advance(&mut self, time: MonoTime, limit: Limit) -> Result<(), Stop> {
        (self.stopped)().filter(|_| limit.cancellable).map_or(Ok(()), Err)?;
        let now = self.simulation().now();
        if time > limit.deadline && now >= limit.deadline {
            return Err(Stop::TimedOut);
        }
        self.simulation().run_until(time.min(limit.deadline).min(now + SLICE).max(now));
        self.take_in();
        Ok(())
    }

    fn start_of(&mut self, request: &Expect, expectation: &Expectation) -> Start {
        let here = self.here();
        let first_from =
            |place: usize| self.held.get(place).map_or(here, |it| Start::at(it.seq, it.time));
        match (request.cursor, request.since) {
            (Some(cursor), _) => first_from(self.held.partition_point(|it| it.end() <= cursor)),
            (_, Some(since)) => {
                let time = here.time - since.0;
                Start::at(first_from(self.held.partition_point(|it| it.time < time)).cursor, time)
            }
            _ => start_from(
                self.anchors.anchor_of(expectation).unwrap_or(here),
                expectation,
                here.time,
            ),
        }
    }

    /// Shows `judge` the events from `cursor` on, and returns their end.
    fn show(&mut self, judge: &mut Judge, cursor: Seq) -> Seq {
        let first = self.held.partition_point(|event| event.end() <= cursor);
        for event in self.held.range(first..) {
            match event.seq < cursor {
                true => event.from_cursor(cursor).iter().for_each(|rest| judge.observe(rest)),
                false => judge.observe(event),
            }
            if judge.has_ended() {
                break;
            }
        }
        self.simulation().end()
    }

    fn sample(&mut self, mut sampler: Sampler<'_>, limit: Limit) -> Result<Reading, Stop> {
        let mut cursor = self.anchors.stimulus().unwrap_or(self.here()).cursor;
        loop {
            let first = self.held.partition_point(|event| event.seq < cursor);
            self.held.range(first..).for_each(|event| sampler.observe(event));
            cursor = self.simulation().end();
            if sampler.has_sample() || self.simulation().now() >= sampler.deadline() {
                return Ok(sampler.finish(WallOffset::default()));
            }
            let next = self.simulation().next_due();
            self.advance(sampler.deadline().min(next), limit)?;
        }
    }

    fn read(&mut self, request: &Measure, limit: Limit) -> Result<Result<Reading, Failure>, Stop> {
        let (rig, here) = (self.rig(), self.here());
        let time = WallOffset::default().to_wall(here.time);
        let instrument = |name| rig.channel(name).map(|channel| rig.instrument_of(channel));
        Ok(if let Some(signal) = &request.signal {
            let stimulus = self.anchors.stimulus().map(|start| start.time);
            match Sampler::new(request, signal, rig, stimulus, here.time) {
                Ok(sampler) => Ok(self.sample(sampler, limit)?),
                Err(failure) => Err(failure),
            }
        } else if let Some(name) = &request.channel {
            let read = self.simulation().channel_read(name, here.cursor);
            instrument(name).map(|instrument| Reading::of_channel(name, read, instrument, time))
        } else {
            let instrument = request.read_from.as_ref().map(instrument).transpose();
            instrument.map(|instrument| Reading::given(request, instrument, time))
        })
    }

    fn expect(&mut self, request: &Expect, limit: Limit) -> Result<Reply, Stop> {
        let expectation = match Expectation::new(request, self.rig()) {
            Ok(expectation) => expectation,
            Err(failure) => return Ok(failure.into()),
        };
        let start = self.start_of(request, &expectation);
        let mut judge = Judge::new(expectation.clone(), start, &[]);
        if let Some(to) = self.let_go.filter(|&to| to >= start.time) {
            let body = Body::Gap(Gap {
                cause: GapCause::NotKept,
                from: start.time,
                to: Some(to),
                lost: None,
            });
            let wall_offset = WallOffset::default();
            judge.observe(&Event {
                seq: start.cursor,
                time: to,
                wall_offset,
                resource: Name::rig(),
                body,
            });
        }
        let mut cursor = start.cursor;
        loop {
            cursor = self.show(&mut judge, cursor);
            judge.pass_time(self.simulation().now());
            if judge.has_ended() {
                break;
            }
            // The next step must come right after what decided, as it would on a live rig.
            let next = self.simulation().next_due();
            self.advance(judge.due().min(next), limit)?;
        }
        let judged = judge.finish(WallOffset::default());
        self.anchors.judged(&expectation, judged.end);
        Ok(judged.outcome().map_or_else(Reply::from, |judgement| Reply::success(&judgement)))
    }
}

impl<'plan, C: Captures, F: Fn() -> Option<Stop> + Send> Bench<'plan>
    for SimulatedBench<'plan, C, F>
{
    fn now(&self) -> MonoTime {
        self.running.as_ref().map(|(_, simulation)| simulation.now()).unwrap_or_default()
    }

    async fn begin_suite(&mut self, suite: &'plan Suite) -> Result<(), Stop> {
        let mut simulation =
            Simulation::new(&suite.rig).map_err(|it: Failure| Stop::Lost(it.summary))?;
        // It may be of a signal that only another suite's DBC has.
        if let Some(Ok(lens)) = self.mutation.as_ref().map(|it| Lens::new(it, &suite.rig)) {
            simulation.look_through(lens);
        }
        // On a live rig the ECUs that the safe state powers have long been running.
        simulation.run_until_booted();
        (self.running, self.let_go) = (Some((suite, simulation)), None);
        self.held.clear();
        self.take_in();
        Ok(())
    }

    fn begin_attempt(&mut self, test: &'plan Test) -> WallTime {
        let (suite, now) = (self.running.as_ref().expect("a suite has begun").0, self.now());
        self.anchors.forget();
        self.collector = Some(Collector::new(suite.rig.clone(), now, &signals_named_by(test)));
        self.deferred = Some(Vec::new());
        if test.point_of.is_none() {
            self.begin_capture();
        }
        WallOffset::default().to_wall(now)
    }

    async fn call(&mut self, request: &Request, limit: Limit) -> Result<Reply, Stop> {
        (self.stopped)().filter(|_| limit.cancellable).map_or(Ok(()), Err)?;
        if let Request::Expect(request) = request {
            return self.expect(request, limit);
        } else if let Request::Measure(request) = request {
            let measured =
                self.read(request, limit)?.and_then(|it| rigd_measure::judge(request, it));
            return Ok(
                measured.map_or_else(Reply::from, |measurement| Reply::success(&measurement))
            );
        }
        let start = self.here();
        let reply = self.simulation().call(request);
        self.take_in();
        if request.spec().drives() && reply.is_ok() {
            self.anchors.stimulated(start);
        }
        if self.now() > limit.deadline { Err(Stop::TimedOut) } else { Ok(reply) }
    }

    async fn sleep(&mut self, duration: Duration, limit: Limit) -> Result<(), Stop> {
        self.anchors.forget();
        let end = self.now() + duration;
        while self.now() < end {
            self.advance(end, limit)?;
        }
        Ok(())
    }

    async fn python(&mut self, _: &PythonCall, _: Limit) -> Result<PythonOutcome, Stop> {
        Err(Stop::Lost("a Python test cannot run on the simulated clock".to_owned()))
    }

    async fn end_attempt(&mut self, steps: &[StepResult]) -> Evidence {
        let mut evidence = self.collector.take().map(Collector::finish).unwrap_or_default();
        let failed = steps
            .iter()
            .filter(|step| !step.ok)
            .find_map(|it| it.judgement.as_ref()?.signal.as_ref());
        evidence.traces.sort_by_key(|trace| Some(&trace.signal) != failed);
        if steps.iter().any(|step| !step.ok) {
            self.begin_capture();
        }
        let capture = self.deferred.take().is_none().then(|| self.captures.finish()).flatten();
        Evidence { capture, ..evidence }
    }

    fn stopped(&self) -> Option<Stop> {
        (self.stopped)()
    }
}
