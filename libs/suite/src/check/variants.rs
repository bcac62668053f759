//! A test's `hw_variants`.

use rigd_base::suggest;
use rigd_rigfile::RigFile;

use crate::manifest::{Declared, Problems};

/// A word of a name that is no longer than this tells siblings apart, as in `door-fl` or `rig-b`.
const DESIGNATOR: usize = 2;

pub(super) fn is_for(test: &Declared, rig: &RigFile) -> bool {
    let variants = &test.settings.hw_variants;
    variants.is_empty() || variants.iter().any(|variant| variant.eq_ignore_ascii_case(&rig.name))
}

/// A misspelt name would skip the test on the very rig that it is for.
pub(super) fn check(test: &Declared, rig: &RigFile, mistakes: &mut Problems) {
    let mut variants = test.settings.hw_variants.iter().filter(|_| !is_for(test, rig));
    if let Some(typed) = variants.find(|typed| is_near_miss(typed, &rig.name)) {
        let problem = format!(
            "`hw_variants` names `{typed}`, so the test would be skipped on this rig; did you mean \
             `{}`? If that is another rig, give the two more distinct names",
            rig.name
        );
        mistakes.add(&test.place, problem);
    }
}

/// The letters and digits of a name in lower case, and those of them that are no designators.
fn spellings(name: &str) -> (String, String) {
    let mut words = vec![String::new()];
    let mut previous = ' ';
    for character in name.chars() {
        let begins_word = !previous.is_alphanumeric()
            || previous.is_numeric() != character.is_numeric()
            || (previous.is_lowercase() && character.is_uppercase());
        words.extend(begins_word.then(String::new));
        if let Some(word) = words.last_mut().filter(|_| character.is_alphanumeric()) {
            word.extend(character.to_lowercase());
        }
        previous = character;
    }
    let is_stem =
        |word: &&String| word.chars().count() > DESIGNATOR && !word.starts_with(char::is_numeric);
    (words.concat(), words.iter().filter(is_stem).map(String::as_str).collect())
}

/// Whether `typed` is `name` with other punctuation or one slip, and not the name of a sibling such
/// as `bench-2` beside `bench-1`.
fn is_near_miss(typed: &str, name: &str) -> bool {
    let ((typed, typed_stem), (name, stem)) = (spellings(typed), spellings(name));
    typed == name || (typed_stem != stem && suggest::is_one_slip(&typed, &name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_a_near_miss_and_a_sibling_is_not() {
        for typed in ["dmeo", "dem", "demoo", "deno", "de-mo"] {
            assert!(is_near_miss(typed, "demo"), "{typed}");
        }
        assert!(is_near_miss("slow_brake", "slow-brake") && is_near_miss("bnech-1", "bench-1"));
        for (typed, name) in [
            ("bench-2", "bench-1"),
            ("bench101", "bench102"),
            ("demo2", "demo"),
            ("rigB", "rigA"),
            ("door-fr", "door-fl"),
            ("slow-brake", "demo"),
        ] {
            assert!(!is_near_miss(typed, name), "{typed}");
        }
    }
}
