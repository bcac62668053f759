use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rigd_signals::Database;

use super::*;

const DBC: &str = r#"
BO_ 1 M: 8 N
 SG_ Level : 0|8@1- (0.1,0) [0|0] "m/s" N
 SG_ Gear : 8|8@1+ (1,10) [0|0] "" N
 SG_ Ratio : 32|32@1- (1,0) [0|0] "" N
BO_ 2 Wide: 8 N
 SG_ Count : 0|64@1+ (1,0) [0|0] "" N
SIG_VALTYPE_ 1 Ratio : 1;
VAL_ 1 Gear 0 "Park" 1 "Low gear" 2 "n/a" 3 "n/a" 4 "Not in or out" ;
"#;

fn rig() -> RigFile {
    let text = "can.a.driver = 'virtual'\ncan.b.driver = 'virtual'\nuart.tty.driver = 'virtual'";
    let mut rig = RigFile::parse(text, Path::new("rig.toml")).unwrap();
    let (database, _) = Database::parse(DBC.as_bytes(), Path::new("a.dbc")).unwrap();
    rig.catalog.insert("a".parse().unwrap(), database);
    rig
}

/// For each payload, `1` if the condition holds in it.
fn verdicts(condition: &str, payloads: &[u64]) -> String {
    let term = Condition::parse(condition, &rig()).unwrap().terms.remove(0);
    let TermKind::Signal(comparison) = term.kind else {
        panic!("{condition} is no comparison");
    };
    let (message, signal) = (comparison.reader.message(), comparison.reader.signal().unwrap());
    let index = message.signals.element_offset(signal).unwrap();
    let verdict = |bits: &u64| {
        let value = message.decode_signal(index, &bits.to_le_bytes()).unwrap();
        if comparison.holds_for(value) { '1' } else { '0' }
    };
    payloads.iter().map(verdict).collect()
}

#[test]
fn each_operator_parts_the_values_around_its_number() {
    for (condition, expected) in [
        ("M.Level>0.3", "0001"),
        ("M.Level >= 0.3", "0011"),
        ("\tm.level<.3 ", "1100"),
        ("a : Level <= 0.3 m/s", "1110"),
        ("a:M.Level==3e-1", "0010"),
        ("M.Level = 0.3m/s", "0010"),
        ("M.Level != 0.3", "1101"),
        ("M.Level > 0.25", "0011"),
        ("M.Level<-0.05", "1000"),
    ] {
        assert_eq!(verdicts(condition, &[0xff, 2, 3, 4]), expected, "{condition}");
    }
}

#[test]
fn a_label_stands_for_every_value_that_has_it() {
    for (condition, expected) in [
        ("Gear == Park", "1000"),
        ("Gear == low gear", "0100"),
        ("Gear>=\"Low gear\"", "0111"),
        ("Gear == 'n/a'", "0011"),
        ("Gear != n/a", "1100"),
        ("Gear == 11", "0100"),
    ] {
        assert_eq!(verdicts(condition, &[0, 0x100, 0x200, 0x300]), expected, "{condition}");
    }
}

#[test]
fn wide_integers_are_exact_and_a_float_equals_what_it_shows() {
    assert_eq!(verdicts("Count > 0xfffffffffffffffe", &[u64::MAX - 1, u64::MAX]), "01");
    let floats = [0.1, 0.2, f32::NAN].map(|ratio| u64::from(ratio.to_bits()) << 32);
    assert_eq!(verdicts("Ratio == 0.1", &floats), "100");
    assert_eq!(verdicts("Ratio > 0.1", &floats), "010");
}

/// The logic with each term as its subject, or as its pattern.
fn shape(text: &str) -> String {
    fn show(logic: &Logic, terms: &[Term]) -> String {
        let joined = |parts: &[Logic], word| {
            format!("({})", Vec::from_iter(parts.iter().map(|it| show(it, terms))).join(word))
        };
        match logic {
            Logic::Term { index, .. } => match &terms[*index] {
                Term { kind: TermKind::Text(pattern), .. } => format!("/{}/", pattern.as_str()),
                Term { subject, resource, .. } => format!("{resource}:{subject}"),
            },
            Logic::Not(inner) => format!("!{}", show(inner, terms)),
            Logic::All(parts) => joined(parts, " & "),
            Logic::Any(parts) => joined(parts, " | "),
            Logic::For(inner, duration) => format!("{}*{duration:?}", show(inner, terms)),
        }
    }
    let condition = Condition::parse(text, &rig()).unwrap_or_else(|it| panic!("{text}: {it}"));
    show(&condition.logic, &condition.terms)
}

