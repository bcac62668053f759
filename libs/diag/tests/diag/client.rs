use std::time::Duration;

use rigd_diag::isotp::ReceiveError;
use rigd_diag::uds::{Did, Dtc, Nrc, Session, dtc};
use rigd_diag::{Exchange, Outcome};

use crate::{bytes, config, drain, frame, from_ecu, ms};

fn asking(request: &str) -> Exchange {
    let mut exchange = Exchange::new(&config(""), &bytes(request), ms(0), Duration::from_secs(30));
    assert_eq!(drain(|| exchange.poll(ms(0))).len(), 1);
    exchange
}

fn outcome_at(exchange: &mut Exchange, time: u64) -> Option<Outcome> {
    drain(|| exchange.poll(ms(time)));
    exchange.outcome().cloned()
}

#[test]
fn p2_counts_from_when_the_request_was_on_the_bus_and_goes_by_the_times_of_frames() {
    let mut exchange = asking("22f190");
    exchange.confirm(ms(500));
    assert_eq!(outcome_at(&mut exchange, 1499), None);
    exchange.receive(&from_ecu("0462f19001"), ms(1500));
    assert_eq!(exchange.outcome(), Some(&Outcome::Silence));
}

#[test]
fn response_pending_gives_p2_star_each_time_up_to_the_limit() {
    let mut exchange = asking("31010203");
    exchange.receive(&from_ecu("037f3178"), ms(10));
    let (mut silent, mut endless) = (exchange.clone(), exchange.clone());
    exchange.receive(&from_ecu("0471010203"), ms(6000));
    assert_eq!(exchange.outcome(), Some(&Outcome::Positive(bytes("71010203"))));
    assert_eq!((exchange.pending(), exchange.latency()), (1, Some(Duration::from_secs(6))));
    assert_eq!(outcome_at(&mut silent, 6010), Some(Outcome::Silence));
    (1..10).for_each(|n| endless.receive(&from_ecu("037f3178"), ms(n * 4000)));
    assert_eq!((endless.outcome(), endless.pending()), (Some(&Outcome::OutOfTime), 8));
}

#[test]
fn a_suppressed_response_is_waited_for_in_case_it_is_negative() {
    assert_eq!(outcome_at(&mut asking("1083"), 999), None);
    assert_eq!(outcome_at(&mut asking("1083"), 1000), Some(Outcome::Suppressed));
    assert_eq!(outcome_at(&mut asking("22f190"), 1000), Some(Outcome::Silence));
    for (answer, outcome) in
        [("037f1022", Outcome::Negative(Nrc(0x22))), ("037f1078", Outcome::Silence)]
    {
        let mut exchange = asking("1083");
        exchange.receive(&from_ecu(answer), ms(5));
        assert_eq!(outcome_at(&mut exchange, 10_000), Some(outcome));
    }
}

#[test]
fn an_answer_to_another_request_is_never_taken() {
    for (request, others, own) in [
        ("22f190", &["0462f19101", "037f1911", "037f1978", "027e00", "0262f1"][..], "62f19001"),
        ("2201010102", &["0462010300"], "62010200"),
        ("1083", &["025001", "0150"], "5003"),
        ("31010203", &["0471010204", "0471030203"], "71010203"),
        ("3605aa", &["027604"], "7605"),
    ] {
        let mut exchange = asking(request);
        others.iter().for_each(|other| exchange.receive(&from_ecu(other), ms(1)));
        assert_eq!((exchange.outcome(), exchange.unrelated()), (None, others.len() as u32));
        exchange.receive(&from_ecu(&format!("{:02x}{own}", own.len() / 2)), ms(2));
        assert_eq!(exchange.outcome(), Some(&Outcome::Positive(bytes(own))), "{request}");
    }

    let mut unsent = asking("2e0101 0102030405060708");
    unsent.receive(&from_ecu("036e0101"), ms(1));
    assert_eq!(unsent.outcome(), None);

    let mut shared = asking("22f190");
    shared.overhear(&frame(0x7e0, &bytes("023e80")));
    assert_eq!(shared.outcome(), None);
    shared.overhear(&frame(0x7e0, &bytes("0322f191")));
    assert_eq!(shared.outcome(), Some(&Outcome::Contested));
}

#[test]
fn an_answer_that_began_in_time_may_end_after_p2_but_must_end() {
    let mut exchange = asking("22f190");
    exchange.receive(&from_ecu("100862f190010203"), ms(900));
    assert_eq!(drain(|| exchange.poll(ms(900))), ["300000cccccccccc"]);
    let stalled = Outcome::NotReceived(ReceiveError::Stalled { received: 6, len: 8 });
    assert_eq!(outcome_at(&mut exchange.clone(), 1900), Some(stalled));
    exchange.receive(&from_ecu("210405"), ms(1800));
    assert_eq!(exchange.outcome(), Some(&Outcome::Positive(bytes("62f1900102030405"))));
}

#[test]
fn trouble_codes_read_as_in_a_workshop() {
    let listed =
        dtc::listed(&bytes("5902ff 01230008 c1008729 9abc0001 40400080 00000000")).unwrap();
    let codes = Vec::from_iter(listed.iter().map(|(code, _)| code.to_string()));
    assert_eq!(codes, ["P0123", "U0100-87", "B1ABC", "C0040"]);
    let flags = Vec::from_iter(dtc::status_names(listed[1].1));
    assert_eq!(flags, ["testFailed", "confirmedDTC", "testFailedSinceLastClear"]);
    assert_eq!(dtc::listed(&bytes("5902ff 012300")), None);
    for typed in ["U0100-87", " u010087", "U0100:87", "0xc10087"] {
        assert_eq!(typed.parse(), Ok(Dtc([0xc1, 0, 0x87])), "{typed}");
    }
    for typed in ["", "P4000", "X0100", "P012", "P0123-1", "é0123", "P+123"] {
        assert!(typed.parse::<Dtc>().is_err(), "{typed}");
    }
}

#[test]
fn identifiers_are_hex_and_sessions_have_names() {
    for typed in ["0100", "0x100", "01 00"] {
        assert_eq!(typed.parse(), Ok(Did(0x100)));
    }
    assert!(["100", "0x", "F1900", "+100"].iter().all(|typed| typed.parse::<Did>().is_err()));
    assert_eq!(["Extended", "3", "0x03"].map(|typed| typed.parse().ok()), [Some(Session(3)); 3]);
    assert!("0x83".parse::<Session>().is_err());
}
