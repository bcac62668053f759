use std::time::Duration;

use rigd_base::values::Hex;
use rigd_diag::{Exchange, Outcome, Server};
use rigd_frames::MonoTime;

use crate::{bytes, config, ms};

pub const ECU: &str = r#"
dids.F190 = { text = "0123456789" }
dids.0101 = { hex = "2a", writable = true }
dtcs = { P0123 = { status = 0x08 }, U0100 = {} }
answers = [
    { request = "31 01 02 03", response = "71 01 02 03", delay = "7s" },
    { request = "22 0f ff", response = "" },
]
"#;

struct Bench {
    server: Server,
    now: MonoTime,
}

impl Bench {
    fn new() -> Self {
        Self { server: Server::new(&config(ECU)), now: ms(0) }
    }

    fn exchange(&mut self, request: &str, limit: u64) -> Exchange {
        let limit = Duration::from_secs(limit);
        let mut exchange = Exchange::new(&config(""), &bytes(request), self.now, limit);
        loop {
            if let Some(frame) = exchange.poll(self.now) {
                self.server.receive(&frame, self.now);
            } else if exchange.outcome().is_some() {
                return exchange;
            } else if let Some(frame) = self.server.poll(self.now) {
                exchange.receive(&frame, self.now);
            } else {
                self.now = exchange.next_due().min(self.server.next_due().unwrap_or(MonoTime::MAX));
            }
        }
    }

    #[track_caller]
    fn expect(&mut self, dialogue: &[(&str, &str)]) {
        for &(request, expected) in dialogue {
            let found = match self.exchange(request, 30).outcome().unwrap() {
                Outcome::Positive(data) => Hex(data.clone()).to_string(),
                Outcome::Negative(code) => code.name().to_owned(),
                other => format!("{other:?}"),
            };
            assert_eq!(found, expected, "{request}");
        }
    }
}

#[test]
fn identifiers_are_read_and_written_in_the_right_session() {
    Bench::new().expect(&[
        ("22f190", "62f19030313233343536373839"),
        ("22 0101 9999 f186", "6201012af18601"),
        ("229999", "requestOutOfRange"),
        ("22f1", "incorrectMessageLengthOrInvalidFormat"),
        ("2e010107", "serviceNotSupportedInActiveSession"),
        ("1003", "5003003201f4"),
        ("2ef19007", "requestOutOfRange"),
        ("2e01010708", "incorrectMessageLengthOrInvalidFormat"),
        ("2e010107", "6e0101"),
        ("220101", "62010107"),
        ("10ff", "subFunctionNotSupported"),
        ("ba", "serviceNotSupported"),
        ("220fff", "Silence"),
    ]);
}

#[test]
fn a_session_lasts_while_a_tester_is_present_and_until_a_reset() {
    let mut bench = Bench::new();
    bench.expect(&[("1083", "Suppressed")]);
    // Each of these takes P2, which is a second.
    bench.expect(&[("3e80", "Suppressed"); 8]);
    bench.expect(&[("22f186", "62f18603")]);
    bench.now = bench.now + Duration::from_secs(5);
    bench.expect(&[("22f186", "62f18601"), ("1003", "5003003201f4")]);
    assert!(!bench.server.take_reset());
    bench.expect(&[("1101", "5101"), ("22f186", "62f18601")]);
    assert_eq!([bench.server.take_reset(), bench.server.take_reset()], [true, false]);
}

#[test]
fn trouble_codes_are_stored_until_cleared() {
    let mut bench = Bench::new();
    bench.expect(&[("1902ff", "5902ff01230008"), ("190a", "590aff01230008c1000000")]);
    bench.server.report("U0100".parse().unwrap(), true);
    bench.expect(&[("190201", "5902ffc100002f"), ("190108", "5901ff010002")]);
    bench.server.report("U0100".parse().unwrap(), false);
    bench.server.restart();
    bench.expect(&[
        ("14012300", "54"),
        ("1902ff", "5902ffc100002e"),
        ("14000001", "requestOutOfRange"),
        ("14ffffff", "54"),
        ("1902ff", "5902ff"),
    ]);
}

#[test]
fn a_slow_answer_is_announced_and_keeps_other_requests_out() {
    let mut bench = Bench::new();
    let slow = bench.exchange("31810203aa", 30);
    assert_eq!(slow.outcome(), Some(&Outcome::Positive(bytes("71010203"))));
    assert_eq!((slow.pending(), bench.now), (4, ms(7000)));
    assert_eq!(bench.exchange("31010203", 1).outcome(), Some(&Outcome::OutOfTime));
    bench.expect(&[("220101", "busyRepeatRequest")]);
}
