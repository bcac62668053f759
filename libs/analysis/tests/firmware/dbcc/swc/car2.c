#include "car2.h"
static int unpack_can_0x100_Pedals(can_obj_car_h_t *o, uint64_t data, uint8_t dlc, uint32_t t) {
  o->can_0x100_Pedals.Kickdown = data >> 29 & 1; o->can_0x100_Pedals.BrakeSwitch = data >> 28 & 1; return 0; }
static int pack_can_0x201_VCU_Status(can_obj_car_h_t *o, uint64_t *data) {
  *data = o->can_0x201_VCU_Status.State | o->can_0x201_VCU_Status.FaultCode << 8; return 4; }
int decode_can_0x300_PackVoltage(const can_obj_car_h_t *o, double *out) { *out = o->can_0x300_BMS_Status.PackVoltage * 0.1; return 0; }
int decode_can_0x300_SOC(const can_obj_car_h_t *o, double *out) { *out = o->can_0x300_BMS_Status.SOC * 0.5; return 0; }
int encode_can_0x201_FaultCode(can_obj_car_h_t *o, uint8_t in) { o->can_0x201_VCU_Status.FaultCode = in; return 0; }
int encode_can_0x201_State(can_obj_car_h_t *o, uint8_t in) { o->can_0x201_VCU_Status.State = in; return 0; }
int unpack_message(can_obj_car_h_t *o, const unsigned long id, uint64_t data, uint8_t dlc, uint32_t t) {
  switch (id) { case 0x100: return unpack_can_0x100_Pedals(o, data, dlc, t); default: break; } return -1; }
int pack_message(can_obj_car_h_t *o, const unsigned long id, uint64_t *data) {
  switch (id) { case 0x201: return pack_can_0x201_VCU_Status(o, data); default: break; } return -1; }

