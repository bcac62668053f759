//! What a manifest can get wrong, and where that is said to be.

use rigd_base::{ErrorType, Failure};
use rigd_suite::check::{findings, inline, load};
use rigd_suite::manifest::{Files, Manifest, Problems};
use serde_json::json;

use crate::DEMO;
use crate::manifests::{one_test, project};

fn lines(problems: &Problems) -> Vec<String> {
    problems.iter().map(ToString::to_string).collect()
}

fn mistakes_in(files: &Files) -> Vec<String> {
    lines(&load(&["t/s.yaml"], files, &DEMO).map(drop).unwrap_err())
}

#[track_caller]
fn assert_found(text: &str, expected: &[(u64, &str)]) {
    let found = mistakes_in(&project(text, &[]));
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (found, (line, words)) in found.iter().zip(expected) {
        assert!(
            found.starts_with(&format!("t/s.yaml:{line}: ")) && found.contains(words),
            "{found}"
        );
    }
}

#[test]
fn every_mistake_is_found_at_once_with_its_line() {
    let text = "\
suite: {name: s, verison: 2}
tests:
  - id: a
    priority: urgent
    depends_on: [b, c]
    record: {signals: [BrakeStatus.Presure]}
    steps:
      - expct: {signal: Pressure}
      - expect:
          within: 1s
          signal: BrakeStatus.Presure
          min: 1
      - expect: {signal: Pressure, minn: 1, whithin: 1s}
      - signal_set:
          signal: Demand
          value: 500
      - sleep: soon
  - id: b
    module: checks
    fuction: test_b
  - id: b
";
    assert_found(
        text,
        &[
            (1, "did you mean `version`?"),
            (4, "one of critical, high, medium, low"),
            (5, "`b`, which comes later"),
            (5, "`c`, which is no test"),
            (6, "did you mean `BrakeStatus.Pressure`"),
            (8, "did you mean `expect`?"),
            (11, "did you mean `BrakeStatus.Pressure`"),
            (13, "did you mean `min`?"),
            (13, "did you mean `within`?"),
            (16, "500"),
            (17, "`sleep` takes a time"),
            (19, "`module` needs `function`"),
            (20, "did you mean `function`?"),
            (21, "the test on line 18 has the id `b` too"),
        ],
    );
}

#[test]
fn a_step_is_checked_as_the_gate_would() {
    for (step, words) in [
        ("can_send: {bus: can9, id: 1}", "no bus `can9`; did you mean `can0`?"),
        ("uart_read: {port: consol}", "did you mean `console`?"),
        ("uart_read: {port: console, until: '('}", "not a usable regular expression"),
        ("expect: {signal: State, equals: Activ}", "Active"),
        ("expect: {signal: Pressure, min: 1, max: }", "`max` has no value"),
        ("channel_set: {channel: ecu.voltage, value: 40}", "0 to 18 V"),
        ("can_send: {bus: can0, message: Lamp, signals: {Mode: Blnk}}", "Blink"),
        ("sim.start: BrakeStatus", "the virtual ECU brake sends it"),
        ("sim.stop: BrakeDemnd", "did you mean `BrakeDemand`"),
        ("sim.set: {signal: Demand}", "needs `value`"),
        ("power.on: ecuu", "did you mean `ecu`?"),
        ("fault_inject: {fault: dropot, message: Lamp}", "did you mean `dropout`?"),
        ("uds_request: {ecu: brak, read_did: F190}", "did you mean `brake`?"),
        ("flash_firmware: app.elf", "there is no file t/app.elf, nor app.elf"),
        ("lease_release: {}", "cannot be a step"),
        ("run_test_suite: {}", "cannot be a step"),
        ("list_tests", "cannot be a step"),
        ("can_send: {bus: can0, id: 1, lease: x}", "unknown key `lease`"),
        ("{expect: {message: Lamp}, within: 1s}", "a step has one key"),
        ("expect: {signal: Pressure, min:75}", "put a space after the colon"),
        ("expect: {signal: Pressure, min: 1, min: 2}", "given twice"),
        ("expect: {signal: Pressure, min: ${least}}", "write `$name`"),
        ("expect: !include other.yaml", "by name"),
    ] {
        let found = mistakes_in(&project(&one_test(&format!("steps:\n      - {step}")), &[]));
        let is_it =
            |mistake: &String| mistake.starts_with("t/s.yaml:5: ") && mistake.contains(words);
        assert!(found.iter().any(is_it), "{step}: {found:#?}");
    }
}

#[test]
fn a_file_that_is_no_suite_says_why() {
    for (text, line, words) in [
        ("", 1, "empty"),
        ("suite: s\n", 1, "no `tests`"),
        ("- a\n", 1, "takes keys"),
        ("blocks: {a: []}", 1, "a file of blocks"),
        ("suite: s\ntests:\n\t- id: a\n", 3, "not tabs"),
        ("suite: s\ntests: [{id: a}]\n---\nsuite: t\n", 4, "one YAML document"),
        ("suite: s\nframework: pytest\n", 2, "needs `path`"),
        ("suite: s\nframework: robot\npath: legacy\n", 3, "use `hilctl run`"),
        ("suite: s\ndefinitions: {can_dbc: no.dbc}\ntests: [{id: a}]", 2, "no file t/no.dbc"),
    ] {
        assert_found(text, &[(line, words)]);
    }
    let latin = Files::from_iter([("t/s.yaml", &b"suite: s\n# \xb0C\n"[..])]);
    assert_eq!(mistakes_in(&latin), ["t/s.yaml:2: this is not UTF-8; save the file as that"]);
    let mixed = Files::from_iter([("t/s.yaml", &b"suite: \xc2\xb0C\n\n# Gr\xf6\xdfe\n"[..])]);
    assert_eq!(mistakes_in(&mixed), ["t/s.yaml:3: this is not UTF-8; save the file as that"]);
    let binary =
        Files::from_iter([("t/s.yaml", &b"suite: s\ntests: [{id: a}]\n\0\0tests: 1\n"[..])]);
    assert!(mistakes_in(&binary)[0].starts_with("t/s.yaml:3: "), "{:?}", mistakes_in(&binary));
}

