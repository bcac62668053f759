#define FRAME_ID(p) ((p)->addr)
#define OCTET(p, b) ((p)->data[(b)])
#define FLAG_AT(p, b) (OCTET(p, (b) / 8) & 1 << (b) % 8)
#define MSG_WHEELS 0x120
static int moving, brake, trq, st;
void rx_hook(const can_frame_t *pkt) {
  int addr = FRAME_ID(pkt);
  if ((pkt->bus == 0) && (addr == MSG_WHEELS)) {
    moving = OCTET(pkt, 0) | OCTET(pkt, 2);
    for (int i = 4; i < 8; i++) moving |= OCTET(pkt, i);
  }
  if (addr == 0x100) brake = FLAG_AT(pkt, 28U);
  if (addr == 0x400) trq = *(int16_t *)&pkt->data[2];
  if (addr == 0x300) { const uint16_t *w = (const uint16_t *)pkt->data; st = w[3] & 0xFF; }
}

