#define USE_YAW 0
static const bool kLegacy = false;
enum { WITH_RAIN = 0 };
static void older(void) { Rte_Write_SpeedLimit(1); }
static void old(void) { older(); }
void step(void) {
  int v;
  Rte_Read_VehicleSpeed(&v); // spliced \
  Rte_Read_PackCurrent(&v);
  if (USE_YAW) Rte_Read_YawRate(&v);
  if (kLegacy && v) old();
  if (WITH_RAIN) Rte_Read_RainLevel(&v);
  while (0) Rte_Read_SOC(&v);
  goto done;
  Rte_Read_AbsActive(&v);
done:
  v = sizeof(Rte_DRead_MotorSpeed());
#if defined(USE_YAW) && !USE_YAW
  Rte_Read_Kickdown(&v);
#endif
  for (;;) { Rte_Write_TorqueRequest(v); }
  Rte_Write_FaultCode(1);
}

