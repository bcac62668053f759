#include "cardb.h"
static Pedals_t pedals; static BMS_Status_t bms; static VCU_Command_t cmd;
void on_frame(uint32_t id, const uint8_t *d, uint8_t dlc) {
  if (id == Pedals_CANID) Unpack_Pedals_cardb(&pedals, d, dlc);
  else if (id == BMS_Status_CANID) Unpack_BMS_Status_cardb(&bms, d, dlc);
}
void step(void) {
  uint8_t d[8], len, ide;
  cmd.TorqueRequest_ro = CARDB_TorqueRequest_ro_toS(pedals.AccelPedalPos_phys * 2);
  cmd.Direction = bms.State == 2;
  can_send(Pack_VCU_Command_cardb(&cmd, d, &len, &ide), d, len);
}
