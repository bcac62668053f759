//! Whether a band is for the conditions at hand.

use rigd_base::suggest;
use serde_json::Value;

use crate::limit::When;
use crate::measurement::Conditions;

const KEYS: [&str; 6] = ["min", "max", "value", "values", "unit", "units"];

fn is_same(a: &Value, b: &Value) -> bool {
    a.as_f64().zip(b.as_f64()).map_or(a == b, |(a, b)| a == b)
}

fn admits(wanted: &Value, given: &Value) -> bool {
    match wanted {
        Value::Array(any) => any.iter().any(|one| is_same(one, given)),
        Value::Object(rules) => rules.iter().all(|(key, rule)| {
            let both = given.as_f64().zip(rule.as_f64());
            rule.is_null()
                || match key.as_str() {
                    "min" => both.is_some_and(|(given, min)| given >= min),
                    "max" => both.is_some_and(|(given, max)| given <= max),
                    "value" | "values" => admits(rule, given),
                    _ => true,
                }
        }),
        one => is_same(one, given),
    }
}

/// Refuses unknown keys, since a misspelt `max` would otherwise make a band fit everything.
pub fn check_when(when: &When) -> Result<(), String> {
    for (name, rules) in when.iter().filter_map(|(name, wanted)| Some((name, wanted.as_object()?)))
    {
        if let Some(key) = rules.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(format!(
                "`when.{name}` has the unknown key `{key}`{} (valid: min, max, value, values)",
                suggest::did_you_mean(key, KEYS)
            ));
        }
        let is_no_number =
            |key| rules.get(key).is_some_and(|bound| !bound.is_number() && !bound.is_null());
        if is_no_number("min") || is_no_number("max") {
            return Err(format!("`min` and `max` of `when.{name}` must be numbers"));
        }
    }
    Ok(())
}

/// The first of `bands` that fits. A condition that a band names and that is not given fails it.
pub fn first_fitting<'a, T>(
    bands: &'a [T],
    when: impl Fn(&T) -> &When,
    conditions: &Conditions,
) -> Result<Option<&'a T>, String> {
    bands.iter().try_for_each(|band| check_when(when(band)))?;
    let fits = |band: &&T| {
        when(band)
            .iter()
            .all(|(name, wanted)| conditions.get(name).is_some_and(|given| admits(wanted, given)))
    };
    Ok(bands.iter().find(fits))
}

/// The conditions that are not given, and for lack of which a band before the fitting one is passed
/// over.
pub fn undecided<'a, T>(
    bands: &'a [T],
    when: impl Fn(&T) -> &When + 'a,
    conditions: &'a Conditions,
) -> impl Iterator<Item = &'a String> {
    let may_fit = |when: &&When| {
        when.iter()
            .all(|(name, wanted)| conditions.get(name).is_none_or(|given| admits(wanted, given)))
    };
    let lacking = |when: &'a When| when.keys().find(|name| !conditions.contains_key(*name));
    bands.iter().map(when).filter(may_fit).map_while(lacking)
}
