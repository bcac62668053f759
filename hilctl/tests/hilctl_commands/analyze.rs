//! `analyze`

use std::fs;

use rigd_testkit::{hilctl, run};

use crate::{Words, json};

#[test]
fn a_contract_is_written_and_renewed_until_somebody_edits_it() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::write(path("a.dbc"), "BO_ 1 Lamp: 1 N\n SG_ Brightness : 0|8@1+ (1,0) [0|0] \"\" N\n")
        .unwrap();
    fs::write(path("a.c"), "\u{feff}void f(void) {\r\n  Rte_Write_Lamp_Brightness(1);\r\n}\r\n")
        .unwrap();
    let analyze = |more: &str| {
        let line = format!("--json analyze a.c --component Lamp --dbc a.dbc {more}");
        json(&run(hilctl().current_dir(folder.path()).words(line.trim())).success())
    };
    for _ in 0..2 {
        assert_eq!(analyze("")["contract_path"], "contracts/Lamp.json");
    }
    let text = fs::read_to_string(path("contracts/Lamp.json")).unwrap();
    assert_eq!(json(&text)["outputs"][0]["signal"], "Lamp.Brightness");
    assert_eq!(json(&text)["outputs"][0]["line"], 2);

    let edited = text.replace("Lamp.Brightness", "Lamp.Mode");
    fs::write(path("contracts/Lamp.json"), &edited).unwrap();
    assert!(analyze("")["contract_path"].is_null());
    assert_eq!(fs::read_to_string(path("contracts/Lamp.json")).unwrap(), edited);
    assert_eq!(analyze("--overwrite")["contract_path"], "contracts/Lamp.json");
}
