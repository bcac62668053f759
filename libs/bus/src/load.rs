//! A paced load: when its frames are due, what the bus showed, and the verdict.

use std::num::NonZeroU32;
use std::time::Duration;

use rigd_api::ops::{BusLink, CanLoad, Loaded, Responses};
use rigd_api::view::GapView;
use rigd_base::text::counted;
use rigd_base::values::{IdNumber, Span};
use rigd_base::{ErrorType, Failure, limits};
use rigd_frames::wire::WireBits;
use rigd_frames::{Body, CanFrame, CanId, Event, FrameFormat, MonoTime, Origin, Seq};
use rigd_rigfile::RigFile;
use rigd_signals::reader::{Admitted, MessageReader, Received};

use crate::echoes::Counts;
use crate::latency::Matcher;
use crate::refusal::{Refusal, refusal_of};
use crate::time_text::shown;

const DEFAULT_TOLERANCE: f64 = 5.0;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
struct Bitrates {
    nominal: NonZeroU32,
    data: NonZeroU32,
}

impl Bitrates {
    fn of(link: &BusLink) -> Option<Self> {
        let nominal = NonZeroU32::new(link.bitrate?)?;
        let data = link.data_bitrate.and_then(NonZeroU32::new).unwrap_or(nominal);
        Some(Self { nominal, data })
    }

    fn seconds(self, frame: &CanFrame) -> f64 {
        WireBits::of(frame).seconds(self.nominal, self.data)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    pub frame: CanFrame,
    rate: f64,
    count: u64,
}

impl Schedule {
    /// When each frame is due, from the start.
    pub fn times(self) -> impl Iterator<Item = Duration> {
        (0..self.count).map(move |index| Duration::from_secs_f64(index as f64 / self.rate))
    }
}

#[derive(Debug)]
pub struct Meter<'a> {
    request: &'a CanLoad,
    pub schedule: Schedule,
    bitrates: Option<Bitrates>,
    /// When the first and the latest of our frames were on the bus.
    seen: Option<(MonoTime, MonoTime)>,
    /// The time that all frames took, while ours were being sent.
    busy_seconds: f64,
    matcher: Option<Matcher>,
    /// It checks the responses' counter and checksum.
    reader: Option<MessageReader>,
}

impl<'a> Meter<'a> {
    pub fn new(request: &'a CanLoad, link: &BusLink) -> Result<Self, Failure> {
        let (bus, frame, bitrates) = (&request.bus, request.frame()?, Bitrates::of(link));
        let refuse =
            |problem: String, remedy: &str| Err(Failure::invalid_argument(problem, remedy));
        if frame.is_fd() && !link.fd {
            let remedy = format!("leave out `fd`, or set `fd = true` under [can.{bus}]");
            let problem = format!("{bus} carries classic CAN only, and this is an FD frame");
            return refuse(problem, &remedy);
        }
        let full = bitrates.map(|bitrates| 1.0 / bitrates.seconds(&frame));
        let rate = match (request.rate, request.percent.zip(full)) {
            (Some(rate), _) => rate,
            (None, Some((percent, full))) => full * (percent / 100.0),
            (None, None) => {
                let remedy = format!("give `rate`, or set `bitrate` under [can.{bus}]");
                return refuse(format!("{bus} has no bitrate to take a `percent` of"), &remedy);
            }
        };
        let most = full.unwrap_or(f64::MAX).min(limits::LOAD_RATE);
        if rate > most {
            let problem = format!("{bus} takes at most {:.0} such frames a second", most.floor());
            let remedy = "ask for less, or for shorter frames";
            return refuse(format!("{problem}, not {rate:.0}"), remedy);
        }
        let count = (rate * request.duration.0.as_secs_f64() - 1e-6).ceil().max(1.0) as u64;
        if request.response_id.is_some() && count > limits::LOAD_REQUESTS {
            let problem =
                format!("that is {count} requests, and the limit is {}", limits::LOAD_REQUESTS);
            return refuse(problem, "shorten `duration`, or lower the rate");
        }
        let timeout = request.timeout.map_or(DEFAULT_TIMEOUT, |Span(timeout)| timeout);
        let matcher = request.response_id.map(|_| Matcher::new(timeout));
        let schedule = Schedule { frame, rate, count };
        Ok(Self {
            request,
            schedule,
            bitrates,
            seen: None,
            busy_seconds: 0.0,
            matcher,
            reader: None,
        })
    }

