/* Faults two calls deep, a fifth of a second after its banner. */
#include "board.h"

/* The chip has nothing at this address. */
#define SENSOR ((volatile uint32_t *)0x30000000)

volatile uint32_t counter;
volatile uint32_t temperature;

uint32_t read_sensor(uint32_t channel) {
    return SENSOR[channel];
}

void update_temperature(void) {
    temperature = read_sensor(2) + 40;
}

int main(void) {
    rtt_print("fault " VERSION " started\r\n");
    uart_print("fault " VERSION " ready\r\n");
    for (;;) {
        wait_for_tick();
        if (++counter == 20) {
            update_temperature();
        }
    }
}
