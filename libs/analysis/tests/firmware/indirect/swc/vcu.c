typedef struct { int (*read)(int id); void (*write)(int id, int value); } bus_ops;
static int last, mode;
static void on_wheels(const can_msg_t *m) { last = m->data[4] << 8 | m->data[5]; }
static const struct { uint32_t id; void (*handle)(const can_msg_t *); } routes[] = { { 0x120, on_wheels } };
void step(const bus_ops *bus) {
  static int first = 1;
  int v = bus->read(SIG_ACCEL_PEDAL_POS);
  if (first) { first = 0; return; }
  bus->write(SIG_TORQUE_REQUEST, v);
  do { if (v) break; v = Il_GetRxYawRate(); } while (0);
  switch (mode) { case 0: { v = 1; break; } default: IlPutTxFaultCode(v); }
  v = CAN_SIG(BMS_Status, SOC);
}

