#include "TrqCtl.h"
ExtU_TrqCtl_T TrqCtl_U; ExtY_TrqCtl_T TrqCtl_Y; DW_TrqCtl_T TrqCtl_DW;
void TrqCtl_step(void) {
  real32_T rtb_Gain = TrqCtl_U.AccPedPos * 3.0F + TrqCtl_U.RoadSlope + TrqCtl_DW.YawRate;
  if (TrqCtl_U.VehSpd_kph > TrqCtl_P.SpeedLimit) rtb_Gain = 0.0F;
  TrqCtl_Y.TrqReq = rtb_Gain;
  TrqCtl_Y.InvEnable = TrqCtl_U.BattSoc > 5.0F;
  TrqCtl_DW.YawRate = TrqCtl_Y.TrqReq;
}
void TrqCtl_initialize(void) { TrqCtl_U.AccPedPos = 0.0F; (void)memset(&TrqCtl_Y, 0, sizeof(ExtY_TrqCtl_T)); }

