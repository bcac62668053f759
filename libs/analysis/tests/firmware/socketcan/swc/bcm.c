#include <linux/can.h>
#define BIT(n) (1u << (n))
static int braking, speed, cell; static int16_t yaw, amps;
static uint16_t le16(const uint8_t *p) { return p[0] | (p[1] << 8); }
static void on_abs(const struct can_frame *f) {
    speed = le16(f->data);
    yaw = le16(&f->data[2]);
}
static void on_pedals(const struct can_frame *f) {
    if (f->can_id != 0x100 || f->can_dlc < 4) return;
    braking = f->data[3] & BIT(4);
}
void poll_bus(int s) {
    struct can_frame frame;
    while (read(s, &frame, sizeof frame) > 0) {
        uint32_t id = frame.can_id & CAN_SFF_MASK;
        on_pedals(&frame);
        if (id == 0x121) on_abs(&frame);
        if (0x300 == id) memcpy(&amps, frame.data + 2, 2);
        if (id == 0x301 && frame.data[0] == 1) cell = le16(frame.data + 1);
    }
}
void lamps(int s) {
    struct can_frame out = { .can_id = 0x500, .can_dlc = 2 };
    if (braking) out.data[0] |= 0x01;
    out.data[0] |= (speed > 8000) << 2;
    out.data[1] = cell / 50;
    write(s, &out, sizeof out);
}

