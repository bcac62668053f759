use rigd_authoring::provider::unfenced;
use rigd_authoring::suite::{Suite, Test, identifier};

#[test]
fn names_become_distinct_identifiers() {
    assert_eq!(identifier("BrakeStatus.RPM"), "brake_status_rpm");
    assert_eq!(identifier("ABSWheel2Speed (km/h)"), "abs_wheel2_speed_km_h");
    assert_eq!(identifier("../ü"), "unnamed");
    let mut suite = Suite::default();
    for id in ["A.bc", "a_bc", "Ab.c"] {
        suite.add(Test { id: id.to_owned(), ..Test::default() });
    }
    assert_eq!(
        Vec::from_iter(suite.tests.iter().map(|test| &*test.id)),
        ["a_bc", "a_bc_2", "ab_c_3"]
    );
}

#[test]
fn a_draft_is_taken_from_among_prose() {
    assert_eq!(unfenced("Here:\r\n```yaml\r\na: 1\r\n```\r\nEnjoy"), "a: 1\n");
    assert_eq!(unfenced("a: 1"), "a: 1\n");
}
