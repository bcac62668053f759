//! The targets of a rig for the length of one test.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;
use rigd_frames::Name;
use rigd_rigfile::{Permission, RigFile};
use rigd_suite::executor::Crashed;

use super::Target;
use super::board::Board;

/// While this lives, a fault halts a core until it has been noticed. So no handler can hide one by
/// resetting the chip.
#[derive(Default)]
pub struct TargetsInTest(Vec<Arc<Target>>);

impl TargetsInTest {
    pub async fn begin(targets: &BTreeMap<Name, Arc<Target>>, rig: &RigFile) -> Self {
        let targets = Self(targets.values().cloned().collect());
        join_all(Vec::from_iter(targets.0.iter().map(|target| begin_on(target, rig)))).await;
        targets
    }

    /// The first target whose crash fails the test and was dumped, with the dump's file.
    pub async fn core_dump(&self) -> Option<(Name, Vec<u8>)> {
        let dumped =
            |target: &Arc<Target>| Some((target.facts.name.clone(), target.facts.crashes.dump()?));
        let (name, dump) = self.0.iter().find_map(dumped)?;
        Some((name, dump.to_file().await))
    }

    /// Returns why a debug session could not be ended.
    pub async fn end_debugging(&self) -> Vec<String> {
        let mut errors = Vec::new();
        for target in &self.0 {
            if let Err(failure) = target.run(Board::end_debugging).await {
                errors.push(format!("its debug session could not be ended: {}", failure.summary));
            }
        }
        errors
    }
}

impl Drop for TargetsInTest {
    fn drop(&mut self) {
        for target in &self.0 {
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
