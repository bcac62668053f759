use rigd_api::ops::Json;
use rigd_base::{ErrorType, Failure};
use rigd_frames::WallTime;
use rigd_measure::{Measure, Measurement, Outcome, Reading, judge};
use serde_json::{Value, json};

fn product() -> Value {
    let rail = |bands: Value| json!({"function": "dc_voltage", "direction": "output", "units": "V", "pin": 4, "bands": bands});
    json!({"id": "board", "name": "Board", "characteristics": {
        "rail": rail(json!([{"value": 10, "accuracy": {"pct_reading": 2, "pct_range": 1, "absolute": 0.1}}])),
        "exact": rail(json!([{"value": 10}])),
        "banded": rail(json!([
            {"when": {"load": {"min": 0, "max": 1}}, "value": 1},
            {"when": {"load": [2, 3], "mode": "eco"}, "value": 2},
            {"when": {"load": {"value": 3}}, "value": 3},
        ])),
    }})
}

fn measure(mut arguments: Value) -> Result<Measurement, Failure> {
    arguments["product"] = product();
    let request = Measure::parse(arguments)?;
    judge(&request, Reading::given(&request, None, WallTime::from_micros(0)))
}

fn bounds(limit: Value) -> [Option<f64>; 2] {
    let fields = match measure(json!({"value": 10, "limit": limit})) {
        Ok(passed) => json!(passed),
        Err(failure) => json!(failure),
    };
    ["limit_low", "limit_high"].map(|key| fields[key].as_f64())
}

fn passes(value: f64, limit: &Value) -> bool {
    match measure(json!({"value": value, "limit": limit})) {
        Ok(measurement) => measurement.outcome == Outcome::Passed,
        Err(failure) => {
            assert_eq!(
                (failure.error_type, &failure.details["outcome"]),
                (ErrorType::OutOfLimits, &json!("failed"))
            );
            false
        }
    }
}

#[test]
fn a_characteristic_gives_its_accuracy_and_a_tolerance_replaces_that() {
    for (limit, low, high) in [
        (json!({"characteristic": "rail"}), 9.6, 10.4),
        (json!({"characteristic": "exact"}), 10.0, 10.0),
        (json!({"characteristic": "rail", "tolerance_pct": 10}), 9.0, 11.0),
        (json!({"characteristic": "rail", "tolerance_pct": 1}), 9.9, 10.1),
        (json!({"characteristic": "rail", "tolerance_abs": 0.5}), 9.5, 10.5),
    ] {
        assert_eq!(bounds(limit), [Some(low), Some(high)]);
    }
    let warnings = |pct| {
        measure(json!({"value": 10, "limit": {"characteristic": "rail", "tolerance_pct": pct}}))
            .unwrap()
            .warnings
    };
    assert_eq!(warnings(1), ["the tolerance of ±0.1 replaces the band's ±0.4, and so narrows it"]);
    assert!(warnings(4).is_empty());
    assert_eq!(bounds(json!({"characteristic": "rail", "comparator": "LE"})), [None, Some(10.0)]);
}

#[test]
fn a_guard_band_narrows_by_the_width_or_by_the_only_bound() {
    assert_eq!(
        bounds(json!({"characteristic": "rail", "guardband_pct": 10})),
        [Some(9.64), Some(10.36)]
    );
    assert_eq!(bounds(json!({"high": 20, "guardband_pct": 10})), [None, Some(18.0)]);
    assert_eq!(bounds(json!({"low": -20, "guardband_pct": 10})), [Some(-18.0), None]);
    assert_eq!(
        measure(json!({"name": "rail", "value": 10, "guardband_pct": 50})).unwrap().limit_low,
        Some(9.8)
    );
}

#[test]
fn each_comparator_decides_its_ends() {
    for (comparator, expected) in [
        ("GELE", "-+++-"),
        ("GELT", "-++--"),
        ("GTLE", "--++-"),
        ("GTLT", "--+--"),
        ("GE", "-++++"),
        ("GT", "--+++"),
        ("LE", "++++-"),
        ("lt", "+++--"),
        ("EQ", "--+--"),
        ("NE", "++-++"),
    ] {
        let uses = |side: char| comparator.to_uppercase().chars().step_by(2).any(|it| it == side);
        let (low, high) = (uses('G').then_some(1), uses('L').then_some(3));
        let limit = json!({"low": low, "nominal": 2, "high": high, "comparator": comparator});
        let found = (0..5).map(|value| if passes(value.into(), &limit) { '+' } else { '-' });
        assert_eq!(String::from_iter(found), expected, "{comparator}");
    }
}

#[test]
fn a_million_is_not_five_within_ten_percent() {
    let limit = json!({"nominal": 5, "tolerance_pct": 10});
    assert_eq!(
        [1e6, 5.51, 5.5, 4.5].map(|value| passes(value, &limit)),
        [false, false, true, true]
    );
}

#[test]
fn a_limits_own_numbers_are_not_replaced_by_a_characteristics() {
    let failure = measure(
        json!({"name": "rail", "characteristic": "rail", "value": 10, "limit": {"high": 5}}),
    );
    assert_eq!(failure.unwrap_err().summary, "rail is 10 V, and must be at most 5 V");
}

