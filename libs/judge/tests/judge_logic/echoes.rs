//! Where judging begins after `can_send`, whose frame is stamped only when its echo comes.

use rigd_api::ops::Verdict;
use rigd_frames::{Action, Body, Event, MonoTime, Origin, Outcome, Seq, WallOffset};
use rigd_judge::expect::Judge;
use rigd_judge::start::StimulusSearch;
use serde_json::json;

use crate::bench::{at, expectation, frame, frame_from, timeline};

#[test]
fn an_answer_counts_if_it_is_stamped_just_before_the_echo_and_not_if_long_before() {
    let (tool, caller, arguments) = ("can_send".into(), "a test".into(), "{}".into());
    let body = Body::Action(Action { tool, caller, arguments, outcome: Outcome::Allowed }.into());
    let call = Event { body, ..frame(0, 0, &[]) };
    for (answered, verdict) in [
        (39, Verdict::Fail),
        (40, Verdict::Pass),
        (49, Verdict::Pass),
        (55, Verdict::Pass),
        (56, Verdict::Fail),
    ] {
        let echo = frame_from(Origin::Rig, 50, 0x10, &[]);
        let events = timeline([call.clone(), echo, frame(answered, 0x11, &[])]);
        let mut search = StimulusSearch::new(Seq::FIRST, None, at(100));
        assert!(events.iter().try_for_each(|event| search.observe(event)).is_break());
        let wish = expectation(json!({"id": 0x11, "within": "5ms"})).unwrap();
        let mut judge = Judge::new(wish, search.start(), &[]);
        events.iter().for_each(|event| judge.observe(event));
        judge.pass_time(MonoTime::MAX);
        assert_eq!(judge.finish(WallOffset::default()).judgement.verdict, verdict, "{answered} ms");
    }
}
