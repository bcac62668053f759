//! The output of test frameworks. The files of Unity and GoogleTest in `output/` were printed by the
//! frameworks themselves. Those of ztest and defmt-test follow the format strings of their sources.

use rigd_api::ops::TargetTests;
use rigd_api::view::GapView;
use rigd_base::ErrorType::{self, ExpectationFailed, Inconclusive, Timeout};
use rigd_base::Reply;
use rigd_base::values::Span;
use rigd_frames::{Body, Event, GapCause, MonoTime, Origin, Seq, WallOffset};
use rigd_suite::on_target::{Ending, Judge};
use serde::Deserialize;

const UNITY: &str = include_str!("output/unity.txt");
const FIXTURE: &str = include_str!("output/unity_fixture.txt");
const DOTS: &str = include_str!("output/unity_dots.txt");
const ZTEST: &str = include_str!("output/ztest.txt");
const GOOGLETEST: &str = include_str!("output/googletest.txt");
const DEFMT_TEST: &str = include_str!("output/defmt_test.txt");
const FAILING: [&str; 6] = [UNITY, FIXTURE, DOTS, ZTEST, GOOGLETEST, DEFMT_TEST];

/// Two cases pass in each.
const PASSING: [&str; 5] = [
    "a.c:1:one:PASS\na.c:2:two(1, \"x:y\"):PASS (3 ms)\n2 Tests 0 Failures 0 Ignored \nOK\n",
    "Unity test run 1 of 1\nTEST(A, one) PASS\nTEST(A, two) PASS\n2 Tests 0 Failures 0 Ignored\n",
    "Running TESTSUITE a\nSTART - one\n PASS - one in 0.001 seconds\nSTART - two\n PASS - two in \
     0.001 seconds\nTESTSUITE a succeeded\nSUITE PASS - 100.00% [a]: pass = 2, fail = 0, skip = 0, \
     total = 2 duration = 0.002 seconds\nPROJECT EXECUTION SUCCESSFUL\n",
    "[==========] Running 2 tests from 1 test suite.\n[ RUN      ] A.one\n[       OK ] A.one (0 ms)\n\
     [ RUN      ] A.two\n[       OK ] A.two (0 ms)\n[==========] 2 tests from 1 test suite ran. \
     (0 ms total)\n[  PASSED  ] 2 tests.\n",
    "(1/2) running `one`...\n(2/2) running `two`...\nall tests passed!\n",
];

fn event(port: &str, bytes: &[u8]) -> Event {
    Event {
        seq: Seq::FIRST,
        time: MonoTime::from_micros(0),
        wall_offset: WallOffset::default(),
        resource: port.parse().unwrap(),
        body: Body::Uart { bytes: bytes.to_vec(), origin: Origin::Device },
    }
}

fn reading(text: &str, piece: usize) -> Judge {
    let mut judge = Judge::default();
    text.as_bytes().chunks(piece).for_each(|bytes| judge.observe(&event("console", bytes)));
    judge
}

fn conclude(judge: Judge, ending: Ending, gaps: Vec<GapView>) -> (Option<ErrorType>, TargetTests) {
    match judge.conclude(ending, gaps, Seq::FIRST) {
        Ok(tests) => (None, tests),
        Err(failure) => (
            Some(failure.error_type),
            TargetTests::deserialize(Reply::from(failure).into_json()).unwrap(),
        ),
    }
}

/// The verdict once nothing more has come.
fn judge(text: &str) -> (Option<ErrorType>, TargetTests) {
    conclude(reading(text, 4096), Ending::TimedOut(Span::default()), Vec::new())
}

fn listed(tests: &TargetTests) -> String {
    let cases = tests.cases.iter().map(|case| format!("{} {}", case.status, case.name));
    Vec::from_iter(cases).join(", ")
}

