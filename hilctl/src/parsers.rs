//! From what was typed to the values and the requests of the API.

use rigd_api::ops::Json;
use rigd_base::Failure;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

/// Gives the checked request for a command's options, whose fields are named as its arguments are.
pub fn request<T: Json>(options: &impl Serialize) -> Result<T, Failure> {
    T::parse(json!(options))
}

/// Takes a word of the API, in any letter case.
pub fn named<T: DeserializeOwned>(word: &str) -> Result<T, String> {
    serde_json::from_value(word.trim().to_lowercase().into())
        .map_err(|error| error.to_string().replace("variant", "value"))
}

/// Refuses "nan" and "inf", which JSON would turn into null, and so into the default.
pub fn number(text: &str) -> Result<f64, &'static str> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite()).ok_or("it is not a number")
}

pub fn percent(text: &str) -> Result<f64, &'static str> {
    number(text.trim().trim_end_matches('%'))
}

pub fn score(text: &str) -> Result<f64, &'static str> {
    let score = match text.trim().strip_suffix('%') {
        Some(percent) => number(percent).map(|percent| percent / 100.0),
        None => number(text),
    };
    let score = score.ok().filter(|score| (0.0..=1.0).contains(score));
    score.ok_or("a score is from 0 to 1, such as 0.9 or 90%")
}
