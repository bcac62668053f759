//! Reading another tool's YAML, with no guesses.

use rigd_base::suggest;
use serde::de::DeserializeOwned;

/// Parses `text`. A mistake comes with the number of its line.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, (u64, String)> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        reject_unsupported_tags: true,
        budget: serde_saphyr::budget! {
            max_depth: 16,
            max_nodes: 50_000,
            max_aliases: 1000,
            max_anchors: 1000,
            max_total_scalar_bytes: 1 << 20,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line());
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(problem, _)| problem);
        let written = text.lines().nth((line as usize).saturating_sub(1)).unwrap_or_default();
        (line, improved(message) + suggest::lookalike_on_line(written, 0))
    })
}

/// Rewords a message of the parser, which speaks of Rust's types.
fn improved(message: &str) -> String {
    let expected = [
        ("invalid boolean", "true or false, with no quotes"),
        ("invalid u", "a whole number that is neither negative nor huge, with no quotes"),
        ("invalid floating", "a number, with no quotes"),
        ("expected mapping", "keys with values here, or {} for none"),
        ("expected sequence", "a list here, or [] for an empty one"),
        ("expected string", "text here"),
        ("cannot deserialize null", "a value here"),
    ];
    match expected.into_iter().find(|(start, _)| message.starts_with(start)) {
        Some((_, what)) => format!("expected {what}"),
        None => {
            suggest::improve(message.split(", set DuplicateKeyPolicy").next().unwrap_or(message))
        }
    }
}
