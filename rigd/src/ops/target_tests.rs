//! `expect_tests`.

use rigd_api::ops::{Crash, ExpectTests, TargetTests};
use rigd_judge::quiet::PAUSE;
use rigd_suite::on_target::{Ending, Judge};

use super::prelude::*;
use crate::hw::debug::semihosting;
use crate::hw::targets::Target;

/// After a framework's last line, so long is given to a crash or to another round of tests.
const LINGER: Duration = Duration::from_secs(1);

impl Answer for ExpectTests {
    async fn answer(&self, call: &Call<'_>) -> Result<TargetTests, Failure> {
        let (name, ports) = self.sources(&call.setup.file)?;
        let target = name.as_ref().map(|name| call.setup.target(name)).transpose()?;
        let first_crash = target.map_or(0, |target| target.facts.crashes.first_to_count());
        let timeline = LiveBench::reading(call);
        let (now, within) = (timeline.now(), self.within.unwrap_or(Self::DEFAULT_WITHIN));
        let unread =
            ports.iter().filter_map(|port| call.anchors.unread_text(port, limits::WAIT, now));
        let cursor = self.cursor.or(unread.map(|start| start.cursor).max());
        let resources = Vec::from_iter(ports.iter().chain(&name).cloned());
        let start = cursor.map_or(Start::Now, Start::Cursor);
        let mut scan = Scan::begin_for_verdict(&timeline, &resources, start, None).await?;

        let mut judge = Judge::default();
        let (crash, is_over) = loop {
            let mut crash = None;
            if let Some(target) = target {
                // A chip that does not answer is off or asleep, and its output tells the rest.
                let _ = target.look().await;
                crash = target.facts.crashes.oldest(first_crash, |_| false);
            }
            // The last words before a crash may still be in an adapter.
            timeline.sleep_until(timeline.now() + PAUSE).await;
            scan.catch_up_with(&ports).await?;
            let mut observe = |event: &Event| {
                judge.observe(event);
                ControlFlow::Continue(())
            };
            let has_stopped = scan.run(&mut observe).await? == Stop::Early;
            let due = judge.ended_at().map_or(now + within.0, |end| end + LINGER);
            if crash.is_some() || has_stopped || judge.is_cut() || due <= scan.complete_until() {
                break (crash, judge.is_cut() || judge.ended_at().is_some());
            }
        };
        ports.iter().for_each(|port| call.anchors.read_text(port, scan.cursor));

        let mut ending = if is_over { Ending::Over } else { Ending::TimedOut(within) };
        if let Some((target, crash)) = target.zip(crash) {
            // An exit code that tells of a failure must not be the only thing that does.
            let is_explained =
                crash.exit_code().is_none_or(|code| code == 0) || judge.has_failure();
            let has_exited =
                judge.ended_at().is_some() && is_explained && is_at_bkpt(target, &crash).await;
            if has_exited || judge.has_panicked() {
                // Nobody but the test can say that it expects a crash.
                let is_onlooker = call.control.leases.is_held_without(call.token);
                target.facts.crashes.oldest(first_crash, |_| !is_onlooker);
            } else {
                ending = Ending::Crashed(crash.summary);
            }
        }
        judge.conclude(ending, scan.gaps(), scan.cursor)
    }
}

/// Firmware tells a debugger that it is done with this instruction, as semihosting's exit does.
async fn is_at_bkpt(target: &Target, crash: &Crash) -> bool {
    let Some((stop, firmware)) = crash.stop.as_ref().zip(target.facts.carried.artifact()) else {
        return false;
    };
    semihosting::bkpt_at(stop, &firmware).await.is_some()
}
