//! Sweeps and specifications, as they are read.

use rigd_suite::check;
use rigd_suite::manifest::product::Specification;
use rigd_suite::manifest::{Files, Manifest};
use rigd_suite::plan::Action;

use crate::DEMO;

const BOARD: &str = "\
id: board
name: Board
revision: 1.10
pins: {RAIL: {name: 4}}
characteristics:
  rail:
    function: dc_voltage
    direction: output
    units: V
    pin: RAIL
    bands:
      - {when: {v: {max: 12}}, value: 12, accuracy: {pct_reading: 10}}
";

fn files(tests: &str) -> Files {
    let suite = format!("suite: s\npart: board\ntests:\n{tests}");
    Files::from_iter([("s.yaml", suite.as_bytes()), ("parts/board.yaml", BOARD.as_bytes())])
}

fn findings(tests: &str) -> check::Findings {
    let files = files(tests);
    check::findings(&[Manifest::parse("s.yaml", &files)], &files, Some(&DEMO))
}

#[test]
fn each_point_is_a_test_and_the_sweeps_of_defaults_come_first() {
    let tests = "  - {id: t, sweeps: [{b: {repeat: [x, 2]}, c: [1, 1]}], steps: [sleep: $a, sleep: $c, expect: {pattern: $b}]}
  - {id: off, enabled: false}
defaults: {sweeps: {a: [1, 2.5]}}";
    let suites = check::load(&["s.yaml"], &files(tests), &DEMO).unwrap();
    assert_eq!(
        Vec::from_iter(suites[0].outlines().map(|test| test.id)),
        [
            "t[a=1, b=x, c=1]",
            "t[a=1, b=x, c=1]#2",
            "t[a=2.5, b=x, c=1]",
            "t[a=2.5, b=x, c=1]#2",
            "off"
        ]
    );
}

#[test]
fn a_plan_keeps_one_of_the_points_that_are_alike_and_makes_each_with_its_own_values() {
    let tests = "  - {id: t, name: T, sweeps: [{a: [1, 2, 3]}, {b: [waits, judges]}], steps: [use: {block: $b, with: {n: $a}}]}
blocks:
  waits: {params: [n], steps: [sleep: $n]}
  judges: {params: [n], steps: [sleep: $n, expect: {pattern: x}]}";
    let suites = check::load(&["s.yaml"], &files(tests), &DEMO).unwrap();
    assert_eq!((suites[0].tests.len(), suites[0].outlines().count()), (2, 6));
    for (index, outline) in suites[0].outlines().enumerate() {
        let (test, a, judges) = (outline.whole(), index as u64 / 2 + 1, index % 2 == 1);
        let b = if judges { "judges" } else { "waits" };
        assert_eq!(test.about.name, format!("T[a={a}, b={b}]"));
        assert_eq!((test.asserts_something(), outline.like.asserts_something()), (judges, judges));
        assert!(matches!(test.steps[0].action, Action::Sleep(time) if time.as_secs() == a));
    }
}

#[test]
fn a_wrong_sweep_is_refused_with_its_line() {
    for (sweeps, steps, problem) in [
        ("- {a: [1, 2], b: [1]}\n      - {c: [1]}", 1, "s.yaml:6: `a` has 2 values and `b` has 1"),
        (
            "- {a: {range: 1000}}\n      - {b: {range: 101}}",
            1,
            "s.yaml:7: a sweep has at most 100000",
        ),
        ("- {a: {range: 100000}}", 6, "s.yaml:4: the sweeps of a run come to at most 500000"),
        ("{a: [1], b: [2]}", 1, "s.yaml:6: `sweeps` takes a list"),
        ("- {a: [12, 48]}", 1, "48"),
    ] {
        let steps = "      - channel_set: {channel: ecu.voltage, value: $a}\n".repeat(steps);
        let found =
            findings(&format!("  - id: t\n    sweeps:\n      {sweeps}\n    steps:\n{steps}"));
        assert!(found.mistakes.to_string().contains(problem), "{}", found.mistakes);
        assert_eq!(found.mistakes.iter().count(), 1, "{}", found.mistakes);
    }
}

#[test]
fn a_limit_that_cannot_judge_is_found_once_with_its_line() {
    let found = findings(
        "  - id: t
    sweeps: [{v: [12, 13, 14]}]
    steps:
      - measure: {channel: ecu.voltage, characteristic: rail}
      - measure: {channel: ecu.voltage, limit: {nominal: 5}}
      - measure: {signal: BrakeStatus.Pressure, limit: {high: 5, units: V}}
      - measure: {value: 12, name: rail, conditions: {v: 1}, limit: {tolerance_pct: 1}}",
    );
    assert!(found.mistakes.is_empty(), "{}", found.mistakes);
    let unjudged = Vec::from_iter(found.unjudged.iter().map(ToString::to_string));
    assert_eq!(unjudged.len(), 3, "{unjudged:?}");
    assert!(unjudged[0].starts_with("s.yaml:7: rail at v=13 cannot be judged: no band"));
    assert!(unjudged[1].starts_with("s.yaml:8: ") && unjudged[1].contains("no bounds"));
    assert!(unjudged[2].starts_with("s.yaml:9: ") && unjudged[2].contains("is in bar"));
    assert!(found.warnings.to_string().starts_with("s.yaml:10: the tolerance of ±0.12 replaces"));
}

fn read(text: &str) -> Specification {
    let files = [("parts/it.yaml", text.as_bytes()), ("parts/board.yaml", BOARD.as_bytes())];
    Specification::read("parts/it.yaml", &Files::from_iter(files))
}

#[test]
fn a_product_takes_from_its_base_what_it_lacks() {
    let product = read("id: hot\nbase: board\npart_number: 007").into_product().unwrap();
    assert_eq!((&*product.id.0, &*product.name.0), ("hot", "Board"));
    assert_eq!(product.revision.as_ref().unwrap().0, "1.10");
    assert_eq!(product.part_number.as_ref().unwrap().0, "007");
    assert_eq!(product.characteristics["rail"].unit.as_deref(), Some("V"));
    assert!(read("id: it\nbase: it").problems.to_string().contains("2: the bases go in a circle"));
    assert!(
        read("id: it\nbase: no").problems.to_string().contains("2: its base `no` is not found")
    );
}

#[test]
fn every_mistake_of_a_product_has_its_line() {
    let slips = [
        ("name: Board", "nme: Board", 2),
        ("dc_voltage", "dc_volts", 7),
        ("output", "out", 8),
        ("pin: RAIL", "pin: RAIl", 10),
        ("max: 12", "mx: 12", 12),
        ("value: 12", "value: 12 V", 12),
        ("pct_reading: 10", "pct_reading: -10", 12),
    ];
    let text = slips.iter().fold(BOARD.to_owned(), |text, (good, bad, _)| text.replace(good, bad));
    let Specification { product, problems, .. } = read(&text);
    let lines = Vec::from_iter(problems.iter().map(|problem| problem.place.line));
    assert_eq!(lines, slips.map(|slip| slip.2), "{problems}");
    assert!(product.is_none());
}