#[test]
fn the_first_band_that_fits_is_used() {
    let nominal = |conditions: Value| {
        let failure =
            measure(json!({"name": "banded", "value": 0, "conditions": conditions})).unwrap_err();
        failure.details["limit_nominal"].as_f64()
    };
    assert_eq!(nominal(json!({"load": 1.0, "other": 9})), Some(1.0));
    assert_eq!(nominal(json!({"load": 3.0, "mode": "eco"})), Some(2.0));
    assert_eq!(nominal(json!({"load": 3})), Some(3.0));
    assert_eq!([json!({"load": 1.5}), json!({"load": "high"}), json!({})].map(nominal), [None; 3]);
    let limit = json!({"low": 0, "high": 9, "bands": [{"when": {"t": 85}, "high": 20}]});
    let at = |t| measure(json!({"value": 15, "limit": limit, "conditions": {"t": t}})).is_ok();
    assert_eq!([at(85), at(25)], [true, false]);
}

#[test]
fn a_band_keeps_the_outer_keys_that_it_does_not_replace() {
    let of_band = |mut limit: Value, mut band: Value| {
        band["when"] = json!({"t": 1});
        limit["bands"] = json!([band]);
        let arguments = json!({"value": -100, "conditions": {"t": 1}, "limit": limit});
        let failure = measure(arguments).unwrap_err();
        ["limit_low", "limit_high"].map(|key| failure.details[key].as_f64())
    };
    let around_ten = || json!({"nominal": 10, "tolerance_abs": 1});
    for (outer, band, low, high) in [
        (json!({"low": 9}), json!({"high": 11}), 9.0, 11.0),
        (json!({"guardband_pct": 50}), json!({"low": 9, "high": 11}), 9.5, 10.5),
        (around_ten(), json!({"tolerance_pct": 20}), 8.0, 12.0),
        (around_ten(), json!({"nominal": 5}), 4.0, 6.0),
        (around_ten(), json!({"low": 1, "high": 2}), 1.0, 2.0),
        (json!({"low": 1, "high": 2}), around_ten(), 9.0, 11.0),
    ] {
        assert_eq!(of_band(outer, band), [Some(low), Some(high)]);
    }
}

#[test]
fn what_cannot_be_judged_is_an_error_unless_only_a_record_was_asked_for() {
    for (arguments, expected) in [
        (json!({"value": 1}), "it has no limit, and no characteristic"),
        (json!({"value": 1, "limit": {}}), "it has no bounds"),
        (json!({"value": 5, "limit": {"nominal": 5}}), "it has no bounds"),
        (json!({"value": 5, "limit": {"high": 9, "comparator": "GE"}}), "GE needs `low`"),
        (json!({"value": 5, "limit": {"comparator": "NE"}}), "NE needs `nominal`"),
        (json!({"value": 5, "limit": {"tolerance_pct": 5}}), "no `nominal`"),
        (json!({"value": 5, "limit": {"low": 9, "high": 1}}), "above its `high`"),
        (
            json!({"value": 5, "limit": {"bands": [{"when": {"t": {"mx": 1}}, "low": 1}]}}),
            "unknown key `mx` (valid: min, max",
        ),
        (
            json!({"value": 5, "limit": {"bands": [{"when": {"t": 1}, "low": 1}]}}),
            "none of the limit's `bands`",
        ),
        (
            json!({"value": 1, "name": "banded", "conditions": {"load": 9, "mode": "eco"}}),
            "banded at load=9, mode=eco cannot be judged: no band",
        ),
        (
            json!({"value": 1, "limit": {"low": 3, "high": 5, "comparator": "LE"}}),
            "LE does not look at its `low`",
        ),
        (
            json!({"value": 5, "limit": {"nominal": 5, "tolerance_pct": 9, "tolerance_abs": 1}}),
            "both `tolerance_pct` and `tolerance_abs`",
        ),
        (
            json!({"value": 5, "conditions": {"temp": 1}, "limit": {"low": 0, "bands": [{"when": {"tmep": 1}, "low": 9}]}}),
            "needs the condition `tmep`, which is not given; did you mean `temp`?",
        ),
        (
            json!({"value": 3, "name": "banded", "conditions": {"load": 3, "Mode": "eco"}}),
            "needs the condition `mode`, and `Mode` is given",
        ),
        (json!({"value": 1, "characteristic": "rial"}), "did you mean `rail`?"),
        (json!({"value": 10, "name": "rail", "unit": "mV"}), "is in mV, and its limit in V"),
        (json!({"value": 10, "limit": {"characteristic": "rail", "units": "A"}}), "mixes A and V"),
        (json!({"value": null, "name": "rail"}), "rail was not measured"),
        (json!({"value": null, "name": "rail", "record_only": true}), "rail was not measured"),
    ] {
        let failure = measure(arguments).unwrap_err();
        assert!(failure.summary.contains(expected), "{failure}");
        assert_eq!(failure.details["outcome"], "errored");
    }
    assert_eq!(measure(json!({"value": 1, "record_only": true})).unwrap().outcome, Outcome::Done);
    let unevaluated = measure(json!({"value": 1, "limit": {"expr": "2 * load"}})).unwrap_err();
    assert!(unevaluated.summary.contains("unknown key `expr`"), "{unevaluated}");
}
