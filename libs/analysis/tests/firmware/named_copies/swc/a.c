float pack_voltage; struct bms_status { int soc; } bms; int torque_request;
void on(can_message_t *msg) { if (msg->id == BMS_STATUS_ID) { pack_voltage = (msg->data[1] << 8 | msg->data[0]) * 0.1f; bms.soc = msg->data[4]; } }
void tx(void) { can_message_t m = { .id = 0x200, .data = { torque_request, torque_request >> 8 } }; can_tx(&m); }

