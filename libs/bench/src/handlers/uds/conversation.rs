//! One request to an ECU, or to all that share its functional address, over CAN or DoIP.

use std::time::Duration;

use rigd_api::ops::JobKind;
use rigd_api::view::GapView;
use rigd_base::values::Span;
use rigd_base::{ErrorType, Failure};
use rigd_diag::isotp::{Link, ReceiveError, SendError};
use rigd_diag::transport::Transport;
use rigd_diag::uds::{self, Timeouts, service};
use rigd_diag::{Exchange, Outcome, Round, UdsConfig, Whole};
use rigd_frames::Name;
use rigd_rigfile::ResourceKind;

use crate::bench::{Bench, JobInfo, Turn};
use crate::conversation::Venue;

/// The frames of a download go in bursts of this many. An ECU does nothing with half a block, so it
/// does not matter that they may go out after the call has been stopped.
const DOWNLOAD_BURST: usize = 256;

#[derive(Clone, Copy)]
pub struct Ecu<'a> {
    pub bench: &'a dyn Bench,
    pub name: &'a Name,
    pub config: &'a UdsConfig,
}

/// An exchange that has ended, and the gaps in the capture meanwhile.
pub struct Heard {
    pub outcome: Outcome,
    pub pending: u32,
    pub unrelated: u32,
    pub latency: Option<Duration>,
    pub gaps: Vec<GapView>,
}

impl Heard {
    fn of<T>(exchange: &uds::Exchange<T>, gaps: &[GapView]) -> Self
    where
        T: Transport<SendError = SendError, ReceiveError = ReceiveError>,
    {
        Self {
            outcome: exchange.outcome().cloned().expect("the exchange has ended"),
            pending: exchange.pending(),
            unrelated: exchange.unrelated(),
            latency: exchange.latency(),
            gaps: gaps.to_vec(),
        }
    }
}

impl<'a> Ecu<'a> {
    pub fn named(bench: &'a dyn Bench, name: &'a Name) -> Result<Self, Failure> {
        let rig = bench.rig();
        let config = rig.uds.get(name).ok_or_else(|| rig.unknown(name, Some(ResourceKind::Ecu)))?;
        if let Some(bus) = config.bus.as_ref().filter(|_| config.fd) {
            let link = bench.bus(bus)?.link();
            if !link.fd && link.problem.is_none() {
                return Err(Failure::new(
                    ErrorType::BusUnavailable,
                    format!("{bus} carries classic CAN only, and {name} is reached with FD"),
                    format!("set `data_bitrate` under [can.{bus}], or take `fd` from the ECU"),
                ));
            }
        }
        Ok(Self { bench, name, config })
    }

    /// The ECUs that its functional requests reach, itself among them, in the order of their names.
    pub fn group(self) -> Vec<Self> {
        let all = self.bench.rig().uds.iter().map(|(name, config)| Self { name, config, ..self });
        all.filter(|other| other.config.shares_functional_with(self.config)).collect()
    }

    pub async fn take_turn(&self, limit: Duration) -> Result<Turn, Failure> {
        self.bench.take_ecu_turn(self.name, limit).await.ok_or_else(|| {
            Failure::new(
                ErrorType::Timeout,
                format!(
                    "nothing was sent: {} had other requests for all of {}",
                    self.name,
                    Span(limit)
                ),
                "requests to one ECU take turns; ask again, or give a longer `timeout`",
            )
        })
    }

    /// Stops the job that keeps its session alive.
    pub async fn let_session_go(&self) {
        let keeps_it =
            |job: JobInfo| job.kind == JobKind::TesterPresent && job.resource == *self.name;
        self.bench.stop_jobs(&keeps_it).await;
    }

    /// The caller has the ECU's turn.
    pub async fn ask(&self, request: &[u8], limit: Duration) -> Result<Heard, Failure> {
        let mut heard = match &self.config.doip {
            Some(doip) => self.over_ip(&[*self], doip.address, request, limit).await?,
            None => {
                let exchange = Exchange::new(self.config, request, self.bench.now(), limit);
                self.on_can(Round::physical(exchange), request).await?
            }
        };
        Ok(heard.remove(0))
    }

