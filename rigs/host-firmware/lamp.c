/* A brake light: it sends Lamp whenever the pressure in BrakeStatus crosses 10 bar.
 * on_frame() is the firmware. The rest stands in for its CAN driver, and speaks the protocol of
 * docs/reference/bridge-protocol.md. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void can_transmit(unsigned id, const uint8_t *data, size_t length);

static void on_frame(unsigned id, const uint8_t *data, size_t length) {
    static int lit = -1;
    if (id != 0x100 || length < 3) return;
    int braking = (data[1] | data[2] << 8) > 100;
    if (braking != lit) can_transmit(0x400, (uint8_t[]){braking, 200}, 2);
    lit = braking;
}

/* The frames for the next `read`, as members of a JSON list. */
static char outbox[16384];
static size_t used;

static void can_transmit(unsigned id, const uint8_t *data, size_t length) {
    if (used + 2 * length + 64 > sizeof outbox) abort();
    used += sprintf(outbox + used, "%s{\"id\":%u,\"data_hex\":\"", used ? "," : "", id);
    for (size_t i = 0; i < length; i++) used += sprintf(outbox + used, "%02x", data[i]);
    used += sprintf(outbox + used, "\"}");
}

/* What follows `key` in a request. rigd writes no spaces. */
static const char *after(const char *request, const char *key) {
    const char *found = strstr(request, key);
    return found ? found + strlen(key) : "";
}

int main(void) {
    char request[1024];
    while (fgets(request, sizeof request, stdin)) {
        const char *frame = after(request, "\"frame\":"), *hex = after(frame, "\"data_hex\":\"");
        if (*frame) {
            uint8_t data[64];
            size_t length = 0;
            while (length < sizeof data && sscanf(hex + 2 * length, "%2hhx", data + length) == 1) length++;
            on_frame(strtoul(after(frame, "\"id\":"), NULL, 10), data, length);
        }
        int is_read = strstr(request, "\"method\":\"read\"") != NULL;
        printf("{\"id\":%llu,\"result\":{\"ok\":true,\"frames\":[%.*s]}}\n",
               strtoull(after(request, "\"id\":"), NULL, 10), is_read ? (int)used : 0, outbox);
        fflush(stdout);
        if (is_read) used = 0;
    }
    return 0;
}
