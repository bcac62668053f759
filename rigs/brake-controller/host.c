/* Stands in for the RTE, the CAN driver and the scheduler on a computer. It packs the messages of
 * brake.dbc, and speaks the protocol of docs/reference/bridge-protocol.md. */

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "rte.h"

#define STEP_MS 10
/* Age is counted in steps, so a computer that stalls does not make the inputs look lost. */
#define OLDEST_STEPS 30

typedef struct {
    unsigned id, age;
    uint8_t data[3];
} Message;

static Message driver_input = {0x120, OLDEST_STEPS, {0}};
static Message motion = {0x130, OLDEST_STEPS, {0}};
static Message brake_status = {0x140, 0, {0}};

static float tenths(const Message *message) {
    return (message->data[0] | message->data[1] << 8) / 10.0f;
}

static Std_ReturnType freshness(const Message *message) {
    return message->age < OLDEST_STEPS ? RTE_E_OK : RTE_E_MAX_AGE_EXCEEDED;
}

Std_ReturnType Rte_Read_DriverInput_PedalPosition(float *percent) {
    *percent = tenths(&driver_input);
    return freshness(&driver_input);
}

Std_ReturnType Rte_Read_DriverInput_ParkRequest(bool *requested) {
    *requested = driver_input.data[2] & 1;
    return freshness(&driver_input);
}

Std_ReturnType Rte_Read_Motion_VehicleSpeed(float *kmh) {
    *kmh = tenths(&motion);
    return freshness(&motion);
}

void Rte_Write_BrakeStatus_BrakePressure(float bar) {
    unsigned raw = bar > 0.0f ? (unsigned)(bar * 10.0f + 0.5f) : 0;
    brake_status.data[0] = raw & 0xff;
    brake_status.data[1] = raw >> 8 & 0xff;
}

void Rte_Write_BrakeStatus_BrakeLamp(bool lit) {
    brake_status.data[2] = (brake_status.data[2] & ~1) | lit;
}

void Rte_Write_BrakeStatus_BrakeMode(BrakeMode mode) {
    brake_status.data[2] = (brake_status.data[2] & ~6) | mode << 1;
}

/* What follows `key` in a request. rigd writes no spaces. */
static const char *after(const char *request, const char *key) {
    const char *found = strstr(request, key);
    return found ? found + strlen(key) : "";
}

static void receive(Message *message, const char *frame) {
    if (strtoul(after(frame, "\"id\":"), NULL, 10) != message->id) return;
    uint8_t *data = message->data;
    sscanf(after(frame, "\"data_hex\":\""), "%2hhx%2hhx%2hhx", data, data + 1, data + 2);
    message->age = 0;
}

static bool step_is_due(void) {
    static long long last;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long long slot = (now.tv_sec * 1000LL + now.tv_nsec / 1000000) / STEP_MS;
    bool is_due = slot != last;
    last = slot;
    return is_due;
}

static void step(void) {
    BrakeController_Step();
    driver_input.age += driver_input.age < OLDEST_STEPS;
    motion.age += motion.age < OLDEST_STEPS;
    const uint8_t *data = brake_status.data;
    printf("{\"id\":%u,\"data_hex\":\"%02x%02x%02x\"}", brake_status.id, data[0], data[1], data[2]);
}

int main(void) {
    char request[1024];
    while (fgets(request, sizeof request, stdin)) {
        receive(&driver_input, after(request, "\"frame\":"));
        receive(&motion, after(request, "\"frame\":"));
        printf("{\"id\":%llu,\"result\":{\"ok\":true,\"frames\":[", strtoull(after(request, "\"id\":"), NULL, 10));
        if (strstr(request, "\"method\":\"read\"") && step_is_due()) step();
        printf("]}}\n");
        fflush(stdout);
    }
    return 0;
}
