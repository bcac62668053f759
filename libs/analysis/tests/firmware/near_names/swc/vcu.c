void step(void) {
  int v;
  Rte_Read_Temperature(&v);
  Rte_Read_State(&v);
  Rte_Write_State(v);
  Rte_Read_Trailer_VehicleSpeed(&v);
  Rte_Read_RearMotor_MotorSpeed(&v);
  Rte_Read_Charger_PackVoltage(&v);
  Rte_Read_BrakePedalForce(&v);
  Rte_Read_CellVoltage3(&v);
  Rte_Read_PackPower(&v);
  Rte_Read_YawRateValid(&v);
  Rte_Read_AcBusVoltage(&v);
  Rte_Write_TorqueActual(v);
  Rte_Write_TurnRight(v);
  Rte_Read_MotorSpeedRequest(&v);
  v = Adc_GetBrakePedalPos() + sensor_read_ambient_temp();
  Lcd_SetBrightness(v);
}