    /// Takes a response only with the counter and checksum that `rig` declares for it.
    #[must_use]
    pub fn checking(self, rig: &RigFile) -> Self {
        let CanLoad { bus, response_id, extended, .. } = self.request;
        let reader = response_id.and_then(|IdNumber(number)| {
            let database = rig.catalog.of(bus)?;
            let is_long = *extended || number > CanId::MAX_STANDARD;
            let ids = [is_long, false].map(|extended| CanId::as_logged(number, extended));
            let index = ids.into_iter().find_map(|id| database.index_of_id(id))?;
            rig.message_reader(rig.catalog.messages(Some(bus)).nth(index)?, Admitted::default())
                .ok()
        });
        Self { reader, ..self }
    }

    /// The time that the schedule's frames are to fill.
    fn span(&self) -> Duration {
        Duration::from_secs_f64(self.schedule.count as f64 / self.schedule.rate)
    }

    /// Takes note of any event of the bus. `ours` marks the frames of the schedule.
    pub fn saw(&mut self, event: &Event, ours: bool) {
        let received = self.reader.as_mut().and_then(|reader| reader.read(event));
        let is_invalid =
            matches!(received, Some(Received::Sample(sample)) if sample.flaw.is_some());
        let (time, Body::Can { frame, origin }) = (event.time, &event.body) else { return };
        if ours {
            self.seen = Some((self.seen.map_or(time, |(first, _)| first), time));
        }
        let Some((first, _)) = self.seen else { return };
        if let Some(bitrates) = self.bitrates.filter(|_| ours || time.since(first) < self.span()) {
            self.busy_seconds += bitrates.seconds(frame);
        }
        let Some(matcher) = &mut self.matcher else { return };
        let is_data = !matches!(frame.format(), FrameFormat::Error | FrameFormat::Remote);
        let id = frame.id();
        let has_its_width =
            !id.is_extended() || self.request.extended || id.number() > CanId::MAX_STANDARD;
        let answers = has_its_width && self.request.response_id == Some(IdNumber(id.number()));
        if ours {
            matcher.request(time);
        } else if answers && is_data && *origin != Origin::Rig {
            let refusal = refusal_of(self.schedule.frame.data(), frame.data());
            let asked_for =
                self.request.response_data.as_ref().map(|data| data.matches(frame.data()));
            if refusal != Some(Refusal::Pending) || asked_for == Some(true) {
                matcher.response(time, !is_invalid && asked_for.unwrap_or(refusal.is_none()));
            }
        }
    }

    /// Whether there is more to see after `now`, once all has been sent.
    pub fn waits(&self, now: MonoTime) -> bool {
        let span = self.span().min(self.request.duration.0);
        self.seen.is_some_and(|(first, _)| now.since(first) < span)
            || self.matcher.as_ref().is_some_and(|matcher| matcher.waits(now))
    }

    /// The report, and whether the run passed.
    pub fn finish(
        mut self,
        counts: &Counts,
        gaps: Vec<GapView>,
        cursor: Seq,
    ) -> (Loaded, Result<(), Failure>) {
        let Schedule { frame, rate: target_rate, count: planned } = self.schedule;
        let taken = self.seen.map(|(first, last)| last.since(first)).unwrap_or_default();
        let seconds = taken.max(self.span()).as_secs_f64();
        let (sent, rate) = (counts.seen, counts.seen as f64 / seconds);
        let percent =
            self.bitrates.map(|bitrates| hundredths(100.0 * rate * bitrates.seconds(&frame)));
        let mut summary = format!(
            "sent {sent} of {} on {}, at {rate:.1} of {target_rate:.1} a second",
            counted(planned, "frame"),
            self.request.bus,
        );
        summary.extend(percent.map(|percent| format!(" ({percent:.1}% of the bus)")));
        let responses = self.matcher.take().map(Matcher::finish);
        summary.extend(responses.as_ref().map(describe));
        if let Some(first) = gaps.first() {
            summary += &format!("; {} ({})", counted(gaps.len(), "gap"), first.cause.meaning());
        }
        let loaded = Loaded {
            summary,
            planned,
            sent,
            target_rate: hundredths(target_rate),
            rate: hundredths(rate),
            percent,
            bus_percent: percent.map(|_| hundredths(100.0 * self.busy_seconds / seconds)),
            late_max: counts.late_max.as_secs_f64(),
            responses,
            gaps,
            cursor,
        };
        let verdict = judge(self.request, &loaded, 100.0 * (1.0 - rate / target_rate));
        (loaded, verdict)
    }
}

