#include "signals.h"
static struct { uint16 u16VehSpd; } state;
void BC_10ms(void) {
  uint16 x;
  Rte_Read_PpVehicle_u16VehSpd(&state.u16VehSpd);
  Rte_Read_BC_BrakePedal_Position(&x);
  x += Rte_IRead_BC_10ms_MotSpd_MotSpd();
  x += GET(BATTERY_SOC) + Sig_Read(SigId_WhlSpdRearLeft) + Sig_Read(41);
  x += Env_GetOutsideTemp_degC() + CanIf_GetBatteryTemperature();
  Sig_Write(SigId_TqReq, x);
  PUT(VCU_STATE, 1);
  SetInverterEnableFlag(x > 0);
}
