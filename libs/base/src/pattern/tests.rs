use super::*;

fn search_for(pattern: &str) -> Search {
    Search::new(Pattern::new("it", pattern).unwrap())
}

/// The end of the first match in `text`, when that is read `size` bytes at a time.
fn end_of_match(pattern: &str, text: &[u8], size: usize) -> Option<usize> {
    let (mut search, mut added, mut end) = (search_for(pattern), 0, None);
    for read in text.chunks(size) {
        added += read.len();
        let found = search.add(read);
        end = found.as_ref().map(|found| added - found.bytes_after);
        if found.is_some_and(|found| !found.is_open_ended) {
            break;
        }
    }
    end
}

fn matches(pattern: &str, text: impl AsRef<[u8]>) -> bool {
    let text = text.as_ref();
    let whole = end_of_match(pattern, text, text.len());
    for size in 1..text.len() {
        assert_eq!(end_of_match(pattern, text, size), whole, "{pattern} in reads of {size}");
    }
    whole.is_some()
}

#[test]
fn escape_sequences_make_no_difference() {
    assert!(matches(r"^E \(\d+\) lost$", "boot\r\n\x1b[0;31mE (31) \x1b[1mlost\x1b(B\x1b[m\r\n"));
    assert!(matches("^ready$", "\0\x1b]0;a title\x07ready\x1b[0m"));
    assert!(matches("^<err>", "uart:~$ \x1b[8D\x1b[J<err> sensor"));
    assert!(!matches("31m", "\x1b[31mred"));
}

#[test]
fn noise_that_begins_a_sequence_hides_no_later_line() {
    assert!(matches("^panic", "\x1b]\u{e9}x\r\npanic"));
    assert!(matches("^panic", "\x1b[12\npanic"));
}

#[test]
fn line_ends_make_no_difference_in_the_text_or_in_the_pattern() {
    for pattern in [r"a\nb", r"a\r\nb", r"a\r?\nb", r"a\rb", r"a\r\n+b", r"a[\r ]b", r"a$\s^b"] {
        for end in ["\n", "\r\n", "\r\r\n", "\n\r", "\r", "\x1b[0m\r\n"] {
            assert!(matches(pattern, format!("a{end}b")), "{pattern} with {end:?}");
        }
    }
    for pattern in [r"a[^\r]+b", r"a[^\n]+b", "a.+b", r"a\n\nb"] {
        assert!(!matches(pattern, "a\r\nb"), "{pattern}");
    }
    assert!(!matches(r"a\r?\nb", "a\r\n\r\nb"));
    assert_eq!(end_of_match(r"ok\n", b"ok\r\n> ", 1), Some(4));
}

#[test]
fn a_pattern_that_names_a_control_character_sees_the_bytes() {
    assert!(matches(r"\x1b\[31mred", "\x1b[31mred"));
    assert!(!matches(r"\x1b\[31mred", "red"));
    assert!(matches(r"(?-u)\xff\r.", b"\xff\r\x1b"));
    assert!(matches(r"[\x00-\x08]", "a\0"));
}

#[test]
fn it_finds_what_the_regex_crate_finds_however_the_text_is_read() {
    let text = "über 12°C\nüberall 7 OKAY\nx=345 OK\nend";
    for pattern in [
        r"\büberall\b",
        r"\bber",
        r"°C\b",
        r"OK$",
        r"=\d+",
        r"\d+?",
        r"(?i)^ÜBERALL \d",
        r"(?s)12.*?OK\b",
        r"\Ball",
        r"x=\d{4}",
        "end$",
        "7.*",
    ] {
        let expected = compile("it", pattern).unwrap().find(text.as_bytes()).map(|hit| hit.end());
        for size in 1..=text.len() {
            assert_eq!(end_of_match(pattern, text.as_bytes(), size), expected, "{pattern}, {size}");
        }
    }
}

#[test]
fn a_match_may_be_longer_than_the_text_that_is_kept() {
    let text = format!("begin{}end", "-".repeat(50_000));
    assert_eq!(end_of_match("begin-+end", text.as_bytes(), 7), Some(text.len()));
}

#[test]
fn a_match_is_used_once_and_spans_no_gap() {
    let mut search = search_for("ab");
    assert_eq!(search.add(b"ab ab a").unwrap().bytes_after, 5);
    assert_eq!(search.next_match().unwrap().bytes_after, 2);
    assert_eq!(search.next_match(), None);
    search.note_gap();
    assert_eq!(search.add(b"b"), None);
}

#[test]
fn text_that_leads_up_is_neither_matched_nor_quoted_but_may_begin_a_match() {
    let mut search = search_for("panic");
    search.lead_up(b"panic, pan");
    search.forget_lead_up();
    assert_eq!(search.add(b""), None);
    assert_eq!(search.add(b"ic!").unwrap().bytes_after, 1);
    assert_eq!(search.latest_text(), b"ic!");
}

#[test]
fn a_word_boundary_that_quotes_have_made_a_backspace_is_refused() {
    assert!(Pattern::new("it", "\x08ERROR\x08").unwrap_err().summary.contains("double quotes"));
    assert!(matches(r"a\x08", "a\x08"));
}
