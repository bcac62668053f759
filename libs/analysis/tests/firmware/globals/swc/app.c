volatile float VehSpd_kph; float g_torque_request; static float gain = 2.0f; int pack_current;
extern struct { struct { int yaw_rate, kickdown; } rx; struct { int fault_code; } tx; } can_db;
typedef struct { float pack_voltage; float motor_speed; } Inputs; typedef struct { float speed_limit; } Outputs;
void app_step(const Inputs *in, Outputs *out) {
  pack_current = adc_read(3);
  g_torque_request = VehSpd_kph * gain + can_db.rx.yaw_rate + pack_current;
  can_db.tx.fault_code = can_db.rx.kickdown;
  out->speed_limit = in->pack_voltage;
}

