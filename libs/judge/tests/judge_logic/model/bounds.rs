//! A bound is refused as one that cannot fail just when no value of its field breaks it. The fields
//! are so small that every bound and every value is tried. Numbers are in hundredths.

use std::sync::LazyLock;

use rigd_api::ops::Request;
use rigd_base::Failure;
use rigd_judge::expect::Expectation;
use rigd_judge::sampler::Sampler;
use rigd_rigfile::RigFile;
use serde_json::{Value, json};

use crate::bench::at;

const DBC: &str = r#"
BO_ 1 Fields: 1 Dut
 SG_ Plain : 0|2@1+ (1,0) [0|0] "" Rig
 SG_ Tenths : 2|2@1- (0.1,0.5) [0|0] "" Rig
 SG_ Falling : 4|2@1+ (-2,3) [0|0] "" Rig
 SG_ Flag : 6|1@1+ (1,0) [0|0] "" Rig
"#;

/// Each signal, with all its values in rising order.
const FIELDS: [(&str, &[i64]); 4] = [
    ("Plain", &[0, 100, 200, 300]),
    ("Tenths", &[30, 40, 50, 60]),
    ("Falling", &[-300, -100, 100, 300]),
    ("Flag", &[0, 100]),
];

static RIG: LazyLock<RigFile> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rig.toml");
    std::fs::write(folder.path().join("fields.dbc"), DBC).unwrap();
    std::fs::write(&path, "can.can0 = { driver = 'virtual', dbc = ['fields.dbc'] }").unwrap();
    RigFile::load(&path).unwrap()
});

/// The values, what lies halfway between them, and as much again beyond both ends.
fn numbers_around(values: &[i64]) -> Vec<i64> {
    let step = values[1] - values[0];
    Vec::from_iter((values[0] - step..=values[values.len() - 1] + step).step_by(step as usize / 2))
}

fn or_none(numbers: &[i64]) -> impl Iterator<Item = Option<i64>> {
    numbers.iter().copied().map(Some).chain([None])
}

fn number(hundredths: i64) -> f64 {
    hundredths as f64 / 100.0
}

#[track_caller]
fn assert_refusal(tool: &str, arguments: &Value, cannot_fail: bool) {
    let refusal: Option<Failure> = match Request::parse(tool, arguments.clone()).unwrap() {
        Request::Expect(request) => Expectation::new(&request, &RIG).err(),
        Request::Measure(request) => {
            Sampler::new(&request, arguments["signal"].as_str().unwrap(), &RIG, None, at(0)).err()
        }
        _ => unreachable!(),
    };
    let is_so_refused = refusal.as_ref().map(|failure| failure.summary.contains("cannot fail"));
    assert_eq!(is_so_refused, cannot_fail.then_some(true), "{arguments}: {refusal:?}");
}

/// `accepts` is what `condition` means, and `named` are the numbers in it.
fn check(values: &[i64], condition: &Value, named: &[i64], accepts: impl Fn(i64) -> bool) {
    let accepted = values.iter().filter(|&&value| accepts(value)).count();
    let is_beyond = |&number: &i64| number < values[0] || number > values[values.len() - 1];
    for (timing, cannot_fail) in [
        ("never", accepted == 0),
        ("holds", accepted == values.len()),
        // The field's own ends are how a test waits for any valid value.
        ("within", accepted == values.len() && named.iter().any(is_beyond)),
    ] {
        let mut arguments = condition.clone();
        arguments[timing] = "1s".into();
        assert_refusal("expect", &arguments, cannot_fail);
    }
}

#[test]
fn an_expectation_is_refused_just_when_no_value_breaks_it() {
    for (signal, values) in FIELDS {
        let numbers = numbers_around(values);
        // To be equal to what lies between two steps is refused for another reason.
        let steps = Vec::from_iter(numbers.iter().copied().step_by(2));
        for (min, max) in
            or_none(&numbers).flat_map(|min| or_none(&numbers).map(move |max| (min, max)))
        {
            for other in or_none(&steps) {
                let named = Vec::from_iter([min, max, other].into_iter().flatten());
                if named.is_empty() || min.zip(max).is_some_and(|(min, max)| min > max) {
                    continue;
                }
                let condition = json!({
                    "signal": signal, "min": min.map(number), "max": max.map(number),
                    "not_equals": other.map(number),
                });
                check(values, &condition, &named, |value| {
                    min.is_none_or(|min| value >= min)
                        && max.is_none_or(|max| value <= max)
                        && other != Some(value)
                });
            }
        }
        for &centre in &steps {
            let condition = json!({"signal": signal, "equals": number(centre)});
            check(values, &condition, &[centre], |value| value == centre);
            for tolerance in (0..8).map(|halves| halves * (numbers[1] - numbers[0])) {
                let mut condition = condition.clone();
                condition["tolerance"] = number(tolerance).into();
                let ends = [centre - tolerance, centre + tolerance];
                check(values, &condition, &ends, |value| (value - centre).abs() <= tolerance);
            }
        }
    }
}

#[test]
fn a_limit_is_refused_just_when_no_value_breaks_it() {
    type Admits = fn(&i64, &i64) -> bool;
    let comparators: [(&str, &str, Admits); 6] = [
        ("GE", "low", i64::ge),
        ("GT", "low", i64::gt),
        ("LE", "high", i64::le),
        ("LT", "high", i64::lt),
        ("EQ", "nominal", i64::eq),
        ("NE", "nominal", i64::ne),
    ];
    for (signal, values) in FIELDS {
        for bound in numbers_around(values) {
            for (comparator, key, admits) in comparators {
                let limit = json!({"comparator": comparator, key: number(bound)});
                let cannot_fail = values.iter().all(|value| admits(value, &bound));
                assert_refusal("measure", &json!({"signal": signal, "limit": limit}), cannot_fail);
            }
        }
    }
}
