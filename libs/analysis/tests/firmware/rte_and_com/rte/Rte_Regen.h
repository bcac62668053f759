#define Rte_Read_Spd_Val Rte_Read_Regen_Spd_Val
#define Rte_Read_In2_Val(d) (*(d) = Rte_Buf_12, RTE_E_OK)
#define Rte_Write_Out_Trq Rte_Write_Regen_Out_Trq
#define Rte_Write_Mode_State Rte_Write_Regen_Mode_State
extern VAR(uint16, RTE_VAR) Rte_Buf_12;
