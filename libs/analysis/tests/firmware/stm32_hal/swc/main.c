#include "main.h"
#define PEDALS_ID 0x100U
enum { ID_WHEELS = 0x120, ID_ABS, ID_CMD = 0x200, ID_STATUS };
static const uint32_t kBmsId = (0x3 << 8);
CAN_RxHeaderTypeDef RxHeader;
CAN_TxHeaderTypeDef TxHeader;
uint8_t RxData[8], TxData[8];
static volatile uint16_t apps, bse, wheel, charge, wet, pressed, other;

void HAL_CAN_RxFifo0MsgPendingCallback(CAN_HandleTypeDef *hcan) {
  HAL_CAN_GetRxMessage(hcan, CAN_RX_FIFO0, &RxHeader, RxData);
  switch (RxHeader.StdId) {
  case PEDALS_ID:
    apps = RxData[0] | RxData[1] << 8;
    bse = RxData[2] | ((RxData[3] & 0x0F) << 8);
    pressed = (RxData[3] >> 4) & 1;
    break;
  case ID_WHEELS:
    wheel = (uint16_t)(RxData[2] << 8) | RxData[3];
    break;
  case 0x6F0:
    other = RxData[0];
    break;
  }
  if (RxHeader.IDE == CAN_ID_STD && RxHeader.StdId == kBmsId) charge = RxData[4] / 2;
  else if (RxHeader.ExtId == 0x18FEF1FE) wet = RxData[1];
}

void send_all(void) {
  int16_t torque = pressed ? 0 : apps * 3;
  TxHeader.StdId = ID_CMD;
  TxData[0] = torque & 0xFF;
  TxData[1] = torque >> 8;
  TxData[2] = 0;
  TxData[3] = 0;
  TxData[4] = charge > 5;
  HAL_CAN_AddTxMessage(&hcan1, &TxHeader, TxData, &mailbox);
  TxData[1] = wet + wheel + bse;
  TxHeader.StdId = ID_STATUS;
  HAL_CAN_AddTxMessage(&hcan1, &TxHeader, TxData, &mailbox);
}

