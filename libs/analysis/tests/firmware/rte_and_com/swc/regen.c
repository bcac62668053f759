#include "Rte_Regen.h"
static const struct { Com_SignalIdType id; uint16 *to; } inputs[] = {
  { ComConf_ComSignal_SOC_oBMS_Status_oCAN00_4f2a91c3_Rx, &soc }, { ComConf_ComSignal_MotorSpeed_oInverter_Status_oCAN00_9be01d77_Rx, &rpm } };
void Regen_Main(void) {
  uint16 v, p;
  for (int i = 0; i < 2; i++) Com_ReceiveSignal(inputs[i].id, inputs[i].to);
  Rte_Read_Spd_Val(&v); Rte_Read_In2_Val(&p);
  Rte_Read_Cabin_Humidity(&p);
  Rte_Write_Out_Trq(v * p);
  Rte_Write_Mode_State(2);
}
