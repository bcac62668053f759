use rigd_api::ops::Health;

use super::*;

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

fn with_board(board: &str) -> BenchState {
    let mut state = BenchState::default();
    state.labels.add("board", board);
    state
}

fn lab(benches: &[(&str, &str)]) -> Placement {
    let mut lab = Placement::default();
    benches.iter().for_each(|(bench, board)| lab.report(&name(bench), Ok(with_board(board)), 0.0));
    lab
}

fn claim(run: u32, user: &str, on: &str, priority: Priority, since: f64) -> Claim {
    let demand = Demand { selector: on.parse().unwrap(), ..Demand::default() };
    Claim {
        user: name(user),
        demand,
        priority,
        since,
        run: Some(RunId(run)),
        suite_name: "s".into(),
    }
}

/// Lets the only bench finish the next run at `now`, and gives that run.
fn serve(lab: &mut Placement, now: f64) -> u32 {
    let [(ticket, _)] = lab.assign()[..] else { panic!("one claim gets the bench") };
    let run = lab.claims[&ticket].0.run.unwrap().0;
    assert!(lab.assign().is_empty(), "a bench is granted once");
    lab.release(ticket, now);
    run
}

#[test]
fn a_claim_that_cannot_be_met_holds_up_no_other() {
    let mut lab = lab(&[("b1", "a"), ("b2", "b")]);
    let [first, _, third] = [(1, "board=b"), (2, "board=b"), (3, "")]
        .map(|(run, on)| lab.enqueue(claim(run, "ann", on, Priority::Medium, run.into())));
    assert_eq!(lab.assign(), [(third, name("b1")), (first, name("b2"))]);
    assert_eq!(
        lab.list_waiting(9, 9.0)[0].why,
        "waiting for a bench: b2 is busy with run 1 of ann; it is next"
    );
}

#[test]
fn users_take_turns_however_much_each_has_queued() {
    let mut lab = lab(&[("b1", "a")]);
    for run in 1..=100 {
        lab.enqueue(claim(run, "ann", "", Priority::Medium, 0.0));
    }
    lab.enqueue(claim(101, "bob", "board=a", Priority::Medium, 1.0));
    lab.enqueue(claim(102, "bob", "", Priority::Medium, 2.0));
    assert_eq!([10.0, 20.0, 30.0, 40.0, 50.0].map(|now| serve(&mut lab, now)), [1, 101, 2, 102, 3]);
}

#[test]
fn priority_goes_first_until_a_lesser_claim_has_aged() {
    for user in ["ann", "bob"] {
        let mut lab = lab(&[("b1", "a")]);
        lab.enqueue(claim(0, user, "", Priority::Low, 0.0));
        let has_its_turn = |&minute: &u32| {
            let now = f64::from(minute) * 60.0 + 1.0;
            lab.enqueue(claim(minute, "ann", "board=a", Priority::Critical, now));
            serve(&mut lab, now) == 0
        };
        assert_eq!((1..100).find(has_its_turn), Some(30), "{user}");
    }
}

#[test]
fn a_bench_out_of_the_pool_gets_no_work_and_says_why() {
    let mut lab = lab(&[("b1", "a")]);
    lab.bench(&name("b1")).drained = Some("drained by ann".into());
    let health = Some(Health { passed: false, reason: "no CAN".into() });
    lab.report(&name("b2"), Ok(BenchState { health, ..with_board("a") }), 0.0);
    lab.report(&name("b3"), Ok(BenchState { stopped: Some("eve".into()), ..with_board("a") }), 0.0);
    lab.report(&name("b4"), Err("it is off".into()), 0.0);
    lab.enqueue(claim(1, "ann", "", Priority::Medium, 0.0));
    assert!(lab.assign().is_empty());
    assert_eq!(
        lab.why_run_waits(RunId(1)).unwrap(),
        "waiting for a bench: b1 is drained by ann; b2 is unhealthy: no CAN; b3 is stopped by eve; \
         b4 is not connected: it is off"
    );
    let mut check = claim(2, "ann", "", Priority::Medium, 1.0);
    check.demand.is_health_check = true;
    let check = lab.enqueue(check);
    assert_eq!(lab.assign(), [(check, name("b2"))]);
}

#[test]
fn a_clients_grant_keeps_the_bench_until_its_lease_does() {
    let mut lab = lab(&[("b1", "a")]);
    lab.enqueue(Claim { run: None, ..claim(0, "ann", "", Priority::Medium, 0.0) });
    let next = lab.enqueue(claim(1, "bob", "", Priority::Medium, 1.0));
    lab.enqueue(claim(2, "bob", "", Priority::Medium, 2.0));
    assert_eq!(lab.assign().len(), 1);
    lab.report(&name("b1"), Ok(BenchState { holder: Some("ann".into()), ..with_board("a") }), 3.0);
    assert!(lab.assign().is_empty());
    assert_eq!(
        lab.why_run_waits(RunId(2)).unwrap(),
        "waiting for a bench: b1 is leased to ann; it is behind run 1 of bob, in a queue of 2 runs"
    );
    lab.report(&name("b1"), Ok(with_board("a")), 5.0);
    assert_eq!(lab.assign(), [(next, name("b1"))]);
    assert_eq!(lab.benches["b1"].busy_seconds(9.0), 2.0);
}
