//! Runs steps on a fresh instance of a virtual rig, whose clock jumps to whatever is due next.

use std::time::Duration;

use async_trait::async_trait;
use rigd_api::mutation::Mutation;
use rigd_api::ops::{PythonCall, Request};
use rigd_api::runs::{Evidence, StepResult};
use rigd_base::Reply;
use rigd_bench::lens::Lens;
use rigd_frames::{Event, MonoTime, Seq, WallOffset, WallTime};
use rigd_judge::assertions::Assertions;
use rigd_sim::simulation::{self, Simulation};

use crate::driven::Driven;
use crate::evidence::{Collector, signals_named_by};
use crate::executor::{Captures, Executor, Limit, PythonOutcome, Stop};
use crate::plan::{Action, Plan, Suite, Test};

/// The most that the clock moves between two looks at whether the run was cancelled.
const SLICE: Duration = Duration::from_millis(250);
/// An expectation can look back over this many events. A look further back meets a gap.
const KEPT_EVENTS: usize = 100_000;
/// Older events are dropped this many at a time, since the others then have to move.
const DROPPED_AT_ONCE: usize = KEPT_EVENTS / 4;
/// A point of a sweep that passes with fewer leaves no capture: the file would take longer than it.
const DEFERRED_EVENTS: usize = 4096;

/// Why the plan cannot run on the simulated clock.
pub fn why_not(plan: &Plan) -> Option<String> {
    let of_rig = plan.suites.iter().find_map(|suite| simulation::check_fitness(&suite.rig).err());
    of_rig.map(|failure| failure.summary).or_else(|| {
        plan.selected_steps().find_map(|step| match &step.action {
            Action::Call(request) if !simulation::can_simulate(request) => {
                Some(format!("{} at {} is not simulated", request.spec().name, step.place))
            }
            Action::Call(_) | Action::Sleep(_) => None,
            Action::Python(_) => Some(format!("the Python test at {} keeps real time", step.place)),
        })
    })
}

/// It never waits, and keeps a core busy.
pub struct SimulatedExecutor<'plan> {
    /// This is set when the first suite begins.
    running: Option<(&'plan Suite, Simulation<'plan>)>,
    mutation: Option<Mutation>,
    driven: Driven,
    pacer: Pacer<'plan>,
}

/// Moves the clock within a step's limit, and takes the evidence out of the events that this makes.
struct Pacer<'plan> {
    stopped: Box<dyn Fn() -> Option<Stop> + Send + 'plan>,
    /// With `None`, no slice is kept.
    captures: Option<Box<dyn Captures + 'plan>>,
    /// The events before this position have been taken in.
    cursor: Seq,
    /// This is set during an attempt.
    collector: Option<Collector>,
    /// The events of an attempt whose capture has not been begun.
    deferred: Option<Vec<Event>>,
}

impl Pacer<'_> {
    fn check_stopped(&self, limit: Limit) -> Result<(), Stop> {
        (self.stopped)().filter(|_| limit.cancellable).map_or(Ok(()), Err)
    }

    /// Moves the clock towards `time`, by a slice at most.
    fn advance(
        &mut self,
        simulation: &mut Simulation<'_>,
        time: MonoTime,
        limit: Limit,
    ) -> Result<(), Stop> {
        self.check_stopped(limit)?;
        let now = simulation.now();
        if time > limit.deadline && now >= limit.deadline {
            return Err(Stop::TimedOut);
        }
        simulation.run_until(time.min(limit.deadline).min(now + SLICE).max(now));
        self.take_in(simulation);
        Ok(())
    }

    fn take_in(&mut self, simulation: &mut Simulation<'_>) {
        if let Some(collector) = &mut self.collector {
            for event in simulation.events_from(self.cursor) {
                collector.observe(event);
                match (&mut self.captures, &mut self.deferred) {
                    (Some(_), Some(deferred)) => deferred.push(event.clone()),
                    (Some(captures), None) => captures.add(event),
                    (None, _) => {}
                }
            }
        }
        self.cursor = simulation.end();
        if simulation.events().len() >= KEPT_EVENTS + DROPPED_AT_ONCE {
            simulation.take_events_but(KEPT_EVENTS);
        }
        if self.deferred.as_ref().is_some_and(|events| events.len() >= DEFERRED_EVENTS) {
            self.begin_capture();
        }
    }

    fn begin_capture(&mut self) {
        if let (Some(captures), Some(events)) = (&mut self.captures, self.deferred.take()) {
            captures.begin();
            events.iter().for_each(|event| captures.add(event));
        }
    }
}

