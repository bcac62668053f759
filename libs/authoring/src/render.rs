//! A suite as the files of a framework. All of its text stays text, whatever a DBC put there.

mod pytest;
mod robot;
mod yaml;

use rigd_api::ops::SuiteFormat;

pub use self::yaml::{defaults, definitions};
use crate::suite::Suite;

const UNFINISHED: &str = "this test asserts nothing yet";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// The name has no folder: a suite's files lie side by side.
    pub name: String,
    pub text: String,
}

/// The first file is the manifest. For pytest and Robot it names the second, which has the tests.
pub fn files(suite: &Suite, format: SuiteFormat) -> Vec<File> {
    let manifest = |text| File { name: format!("{}.yaml", suite.name), text };
    let (framework, name, text) = match format {
        SuiteFormat::Native => return vec![manifest(yaml::native(suite))],
        SuiteFormat::Pytest => ("pytest", format!("test_{}.py", suite.name), pytest::text(suite)),
        SuiteFormat::Robot => ("robot", format!("{}.robot", suite.name), robot::text(suite)),
    };
    vec![manifest(yaml::foreign(suite, framework, &name)), File { name, text }]
}

/// Whether it ends a line or cannot be seen, in any of the three languages.
fn is_unprintable(letter: char) -> bool {
    letter.is_control()
        || (letter.is_whitespace() && letter != ' ')
        || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(letter, '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn escaped(letter: char) -> String {
    format!("\\u{:04x}", u32::from(letter))
}

/// Writes a string literal of both YAML and Python.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => quoted.extend(['\\', letter]),
            '\n' => quoted += "\\n",
            _ if is_unprintable(letter) => quoted += &escaped(letter),
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

fn joined(items: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(items).join(", ")
}
