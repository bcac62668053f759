#include "cardb.h"
uint32_t Unpack_Pedals_cardb(Pedals_t* _m, const uint8_t* _d, uint8_t dlc_) {
  _m->AccelPedalPos_ro = _d[1] << 8 | _d[0]; _m->AccelPedalPos_phys = _m->AccelPedalPos_ro * 0.1;
  _m->Kickdown = _d[3] >> 5 & 1; return Pedals_CANID; }
uint32_t Pack_Pedals_cardb(Pedals_t* _m, uint8_t* _d, uint8_t* _len, uint8_t* _ide) {
  _d[0] |= _m->AccelPedalPos_ro; _d[3] |= _m->Kickdown << 5; return Pedals_CANID; }
uint32_t Unpack_BMS_Status_cardb(BMS_Status_t* _m, const uint8_t* _d, uint8_t dlc_) {
  _m->State = _d[6]; _m->Temperature_ro = _d[5]; return BMS_Status_CANID; }
uint32_t Pack_VCU_Command_cardb(VCU_Command_t* _m, uint8_t* _d, uint8_t* _len, uint8_t* _ide) {
  _d[0] |= _m->TorqueRequest_ro; _d[2] |= _m->SpeedLimit; _d[4] |= _m->Direction << 1; return VCU_Command_CANID; }