impl<'plan> SimulatedExecutor<'plan> {
    /// It can run a plan of which [`why_not`] has nothing to say.
    pub fn new(
        captures: Option<Box<dyn Captures + 'plan>>,
        stopped: impl Fn() -> Option<Stop> + Send + 'plan,
    ) -> Self {
        let pacer = Pacer {
            stopped: Box::new(stopped),
            captures,
            cursor: Seq::FIRST,
            collector: None,
            deferred: None,
        };
        Self { running: None, mutation: None, driven: Driven::default(), pacer }
    }

    #[must_use]
    pub fn mutated(self, mutation: Option<Mutation>) -> Self {
        Self { mutation, ..self }
    }
}

#[async_trait]
impl<'plan> Executor<'plan> for SimulatedExecutor<'plan> {
    fn now(&self) -> MonoTime {
        self.running.as_ref().map(|(_, simulation)| simulation.now()).unwrap_or_default()
    }

    async fn begin_suite(&mut self, suite: &'plan Suite) -> Result<(), Stop> {
        // The mutation may be of a signal that only another suite's DBC has.
        let lens = self.mutation.as_ref().and_then(|mutation| Lens::new(mutation, &suite.rig).ok());
        let mut simulation =
            Simulation::mutated(&suite.rig, lens).map_err(|failure| Stop::Lost(failure.summary))?;
        // On a live rig the ECUs that the safe state powers have long been running.
        simulation.run_until_booted();
        self.pacer.take_in(&mut simulation);
        self.running = Some((suite, simulation));
        self.driven = Driven::at_start(&suite.rig);
        Ok(())
    }

    fn begin_attempt(&mut self, test: &Test) -> WallTime {
        let (suite, simulation) = self.running.as_ref().expect("a suite has begun");
        let now = simulation.now();
        simulation.begin_test();
        self.pacer.collector =
            Some(Collector::new(suite.rig.clone(), now, &signals_named_by(test)));
        self.pacer.deferred = Some(Vec::new());
        if test.point_of.is_none() {
            self.pacer.begin_capture();
        }
        WallOffset::default().to_wall(now)
    }

    async fn call(&mut self, request: &Request, limit: Limit) -> Result<Reply, Stop> {
        let (suite, simulation) = self.running.as_mut().expect("a suite has begun");
        let pacer = &mut self.pacer;
        pacer.check_stopped(limit)?;
        let outcome = simulation
            .call_paced(request, |simulation, time| pacer.advance(simulation, time, limit));
        pacer.take_in(simulation);
        outcome.inspect(|reply| self.driven.note(&suite.rig, request, reply))
    }

    async fn sleep(&mut self, duration: Duration, limit: Limit) -> Result<(), Stop> {
        let (_, simulation) = self.running.as_mut().expect("a suite has begun");
        let end = simulation.now() + duration;
        while simulation.now() < end {
            self.pacer.advance(simulation, end, limit)?;
        }
        simulation.anchors().slept(simulation.present());
        Ok(())
    }

    async fn python(&mut self, _: &PythonCall, _: Limit) -> Result<PythonOutcome, Stop> {
        Err(Stop::Lost("a Python test cannot run on the simulated clock".to_owned()))
    }

    fn take_assertions(&mut self) -> Assertions {
        let (_, simulation) = self.running.as_ref().expect("a suite has begun");
        simulation.anchors().with_assertions(std::mem::take)
    }

    async fn end_attempt(&mut self, steps: &[StepResult]) -> Evidence {
        let pacer = &mut self.pacer;
        if let (Some(collector), Some((_, simulation))) = (&mut pacer.collector, &self.running) {
            collector.pass_time(simulation.now());
        }
        let mut evidence = pacer.collector.take().map(Collector::finish).unwrap_or_default();
        let mut failed = steps.iter().filter(|step| !step.ok).peekable();
        if failed.peek().is_some() {
            pacer.begin_capture();
        }
        let failed_signal = failed.find_map(|step| step.judgement.as_ref()?.signal.as_ref());
        evidence.traces.sort_by_key(|trace| Some(&trace.signal) != failed_signal);
        let capture =
            pacer.deferred.take().is_none().then(|| pacer.captures.as_mut()?.finish()).flatten();
        Evidence { capture, ..evidence }
    }

    fn driven(&self) -> Driven {
        self.driven.clone()
    }

    fn stopped(&self) -> Option<Stop> {
        (self.pacer.stopped)()
    }
}
