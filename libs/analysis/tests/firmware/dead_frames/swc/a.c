static int v, w; static uint8_t cfg[4];
void setup(void) { struct can_filter filter = { .id = 0x100, .mask = 0x7FF }; can_add_rx_filter(dev, cb, NULL, &filter);
  cfg[0] = 3; HAL_I2C_Master_Transmit(&hi2c1, 0x200, cfg, 1, 10); HAL_UART_Transmit(&huart, cfg, 4, 256); Wire.write(cfg, 4); }
void rx(const struct can_frame *f) {
  if (f->id == 0x121) { v = f->data[0]; /* v = f->data[2]; */ if (0) v = f->data[4]; }
  else { w = 0; }
#if 0
  if (f->id == 0x100) v = f->data[0];
#endif
}
static void dead(void) { struct can_frame f = {0}; f.id = 0x200; f.data[0] = v; can_send(&f); }

