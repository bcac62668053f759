//! Runs the handler of a call, and moves the clock whenever that waits.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use rigd_api::ops::Request;
use rigd_base::{ErrorType, Failure, Reply};
use rigd_bench::{AnyHandler, Bench, TimelineView, handlers, step};
use rigd_frames::{MonoTime, Name, Seq};
use rigd_judge::start::StartPoint;

use super::Simulation;
use super::bench::SimulatedBench;

fn handler_of(request: &Request) -> Option<&dyn AnyHandler> {
    // The id of a job can only have come from the live rig.
    let names_a_job = matches!(request, Request::JobStop(stop) if stop.job.is_some());
    // Text is searched on a thread of its own, and a simulation never waits for one.
    let reads_text = matches!(request, Request::UartWrite(write) if write.reads_answer());
    handlers::of(request).filter(|_| !names_a_job && !reads_text)
}

pub fn can_simulate(request: &Request) -> bool {
    handler_of(request).is_some()
}

impl Simulation<'_> {
    /// Runs for as long as the call takes.
    pub fn call(&mut self, request: &Request) -> Reply {
        let Ok(reply) = self.call_paced(request, |simulation, time| {
            simulation.run_until(time);
            Ok::<_, Infallible>(())
        });
        reply
    }

    /// Whenever the call waits, `advance` has to move the clock towards the time that it is given.
    /// Its error cancels the call.
    pub fn call_paced<Stop>(
        &mut self,
        request: &Request,
        advance: impl FnMut(&mut Self, MonoTime) -> Result<(), Stop>,
    ) -> Result<Reply, Stop> {
        let spec = request.spec();
        let Some(handler) = handler_of(request) else {
            let summary = format!("{} cannot be simulated", spec.name);
            let remedy = "run it on the real clock";
            return Ok(Failure::new(ErrorType::NotSupported, summary, remedy).into());
        };
        if !spec.drives() {
            return self.run_handler((request, handler), &Name::rig(), self.end(), advance);
        }
        let resource = match request.resource_in(self.rig) {
            Ok(resource) => resource,
            Err(failure) => return Ok(failure.into()),
        };
        let began = self.present();
        // A fault has an entry of its own, with its job.
        if !matches!(request, Request::FaultInject(_)) {
            let mut arguments = request.to_arguments();
            request.conceal(self.rig, &mut arguments);
            self.audit(&resource, spec.name, arguments.to_string());
        }
        self.timeline.spare_own_frames();
        let outcome = self.run_handler((request, handler), &resource, began.cursor, advance);
        self.timeline.mutate_spared_frames();
        self.resume_sessions();
        outcome
    }

    fn run_handler<Stop>(
        &mut self,
        (request, handler): (&Request, &dyn AnyHandler),
        resource: &Name,
        cursor: Seq,
        mut advance: impl FnMut(&mut Self, MonoTime) -> Result<(), Stop>,
    ) -> Result<Reply, Stop> {
        let (rig, shared) = (self.rig, Arc::clone(&self.shared));
        let (simulation, deadline) = (Mutex::new(self), Mutex::default());
        let bench = SimulatedBench { simulation, rig, shared, resource, cursor, deadline };
        let began = StartPoint::at(cursor, bench.now());
        let handling = Box::pin(async {
            let outcome = handler.call(&bench).await;
            if request.spec().drives() {
                step::note_stimulus(bench.anchors(), request, &outcome, began, bench.now());
            }
            outcome
        });
        let mut call = std::pin::pin!(step::run(&bench, request, handling));
        loop {
            let polled = call.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            if let Poll::Ready(outcome) = polled {
                return Ok(outcome.unwrap_or_else(Reply::from));
            }
            // The next step must come right after the event that decided this one, as it would on a
            // live rig, so the clock stops at each moment at which something happens.
            let mut simulation = bench.simulation.lock();
            let time = bench.deadline.lock().min(simulation.next_due());
            advance(&mut simulation, time)?;
        }
    }
}
