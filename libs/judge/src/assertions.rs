//! What a test has asserted, and whether that proves anything.

use rigd_api::ops::Request;
use rigd_frames::{Body, Event, FrameFormat, Name, Origin};
use rigd_rigfile::RigFile;

const NO_SIGN_OF_LIFE: &str = "it asserts only that something is absent, and no device gave a sign \
    of life since its last stimulus: also expect something that the device does, or ask for a \
    quiet device with `silence`";
const UNFINISHED: &str = "it ended while one of its assertions was still being judged";

/// A call that asserts something.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assertion {
    /// Only a device that works can pass it, or it asks for a quiet one.
    Proof,
    /// A dead device passes it too. The port is the one that it reads, if the call names one.
    Absence { port: Option<Name> },
}

impl Assertion {
    pub fn of(request: &Request) -> Option<Self> {
        match request {
            Request::Expect(expect)
                if expect.never.is_some()
                    && expect.signal.is_none()
                    && expect.channel.is_none() =>
            {
                Some(Self::Absence { port: expect.port.clone() })
            }
            Request::BusAudit(audit) if audit.artifact.is_none() => {
                Some(Self::Absence { port: None })
            }
            _ => request.judges().then_some(Self::Proof),
        }
    }
}

/// A call that judges nothing, but gives the test's own code something to assert.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading<'a> {
    /// It has a value from a channel or a target whenever it succeeds.
    Value,
    /// It has something only if a device has sent it. The port is the one that it reads.
    Traffic { port: Option<&'a Name> },
}

impl<'a> Reading<'a> {
    pub fn of(request: &'a Request) -> Option<Self> {
        match request {
            Request::UartRead(read) => Some(Self::Traffic { port: read.port.as_ref() }),
            Request::UartWrite(write) if write.reads_answer() => {
                Some(Self::Traffic { port: write.port.as_ref() })
            }
            Request::CanRead(_)
            | Request::SignalRead(_)
            | Request::SignalSamples(_)
            | Request::J1939Read(_)
            | Request::J1939Request(_)
            | Request::UdsRequest(_) => Some(Self::Traffic { port: None }),
            Request::ChannelRead(_)
            | Request::ChannelHistory(_)
            | Request::Measure(_)
            | Request::ProbeTarget(_)
            | Request::DebugStatus(_)
            | Request::DebugContinue(_)
            | Request::DebugHalt(_)
            | Request::DebugStep(_)
            | Request::DebugReadSymbol(_)
            | Request::DebugLocals(_)
            | Request::DebugDumpSymbol(_) => Some(Self::Value),
            _ => None,
        }
    }
}

/// Whether `event` shows that a device is alive. A helper process is a part of the rig, unless its
/// output is the `port` that is judged, or the rig has no other.
pub fn is_sign_of_life(event: &Event, rig: &RigFile, port: Option<&Name>) -> bool {
    match &event.body {
        Body::Can { frame, origin } => {
            *origin != Origin::Rig && frame.format() != FrameFormat::Error
        }
        Body::Uart { origin: Origin::Device, .. } => {
            !rig.process.contains_key(&event.resource)
                || port == Some(&event.resource)
                || (rig.uart.len() == 1 && rig.can.is_empty())
        }
        _ => false,
    }
}

/// Only an assertion that has passed is counted. A test that goes on after a failure has thrown
/// that one away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Assertions {
    proofs: u64,
    absences: u64,
    /// Whether no device was seen between the stimulus and the end of the latest absence.
    is_lifeless: bool,
    has_reading: bool,
    under_way: u64,
}

impl Assertions {
    pub const fn begin(&mut self) {
        self.under_way += 1;
    }

    pub const fn end(&mut self) {
        self.under_way = self.under_way.saturating_sub(1);
    }

    pub const fn add_proof(&mut self) {
        self.proofs += 1;
    }

    pub const fn add_absence(&mut self, saw_life: bool) {
        self.absences += 1;
        self.is_lifeless = !saw_life;
    }

    pub const fn add_reading(&mut self) {
        self.has_reading = true;
    }

    /// An assertion of the test's own code has held. If the test has read nothing, that can only
    /// have repeated an absence.
    pub const fn add_own(&mut self) {
        if self.has_reading {
            self.add_proof();
        }
    }

    /// Whether a reading could still change the verdict.
    pub const fn lacks_evidence(&self) -> bool {
        !self.has_reading && !self.has_proof()
    }

    pub const fn has_proof(&self) -> bool {
        self.proofs > 0
    }

    pub const fn passed(&self) -> u64 {
        self.proofs + self.absences
    }

    /// Why a test that has not failed is an error all the same.
    pub const fn problem(&self) -> Option<&'static str> {
        if self.under_way > 0 {
            Some(UNFINISHED)
        } else if self.is_lifeless && !self.has_proof() {
            Some(NO_SIGN_OF_LIFE)
        } else {
            None
        }
    }
}
