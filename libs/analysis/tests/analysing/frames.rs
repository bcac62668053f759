//! Bytes that are packed and unpacked by hand.

use crate::{assert_finds, firmware};

#[test]
fn a_header_beside_a_buffer_gives_the_id() {
    let analysis = firmware("stm32_hal", "VCU");
    assert_finds(
        &analysis,
        "Pedals.AccelPedalPos? Pedals.BrakePedalPos? Pedals.BrakeSwitch? \
         WheelSpeeds.WheelSpeedFR? BMS_Status.SOC? Ambient.RainLevel?",
        "VCU_Command.TorqueRequest? VCU_Command.InverterEnable? VCU_Status.FaultCode?",
        "frame 0x6F0",
    );
}

#[test]
fn bytes_are_followed_into_helpers_and_past_an_early_return() {
    let analysis = firmware("socketcan", "BCM");
    assert_finds(
        &analysis,
        "Pedals.BrakeSwitch? ABS_Status.VehicleSpeed? ABS_Status.YawRate? \
         BMS_Status.PackCurrent? BMS_Cells.Page?",
        "Lights.BrakeLight? Lights.HighBeam? Lights.Brightness?",
        "frame.data[1] of frame 0x301, frame.data[2] of frame 0x301",
    );
    // The place is the call that is about this frame, and not the helper that serves all.
    let calls = Vec::from_iter(analysis.inputs[1].via.iter().map(|hop| (&*hop.call, hop.line)));
    assert_eq!(calls, [("on_abs", 18), ("le16", 6), ("frame.data[0]", 4)]);
    assert_eq!(analysis.unmatched[0].line, 20);
    assert_eq!(
        analysis.unmatched[0].candidates,
        ["BMS_Cells.CellVoltage1", "BMS_Cells.CellVoltage2"]
    );
}

#[test]
fn the_id_may_be_an_argument() {
    let analysis = firmware("arduino", "VCU");
    assert_finds(
        &analysis,
        "Pedals.Kickdown? Inverter_Status.MotorSpeed?",
        "VCU_Command.SpeedLimit? VCU_Status.State? VCU_Status.ReadyToDrive?",
        "",
    );
}

#[test]
fn a_class_may_set_the_id_in_its_constructor() {
    let analysis = firmware("flexcan", "VCU");
    assert_finds(
        &analysis,
        "Pedals.AccelPedalPos? BMS_Status.PackVoltage? BMS_Status.PackCurrent?",
        "VCU_Command.Direction? VCU_Command.AliveCounter? VCU_Status.State? \
         VCU_Status.FaultCode?",
        "",
    );
}

#[test]
fn each_byte_goes_with_its_own_id_and_the_rest_is_listed() {
    let analysis = firmware("several_frames", "VCU");
    assert_finds(
        &analysis,
        "Pedals.AccelPedalPos? Inverter_Status.MotorSpeed?",
        "VCU_Command.TorqueRequest? VCU_Status.FaultCode? VCU_Status.ReadyToDrive?",
        "frame 0x7E8, data, frame 0x121",
    );
}

#[test]
fn a_frame_sent_by_a_handler_is_not_the_received_one() {
    let analysis = firmware("reply", "VCU");
    assert_finds(
        &analysis,
        "Pedals.Kickdown? Inverter_Status.Temperature?",
        "VCU_Command.SpeedLimit? VCU_Status.State? VCU_Status.FaultCode?",
        "frame 0x500",
    );
}

#[test]
fn macros_and_casts_give_the_place_and_a_loop_does_not() {
    let analysis = firmware("byte_macros", "VCU");
    assert_finds(
        &analysis,
        "Pedals.BrakeSwitch? WheelSpeeds.WheelSpeedFL? WheelSpeeds.WheelSpeedFR? \
         BMS_Status.State? Inverter_Status.TorqueActual?",
        "",
        "pkt.data[?] of frame 0x120",
    );
}

#[test]
fn only_the_bytes_that_reach_the_component_count() {
    let analysis = firmware("driver_layer", "VCU");
    assert_finds(
        &analysis,
        "Pedals.BrakeSwitch? ABS_Status.VehicleSpeed? BMS_Status.SOC?",
        "VCU_Command.TorqueRequest?",
        "",
    );
}

#[test]
fn a_variable_that_holds_a_received_signal_is_no_output() {
    let analysis = firmware("named_copies", "VCU");
    assert_finds(
        &analysis,
        "BMS_Status.PackVoltage? BMS_Status.SOC?",
        "VCU_Command.TorqueRequest?",
        "",
    );
}

#[test]
fn other_numbers_and_arrays_are_no_frames() {
    let analysis = firmware("not_frames", "VCU");
    assert_finds(&analysis, "", "", "");
}

#[test]
fn filters_other_buses_and_dead_code_are_no_frames() {
    let analysis = firmware("dead_frames", "VCU");
    assert_finds(&analysis, "ABS_Status.VehicleSpeed?", "", "");
}

#[test]
fn the_id_of_a_signal_is_not_that_of_a_frame() {
    let analysis = firmware("signal_ids", "VCU");
    assert_finds(
        &analysis,
        "ABS_Status.VehicleSpeed ABS_Status.YawRate",
        "VCU_Command.TorqueRequest VCU_Status.State",
        "",
    );
}
