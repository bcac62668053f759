/* Plays the script that a test has written into this file's ELF. rigs/virtual-mcu/build builds it. */
#include "board.h"

enum { TO_RTT = 0xf0, FAULT, EXIT, RESTART_ONCE, PAUSE, EXIT_WITH, BKPT, END = 0xff };

static const uint8_t script[1024] = "SCRIPT GOES HERE";
/* A reset leaves this word alone, since it lies between the variables and the stack. */
#define HAS_RESTARTED (*(volatile uint32_t *)0x20002000)

/* These are the messages of defmt-test and panic-probe, numbered from 1, in defmt's raw encoding. */
#define QUOTED(text) "\\\"" text "\\\""
#define FIELD(key, value) QUOTED(key) ":" QUOTED(value)
#define MESSAGE(tag, format)                                                   \
    "\"{" FIELD("package", "tests") "," FIELD("tag", "defmt_" tag) ","         \
        FIELD("data", format) "," FIELD("disambiguator", "0") "}\": .byte 0\n"

__asm__(".pushsection .defmt, \"\", %progbits\n"
        "\"_defmt_version_ = 4\":\n"
        "\"_defmt_encoding_ = raw\": .byte 0\n"
        MESSAGE("println", "({=usize}/{=usize}) running `heats`...")
        MESSAGE("println", "({=usize}/{=usize}) running `idles`...")
        MESSAGE("println", "all tests passed!")
        MESSAGE("error", "panicked at tests/heater.rs:21:9: it still heats")
        ".popsection");

static void semihost(uint32_t operation, uintptr_t argument) {
    register uint32_t r0 __asm__("r0") = operation;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
}

int main(void) {
    int is_on_rtt = 0;
    for (const volatile uint8_t *next = script; *next != END; next++) {
        const char byte[] = {(char)*next, 0};
        switch (*next) {
        case TO_RTT:
            is_on_rtt = 1;
            break;
        case FAULT:
            __asm__ volatile("udf #0");
            break;
        case EXIT:
            semihost(0x18, 0x20026);
            break;
        case EXIT_WITH: {
            const uint32_t block[] = {0x20026, *++next};
            semihost(0x20, (uintptr_t)block);
            break;
        }
        case BKPT:
            __asm__ volatile("bkpt 0");
            break;
        case RESTART_ONCE:
            if (HAS_RESTARTED != 0xb007) {
                HAS_RESTARTED = 0xb007;
                restart();
            }
            break;
        case PAUSE:
            while (uart_take() < 0) {
                wait_for_tick();
            }
            break;
        default:
            is_on_rtt ? rtt_write(byte, 1) : uart_print(byte);
        }
    }
    for (;;) {
        wait_for_tick();
    }
}
