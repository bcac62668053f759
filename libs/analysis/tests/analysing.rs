//! Firmware in several styles, each with decoys.

use std::fs;
use std::path::Path;

use rigd_analysis::{Dbc, Request, analyze};
use rigd_api::contract::SignalMatch;
use rigd_api::ops::ComponentAnalysis;
use rigd_signals::Database;

const MESSAGES: &[(&str, &str)] = &[
    ("VehicleState", "VehicleSpeed YawRate Counter"),
    ("EngineData", "RPM CoolantTemp"),
    ("BrakeDemand", "Value Counter"),
    ("BrakeStatus", "Pressure ABSActive"),
    ("WheelSpeeds", "WheelSpeedFL WheelSpeedFR"),
    ("Motor", "TorqueRequest"),
    ("Doors", "DoorOpen"),
];

/// The component is the folder `swc`, and all the rest is a dependency.
fn analysed(files: &[(&str, &str)]) -> ComponentAnalysis {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let mut dbc = String::new();
    for (id, (message, signals)) in MESSAGES.iter().enumerate() {
        dbc += &format!("BO_ {} {message}: 8 Node\n", id + 1);
        for (at, name) in signals.split(' ').enumerate() {
            dbc += &format!(" SG_ {name} : {}|8@1+ (1,0) [0|0] \"\" Node\n", at * 8);
        }
    }
    let database = Database::parse(dbc.as_bytes(), Path::new("car.dbc")).unwrap().0;
    let request = Request {
        component: "BrakeController",
        source: &folder.path().join("swc"),
        dependencies: &[folder.path().to_owned()],
        defines: &[],
        dbcs: &[Dbc { path: "car.dbc".into(), interface: "CAN".into(), database }],
        may_read: &|_| true,
    };
    analyze(&request).unwrap()
}

/// A match that needs review has a `?`.
#[track_caller]
fn assert_finds(analysis: &ComponentAnalysis, inputs: &str, outputs: &str, unmatched: &str) {
    let names = |all: &[SignalMatch]| {
        let name = |it: &SignalMatch| it.signal.clone() + if it.review_required { "?" } else { "" };
        Vec::from_iter(all.iter().map(name)).join(" ")
    };
    let found = [
        names(&analysis.inputs),
        names(&analysis.outputs),
        analysis.unmatched_identifiers.join(" "),
    ];
    assert_eq!(found, [inputs, outputs, unmatched], "{:?}", analysis.parse_errors);
}

#[test]
fn rte_calls_are_found_and_decoys_are_not() {
    let code = r#"#include "Rte_BC.h"
FUNC(void, BC_CODE) BC_Step(void) {
    VAR(uint16, AUTOMATIC) v;
    (void)Rte_Read_BC_BrakeDemandVal(&v);
    v += Rte_IRead_BC_Step_PpChassis_VehSpd() + Rte_DRead_WhlSpd_FrontLeft();
    Rte_Read_Counter(&v);
    Rte_Read_VehicleSpeedLimit(&v);
    /* Rte_Read_YawRate(&v); */
    puts("Rte_Read_DoorOpen(&v)");
#if 0
    Rte_Read_EngineData_RPM(&v); isn't used
#endif
    if (0) { Rte_Read_CoolantTemp(&v); }
    Rte_Write_BC_TrqReq(v);
    return;
    Rte_Write_ABSActive(1);
}
static void unused(void) { Rte_Write_BrakeStatus_Pressure(0); }
"#;
    let analysis = analysed(&[("swc/bc.c", code)]);
    let inputs = "VehicleState.VehicleSpeed BrakeDemand.Value WheelSpeeds.WheelSpeedFL";
    assert_finds(
        &analysis,
        inputs,
        "Motor.TorqueRequest",
        "Rte_Read_Counter Rte_Read_VehicleSpeedLimit",
    );
    assert_eq!(analysis.outputs[0].line, Some(14));
    assert_eq!(analysis.unmatched[0].candidates, ["VehicleState.Counter", "BrakeDemand.Counter"]);
    assert!(!analysis.partial);
}

#[test]
fn com_ids_are_followed_through_macros_and_wrappers() {
    let header = "#define ComConf_ComSignal_YawRate ((Com_SignalIdType)3u)
#define READ(name, to) Com_ReceiveSignal(ComConf_ComSignal_##name, &(to))
#define Rte_Write_P_Out(v) do { put(SIG_BRK_PRESS, v); } while (0)
#define UNUSED_DOOR(p) Com_ReceiveSignal(SIG_DOOR_OPEN, p)
";
    let wrappers = "void put(int id, int v) { Com_SendSignal(id, &v); }
int get_vehicle_speed(void) { int v; Com_ReceiveSignal(SIG_WHEEL_SPEED_FR, &v); return v; }
int get_rpm(void) { int v; Com_ReceiveSignal(SIG_ENGINE_RPM, &v); return v; }
";
    let code = "#include \"io.h\"
void step(void) { int yaw; READ(YawRate, yaw);
  Rte_Write_P_Out(yaw + get_vehicle_speed()); Com_SendSignal(17, &yaw); }";
    let analysis = analysed(&[("swc/b.c", code), ("swc/io.h", header), ("swc/io.c", wrappers)]);
    let inputs = "VehicleState.YawRate WheelSpeeds.WheelSpeedFR";
    assert_finds(&analysis, inputs, "BrakeStatus.Pressure", "Com_SendSignal(17)");
    let calls = Vec::from_iter(analysis.outputs[0].via.iter().map(|it| (&*it.call, it.line)));
    assert_eq!(calls, [("Rte_Write_P_Out", 3), ("put", 3)]);
}