    /// Sends one functional request, and gives what was heard of each ECU of `group`.
    pub async fn ask_all(
        &self,
        group: &[Self],
        request: &[u8],
        limit: Duration,
    ) -> Result<Vec<Heard>, Failure> {
        if let Some(doip) = &self.config.doip {
            return self.over_ip(group, doip.functional_address(), request, limit).await;
        }
        let sends_on = self.config.functional().ok_or_else(|| {
            let remedy =
                "the bench's owner can give it a `functional_id` or a `functional_address`";
            Failure::invalid_argument(format!("{} has no functional address", self.name), remedy)
        })?;
        let link = Link { sends_on, ..Link::tester(self.config) };
        let all_links = group.iter().map(|ecu| Link::tester(ecu.config));
        let most =
            all_links.map(|link| link.single_capacity()).fold(link.single_capacity(), Ord::min);
        if request.len() > most {
            let summary = format!("a functional request is one frame, which holds {most} bytes");
            return Err(Failure::invalid_argument(summary, "send it to each ECU by itself"));
        }
        let now = self.bench.now();
        let exchanges = group.iter().map(|ecu| Exchange::new(ecu.config, request, now, limit));
        self.on_can(Round::functional(link.single_frame(request), exchanges.collect()), request)
            .await
    }

    /// Asks for the seed of `level`, and sends its key. This gives the last exchange.
    pub async fn unlock(&self, level: u8, limit: Duration) -> Result<Heard, Failure> {
        if self.config.key_program.is_empty() {
            return Err(Failure::new(
                ErrorType::NotSupported,
                format!("the rig file names no program that computes the keys of {}", self.name),
                "the bench's owner can give the ECU a `key_program`",
            ));
        }
        let deadline = self.bench.now() + limit;
        let heard = self.ask(&[service::SECURITY_ACCESS, level], limit).await?;
        // A seed of zeros says that the level is unlocked already.
        let is_locked = |seed: &[u8]| seed.is_empty() || seed.iter().any(|&byte| byte != 0);
        let key = match &heard.outcome {
            Outcome::Positive(answer) if is_locked(&answer[2..]) => {
                self.bench.key_for(self.name, level, &answer[2..]).await?
            }
            _ => return Ok(heard),
        };
        let request = [&[service::SECURITY_ACCESS, level + 1][..], &key].concat();
        self.ask(&request, deadline.since(self.bench.now())).await
    }

    async fn on_can(&self, mut round: Round, request: &[u8]) -> Result<Vec<Heard>, Failure> {
        let bus = self.config.bus.as_ref().expect("the rig file's check requires it");
        let mut venue = Venue::new(self.bench, bus, self.name);
        venue.frame_timeout = self.config.frame_timeout.0;
        if request[0] == service::TRANSFER_DATA {
            venue.burst = DOWNLOAD_BURST;
        }
        let gaps = venue.hold(&mut round).await?.gaps;
        Ok(round.exchanges.iter().map(|exchange| Heard::of(exchange, &gaps)).collect())
    }

    async fn over_ip(
        &self,
        group: &[Self],
        target: u16,
        request: &[u8],
        limit: Duration,
    ) -> Result<Vec<Heard>, Failure> {
        let mut link = self.bench.doip(self.name).await?;
        link.send(target, request)?;
        let mut now = self.bench.now();
        let begin = |ecu: &Self| {
            let address = ecu.config.doip.as_ref().map(|doip| doip.address);
            (
                address,
                uds::Exchange::over(
                    Whole::default(),
                    request,
                    now,
                    Timeouts::of(ecu.config, limit),
                ),
            )
        };
        let mut exchanges = Vec::from_iter(group.iter().map(begin));
        loop {
            for (_, exchange) in &mut exchanges {
                exchange.poll(now);
            }
            let open = exchanges.iter().filter(|(_, exchange)| exchange.outcome().is_none());
            let Some(due) = open.map(|(_, exchange)| exchange.next_due()).min() else {
                return Ok(exchanges
                    .iter()
                    .map(|(_, exchange)| Heard::of(exchange, &[]))
                    .collect());
            };
            let received = link.receive(due.since(self.bench.now())).await?;
            now = self.bench.now();
            if let Some((source, message)) = received {
                // If we are late to look, the ECU was not late to answer. One that never stops
                // talking must still not hold the call for ever.
                if now < due + limit {
                    now = now.min(due - Duration::from_micros(1));
                }
                for (_, exchange) in exchanges.iter_mut().filter(|(own, _)| *own == Some(source)) {
                    exchange.receive(&message, now);
                }
            }
        }
    }
}
