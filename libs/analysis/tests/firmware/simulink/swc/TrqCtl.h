typedef struct { real32_T AccPedPos; real32_T VehSpd_kph; real32_T BattSoc; real32_T RoadSlope; } ExtU_TrqCtl_T;
typedef struct { real32_T TrqReq; boolean_T InvEnable; } ExtY_TrqCtl_T;
typedef struct { real32_T YawRate; real32_T UnitDelay_DSTATE; } DW_TrqCtl_T;
typedef struct { real32_T SpeedLimit; } P_TrqCtl_T;
extern ExtU_TrqCtl_T TrqCtl_U; extern ExtY_TrqCtl_T TrqCtl_Y; extern DW_TrqCtl_T TrqCtl_DW; extern P_TrqCtl_T TrqCtl_P;
