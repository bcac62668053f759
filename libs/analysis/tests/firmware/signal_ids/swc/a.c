enum { SIG_VEHICLE_SPEED, SIG_YAW_RATE, SIG_TORQUE_REQUEST, SIG_VCU_STATE, SIG_SOC };
static int data[8];
static void tx(int id, const uint8_t *data) { Com_SendSignal(id, data); }
static int rd(int id) { int v; if (id == SIG_SOC) return Rte_DRead_SOC(); Com_ReceiveSignal(id, &v); return v; }
void s(void) { uint8_t buf[2]; buf[0] = rd(SIG_VEHICLE_SPEED) + data[SIG_YAW_RATE]; tx(SIG_TORQUE_REQUEST, buf); can_send(SIG_VCU_STATE, buf, 1); }

