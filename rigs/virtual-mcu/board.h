/* What the examples need of the nRF51822 on a BBC micro:bit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void uart_print(const char *text);
/* The next byte, or -1 if there is none. */
int uart_take(void);

/* Like SEGGER's default, this drops a message for which the buffer has no room. */
void rtt_write(const void *bytes, size_t count);
void rtt_print(const char *text);
/* The next byte, or -1 if there is none. */
int rtt_take(void);

/* Sleeps until the next of 100 ticks a second. */
void wait_for_tick(void);
void restart(void);
