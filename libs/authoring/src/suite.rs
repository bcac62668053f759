//! A suite that has yet to be written down, in any format.

use std::time::Duration;

use rigd_base::values::Span;
use rigd_frames::Name;
use serde_json::{Map, Value, json};

pub(crate) const FAULT_INJECT: &str = "fault_inject";
/// This is the timeout of a manifest's test that gives none.
const USUAL_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Suite {
    /// See [`identifier`]: it names the files too.
    pub name: String,
    pub description: String,
    /// The rigs that it is for; all, if there are none. Only a manifest can say this.
    pub hw_variants: Vec<String>,
    /// Its own DBCs, as `definitions.can_dbc`. Only a manifest can have any.
    pub dbcs: Vec<String>,
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Test {
    /// See [`identifier`]. [`Suite::add`] makes it unique.
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub timeout: Option<Duration>,
    /// What a person has to decide. Such a test is disabled, and cannot pass unless it asserts.
    pub review: Option<String>,
    pub setup: Vec<Step>,
    /// Each is made by [`Step::fault`]. One with no `duration` lasts until the test ends.
    pub faults: Vec<Step>,
    pub steps: Vec<Step>,
    /// A teardown only stops sends and sets channels back. pytest and Robot do that unasked, so it
    /// is left out there.
    pub teardown: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Call { tool: &'static str, arguments: Map<String, Value> },
    Sleep(Duration),
}

impl Step {
    /// `arguments` is an object, whose nulls are left out.
    pub fn call(tool: &'static str, arguments: Value) -> Self {
        let Value::Object(mut arguments) = arguments else { unreachable!("{tool} takes a map") };
        arguments.retain(|_, value| !value.is_null());
        Self::Call { tool, arguments }
    }

    pub fn expect(arguments: Value) -> Self {
        Self::call("expect", arguments)
    }

    /// Stops the sending of a message.
    pub(crate) fn stop(message: &str, bus: Option<&Name>) -> Self {
        Self::call("job_stop", json!({"message": message, "bus": bus}))
    }

    /// The arguments are those of fault_inject.
    pub fn fault(arguments: Value) -> Self {
        Self::call(FAULT_INJECT, arguments)
    }

    fn asserts(&self) -> bool {
        matches!(self, Self::Call { tool: "expect" | "measure" | "bus_audit", .. })
            || matches!(self, Self::Call { tool: "uds_request", arguments } if arguments.contains_key("expect"))
    }
}

impl Test {
    pub fn asserts(&self) -> bool {
        self.steps.iter().any(Step::asserts)
    }

    /// The name and the description as one text, for a framework that has one place for both.
    pub(crate) fn documentation(&self) -> String {
        let parts = [&*self.name, &*self.description].into_iter().filter(|text| !text.is_empty());
        Vec::from_iter(parts).join(". ")
    }

    /// The tags, with `review` among them if the test needs one.
    pub(crate) fn all_tags(&self) -> Vec<String> {
        let review = self.review.as_ref().map(|_| "review".to_owned());
        self.tags.iter().cloned().chain(review).collect()
    }

    /// Setup, faults and steps, for a framework that has no such phases.
    pub(crate) fn in_sequence(&self) -> Vec<Step> {
        let lasting = self.faults.iter().cloned().map(|mut fault| {
            if let Step::Call { arguments, .. } = &mut fault {
                let timeout = Span(self.timeout.unwrap_or(USUAL_TIMEOUT));
                arguments.entry("duration").or_insert(json!(timeout));
            }
            fault
        });
        let setup = self.setup.iter().cloned();
        Vec::from_iter(setup.chain(lasting).chain(self.steps.iter().cloned()))
    }
}

impl Suite {
    pub fn add(&mut self, mut test: Test) {
        let plain = identifier(&test.id);
        // Robot tells names apart by neither case nor underscores.
        let letters = |id: &str| id.replace('_', "");
        let numbered = (2..).map(|number| format!("{plain}_{number}"));
        test.id = (std::iter::once(plain.clone()).chain(numbered))
            .find(|id| self.tests.iter().all(|other| letters(&other.id) != letters(id)))
            .expect("there is no last number");
        self.tests.push(test);
    }
}

/// `text` in snake case, fit for a file, a Python function and a test's id: `BrakeStatus.RPM`
/// gives `brake_status_rpm`.
pub fn identifier(text: &str) -> String {
    const LONGEST: usize = 96;
    let letters = Vec::from_iter(text.chars());
    let mut name = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| letters[index]);
        let ends_acronym = before
            .is_some_and(|before| before.is_ascii_uppercase() || before.is_ascii_digit())
            && letters.get(index + 1).is_some_and(char::is_ascii_lowercase);
        let begins_word = letter.is_ascii_uppercase()
            && (ends_acronym || before.is_some_and(|before| before.is_ascii_lowercase()));
        if (begins_word || !letter.is_ascii_alphanumeric()) && !name.ends_with('_') {
            name.push('_');
        }
        if letter.is_ascii_alphanumeric() {
            name.push(letter.to_ascii_lowercase());
        }
    }
    name.truncate(LONGEST);
    match name.trim_matches('_') {
        "" => "unnamed".to_owned(),
        name => name.to_owned(),
    }
}

/// Writes a number as JSON, and whole where it can be: `80`, not `80.0`.
pub fn number(value: f64) -> Value {
    const EXACT: f64 = (1_u64 << 53) as f64;
    if value.fract() == 0.0 && value.abs() < EXACT { json!(value as i64) } else { json!(value) }
}
