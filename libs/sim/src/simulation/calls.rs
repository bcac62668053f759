//! The tools that a simulation carries out, with the results and refusals of the live ones.

use rigd_api::diagnosis;
use rigd_api::ops::*;
use rigd_api::rig::ResourceKind;
use rigd_base::text::{counted, printable, shortened};
use rigd_base::{ErrorType, Failure, Reply};
use rigd_bus::fault::{Kind, channel_of, channels_called, check_arguments, held_value, kind_of};
use rigd_bus::protect::frames_of;
use rigd_bus::restbus::{bus_of, check_stoppable, effect_of, faulted_message};
use rigd_diag::Outcome;
use rigd_frames::{Name, Seq};

use super::Simulation;

/// Whether [`Simulation::call`] takes it.
pub const fn is_simulated(request: &Request) -> bool {
    match request {
        // The ids of jobs are the live rig's.
        Request::JobStop(stop) => stop.job.is_none(),
        Request::CanSend(_)
        | Request::UartWrite(_)
        | Request::SimStart(_)
        | Request::SignalSet(_)
        | Request::ChannelSet(_)
        | Request::ChannelRead(_)
        | Request::FaultInject(_)
        | Request::FaultClear(_)
        | Request::UdsRequest(_) => true,
        _ => false,
    }
}

fn reply(outcome: Result<impl serde::Serialize, Failure>) -> Reply {
    outcome.map_or_else(Reply::from, |response| Reply::success(&response))
}

