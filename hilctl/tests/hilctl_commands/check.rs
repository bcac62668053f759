use rigd_testkit::{Bench, Finished, hilctl, run};

use crate::{QUIET_RIG, Words, assert_fails, json};

fn check(line: &str, text: &str) -> Finished {
    run(hilctl().words(line).arg(Bench::new(text).path("rig.toml")))
}

#[test]
fn a_good_file_is_summed_up() {
    assert!(check("check", QUIET_RIG).success().contains("rig quiet has 2 buses and 2 ports"));
    assert_eq!(json(&check("--json check", QUIET_RIG).success())["ok"], true);
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let text = "[can.can0]\r\n\r\nbitrat = 500000\r\n";
    assert_fails(&check("check", text), 2, "line 3: unknown key `bitrat`; did you mean `bitrate`?");
    let result = json(&check("--json check", text).stdout);
    assert_eq!((&result["ok"], &result["mistakes"][0]["line"]), (&false.into(), &3.into()));
}

#[test]
fn a_missing_file_is_wrong_input() {
    let missing = Bench::without_rig().path("absent.toml");
    assert_fails(&run(hilctl().arg("check").arg(missing)), 2, "absent.toml");
}

#[test]
fn an_unknown_chip_and_a_protected_range_outside_flash_are_mistakes() {
    for (keys, said) in [
        ("chip = 'STM32G474XX'", "STM32G474XX"),
        ("chip = 'STM32G474RE'\nprotected = ['0x0800000..0x0808000']", "protects nothing"),
    ] {
        let bench = rigd_testkit::Bench::new(&format!("[target.mcu]\n{keys}"));
        let checked =
            rigd_testkit::run(rigd_testkit::hilctl().arg("check").arg(bench.path("rig.toml")));
        crate::assert_fails(&checked, 2, said);
    }
}
