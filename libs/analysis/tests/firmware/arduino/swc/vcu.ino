#include <mcp_can.h>
MCP_CAN CAN0(10);
long unsigned int rxId; unsigned char len, rxBuf[8];
static int rpm; static bool kick; static byte mode;
static void transmit(uint32_t id, const uint8_t *bytes) { CAN0.sendMsgBuf(id, 0, 8, bytes); }
void loop() {
  CAN0.readMsgBuf(&rxId, &len, rxBuf);
  if (rxId == 0x400) {
    rpm = word(rxBuf[1], rxBuf[0]);
  } else if (rxId == 0x100) {
    kick = bitRead(rxBuf[3], 5);
  }
  byte status[4] = { mode, 0, rpm > 0, 0 };
  CAN0.sendMsgBuf(0x201, 0, 4, status);
  byte command[8] = {0};
  command[2] = lowByte(rpm);
  command[3] = highByte(rpm);
  transmit(0x200, command);
}