fn hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

fn seconds(seconds: f64) -> String {
    shown(Duration::from_secs_f64(seconds))
}

fn describe(responses: &Responses) -> String {
    let mut text = format!("; {} answered, {} not", responses.answered, responses.unanswered);
    if responses.wrong > 0 {
        text += &format!(", {} wrongly", responses.wrong);
    }
    if responses.unsolicited > 0 {
        text += &format!(", and {} to no request", counted(responses.unsolicited, "response"));
    }
    if let Some(latency) = responses.latency {
        let [p50, p95, p99, max] =
            [latency.p50, latency.p95, latency.p99, latency.max].map(seconds);
        text += &format!("; latency p50 {p50}, p95 {p95}, p99 {p99}, max {max}");
    }
    text
}

/// `shortfall` is in percent of the rate that was asked for.
fn judge(request: &CanLoad, loaded: &Loaded, shortfall: f64) -> Result<(), Failure> {
    let short = hundredths(shortfall) > request.tolerance.unwrap_or(DEFAULT_TOLERANCE);
    // A gap can only have hidden frames, so a rate that was reached in spite of it stands.
    if !loaded.gaps.is_empty() && (short || loaded.responses.is_some()) {
        return Err(Failure::new(
            ErrorType::Inconclusive,
            "capture had a gap, so the run cannot be judged",
            "`gaps` names the cause; mend it and run again",
        ));
    }
    if loaded.sent == 0 {
        let cause = "the bus took no frame in time; rig_status shows its state";
        return Err(Failure::new(ErrorType::NothingMeasured, "nothing was measured", cause));
    }
    if short {
        return Err(Failure::new(
            ErrorType::RateNotReached,
            format!("the rate fell {shortfall:.1}% short"),
            "other traffic leaves too little of the bus, or wins arbitration over this id",
        )
        .or_cause("the adapter or the bench computer cannot keep up"));
    }
    let Some((responses, id)) = loaded.responses.zip(request.response_id) else { return Ok(()) };
    if responses.wrong > 0 {
        return Err(Failure::new(
            ErrorType::ThresholdExceeded,
            format!("{} got a refusal or a wrong answer", counted(responses.wrong, "request")),
            "can_read from `cursor` shows the answers; `response_data` says which bytes are right",
        ));
    }
    let Some(latency) = responses.latency else {
        return Err(Failure::new(
            ErrorType::NothingMeasured,
            format!("nothing answered with id {id}"),
            "the device is off or answers with another id; can_read from `cursor` shows what came",
        ));
    };
    let limits = [
        ("p50", latency.p50, request.max_p50),
        ("p95", latency.p95, request.max_p95),
        ("p99", latency.p99, request.max_p99),
        ("max", latency.max, request.max_latency),
    ];
    let mut exceeded = Vec::from_iter(limits.into_iter().filter_map(|(name, found, limit)| {
        let limit = limit.filter(|limit| (found * 1e6).round() > limit.0.as_micros() as f64)?;
        Some(format!("{name} is above {limit}"))
    }));
    let allowed = request.max_unanswered.unwrap_or(0);
    if responses.unanswered > allowed {
        exceeded.push(format!("more than {} went unanswered", counted(allowed, "request")));
    }
    // A late answer to a request that timed out is no surprise.
    let unexplained = responses.unsolicited.saturating_sub(responses.unanswered);
    if exceeded.is_empty() && unexplained > 0 {
        return Err(Failure::new(
            ErrorType::Inconclusive,
            format!(
                "{} with id {id} answered no request, so the latencies may be of other frames",
                counted(unexplained, "frame")
            ),
            "the device sends that id by itself, or twice for a request",
        ));
    } else if exceeded.is_empty() {
        return Ok(());
    }
    Err(Failure::new(
        ErrorType::ThresholdExceeded,
        exceeded.join(", "),
        "the device is slow or drops requests at this rate; can_read from `cursor` shows each",
    ))
}
