#include "Rte_Regen.h"
VAR(uint16, RTE_VAR) Rte_Buf_12;
FUNC(void, RTE_CODE) Rte_COMCbk_12(void) { (void)Com_ReceiveSignal(ComConf_ComSignal_BrakePedalPos_oPedals_oCAN00_77aa01fe_Rx, &Rte_Buf_12); }
FUNC(Std_ReturnType, RTE_CODE) Rte_Read_Regen_Spd_Val(P2VAR(uint16, AUTOMATIC, X) data) { return Com_ReceiveSignal(ComConf_ComSignal_VehicleSpeed_oABS_Status_oCAN00_0c1d2e3f_Rx, data); }
FUNC(Std_ReturnType, RTE_CODE) Rte_Write_Regen_Out_Trq(sint16 data) { return Com_SendSignal(ComConf_ComSignal_TorqueRequest_oVCU_Command_oCAN00_d00d1e55_Tx, &data); }
FUNC(Std_ReturnType, RTE_CODE) Rte_Write_Regen_Mode_State(uint8 data) { return Com_SendSignal(ComConf_ComSignal_State_oVCU_Status_oCAN00_abcdef01_Tx, &data); }

