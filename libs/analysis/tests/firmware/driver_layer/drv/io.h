typedef struct { uint16_t v, yaw; uint8_t braking; int16_t demand, other; } io_t;
extern io_t io;
