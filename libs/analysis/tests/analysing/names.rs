//! Names that are near a signal, and code that only seems to use one.

use std::fs;

use rigd_base::contract::ComponentAnalysis;

use crate::{analysed_in, assert_finds, firmware};

#[test]
fn a_doubtful_name_is_flagged_or_listed() {
    let analysis = firmware("near_names", "VCU");
    assert_finds(
        &analysis,
        "BMS_Status.PackVoltage? BMS_Status.State? Inverter_Status.MotorSpeed? \
         Inverter_Status.Temperature? Ambient.AmbientTemp?",
        "VCU_Status.State? Inverter_Status.TorqueActual?",
        "Rte_Read_Trailer_VehicleSpeed, Rte_Read_RearMotor_MotorSpeed, \
         Rte_Read_BrakePedalForce, Rte_Read_CellVoltage3, Rte_Read_PackPower, \
         Rte_Read_YawRateValid, Rte_Read_AcBusVoltage, Rte_Write_TurnRight",
    );
}

#[test]
fn type_tags_and_periods_are_no_part_of_a_name() {
    let analysis = firmware("abbreviations", "BrakeController");
    assert_finds(
        &analysis,
        "Pedals.BrakePedalPos WheelSpeeds.WheelSpeedRL ABS_Status.VehicleSpeed BMS_Status.SOC \
         BMS_Status.Temperature Inverter_Status.MotorSpeed Ambient.AmbientTemp",
        "VCU_Command.TorqueRequest VCU_Command.InverterEnable? VCU_Status.State",
        "",
    );
}

#[test]
fn a_global_that_goes_one_way_is_matched_for_review() {
    let analysis = firmware("globals", "VCU");
    assert_finds(
        &analysis,
        "Pedals.Kickdown? ABS_Status.VehicleSpeed? ABS_Status.YawRate? \
         BMS_Status.PackVoltage?",
        "VCU_Command.TorqueRequest? VCU_Command.SpeedLimit? VCU_Status.FaultCode?",
        "",
    );
}

#[test]
fn handlers_in_tables_and_unknown_macros_are_not_passed_over() {
    let analysis = firmware("indirect", "VCU");
    assert_finds(
        &analysis,
        "Pedals.AccelPedalPos WheelSpeeds.WheelSpeedRL? ABS_Status.YawRate",
        "VCU_Command.TorqueRequest VCU_Status.FaultCode",
        "SOC",
    );
    assert_eq!(analysis.unmatched[0].direction, None);
}

#[test]
fn a_message_name_beside_a_signal_name_is_no_signal() {
    let analysis = firmware("classes", "VCU");
    assert_finds(
        &analysis,
        "Pedals.BrakeSwitch ABS_Status.VehicleSpeed BMS_Status.PackVoltage? \
         Inverter_Status.MotorSpeed",
        "VCU_Command.TorqueRequest VCU_Status.ReadyToDrive",
        "ABS_Status",
    );
}

#[test]
fn constants_and_endless_loops_make_dead_code() {
    let analysis = firmware("switched_off", "VCU");
    assert_finds(
        &analysis,
        "Pedals.Kickdown ABS_Status.VehicleSpeed",
        "VCU_Command.TorqueRequest",
        "",
    );
}

fn one_file(component: &str, dbc: &str, code: &[u8]) -> ComponentAnalysis {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("swc")).unwrap();
    fs::write(folder.path().join("swc/a.c"), code).unwrap();
    analysed_in(folder.path(), component, dbc.as_bytes())
}

#[test]
fn the_receivers_settle_a_tie_for_review() {
    let dbc = include_str!("../firmware/car.dbc");
    let reads = "void a(int v) { Rte_Read_Temperature(&v); }";
    assert_finds(&one_file("Dash", dbc, reads.as_bytes()), "BMS_Status.Temperature?", "", "");
    assert_finds(&one_file("Derating", dbc, reads.as_bytes()), "", "", "Rte_Read_Temperature");
    // What it sends shows which node it runs on.
    let both = format!("{reads} void b(void) {{ Rte_Write_TorqueRequest(1); }}");
    let analysis = one_file("Derating", dbc, both.as_bytes());
    assert_finds(&analysis, "Inverter_Status.Temperature?", "VCU_Command.TorqueRequest", "");
}

#[test]
fn an_index_does_not_name_a_numbered_message() {
    let dbc = "BO_ 4 MSG_04: 8 A\n SG_ SIGNAL : 0|8@1+ (1,0) [0|0] \"\" B\n";
    let code = b"int a(struct packet *msg) { return msg->values[4]; }";
    assert_finds(&one_file("B", dbc, code), "", "", "");
}

#[test]
fn latin_1_and_carriage_returns_keep_the_lines() {
    let code = b"/* Gr\xf6\xdfe */\r\n#define R(p) \\\r\n Rte_Read_YawRate(p)\r\nvoid a(int v) { R(&v); }\r\n";
    let analysis = one_file("VCU", include_str!("../firmware/car.dbc"), code);
    assert_finds(&analysis, "ABS_Status.YawRate", "", "");
    assert_eq!((analysis.inputs[0].line, analysis.partial), (Some(4), false));
}
