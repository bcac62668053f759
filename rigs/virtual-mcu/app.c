/* Prints a banner, counts ticks, and answers lines on the UART and on RTT. */
#include "board.h"

struct line {
    char text[32];
    size_t length;
};

volatile uint32_t counter;
uint8_t calibration[8] = {0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88};

void tick(void) {
    counter++;
}

static int is(const struct line *line, const char *command) {
    size_t i = 0;
    while (command[i] && command[i] == line->text[i]) {
        i++;
    }
    return command[i] == line->text[i];
}

static void obey(const struct line *line, void (*print)(const char *)) {
    if (is(line, "version")) {
        print("version " VERSION "\r\n");
    } else if (is(line, "flood")) {
        for (int i = 0; i < 200; i++) {
            print("all work and no play\r\n");
        }
    } else if (is(line, "restart")) {
        restart();
    } else {
        print("commands: version, flood, restart\r\n");
    }
}

static void serve(struct line *line, int (*take)(void), void (*print)(const char *)) {
    for (int byte; (byte = take()) >= 0;) {
        if (byte != '\r' && byte != '\n') {
            if (line->length < sizeof line->text - 1) {
                line->text[line->length++] = (char)byte;
            }
        } else if (line->length > 0) {
            line->text[line->length] = 0;
            line->length = 0;
            obey(line, print);
        }
    }
}

int main(void) {
    static struct line from_uart, from_rtt;
    rtt_print("app " VERSION " started\r\n");
    uart_print("app " VERSION " ready\r\n");
    for (;;) {
        wait_for_tick();
        tick();
        serve(&from_uart, uart_take, uart_print);
        serve(&from_rtt, rtt_take, rtt_print);
    }
}
