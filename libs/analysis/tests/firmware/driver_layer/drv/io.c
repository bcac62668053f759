#include "io.h"
io_t io; static uint8_t charge;
uint8_t Io_Charge(void) { return charge; }
void Io_Rx(const CanMsg *m) {
  switch (m->identifier) {
    case 0x121: { io.v = m->data[0] + 256 * m->data[1]; io.yaw = m->data[2] | m->data[3] << 8; } break;
    case 0x100: io.braking = (m->data[3] & 0x10) != 0; return;
    case 0x300: charge = m->data[4]; break;
  }
}
void Io_Tx(void) {
  CanMsg m; m.identifier = 0x200;
  m.data[0] = (uint8_t)io.demand; m.data[1] = (uint8_t)(io.demand >> 8); m.data[2] = io.other;
  twai_transmit(&m, 10);
}

