//! "Did you mean …?"

/// Nothing valid is this long, and comparing costs the product of the lengths.
const LONGEST_GUESS: usize = 128;

/// The candidate that `typed` most resembles, if it resembles any.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    ranked(typed, candidates, |candidate| (*candidate).to_owned()).first().copied()
}

/// The candidates whose `name` resembles `typed`, the nearest first.
pub fn ranked<T>(
    typed: &str,
    candidates: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> String,
) -> Vec<T> {
    if typed.len() > LONGEST_GUESS {
        return Vec::new();
    }
    let typed = typed.to_lowercase();
    let mut alike: Vec<(f64, T)> = candidates
        .into_iter()
        .map(|candidate| {
            (strsim::jaro_winkler(&typed, &name(&candidate).to_lowercase()), candidate)
        })
        .filter(|&(likeness, _)| likeness > 0.7)
        .collect();
    alike.sort_by(|a, b| a.0.total_cmp(&b.0));
    alike.into_iter().rev().map(|(_, candidate)| candidate).collect()
}

/// The end of a message about `typed`: "; did you mean `x`?", or nothing.
pub fn did_you_mean<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(typed, candidates)
        .map_or_else(String::new, |guess| format!("; did you mean `{guess}`?"))
}

/// Whether one character was added, left out or changed, or two neighbours were swapped.
pub fn is_one_slip(typed: &str, meant: &str) -> bool {
    typed.len().abs_diff(meant.len()) <= char::MAX.len_utf8()
        && strsim::osa_distance(typed, meant) == 1
}

/// Text that was pasted from a page or a word processor looks right and is not. This gives
/// the end of a message about the line that holds `offset`, or nothing.
pub fn lookalike_on_line(text: &str, offset: usize) -> &'static str {
    let start = text.get(..offset).and_then(|before| before.rfind('\n')).map_or(0, |end| end + 1);
    let line = text[start..].split(['\n', '#']).next().unwrap_or_default();
    if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) {
        "; the line has a no-break space: retype its spaces"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; the line has curly quotes: retype them as \""
    } else {
        ""
    }
}

/// Rewrites serde's "unknown field `x`, expected one of …" to lead with the nearest valid name.
pub fn improve(message: &str) -> String {
    let unknown = [("unknown field ", "key"), ("unknown variant ", "name")]
        .into_iter()
        .find_map(|(prefix, noun)| Some((message.strip_prefix(prefix)?, noun)));
    let Some((rest, noun)) = unknown else { return message.to_owned() };
    let Some((typed, expected)) = rest.rsplit_once(", expected ") else {
        return format!("unknown {noun} {}", rest.replace("there are no fields", "none are taken"));
    };
    let valid: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
    let guess = did_you_mean(typed.trim_matches('`'), valid.iter().copied());
    let typed = crate::text::shortened(typed, LONGEST_GUESS);
    format!("unknown {noun} {typed}{guess} (valid: {})", valid.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_key_leads() {
        assert_eq!(
            improve("unknown field `bitrat`, expected one of `interface`, `bitrate`, `fd`"),
            "unknown key `bitrat`; did you mean `bitrate`? (valid: interface, bitrate, fd)"
        );
    }

    #[test]
    fn nothing_alike_gives_no_guess() {
        assert_eq!(nearest("zzz", ["bitrate", "fd"]), None);
        assert_eq!(nearest("BAUDRATE", ["device", "baud"]), Some("baud"));
    }
}
