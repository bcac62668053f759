/* Has bugs to find. On the UART, `=NAME` sets its name, `?` prints that, `r` recurses without end,
   and `v` recurses until the stack is among the variables and faults there. */
#include "board.h"

struct settings {
    char name[8];
    int32_t limit;
};

struct settings settings = {"kiln", 900};
volatile uint32_t total;

__attribute__((optimize("O0", "no-omit-frame-pointer"))) void set_name(const char *name) {
    for (size_t i = 0; name[i]; i++) {
        settings.name[i] = name[i]; /* overruns */
    }
}

uint32_t factorial(uint32_t n) {
    if (n < 2) {
        return 1; /* innermost */
    }
    uint32_t rest = factorial(n - 1);
    return n * rest;
}

void tick(void) {
    uint32_t product = factorial(4); /* a call */
    total += product;
}

uint32_t descend(uintptr_t floor) {
    volatile uint32_t scratch[8];
    if ((uintptr_t)scratch < floor) {
        return *(volatile uint32_t *)0x30000000; /* faults */
    }
    scratch[0] = descend(floor); /* recurses */
    return scratch[0];
}

static void obey(const char *line) {
    extern char bss_end[];
    if (line[0] == '=') {
        set_name(line + 1);
    } else if (line[0] == '?') {
        uart_print(settings.name);
    } else if (line[0] == 'r' || line[0] == 'v') {
        descend(line[0] == 'v' ? (uintptr_t)bss_end - 64 : 0);
    }
    uart_print(" ok\r\n");
}

int main(void) {
    char line[32];
    size_t length = 0;
    uart_print("buggy " VERSION " ready\r\n");
    for (;;) {
        wait_for_tick();
        tick();
        for (int byte; (byte = uart_take()) >= 0;) {
            if (byte == '\n') {
                line[length] = 0;
                length = 0;
                obey(line);
            } else if (length < sizeof line - 1) {
                line[length++] = (char)byte;
            }
        }
    }
}
