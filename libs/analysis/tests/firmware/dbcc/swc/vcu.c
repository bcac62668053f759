#include "car2.h"
static can_obj_car_h_t o;
void step(CanMessage *m) {
  double volts; uint64_t word;
  unpack_message(&o, m->id, m->word, m->size, 0);
  decode_can_0x300_PackVoltage(&o, &volts);
  encode_can_0x201_FaultCode(&o, volts < 200 && o.can_0x100_Pedals.Kickdown);
  pack_message(&o, 0x201, &word);
}
