/* Logs in defmt's wire format, as Rust firmware does, and passes bytes from the UART on to RTT. */
#include "board.h"

/* A message is a symbol in the section .defmt: its name is JSON, and its address is its number. */
#define QUOTED(text) "\\\"" text "\\\""
#define FIELD(key, value) QUOTED(key) ":" QUOTED(value)
#define MESSAGE(level, format)                                                     \
    "\"{" FIELD("package", "example") "," FIELD("tag", "defmt_" level) ","         \
        FIELD("data", format) "," FIELD("disambiguator", "0") "}\": .byte 0\n"

__asm__(".pushsection .defmt, \"\", %progbits\n"
        "\"_defmt_version_ = 4\":\n"
        "\"_defmt_encoding_ = rzcobs\": .byte 0\n"
        MESSAGE("info", "booted")
        MESSAGE("warn", "supply at {=u16} mV")
        MESSAGE("info", "samples {=[?]}")
        ".popsection");

int main(void) {
    /* In rzCOBS, a mask follows each seven bytes and marks those that were zero. */
    static const uint8_t booted[] = {0x00, 0x01, 0x7e, 0x00};
    static const uint8_t supply[] = {0x02, 0xe4, 0x0c, 0x72, 0x00};
    rtt_write(booted, sizeof booted);
    rtt_write(supply, sizeof supply);
    uart_print("defmt " VERSION " ready\r\n");
    for (;;) {
        wait_for_tick();
        for (int byte; (byte = uart_take()) >= 0;) {
            rtt_write(&(uint8_t){(uint8_t)byte}, 1);
        }
    }
}
