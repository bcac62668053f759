static int t;
static void fill(uint8_t *p, uint16_t v) { p[0] = v; p[1] = v >> 8; }
void rx(CanFrame *in) {
  if (in->id == 0x100) { CanFrame r; r.id = 0x201; r.data[1] = in->data[3] >> 5 & 1; Can_Write(&r); }
  switch (in->id) { case 0x400: if (in->dlc < 5) break; t = in->data[4] - 40; break; }
}
void tx(void) { uint8_t b[8] = {0}; fill(&b[2], t); CAN_Send(CAN1, 0x200, b, 8); }
void tx2(void) { uint8_t sdu[4]; Can_PduType pdu; sdu[0] = t; pdu.id = 0x201; pdu.sdu = sdu; Can_Write(0, &pdu); }
void tx3(void) { lights_t l; l.x = t; can_transmit(0x500, (uint8_t *)&l, sizeof l); }

