//! The verdicts of a project's runs, against a naive model of quarantine and the ratchet.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rigd_api::runs::RunStatus;
use rigd_api::runs::Status::{self, Blocked, Error, Fail, Pass, Skip};
use serde_json::json;

use crate::{Store, on, parsed, ratchet, result};

const TESTS: [&str; 3] = ["a", "b", "c"];

/// A run, and what is done about it afterwards.
#[derive(Clone, Debug)]
struct Round {
    statuses: [Status; 3],
    is_ratchet: bool,
    ending: RunStatus,
    becomes_the_baseline: bool,
    /// The test that is put in quarantine, or taken out of it.
    moved: Option<usize>,
}

fn round() -> impl Strategy<Value = Round> {
    let others = || prop::sample::select(vec![Fail, Fail, Fail, Error, Blocked, Skip, Skip]);
    // One test is seldom right, so that it stays long enough in a baseline.
    let status = |passes: u32| prop_oneof![passes => Just(Pass), 6 => others()];
    let cut_short = vec![RunStatus::Cancelled, RunStatus::Aborted, RunStatus::Interrupted];
    let ending = prop_oneof![8 => Just(RunStatus::Completed), 1 => prop::sample::select(cut_short)];
    let moved = prop::option::weighted(0.2, 0..TESTS.len());
    ([status(30), status(12), status(1)], any::<bool>(), ending, any::<bool>(), moved).prop_map(
        |(statuses, is_ratchet, ending, is_recorded, moved)| Round {
            statuses,
            is_ratchet,
            ending,
            becomes_the_baseline: is_recorded && ending == RunStatus::Completed,
            moved,
        },
    )
}

#[derive(Clone, Copy, Default)]
struct Standing {
    is_quarantined: bool,
    was_recorded: bool,
    has_passed: bool,
}

fn is_green(round: &Round, standings: [Standing; 3]) -> bool {
    let is_fine = |(status, test): (Status, Standing)| match status {
        Pass | Skip => true,
        Blocked => false,
        Fail | Error => {
            test.is_quarantined || (round.is_ratchet && test.was_recorded && !test.has_passed)
        }
    };
    round.ending == RunStatus::Completed
        && round.statuses.contains(&Pass)
        && round.statuses.into_iter().zip(standings).all(is_fine)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 25,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 100,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_run_is_green_just_when_a_test_passed_and_all_that_went_wrong_is_excused(
        rounds in prop::collection::vec(round(), 1..16),
    ) {
        let (store, mut standings) = (Store::new(), [Standing::default(); 3]);
        for round in rounds {
            let results = TESTS.into_iter().zip(round.statuses).map(|(id, status)| result(id, &[status]));
            let id = store.begin(if round.is_ratchet { ratchet() } else { on(1) }, results).run_id;
            let gate = store.finish_run(id, round.ending, None).unwrap().gate.unwrap();
            prop_assert_eq!(gate.passed, is_green(&round, standings), "{:?}: {}", round, gate.reason);

            if round.becomes_the_baseline {
                store.record_baseline(&parsed(json!({"run_id": "latest"}))).unwrap();
            }
            for (test, status) in standings.iter_mut().zip(round.statuses) {
                test.has_passed |= status == Pass;
                test.was_recorded |= round.becomes_the_baseline && matches!(status, Fail | Error);
            }
            if let Some(index) = round.moved {
                standings[index].is_quarantined ^= true;
                let order = json!({"test_id": TESTS[index], "quarantined": standings[index].is_quarantined});
                store.quarantine(&parsed(order), "me").unwrap();
            }
        }
    }
}
