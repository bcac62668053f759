//! What the rig file's check says of an `[ecu]` table.

use crate::parse;

#[test]
fn each_mistake_has_its_line_and_the_nearest_name() {
    let real = "can.real = {}\n[ecu.a]\nbus = 'real'";
    for (text, line, expected) in [
        ("[ecu.a.state]\nx = 1\ny = 'BrakeDemand.Demnd'", 5, "did you mean `BrakeDemand.Demand`"),
        ("[ecu.a.state]\ny = 'Demand'", 4, "did you mean `BrakeDemand.Demand`"),
        ("[ecu.a.state]\nspeed = 1\ny = 'sped * 2'", 5, "did you mean `speed`"),
        ("[ecu.a.state]\ny = 'age(BrakeDemnd)'", 4, "did you mean `BrakeDemand`"),
        ("[ecu.a.state]\nx = 'y'\ny = 'x'", 4, "use previous(y)"),
        ("[ecu.a.state]\ntime = 1", 4, "built in"),
        ("[ecu.a.state]\nx = 'delay(time, 1h)'", 4, "at most 100000 steps"),
        ("[ecu.a.output.BrakeStatus.signals]\nPresure = 1", 4, "`BrakeStatus.Pressure`"),
        ("[ecu.a.output.Lamp]", 3, "needs a `period`"),
        ("[ecu.a.output.CCVS]\n[ecu.b.output.CCVS]", 4, "ECU a sends this already"),
        ("[ecu.a.console]\nlines = [\n{ every = 1, text = '{tim}' },\n]", 5, "mean `time`"),
        ("[[ecu.a.console.lines]]\ntext = 'x'", 4, "`when` or `every`"),
        ("[ecu.a]\nstep = 0", 4, "is not from 1ms"),
        ("[ecu.a]\npower = 'ecu'", 4, "the rig has no rail ecu"),
        ("[ecu.a]\nmin_voltage = 9", 4, "a rail with a `voltage`"),
        ("[ecu.a]\ncommand = ['x']\nstate.x = 1", 5, "firmware"),
        ("power.a = { driver = 'virtual', voltage.max = 9 }", 3, "starts with"),
        (real, 5, "can_write"),
    ] {
        let refusal = parse(text).unwrap_err().to_string();
        let is_right = refusal.contains(&format!("line {line}: ")) && refusal.contains(expected);
        assert!(is_right, "{text}\n{refusal}");
    }
    parse(&format!("permissions.can_write = ['real']\n{real}")).unwrap();
}

#[test]
fn an_ecu_on_doip_names_a_bus_only_if_it_uses_one() {
    let text = "can.other.driver = 'virtual'\n[ecu.a]\nuds.doip.address = 0x1001";
    parse(text).unwrap();
    let refusal = parse(&format!("{text}\nstate.x = 'age(Lamp)'")).unwrap_err().to_string();
    assert!(refusal.contains("this needs `bus`"), "{refusal}");
}