#[test]
fn and_binds_closer_than_or_and_for_takes_all_before_it() {
    for (text, expected) in [
        ("Level > 1 and Gear == Park for 2s", "(a:M.Level & a:M.Gear)*2s"),
        ("Level>1 m/s OR Ratio<2 AND NOT Gear=Park", "(a:M.Level | (a:M.Ratio & !a:M.Gear))"),
        ("(Level > 1 || Ratio < 2)&&!(Gear == Park)", "((a:M.Level | a:M.Ratio) & !a:M.Gear)"),
        ("Level > 1 for 1m 5s and tty ~ panic", "(a:M.Level*65s & /panic/)"),
        ("(Level > 1 for 2) or (not b:id 0x7ff for 1s)", "(a:M.Level*2s | !b:id 0x7ff*1s)"),
        ("id == 0x100:0x700", "(a:id | b:id)"),
        ("b:7e8#?? 7f * or a:error_frame", "(b:7e8#?? 7f * | a:error_frame)"),
        ("0x1[2] & 0x0f == 3 and b:0x9[0].7 = 1", "(a:0x1[2] & 0x0f & b:0x9[0].7)"),
    ] {
        assert_eq!(shape(text), expected);
    }
}

#[test]
fn a_label_or_a_pattern_may_have_the_words_in_it() {
    for (text, expected) in [
        ("Gear == Not in or out", "a:M.Gear"),
        ("Gear == Not in or out or Level > 1", "(a:M.Gear | a:M.Level)"),
        ("tty ~ waiting for link and failed", "/waiting for link and failed/"),
        ("tty ~ waiting for 5", "/waiting for 5/"),
        (r"(tty ~ (a|b) [)] \)) and Level > 1", r"(/(a|b) [)] \)/ & a:M.Level)"),
        ("tty ~ 'x and y=1 for 2s' or tty ~ it's", "(/x and y=1 for 2s/ | /it's/)"),
    ] {
        assert_eq!(shape(text), expected);
    }
}

#[test]
fn a_refusal_names_the_cause() {
    for (condition, expected) in [
        ("M.Levl > 1", "did you mean `M.Level`"),
        ("M.Level", "it compares nothing"),
        ("M.Level >", "nothing to compare with"),
        ("M.Level ! 1", "the comparisons are"),
        ("M.Level > 1 km/h", "neither a number nor a label"),
        ("M.Level == 0.33", "its nearest value is 0.3"),
        ("Gear == Prak", "did you mean `Park`"),
        ("Gear > n/a", "several values have this label"),
        ("b:M.Level > 1", "b has no DBC"),
        ("> 1", "it names nothing"),
        ("error", "did you mean `error_frame`"),
        ("tty:error_frame", "no bus `tty`"),
        ("tyy ~ x", "no port `tyy`; did you mean `tty`"),
        ("tty == ready", "a port takes `~`"),
        ("tty ~ (", "unclosed group"),
        ("tty ~ x*", "nothing has come"),
        ("tty ~ panic and Levl > 1", "did you mean `M.Level`"),
        ("Level > 1 and", "it names nothing"),
        ("Level > 1 and Gear", "it compares nothing"),
        ("(Level > 1", "a `)` is missing"),
        ("Level > 1 for 1s and Ratio > 1 for 2s", "use parentheses"),
        ("tty ~ panic for 2s", "lasts no time"),
        ("tty ~ panic and error_frame", "never come at one instant"),
        ("id 123", "written in hex"),
        ("0x9[0] == 1", "name its bus, as in `a:0x9[0] == 1`"),
        ("0x1[64] == 1", "a byte is `[0]` to `[63]`"),
        ("0x1[0] & 0xf0 == 1", "can never be so"),
        (&["Level > 1"; 33].join(" or "), "may have 32 terms"),
        (&"(".repeat(4000), "16 levels"),
        (&"x".repeat(5000), "longer than 4096"),
    ] {
        let summary = Condition::parse(condition, &rig()).unwrap_err().summary;
        assert!(summary.contains(expected), "{condition}: {summary}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_taken_or_refused_in_printable_words(
        text in "((a:|tty|Level|Gear|Count|id|0x1|)[ ~<>=!:#\\[]{0,2}['\"ä\x1b0-9e.x()\\]-]{0,6}( and | or | for |not )?){1,3}",
    ) {
        if let Err(failure) = Condition::parse(&text, &rig()) {
            prop_assert!(!failure.summary.contains(char::is_control), "{failure:?}");
        }
    }
}
