//! Firmware in several styles, each with decoys.

use rigd_analysis::limits;

use crate::{analysed, assert_finds};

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
        "Rte_Read_Counter, Rte_Read_VehicleSpeedLimit",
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
    let calls = Vec::from_iter(analysis.outputs[0].via.iter().map(|hop| (&*hop.call, hop.line)));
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

#[test]
fn a_message_that_is_handed_over_brings_only_the_fields_in_use() {
    let caller = "int car_engine_data_unpack(struct car_engine_data_t *to, const uint8_t *from) { return 0; }
static struct car_engine_data_t engine;
void tick(void) { Com_ReceiveSignal(SIG_YAW_RATE, &engine.spare); step(&engine); }";
    let code = "int step(const struct car_engine_data_t *engine) { return engine->rpm; }";
    let analysis = analysed(&[("swc/b.c", code), ("app/main.c", caller)]);
    assert_finds(&analysis, "EngineData.RPM", "", "");
}

#[test]
fn a_chain_of_variables_past_the_limit_gives_a_partial_result() {
    let through = |count: usize| {
        let mut chain =
            format!("void rx(void) {{ Com_ReceiveSignal(SIG_YAW_RATE, &g_v{count}); }}\n");
        chain.extend((1..count).map(|n| format!("void f{n}(void) {{ g_v{n} = g_v{}; }}\n", n + 1)));
        analysed(&[("swc/b.c", "int step(void) { return g_v1; }"), ("gw/chain.c", &chain)])
    };
    let (longest, too_long) = (through(limits::BRIDGES), through(limits::BRIDGES + 1));
    assert_finds(&longest, "VehicleState.YawRate?", "", "");
    assert!(!longest.partial);
    assert_finds(&too_long, "", "", "g_v1");
    assert!(too_long.partial && too_long.parse_errors[0].problem.contains("shared variables"));
}