#[test]
fn each_case_has_its_own_status_message_and_place() {
    let expected = [
        (
            "pass test_heats, fail test_setpoint, fail test_name, skip test_cooling, pass test_idles",
            "test/test_thermo.c:6",
            "Expected 215 Was 28015. after set_name",
        ),
        (
            "pass Thermo.Heats, fail Thermo.Setpoint, skip Thermo.Cools, skip Thermo.Dries, \
             pass Thermo.Idles",
            "test/fixture.c:7",
            "Expected 215 Was 28015",
        ),
        (
            "fail Thermo.Setpoint, skip Thermo.Dries, pass unnamed",
            "test/fixture.c:7",
            "Expected 215 Was 28015",
        ),
        (
            "skip heater.test_cools, pass heater.test_heats, fail heater.test_setpoint, \
             pass sensor.test_reads",
            "WEST_TOPDIR/app/src/main.c:25",
            "Assertion failed at WEST_TOPDIR/app/src/main.c:25: heater_test_setpoint: (215 not \
             equal to setpoint)\nafter set_name",
        ),
        (
            "pass Thermo.Heats, fail Thermo.Setpoint, skip Thermo.Cools, skip Thermo.DISABLED_Dries, \
             pass Limits/Range.Fits/0, fail Limits/Range.Fits/1",
            "test/thermo.cc:3",
            "Expected equality of these values:\n  215\n  setpoint\n    Which is: 28015\nafter set_name",
        ),
        (
            "pass heats, skip cools, fail keeps_setpoint",
            "tests/heater.rs:21",
            "panicked at tests/heater.rs:21:9:\nassertion `left == right` failed\n  left: 215\n \
             right: 28015",
        ),
    ];
    for (text, (cases, place, message)) in FAILING.into_iter().zip(expected) {
        let (error, tests) = judge(text);
        assert_eq!(
            (error, &tests.problem, &*listed(&tests)),
            (Some(ExpectationFailed), &None, cases)
        );
        let failed = tests.cases.iter().find(|case| case.status.is_bad()).unwrap();
        assert_eq!(
            (failed.place.as_deref(), failed.message.as_deref()),
            (Some(place), Some(message))
        );
    }
}

#[test]
fn line_ends_colours_and_the_size_of_reads_change_nothing() {
    for text in FAILING.into_iter().chain(PASSING) {
        let cases = judge(text).1.cases;
        for end in ["\r\n", "\r", "\x1b[0m\r\n\x1b[1;32m"] {
            for piece in [1, 7] {
                let read = reading(&text.replace('\n', end), piece);
                assert!(read.ended_at().is_some(), "{text}");
                assert_eq!(conclude(read, Ending::Over, Vec::new()).1.cases, cases);
            }
        }
    }
}

#[test]
fn logs_between_and_before_the_lines_change_no_verdict() {
    let log = "\n[00:00:01.250] <inf> selftest:PASS\n[OK] FAIL - retry@12. 3 Tests\n[12:30:45] ";
    for text in PASSING {
        let (error, tests) = judge(&text.replace('\n', log));
        assert_eq!((error, listed(&tests)), (None, listed(&judge(text).1)));
        assert_eq!(tests.cases.len(), 2);
    }
}

#[test]
fn no_torn_or_lost_line_turns_a_failure_into_a_pass() {
    for text in FAILING {
        for at in 0..text.len() {
            let (before, after) = text.split_at(at);
            let rest_of_line = after.find('\n').unwrap_or_default();
            for damaged in [
                format!("{before}<inf> PASS\n{after}"),
                format!("{before}{}", &after[rest_of_line..]),
            ] {
                assert!(judge(&damaged).0.is_some(), "{damaged}");
            }
        }
    }
}

#[test]
fn a_pass_needs_every_case_and_the_end() {
    for text in PASSING {
        let without = |word| {
            let lines = text.split_inclusive('\n').filter(|line| !line.contains(word));
            judge(&String::from_iter(lines))
        };
        assert_eq!(without("two").0, Some(Inconclusive), "{text}");
        let (error, tests) = judge(&text[..text.find("two").unwrap()]);
        assert_eq!(error, Some(Timeout), "{text}");
        assert!(tests.problem.unwrap().contains("ran out"));
    }
}

#[test]
fn a_restart_in_the_middle_is_no_pass() {
    for text in PASSING {
        let second_case = text.find("two").unwrap();
        let first_life = &text[..=text[..second_case].rfind('\n').unwrap()];
        assert!(judge(&format!("{first_life}{text}")).1.problem.is_some(), "{text}");
    }
}

