//! The targets of a rig for the length of one test.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use rigd_frames::Name;
use rigd_rigfile::{Permission, RigFile};
use rigd_suite::executor::Crashed;

use super::Target;
use super::board::Board;
use crate::hw::debug::CoreDump;

/// While this lives, a fault halts a core until it has been noticed. So no handler can hide one by
/// resetting the chip.
#[derive(Default)]
pub struct TargetsInTest {
    all: Vec<Arc<Target>>,
    /// The dump of a test that has failed with no crash.
    at_failure: Option<(Name, Arc<CoreDump>)>,
}

impl TargetsInTest {
    pub async fn begin(targets: &BTreeMap<Name, Arc<Target>>, rig: &RigFile) -> Self {
        let targets = Self { all: targets.values().cloned().collect(), at_failure: None };
        join_all(Vec::from_iter(targets.all.iter().map(|target| begin_on(target, rig)))).await;
        targets
    }

    /// The test has failed. Unless a crash has left a dump, the first target that can gives one.
    pub async fn dump_failure(&mut self) {
        if self.dump_of_crash().is_some() {
            return;
        }
        for target in self.all.iter().filter(|target| target.facts.crashes.keeps_dumps()) {
            if let Ok(Some(dump)) = target.run(|board| Ok(board.dump())).await {
                self.at_failure = Some((target.facts.name.clone(), Arc::new(dump)));
                return;
            }
        }
    }

    /// The first target whose crash fails the test and was dumped.
    fn dump_of_crash(&self) -> Option<(Name, Arc<CoreDump>)> {
        let dumped =
            |target: &Arc<Target>| Some((target.facts.name.clone(), target.facts.crashes.dump()?));
        self.all.iter().find_map(dumped)
    }

    /// The target of the dump that the test keeps, and the dump's file.
    pub async fn core_dump(&self) -> Option<(Name, Vec<u8>)> {
        let (name, dump) = self.dump_of_crash().or_else(|| self.at_failure.clone())?;
        Some((name, dump.to_file().await))
    }

    /// Returns why a debug session could not be ended.
    pub async fn end_debugging(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for target in &self.all {
            if let Err(failure) = target.run(Board::end_debugging).await {
                errors.push(format!("its debug session could not be ended: {}", failure.summary));
            }
        }
        errors
    }
}

impl Drop for TargetsInTest {
    fn drop(&mut self) {
        for target in &self.all {
            target.facts.crashes.end_test();
            // This look takes the catch away.
            target.post(|board| drop(board.look()));
        }
    }
}

/// Whether `rig` lets a client read any of a target's memory, and so its core dumps.
pub fn shows_all_memory(rig: &RigFile, target: &Name) -> bool {
    let has_no_list = rig.target.get(target).is_some_and(|config| config.allowed_symbols.is_none());
    rig.allows(Permission::DebugRaw, target)
        || (has_no_list && rig.allows(Permission::Debug, target))
}

async fn begin_on(target: &Target, rig: &RigFile) {
    // What has happened so far is not this test's doing.
    let answers = target.look().await.is_ok();
    target.facts.crashes.begin_test(shows_all_memory(rig, &target.facts.name));
    target.expect_waking();
    if answers {
        // This look sets the catch.
        let _ = target.look().await;
    }
}

/// The crashes up to now that the test which is under way has not expected.
pub async fn unexpected_crashes(targets: &BTreeMap<Name, Arc<Target>>) -> Vec<Crashed> {
    // A chip that does not answer is off or asleep, and what was noticed before still counts.
    join_all(Vec::from_iter(targets.values().map(|target| target.look()))).await;
    targets.values().flat_map(|target| target.facts.crashes.unexpected()).collect()
}