#[test]
fn a_wrong_parameter_is_reported_where_it_was_given() {
    let blocks = "blocks:\n  set:\n    params: [to]\n    steps:\n      - signal_set: {signal: Demand, value: $to}\n  odd: [{sleep: $time}]\n  ring: [{use: ring}]";
    let steps = "steps:
      - use: {block: set, with: {to: 500}}
      - use: set
      - use: {block: set, with: {too: 1}}
      - use: sett
      - use: odd
      - use: ring";
    let text = one_test(steps) + "include: b.yaml";
    let found = mistakes_in(&project(&text, &[("t/b.yaml", blocks)]));
    let expected = [
        ("t/b.yaml:6", "no parameter `time`"),
        ("t/b.yaml:7", "ring uses ring"),
        ("t/s.yaml:5", "500"),
        ("t/s.yaml:6", "needs `to`"),
        ("t/s.yaml:7", "did you mean `to`?"),
        ("t/s.yaml:8", "did you mean `set`?"),
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (found, (place, words)) in found.iter().zip(expected) {
        assert!(found.starts_with(place) && found.contains(words), "{found}");
    }
}

#[test]
fn what_grows_without_end_is_refused() {
    let doubling = |first: &str, next: &dyn Fn(usize) -> String| {
        Vec::from_iter([first.to_owned()].into_iter().chain((1..15).map(next))).join("\n")
    };
    let blocks = doubling("blocks:\n  b0: []", &|n| {
        format!("  b{n}: [{}]", format!("{{use: b{}}},", n - 1).repeat(10))
    });
    let aliases = doubling("x-0: &a0 [1]", &|n| {
        format!("x-{n}: &a{n} [{}]", format!("*a{},", n - 1).repeat(10))
    });
    let texts = doubling("blocks:\n  b0: {params: [p], steps: []}", &|n| {
        let text = "${p}".repeat(10);
        format!(
            "  b{n}: {{params: [p], steps: [use: {{block: b{}, with: {{p: '{text}'}}}}]}}",
            n - 1
        )
    });
    for (rest, step) in [(blocks, "b14"), (aliases, "b"), (texts, "{block: b14, with: {p: x}}")] {
        let text = one_test(&format!("steps: [use: {step}]")) + &rest;
        assert!(mistakes_in(&project(&text, &[])).concat().contains("grows past"), "{rest}");
    }
    assert_found(&format!("suite: {}", "[".repeat(100)), &[(1, "")]);
}

#[test]
fn a_test_that_asserts_nothing_is_found_with_no_rig() {
    let files = project(&one_test("setup: [expect: {message: Lamp}]\n    steps: [sleep: 1m]"), &[]);
    let found = findings(&[Manifest::parse("t/s.yaml", &files)], &files, None);
    let problems = lines(&found.problems()).join("\n");
    assert!(problems.contains("t/s.yaml:3: the test a asserts nothing"), "{problems}");
    assert!(problems.contains("may take 1m, and the `timeout` of the test a is 30s"), "{problems}");
}

#[test]
fn two_suites_cannot_share_a_name() {
    let text = one_test("steps: [expect: {message: Lamp}]");
    let files = project(&text, &[("other.yaml", &text)]);
    assert_eq!(load(&["t/s.yaml", "./t/s.yaml"], &files, &DEMO).unwrap().len(), 1);
    let problems = load(&["t/s.yaml", "other.yaml"], &files, &DEMO).unwrap_err();
    assert_eq!(lines(&problems), ["other.yaml:1: the suite in t/s.yaml is called `s` too"]);
}

#[test]
fn inline_steps_are_counted_as_lines() {
    let steps = [json!({"sleep": 0.5}), json!({"expect": {"signal": "Presure", "min": 1}})];
    let failure = Failure::from(inline(&steps, &DEMO).unwrap_err());
    assert_eq!(failure.error_type, ErrorType::SuiteInvalid);
    assert_eq!(failure.details["problems"][0]["line"], 2);
    // Agents fill the arguments that they do not use with null.
    let steps = [json!({"expect": {"signal": "Pressure", "min": 1, "max": null}})];
    assert!(inline(&steps, &DEMO).unwrap().tests[0].asserts_something());
}

#[test]
fn what_would_be_ignored_or_cut_short_is_refused() {
    let text = "\
suite: {name: s}
tests:
  - id: bare_number
    steps: [expect: {message: BrakeStatus, within: 200}]
  - id: too_long
    timeout: 1
    steps: [sleep: 600ms, expect: {signal: BrakeStatus.Pressure, max: 1, holds: 600ms}]
";
    assert_found(text, &[(4, "a bare number is seconds"), (5, "takes at least")]);
    for (keys, words) in
        [("params: {least: 1}", "would be ignored"), ("sweeps: {demand: [1, 2]}", "each point")]
    {
        let test = format!("{{id: t, {keys}, steps: [expect: {{message: BrakeStatus}}]}}");
        assert_found(&format!("suite: {{name: s}}\ntests: [{test}]"), &[(2, words)]);
    }
}
