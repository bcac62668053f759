//! The operators and the refusals that all kinds of term share.

use std::cmp::Ordering;

use rigd_base::Failure;
use rigd_base::text::{printable, shortened};

pub const FORMS: &str = "write `Message.Signal > 75`, `0x123[2] == 5`, `id 0x123`, `PORT ~ PATTERN` \
                         or `error_frame`, joined by `and` and `or`, and in a shell put it all in \
                         single quotes";
/// The characters with which an operator can begin.
pub const OPERATOR_STARTS: [char; 5] = ['~', '<', '>', '=', '!'];

/// Each operator, with the orderings that meet it. One that begins another comes after it.
const OPERATORS: [(&str, &[Ordering]); 7] = [
    (">=", &[Ordering::Greater, Ordering::Equal]),
    ("<=", &[Ordering::Less, Ordering::Equal]),
    ("==", &[Ordering::Equal]),
    ("!=", &[Ordering::Less, Ordering::Greater]),
    (">", &[Ordering::Greater]),
    ("<", &[Ordering::Less]),
    ("=", &[Ordering::Equal]),
];

/// Splits `test` into the orderings that its operator accepts, and what follows the operator.
pub fn comparison<'a>(
    subject: &str,
    test: &'a str,
) -> Result<(&'static [Ordering], &'a str), Failure> {
    let refuse = |why| malformed(&format!("{subject} {test}"), why);
    let split = |(operator, accepted)| Some((accepted, test.strip_prefix(operator)?.trim()));
    match OPERATORS.into_iter().find_map(split) {
        None => Err(refuse("the comparisons are >, >=, <, <=, == and !=")),
        Some((_, "")) => Err(refuse("it has nothing to compare with")),
        Some(parts) => Ok(parts),
    }
}

pub fn malformed(text: &str, why: &str) -> Failure {
    let summary = format!("`{}` is not a condition: {why}", shortened(text.trim(), 128));
    Failure::invalid_argument(printable(&summary), FORMS)
}

/// Takes off the spaces around `text`, and then one pair of quotes.
pub fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let within = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    within('"').or_else(|| within('\'')).unwrap_or(text)
}
