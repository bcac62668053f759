#define Pedals_CANID (0x100U)
#define BMS_Status_CANID (0x300U)
#define VCU_Command_CANID (0x200U)
#define CARDB_TorqueRequest_ro_toS(x) ( (int16_t) ((x) / (0.1)) )
typedef struct { uint16_t AccelPedalPos_ro; float AccelPedalPos_phys; uint8_t Kickdown; } Pedals_t;
typedef struct { uint8_t State; uint8_t Temperature_ro; } BMS_Status_t;
typedef struct { int16_t TorqueRequest_ro; uint16_t SpeedLimit; uint8_t Direction; } VCU_Command_t;
