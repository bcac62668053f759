typedef enum { SIG_BATTERY_SOC, SIG_VCU_STATE, SigId_WhlSpdRearLeft, SigId_TqReq, SIG_RAIN_LEVEL } SigId;
#define GET(n) Sig_Read(SIG_##n)
#define PUT(n, v) Sig_Write(SIG_##n, (v))
static inline int Env_GetOutsideTemp_degC(void) { return Sig_Read(SIG_AMBIENT_TEMP); }
static inline int Env_GetRain(void) { return Sig_Read(SIG_RAIN_LEVEL); }

