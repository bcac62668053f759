//! Judging a value against a limit.

pub use rigd_measure::Measure;
use rigd_measure::Measurement;
use serde_json::Value;

use super::prelude::*;

impl Operation for Measure {
    const SPEC: Spec = Spec::measure(
        "measure",
        "Read a channel or a signal, or take a value, and judge it against a limit or a product's \
         specification. A missing value, a limit with no bounds, an unmatched band and another \
         unit are errors.",
        r#"{"channel": "ecu.voltage", "limit": {"nominal": 12, "tolerance_pct": 5, "unit": "V"}}"#,
    )
    .under_lease()
    .with_local_file(LocalFile::Product)
    .explaining(&["limit"]);
    type Response = Measurement;

    fn check(&self) -> Result<(), Failure> {
        let refuse = |problem: &str, remedy: &str| {
            Err(Failure::invalid_argument(format!("measure: {problem}"), remedy))
        };
        let given = [self.channel.is_some(), self.signal.is_some(), self.value.is_some()];
        match given.into_iter().filter(|&is_given| is_given).count() {
            // With a `name` it is a value that is missing, which is recorded as an error.
            0 if self.name.is_none() => {
                return refuse("nothing is measured", "give a `channel`, a `signal` or a `value`");
            }
            0 | 1 => {}
            _ => return refuse("`channel`, `signal` and `value` do not go together", "give one"),
        }
        let is_read = self.channel.is_some() || self.signal.is_some();
        let has_times = self.within.is_some() || self.max_interval.is_some();
        let chooses_frames = self.bus.is_some() || self.own.is_some() || self.invalid.is_some();
        if self.signal.is_none() && (has_times || chooses_frames) {
            let problem = "`bus`, `own`, `invalid`, `within` and `max_interval` need `signal`";
            return refuse(problem, "leave them out");
        } else if is_read && (self.unit.is_some() || self.read_from.is_some()) {
            return refuse("`unit` and `read_from` are for a `value`", "give the unit in `limit`");
        } else if self.record_only && self.limit.is_some() {
            return refuse("`record_only` and `limit` do not go together", "leave out one");
        } else if self.conditions.values().any(|value| value.is_array() || value.is_object()) {
            return refuse("a condition is a list or a map", "give a number, a text or a flag");
        }
        check_at_most("the number of `conditions`", self.conditions.len(), limits::CONDITIONS)?;
        let texts = self.conditions.values().filter_map(Value::as_str);
        let names = [&self.name, &self.characteristic, &self.unit].into_iter().flatten();
        let labels = names.chain(self.conditions.keys()).map(String::as_str).chain(texts);
        check_names(labels)?;
        check_wait("`max_interval`", self.max_interval)?;
        check_wait("`within`", self.within)
    }

    fn judges(&self) -> bool {
        !self.record_only
    }
}