impl Simulation<'_> {
    /// Only `uds_request` takes time.
    pub fn call(&mut self, request: &Request) -> Reply {
        let (cursor, spec) = (self.end(), request.spec());
        // A fault has an entry of its own, with its job.
        if spec.drives() && !matches!(request, Request::FaultInject(_)) {
            let resource = request.resource().cloned().unwrap_or_else(Name::rig);
            self.note(&resource, spec.name, serde_json::to_string(request).unwrap_or_default());
        }
        match request {
            Request::CanSend(it) => reply(self.can_send(it, cursor)),
            Request::UartWrite(it) => reply(self.uart_write(it, cursor)),
            Request::SimStart(it) => reply(self.start_sending(it, cursor)),
            Request::SignalSet(it) => reply(self.signal_set(it, cursor)),
            Request::ChannelSet(it) => reply(self.channel_set(it, cursor)),
            Request::ChannelRead(it) => reply(self.channel_read(&it.channel, cursor)),
            Request::FaultInject(it) => reply(self.fault_inject(it, cursor)),
            Request::FaultClear(it) => reply(self.fault_clear(it, cursor)),
            Request::JobStop(it) if it.job.is_none() => reply(self.job_stop(it, cursor)),
            Request::UdsRequest(it) => reply(self.uds_request(it, cursor)),
            _ => Reply::from(Failure::new(
                ErrorType::NotSupported,
                format!("{} cannot be simulated", spec.name),
                "run it on the real clock",
            )),
        }
    }

    fn can_send(&mut self, request: &CanSend, cursor: Seq) -> Result<CanSent, Failure> {
        let bus = self.rig.named_or_only(Some(&request.bus), ResourceKind::Can)?;
        let (frame, sent) = (request.frame_in(&self.rig.catalog)?, request.count.unwrap_or(1));
        if frame.is_fd() && self.rig.can[&bus].wants_fd() == Some(false) {
            return Err(request.fd_refusal());
        }
        let frames = frames_of(self.rig, request, frame, &mut self.counters)?;
        frames.iter().cycle().take(sent as usize).try_for_each(|it| self.send(&bus, *it))?;
        let summary = format!("sent {} with id {} on {bus}", counted(sent, "frame"), frame.id());
        Ok(CanSent { summary, sent, data: None, cursor })
    }

    fn uart_write(&mut self, request: &UartWrite, cursor: Seq) -> Result<UartWritten, Failure> {
        let bytes = request.bytes()?;
        self.write(&request.port, bytes)?;
        let summary = format!("wrote {} to {}", counted(bytes.len(), "byte"), request.port);
        Ok(UartWritten { summary, written: bytes.len(), cursor })
    }

    fn start_sending(&mut self, request: &SimStart, cursor: Seq) -> Result<SimStarted, Failure> {
        let bus = request.bus.clone().map_or_else(|| bus_of(self.rig, request), Ok)?;
        let (bus, _) = super::find("bus", &bus, &self.rig.can)?;
        let plan = self.planner(bus).start(request)?;
        plan.wanted.iter().for_each(|wanted| _ = self.apply(bus, wanted));
        let messages = Vec::from_iter(plan.wanted.iter().map(|it| it.message.name.clone()));
        let summary = format!("sending {} on {bus}", shortened(&messages.join(", "), 200));
        Ok(SimStarted { summary, job: self.new_job(), messages, skipped: plan.skipped, cursor })
    }

    fn signal_set(&mut self, request: &SignalSet, cursor: Seq) -> Result<SignalWasSet, Failure> {
        let found = self.rig.catalog.signal(request.bus.as_ref(), &request.signal)?;
        let plan = self.planner(found.owner.bus).set(request)?;
        self.apply(found.owner.bus, &plan.wanted[0]);
        let value = serde_json::to_string(&request.value).unwrap_or_default();
        let summary = format!("set {found} to {}", printable(&shortened(&value, 200)));
        Ok(SignalWasSet { summary, job: self.new_job(), cursor })
    }

    fn channel_set(
        &mut self,
        request: &ChannelSet,
        cursor: Seq,
    ) -> Result<ChannelReading, Failure> {
        let (_, channel) = super::find("channel", &request.channel, &self.rig.channels)?;
        self.set_channel(&request.channel, request.value_for(channel)?)?;
        self.channel_read(&request.channel, cursor)
    }

    pub fn channel_read(&self, name: &Name, cursor: Seq) -> Result<ChannelReading, Failure> {
        let (_, channel) = super::find("channel", name, &self.rig.channels)?;
        let value = match self.network.channels() {
            channels if channel.read_only => channels.computed(name)?,
            channels => channels.get(name).unwrap_or(channel.at_rest()),
        };
        let value =
            self.timeline.lens.as_ref().map_or(value, |lens| lens.read(name, channel, value));
        Ok(ChannelReading::new(name, value, channel.unit.clone(), cursor))
    }

    fn fault_inject(
        &mut self,
        request: &FaultInject,
        cursor: Seq,
    ) -> Result<FaultInjected, Failure> {
        let kind = kind_of(self.rig, &request.fault, request.adapter.as_ref())?;
        check_arguments(kind, request)?;
        let duration = request.duration.unwrap_or(FaultInject::DEFAULT_DURATION);
        let (job, on) = match kind {
            _ if self.timeline.lens.as_ref().is_some_and(|lens| lens.withholds(request)) => {
                (self.new_job(), "nothing".to_owned())
            }
            Kind::Message(fault) => {
                let found = faulted_message(self.rig, request)?;
                let effect = effect_of(self.rig, found, fault, request)?;
                (self.inject_on(found, effect, duration.0)?, found.message.name.clone())
            }
            Kind::Channel(fault) => {
                let name = channel_of(self.rig, fault, request.channel.as_ref())?;
                let present = self.channel_read(&name, cursor)?.value;
                let value =
                    held_value(fault, request, (&name, &self.rig.channels[&name]), present)?;
                (self.hold(fault, &name, value, duration.0)?, name.to_string())
            }
            Kind::Adapter => return Err(self.no_adapter(request.adapter.as_ref())),
        };
        Ok(FaultInjected {
            summary: format!("{} on {on} for {duration}", request.fault),
            job,
            cursor,
        })
    }

    fn no_adapter(&self, name: Option<&Name>) -> Failure {
        let found = self.rig.named_or_only(name, ResourceKind::Adapter);
        found.expect_err("a rig with an adapter is not simulated")
    }

    fn fault_clear(&mut self, request: &FaultClear, cursor: Seq) -> Result<FaultsCleared, Failure> {
        let (FaultClear { fault, adapter, channel }, rig) = (request, self.rig);
        if adapter.is_some() {
            return Err(self.no_adapter(adapter.as_ref()));
        }
        fault.as_ref().map(|fault| kind_of(rig, fault, None)).transpose()?;
        let on = channel.as_ref().map(|name| channels_called(rig, name)).transpose()?;
        let is_on = |resource: &Name, (device, part): (&Name, Option<&Name>)| {
            let held = rig.channels.get(resource);
            held.is_some_and(|it| {
                it.device == *device && (part.is_none() || part == it.part.as_ref())
            })
        };
        let cleared = self.end_faults(|it| {
            fault.as_deref().is_none_or(|fault| fault == it.name)
                && on.is_none_or(|on| is_on(&it.resource, on))
        });
        Ok(FaultsCleared {
            summary: format!("cleared {}", counted(cleared.len(), "fault")),
            cleared,
            cursor,
        })
    }

    fn job_stop(&mut self, request: &JobStop, cursor: Seq) -> Result<JobsStopped, Failure> {
        let Some(message) = &request.message else {
            let stopped = self.end_faults(|_| true);
            self.restbus.clear();
            self.sessions.clear();
            return Ok(JobsStopped { summary: "stopped all jobs".to_owned(), stopped, cursor });
        };
        let found = self.rig.catalog.message(request.bus.as_ref(), message)?;
        check_stoppable(self.rig, found)?;
        let (name, place) = (&found.message.name, self.position_of(found.bus, found.message.id));
        let summary = match place.map(|place| self.restbus.remove(place)) {
            Some(_) => format!("stopped sending {name}"),
            None => format!("the rig was not sending {name}"),
        };
        Ok(JobsStopped { summary, stopped: Vec::new(), cursor })
    }

    fn uds_request(&mut self, request: &UdsRequest, cursor: Seq) -> Result<UdsAnswer, Failure> {
        let name = self.rig.named_or_only(request.ecu.as_ref(), ResourceKind::Ecu)?;
        let (config, bytes) = (&self.rig.uds[&name], request.bytes());
        let limit = request.timeout.map_or(UdsRequest::DEFAULT_TIMEOUT, |it| it.0);
        // No tester-present may go out in the middle of a request.
        let mut is_kept = self.sessions.remove(&name).is_some();
        let heard = self.exchange(&name, &bytes, limit)?;
        if matches!(heard.outcome, Outcome::Positive(_) | Outcome::Suppressed) {
            is_kept = request.kept_session().is_some() || (is_kept && !request.ends_session());
        }
        if is_kept {
            self.sessions.insert(name.clone(), self.now() + config.tester_present.0);
        }
        diagnosis::answer(&diagnosis::Ecu { name: &name, config }, request, limit, heard, cursor)
    }
}
