static CAN_TxHeaderTypeDef status_hdr = { .StdId = 0x201, .DLC = 4 };
static uint8_t status[4]; static int a, b;
static void can_out(uint16_t id, uint8_t *src, uint8_t n) { can_frame_t f; f.id = id; memcpy(f.data, src, n); drv_can_write(&f); }
void tx_status(void) { HAL_CAN_AddTxMessage(&hcan, &status_hdr, status, &mailbox); }
void on_fault(int code) { status[1] = code; }
void tx(int which) {
  can_frame_t f;
  switch (which) {
    case 0: f.data[0] = a; f.data[1] = a >> 8; f.id = 0x200; break;
    case 1: f.data[2] = b; f.id = 0x201; break;
  }
  can_send(&f);
  uint8_t out[2]; out[0] = a; can_out(0x7E8, out, 2);
}
void rx(uint32_t id, uint8_t *data) {
  if (id == CAN_ID_PEDALS) a = data[0];
  if (id == CAN_ID_INVERTER_STATUS) b = sys_get_le16(data);
  if (id == 0x121) { abs_raw_t *r = (abs_raw_t *)data; a = r->q; }
  if ((id & 0xF00) == 0x500) a = data[1];
}

