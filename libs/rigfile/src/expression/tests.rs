use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// `x` is 4.
struct OnlyX;

impl Scope for OnlyX {
    fn value(&mut self, name: &str) -> Result<Expression, String> {
        if name == "x" { Ok(Expression::Slot(Slot(0))) } else { Err(format!("no {name}")) }
    }

    fn flag(&mut self, _: Flag, message: &str) -> Result<Slot, String> {
        Err(format!("no message {message}"))
    }

    fn delayed(&mut self, _: Expression, by: Option<Duration>) -> Result<Slot, String> {
        Err(format!("delayed by {by:?}"))
    }
}

fn value(text: &str) -> Result<f64, String> {
    Expression::parse(text, &mut OnlyX)?.evaluate(&[4.0]).map_err(|why| why.to_string())
}

#[test]
fn arithmetic_is_as_on_paper() {
    for (text, expected) in [
        ("1 / 2", 0.5),
        ("10 - x - 1", 5.0),
        ("2 + 3 * x ^ 2", 50.0),
        ("-x ^ 2", -16.0),
        ("2 * -x + 1", -7.0),
        ("0x10 + 1e-1", 16.1),
        ("x == 4.0 && !(x > 5)", 1.0),
        ("if(x > 9, 1 / 0, clamp(x, 9, 2))", 2.0),
        ("true || 1 / 0", 1.0),
        ("max(min(x, 3), (1)) * swing(2, x)", 3.0),
        ("9223372036854775807 + 1", 2_f64.powi(63)),
    ] {
        assert_eq!(value(text), Ok(expected), "{text}");
    }
}

#[test]
fn each_mistake_is_named() {
    for (text, expected) in [
        ("", "a value is missing"),
        ("x +", "missing beside `+`"),
        ("(x", "not closed"),
        ("x and x", "no operator"),
        ("1 2", "no operator"),
        ("x = 1", "`==`"),
        ("0,5", "with a point"),
        ("1 < x < 3", "do not chain"),
        ("2^3^2", "do not chain"),
        ("max(1, * 2 3)", "a value is missing"),
        ("x ? 1 : 2", "if(condition"),
        ("x // 2", "floor"),
        ("clmap(x, 1, 2)", "did you mean `clamp`"),
        ("min(x)", "min(a, b)"),
        ("age(1)", "age(Message)"),
        ("delay(x, 20ms)", "Some(20ms)"),
        ("delay(x, x)", "a fixed time"),
        ("x % 0", "divides by zero"),
        ("sqrt(-x)", "not a finite number"),
        (&"(".repeat(500), "levels of parentheses"),
        (&"-".repeat(500), "operator characters"),
        (&"x".repeat(5000), "characters"),
    ] {
        let refusal = value(text).unwrap_err();
        assert!(refusal.contains(expected), "{text}: {refusal}");
    }
}

#[test]
fn a_template_has_values_and_braces() {
    let template =
        Template::parse("{{{x / 3:.2}}} {x * 25}\n{arguments} {1 / 0}", true, &mut OnlyX);
    let mut text = String::new();
    let outcome = template.unwrap().write(&mut text, &[4.0], ["echo", "{x}"]);
    assert_eq!((&*text, outcome), ("{1.33} 100\r\n{x} ?\r\n", Err(NoValue::DivisionByZero)));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(6),
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_gives_a_finite_number_or_a_reason(
        text in r#"(x|0|1e308|2|min|if|delay|[-+*/%^(),!<=&|" ä]){0,12}"#,
    ) {
        prop_assert!(value(&text).map_or_else(|why| !why.is_empty(), f64::is_finite));
    }
}
