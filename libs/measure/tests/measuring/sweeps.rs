use rigd_measure::{conditions_in_words, sweep};
use serde_json::{Value, from_value, json};

fn points(entries: Value) -> Result<Vec<String>, String> {
    let points = sweep::points(&from_value::<Vec<_>>(entries).unwrap())?;
    Ok(points.iter().map(conditions_in_words).collect())
}

#[test]
fn entries_are_crossed_with_the_first_slowest_and_names_in_one_go_in_step() {
    let crossed = points(json!([{"t": [0, 60]}, {"v": [5, 12], "mode": ["a", "b"]}])).unwrap();
    assert_eq!(
        crossed,
        ["t=0, v=5, mode=a", "t=0, v=12, mode=b", "t=60, v=5, mode=a", "t=60, v=12, mode=b"]
    );
}

#[test]
fn generated_values_are_the_numbers_that_one_would_write() {
    for (generator, expected) in [
        (json!({"linspace": [0, 2, 5]}), "0 0.5 1 1.5 2"),
        (json!({"linspace": [-0.3, 0.3, 7]}), "-0.3 -0.2 -0.1 0 0.1 0.2 0.3"),
        (json!({"linspace": [-0.1, 0.3, 5]}), "-0.1 0 0.1 0.2 0.3"),
        (json!({"linspace": [3, 9, 1]}), "3"),
        (json!({"logspace": [1, 3, 3]}), "10 100 1000"),
        (json!({"geomspace": [1, 1000, 4]}), "1 10 100 1000"),
        (json!({"arange": [-0.3, 0.3, 0.1]}), "-0.3 -0.2 -0.1 0 0.1 0.2"),
        (json!({"arange": [1, 1.3, 0.1]}), "1 1.1 1.2"),
        (json!({"range": 3}), "0 1 2"),
        (json!({"range": [5, 0, -2]}), "5 3 1"),
        (json!({"repeat": [7, 2]}), "7 7"),
    ] {
        assert_eq!(
            points(json!([{"x": generator}])).unwrap().join(" ").replace("x=", ""),
            expected
        );
    }
}

#[test]
fn a_sweep_that_is_empty_uneven_or_too_large_is_refused() {
    for (entries, expected) in [
        (json!([{"x": []}]), "it has no values"),
        (json!([{"x": {"arange": [1, 0, 1]}}]), "it has no values"),
        (json!([{"x": {"arange": [0, 1, 0]}}]), "its step is 0"),
        (json!([{"x": [1, 2], "y": [1]}]), "go in step"),
        (json!([{"x": [1]}, {"x": [2]}]), "swept twice"),
        (json!([{"x": {"linespace": [0, 1, 2]}}]), "did you mean `linspace`?"),
        (json!([{"x": {"linspace": [0, 1, 1e18]}}]), "at most 100000 points"),
        (json!([{"x": {"range": 1000}}, {"y": {"range": 1000}}]), "at most 100000 points"),
        (json!([{"x": {"logspace": [1, 999, 2]}}]), "too large"),
    ] {
        let problem = points(entries).unwrap_err();
        assert!(problem.contains(expected), "{problem}");
    }
}
