#define PREPACK
#define POSTPACK
typedef PREPACK struct { uint8_t Kickdown; uint8_t BrakeSwitch; } POSTPACK can_0x100_Pedals_t;
typedef PREPACK struct { uint16_t PackVoltage; uint8_t SOC; } POSTPACK can_0x300_BMS_Status_t;
typedef PREPACK struct { uint8_t State; uint8_t FaultCode; } POSTPACK can_0x201_VCU_Status_t;
typedef PREPACK struct { can_0x100_Pedals_t can_0x100_Pedals; can_0x300_BMS_Status_t can_0x300_BMS_Status;
  can_0x201_VCU_Status_t can_0x201_VCU_Status; } POSTPACK can_obj_car_h_t;
