//! Code that tools generate, and code that uses it.

use crate::{assert_finds, firmware};

#[test]
fn coderdbc_fields_count_where_the_component_uses_them() {
    let analysis = firmware("coderdbc", "VCU");
    assert_finds(
        &analysis,
        "Pedals.AccelPedalPos BMS_Status.State",
        "VCU_Command.TorqueRequest VCU_Command.Direction",
        "",
    );
}

#[test]
fn dbcc_names_its_messages_by_id() {
    let analysis = firmware("dbcc", "VCU");
    assert_finds(&analysis, "Pedals.Kickdown BMS_Status.PackVoltage", "VCU_Status.FaultCode", "");
}

#[test]
fn a_model_has_its_ports_and_not_its_states() {
    let analysis = firmware("simulink", "VCU");
    assert_finds(
        &analysis,
        "Pedals.AccelPedalPos ABS_Status.VehicleSpeed BMS_Status.SOC",
        "VCU_Command.TorqueRequest VCU_Command.InverterEnable?",
        "TrqCtl_U.RoadSlope",
    );
}

#[test]
fn the_fields_of_a_port_are_signals_and_services_are_not() {
    let analysis = firmware("rte_records", "VCU");
    assert_finds(
        &analysis,
        "Pedals.BrakeSwitch WheelSpeeds.WheelSpeedFL WheelSpeeds.WheelSpeedRR \
         BMS_Status.PackVoltage Inverter_Status.Temperature",
        "VCU_Command.TorqueRequest VCU_Command.Direction VCU_Status.ReadyToDrive",
        "",
    );
}

#[test]
fn com_ids_may_carry_their_message_bus_and_hash() {
    let analysis = firmware("rte_and_com", "VCU");
    assert_finds(
        &analysis,
        "Pedals.BrakePedalPos ABS_Status.VehicleSpeed BMS_Status.SOC \
         Inverter_Status.MotorSpeed",
        "VCU_Command.TorqueRequest VCU_Status.State",
        "Rte_Read_Cabin_Humidity",
    );
}
