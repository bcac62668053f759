use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use tokio::sync::oneshot;

use super::*;
use crate::{ErrorType, Failure};

/// Computes until it is dropped, and holds `alive` until then.
async fn spin(rounds: Arc<AtomicUsize>, _alive: oneshot::Sender<()>) -> Result<(), Failure> {
    loop {
        rounds.fetch_add(1, SeqCst);
        std::thread::sleep(Duration::from_micros(200));
        give_way().await?;
    }
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

#[tokio::test]
async fn endless_calls_of_one_caller_leave_turns_to_another_and_end_when_dropped() {
    let (greedy, modest) = (Share::default(), Share::default());
    let (mut calls, mut ends) = (tokio::task::JoinSet::new(), Vec::new());
    let (greedy_rounds, modest_rounds) = (Arc::default(), Arc::default());
    let callers = std::iter::repeat_n((&greedy, &greedy_rounds), 32);
    for (share, rounds) in callers.chain([(&modest, &modest_rounds)]) {
        let (alive, end) = oneshot::channel();
        calls.spawn(share.account().scope(elsewhere(spin(Arc::clone(rounds), alive))));
        ends.push(end);
    }
    until(|| modest_rounds.load(SeqCst) > 500).await;
    // By calls and not by callers, it would have had 32 rounds for each of the other's.
    assert!(greedy_rounds.load(SeqCst) < 8 * modest_rounds.load(SeqCst));
    assert_eq!(greedy.account().scope(elsewhere(async { 7 })).await, 7);

    calls.abort_all();
    for end in ends {
        assert!(end.await.is_err());
    }
}

#[tokio::test]
async fn work_that_blocks_holds_up_only_its_own_caller() {
    let (release, released) = mpsc::channel::<()>();
    let (released, begun) =
        (Arc::new(std::sync::Mutex::new(released)), Arc::new(AtomicUsize::new(0)));
    let mut calls = tokio::task::JoinSet::new();
    for share in std::iter::repeat_with(Share::default).take(8) {
        for _ in 0..4 {
            let (released, begun) = (Arc::clone(&released), Arc::clone(&begun));
            let block = move || {
                begun.fetch_add(1, SeqCst);
                let _ = released.lock().unwrap().recv();
            };
            let block_too = block.clone();
            calls.spawn(share.account().scope(off_thread(block)));
            calls.spawn(share.account().scope(elsewhere(async move { block_too() })));
        }
    }
    until(|| begun.load(SeqCst) == 8 * 4).await;
    let other = Share::default().account();
    assert_eq!(other.scope(elsewhere(off_thread(|| 7))).await, 7);
    assert_eq!(begun.load(SeqCst), 8 * 4);
    drop(release);
    assert_eq!(calls.join_all().await.len(), 8 * 8);
}

#[tokio::test]
async fn parsing_stops_at_a_checkpoint_once_its_caller_has_gone() {
    let ((begin, begun), (alive, end)) = (oneshot::channel(), oneshot::channel::<()>());
    let parsing = stoppable::<()>("it", move || {
        let (_alive, _) = (alive, begin.send(()));
        loop {
            std::thread::sleep(Duration::from_millis(1));
            checkpoint();
        }
    });
    let parsing = tokio::spawn(Share::default().account().scope(parsing));
    begun.await.unwrap();
    parsing.abort();
    assert!(end.await.is_err());
}

#[tokio::test]
async fn a_panic_on_another_thread_is_contained_if_its_call_is() {
    let call = elsewhere(off_thread(|| assert!(!panics::is_contained(), "as the test asked")));
    let failure = panics::contain_future(call).await.unwrap_err();
    assert_eq!(failure.error_type, ErrorType::InternalError);
    assert!(failure.summary.ends_with("as the test asked"), "{failure}");
    assert!(!elsewhere(off_thread(panics::is_contained)).await);
}

#[tokio::test]
async fn calls_on_the_main_thread_keep_their_order_and_let_others_in() {
    let order = Arc::new(std::sync::Mutex::new(Vec::new()));
    let mut calls = tokio::task::JoinSet::new();
    for number in 0..20 {
        let order = Arc::clone(&order);
        calls.spawn(in_turn(async move {
            std::thread::sleep(Duration::from_millis(1));
            order.lock().unwrap().push(number);
        }));
    }
    let seen = Arc::clone(&order);
    let stop = tokio::spawn(async move { seen.lock().unwrap().len() });
    assert_eq!(stop.await.unwrap(), 1);
    calls.join_all().await;
    assert_eq!(*order.lock().unwrap(), Vec::from_iter(0..20));
}