#[test]
fn a_crash_fails_the_case_that_was_running() {
    let hung = reading("Unity test run 1 of 1\nTEST(A, one) PASS\nTEST(A, two)", 9);
    let (error, tests) = conclude(hung, Ending::Crashed("mcu faulted".into()), Vec::new());
    assert_eq!((error, &*listed(&tests)), (Some(ExpectationFailed), "pass A.one, fail A.two"));
    assert_eq!(tests.cases[1].message.as_deref(), Some("mcu faulted, during A.two"));
}

#[test]
fn a_gap_counts_on_the_port_that_reports_and_the_others_are_not_judged() {
    for (port, error) in [("console", Some(Inconclusive)), ("rtt", None)] {
        let mut judge = reading(PASSING[0], 9);
        judge.observe(&event("rtt", PASSING[0].as_bytes()));
        let resource = port.parse().unwrap();
        let gap = GapView { resource, cause: GapCause::Unplugged, from: 0.0, to: None, lost: None };
        let (found, tests) = conclude(judge, Ending::Over, vec![gap]);
        assert_eq!((found, tests.cases.len()), (error, 2));
    }
}

#[test]
fn what_is_wrong_besides_the_cases_is_a_problem() {
    let skipped = "a.c:1:one:IGNORE\n1 Tests 0 Failures 1 Ignored\n";
    for (text, error, problem) in [
        ("app 1.0 ready\n", Timeout, "the last line was \"app 1.0 ready\""),
        ("0 Tests 0 Failures 0 Ignored\nOK\n", Inconclusive, "no case was run"),
        ("all tests passed!\n", Inconclusive, "no case was run"),
        ("PROJECT EXECUTION SUCCESSFUL\n", Inconclusive, "no case was run"),
        (skipped, Inconclusive, "no case was run, and 1 case skipped"),
        (
            "a.c:1:one:PASS\n1 Tests 1 Failures 0 Ignored\n",
            Inconclusive,
            "counts 0 passed, 1 failed",
        ),
        ("Unity test run 1 of 1\n..\n3 Tests 0 Failures 0 Ignored\n", Inconclusive, "UnityMain -v"),
        (&PASSING[1].replace("1 of 1", "1 of 2"), Timeout, "ran out after A.two"),
        (&PASSING[2].replace("SUCCESSFUL", "FAILED"), ExpectationFailed, "outside its cases"),
        (include_str!("output/googletest_teardown.txt"), ExpectationFailed, "test/thermo.cc:9"),
        (&DEFMT_TEST.replace("/3", "/5"), Inconclusive, "has kept 2 cases from running"),
        (&format!("{}ERROR panicked at a.rs:3:1\n", PASSING[4]), ExpectationFailed, "a.rs:3"),
    ] {
        let (found, tests) = judge(text);
        assert_eq!(found, Some(error), "{text}");
        assert!(tests.problem.as_ref().is_some_and(|text| text.contains(problem)), "{tests:?}");
    }
}

#[test]
fn a_later_round_counts_too_and_its_cases_get_names_of_their_own() {
    let again = "a.c:1:one:FAIL\n1 Tests 1 Failures 0 Ignored\n";
    let (error, tests) = judge(&format!("{}{again}{}", PASSING[0], PASSING[4]));
    assert_eq!((error, &tests.problem), (Some(ExpectationFailed), &None));
    assert!(listed(&tests).ends_with("fail one#2, pass one#3, pass two"), "{tests:?}");
}

#[test]
fn an_unfinished_line_after_the_end_is_not_overlooked() {
    let judge = reading(&format!("{}TEST(B, hangs)", PASSING[1]), 9);
    let (error, tests) = conclude(judge, Ending::Over, Vec::new());
    assert_eq!(
        (error, &*listed(&tests)),
        (Some(Inconclusive), "pass A.one, pass A.two, error B.hangs")
    );
}

#[test]
fn ztest_without_verbose_output_is_judged_by_its_summary() {
    let is_verbose = |line: &str| {
        line.starts_with("START") || line.ends_with("seconds\n") && line.contains(" in ")
    };
    let quiet = String::from_iter(ZTEST.split_inclusive('\n').filter(|line| !is_verbose(line)));
    let (_, tests) = judge(&quiet);
    assert_eq!((listed(&tests), &tests.problem), (listed(&judge(ZTEST).1), &None));
}
