#include "Rte_Vcu.h"
#define Vcu_START_SEC_CODE
#include "Vcu_MemMap.h"
FUNC(void, Vcu_CODE) Vcu_Run10ms(Rte_Instance self) {
  WheelSpeeds_T ws; Cmd_T c; uint8 t; boolean b;
  (void)Rte_Read_RP_WheelSpeeds_WheelSpeeds(self, &ws);
  P2CONST(BmsRec, AUTOMATIC, RTE_APPL_DATA) bms = Rte_IRead_Run10ms_BmsStatus_BmsStatus(self);
  (void)Rte_Read_RP_Inv_Temperature(self, &t);
  if (Rte_IsUpdated_RP_Pedals_BrkSw(self)) Rte_Read_RP_Pedals_BrkSw(self, &b);
  c.TrqReq = ws.FL + ws.WhlSpdRR + bms->PackVolt + Rte_CData_SpeedLimit(self) + Rte_IrvRead_Run10ms_YawRate(self);
  c.Direction = 1;
  Rte_Call_Dem_SetFaultCode(self, 1);
  Rte_Call_NvM_GetSoc(self, &t);
  (void)Rte_Write_PP_VcuCommand_VcuCommand(self, &c);
  *Rte_IWriteRef_Run10ms_PP_Sts_RdyToDrv(self) = b;
}