#[test]
fn of_cantools_structs_only_the_fields_in_use_count() {
    let generated = "int car_engine_data_unpack(struct car_engine_data_t *dst_p, const uint8_t *src_p, size_t size) {
  dst_p->rpm = src_p[0]; dst_p->coolant_temp = src_p[1]; return 0; }
int car_doors_pack(uint8_t *dst_p, const struct car_doors_t *src_p, size_t size) { dst_p[0] = src_p->door_open; return 1; }
double car_engine_data_rpm_decode(uint8_t value) { return value; }";
    let code = "static struct car_engine_data_t engine; static int vehicle_speed;
void on_frame(const uint8_t *data) { engine.coolant_temp = 0; car_engine_data_unpack(&engine, data, 8); }
void step(uint8_t *data) {
  struct car_brake_status_t status = { .abs_active = vehicle_speed++ };
  status.pressure = car_brake_status_pressure_encode(car_engine_data_rpm_decode(engine.rpm));
  if (status.pressure) car_brake_status_pack(data, &status, 8);
}";
    let analysis = analysed(&[("swc/b.c", code), ("swc/car.c", generated)]);
    assert_finds(&analysis, "EngineData.RPM", "BrakeStatus.Pressure BrakeStatus.ABSActive", "");
}

#[test]
fn cpp_methods_templates_and_strings() {
    let code = r#"namespace app { class Brake {
 public:
  void step();
 private:
  void old() { bus_.write(Signal::DoorOpen, 1); }
  float speed() const { return bus_.read<float>(Signal::VehicleSpeed); }
  Bus& bus_;
};
void Brake::step() {
  auto rpm = bus_.get("EngineData.RPM") + bus_.read<sig::YawRate>();
  logger.write("CoolantTemp", rpm);
  setMode(Mode::AbsActive);
  actuators->setTorqueRequest(static_cast<int>(speed()));
} }"#;
    let inputs = "VehicleState.VehicleSpeed VehicleState.YawRate EngineData.RPM";
    assert_finds(&analysed(&[("swc/b.cpp", code)]), inputs, "Motor.TorqueRequest", "setMode");
}

#[test]
fn shared_variables_lead_through_other_components() {
    let gateway = "struct shared g; static int held;
int Gw_Latest(void) { return held; }
void Gw_Step(void) { int t;
  Com_ReceiveSignal(SIG_VEHICLE_SPEED, &t); g.a = t;
  Com_ReceiveSignal(SIG_YAW_RATE, &t); g.b = t;
  Com_ReceiveSignal(SIG_COOLANT_TEMP, &held);
  t = g.c; Com_SendSignal(SIG_TORQUE_REQ, &t);
  Com_SendSignal(SIG_DOOR_OPEN, &g.d);
  t = Brake_Result(); Com_SendSignal(SIG_ABS_ACTIVE, &t); }";
    let code = "extern struct shared g; static int r;
void Brake_Step(void) { g.c = r = g.a + Gw_Latest(); }
int Brake_Result(void) { return r; }";
    let analysis = analysed(&[("swc/b.c", code), ("gw/gateway.c", gateway)]);
    let inputs = "VehicleState.VehicleSpeed EngineData.CoolantTemp";
    assert_finds(&analysis, inputs, "BrakeStatus.ABSActive Motor.TorqueRequest", "");
    assert_eq!(analysis.inputs[0].via.last().unwrap().component, "gateway");
}

#[test]
fn broken_and_endless_code_gives_a_partial_result() {
    let good = "void a(void) { Rte_Write_TorqueRequest(1); }\n";
    let doubling = String::from_iter((0..40).map(|n| format!("#define M{n} M{0} M{0}\n", n + 1)));
    for bad in [
        "void b(void) { int = = 3 @ ; if ( }".to_owned(),
        format!("int b(void) {{ return {}1{}; }}", "(".repeat(5000), ")".repeat(5000)),
        format!("{doubling}#define M40\nM0"),
    ] {
        let analysis = analysed(&[("swc/b.c", &format!("{good}{bad}"))]);
        assert_finds(&analysis, "", "Motor.TorqueRequest", "");
        assert!(analysis.partial && analysis.summary.contains("partial"), "{}", analysis.summary);
        assert!(analysis.parse_errors[0].line > 1);
    }
}
