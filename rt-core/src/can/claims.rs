//! Frames that were sent, and whose echo is awaited.

use std::collections::VecDeque;

use nix::errno::Errno;
use rigd_frames::{CanFrame, MonoTime};
use ringbuf::traits::{Consumer, Observer, Producer, Split};
use ringbuf::{HeapCons, HeapProd, HeapRb};

use crate::Clock;

/// More than a socket's send buffer lets be in flight.
const MOST_AWAITED: usize = 512;
/// Cyclic sends cannot wait for the receive thread, so their claims must outlast a stall of it.
const CYCLIC_CLAIMS: usize = 4096;

/// Frames that were sent, and whose echo has not come yet.
pub(super) struct Awaited(VecDeque<(MonoTime, CanFrame)>);

impl Awaited {
    pub fn new() -> Self {
        Self(VecDeque::with_capacity(MOST_AWAITED))
    }

    pub fn add(&mut self, time: MonoTime, frame: CanFrame) {
        if self.0.len() == MOST_AWAITED {
            self.0.pop_front();
        }
        self.0.push_back((time, frame));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether `frame` is an awaited echo. A controller with several mailboxes may reorder them.
    #[inline(always)]
    pub fn take(&mut self, frame: &CanFrame) -> bool {
        if self.is_empty() {
            return false;
        }
        let found = self.0.iter().position(|(_, awaited)| awaited == frame);
        found.and_then(|index| self.0.remove(index)).is_some()
    }

    pub fn forget_before(&mut self, time: MonoTime) {
        self.0.retain(|&(sent, _)| sent >= time);
    }

    /// Forgets every frame, and one equal frame of `others` for each.
    pub fn forget_with(&mut self, others: &mut Self) {
        for (_, frame) in self.0.drain(..) {
            others.take(&frame);
        }
    }
}

#[derive(Clone, Copy)]
struct Claim {
    time: MonoTime,
    frame: CanFrame,
    withdrawn: bool,
}

/// The sender's side of the claims.
pub(super) struct Claimant {
    ring: HeapProd<Claim>,
    clock: Clock,
}

/// The frames that the rig itself sent.
pub(super) struct Claims {
    rings: [HeapCons<Claim>; 2],
    pub awaited: Awaited,
}

/// One claimant is for calls, and the other for the transmit thread.
pub(super) fn claims(clock: &Clock) -> ([Claimant; 2], Claims) {
    let [(calls, from_calls), (cyclic, from_cyclic)] =
        [MOST_AWAITED, CYCLIC_CLAIMS].map(|capacity| HeapRb::new(capacity).split());
    let claimants = [calls, cyclic].map(|ring| Claimant { ring, clock: clock.clone() });
    (claimants, Claims { rings: [from_calls, from_cyclic], awaited: Awaited::new() })
}

impl Claimant {
    /// The claim goes first, because the echo can arrive before `send` returns.
    pub fn claim(
        &mut self,
        frame: &CanFrame,
        send: impl FnOnce() -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        if self.ring.vacant_len() < 2 {
            return Err(Errno::EAGAIN);
        }
        let claim = Claim { time: self.clock.now(), frame: *frame, withdrawn: false };
        let _ = self.ring.try_push(claim);
        send().inspect_err(|_| {
            let _ = self.ring.try_push(Claim { withdrawn: true, ..claim });
        })
    }
}

impl Claims {
    /// Takes in the claims made up to `time`. A later one cannot be for a frame of that time.
    #[inline(always)]
    pub fn catch_up(&mut self, time: MonoTime) {
        for ring in &mut self.rings {
            // Asking whether it is empty costs a fifth of what looking into it does.
            while !ring.is_empty()
                && let Some(&claim) = ring.first().filter(|claim| claim.time <= time)
            {
                ring.skip(1);
                let awaited = &mut self.awaited;
                if !claim.withdrawn {
                    awaited.add(claim.time, claim.frame);
                } else if let Some(made) =
                    awaited.0.iter().rposition(|sent| *sent == (claim.time, claim.frame))
                {
                    awaited.0.remove(made);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use rigd_frames::{CanId, FrameFormat};

    use super::*;

    #[test]
    fn a_claim_counts_once_and_only_if_the_frame_was_queued() {
        let clock = Clock::shifted_by(Duration::ZERO);
        let [queued, refused] = [1, 2].map(|id| {
            CanFrame::new(CanId::new(id, false).unwrap(), FrameFormat::Classic, &[]).unwrap()
        });
        let ([mut claimant, mut other], mut claims) = claims(&clock);
        let before = clock.now() - Duration::from_millis(1);
        claimant.claim(&queued, || Ok(())).unwrap();
        other.claim(&refused, || Err(Errno::ENOBUFS)).unwrap_err();

        claims.catch_up(before);
        assert!(!claims.awaited.take(&queued), "an equal frame from earlier is somebody else's");
        claims.catch_up(clock.now());
        assert_eq!(
            [refused, queued, queued].map(|f| claims.awaited.take(&f)),
            [false, true, false]
        );
    }
}
