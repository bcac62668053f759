#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_START_RX REGISTER(0x40002000)
#define UART_START_TX REGISTER(0x40002008)
#define UART_RX_READY REGISTER(0x40002108)
#define UART_TX_READY REGISTER(0x4000211c)
#define UART_ENABLE REGISTER(0x40002500)
#define UART_RXD REGISTER(0x40002518)
#define UART_TXD REGISTER(0x4000251c)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)
#define AIRCR REGISTER(0xe000ed0c)

#define CORE_HZ 16000000
#define TICK_HZ 100

struct rtt_channel {
    const char *name;
    volatile uint8_t *buffer;
    uint32_t size;
    volatile uint32_t write;
    volatile uint32_t read;
    uint32_t flags;
};

/* Debug probes know the layout and the name. */
struct {
    volatile char id[16];
    uint32_t up_channels;
    uint32_t down_channels;
    struct rtt_channel up;
    struct rtt_channel down;
} _SEGGER_RTT;

static uint8_t up_buffer[1024];
static uint8_t down_buffer[64];

static void rtt_start(void) {
    static const char id[] = "SEGGER RTT";
    _SEGGER_RTT.up_channels = 1;
    _SEGGER_RTT.down_channels = 1;
    _SEGGER_RTT.up.name = RTT_CHANNEL;
    _SEGGER_RTT.up.buffer = up_buffer;
    _SEGGER_RTT.up.size = sizeof up_buffer;
    _SEGGER_RTT.down.buffer = down_buffer;
    _SEGGER_RTT.down.size = sizeof down_buffer;
    /* The id comes last, so that a probe never finds a block that is half made. */
    for (size_t i = sizeof id; i-- > 0;) {
        _SEGGER_RTT.id[i] = id[i];
    }
}

void rtt_write(const void *bytes, size_t count) {
    struct rtt_channel *up = &_SEGGER_RTT.up;
    uint32_t write = up->write;
    if (count > (up->read - write - 1) % sizeof up_buffer) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        up->buffer[write] = ((const uint8_t *)bytes)[i];
        write = (write + 1) % sizeof up_buffer;
    }
    up->write = write;
}

void rtt_print(const char *text) {
    size_t count = 0;
    while (text[count]) {
        count++;
    }
    rtt_write(text, count);
}

int rtt_take(void) {
    struct rtt_channel *down = &_SEGGER_RTT.down;
    if (down->read == down->write) {
        return -1;
    }
    int byte = down->buffer[down->read];
    down->read = (down->read + 1) % sizeof down_buffer;
    return byte;
}

void uart_print(const char *text) {
    for (; *text; text++) {
        UART_TX_READY = 0;
        UART_TXD = (uint8_t)*text;
        while (!UART_TX_READY) {
        }
    }
}

int uart_take(void) {
    if (!UART_RX_READY) {
        return -1;
    }
    UART_RX_READY = 0;
    return (int)UART_RXD;
}

void wait_for_tick(void) {
    __asm__ volatile("wfi");
}

void restart(void) {
    AIRCR = 0x05fa0004;
    for (;;) {
    }
}

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);

void Reset_Handler(void) {
    for (size_t i = 0; data_start + i < data_end; i++) {
        data_start[i] = data_image[i];
    }
    for (uint32_t *word = bss_start; word < bss_end; word++) {
        *word = 0;
    }
    UART_ENABLE = 4;
    UART_START_TX = 1;
    UART_START_RX = 1;
    rtt_start();
    SYSTICK_RELOAD = CORE_HZ / TICK_HZ - 1;
    SYSTICK_CONTROL = 7;
    main();
}

void HardFault_Handler(void) {
    for (;;) {
        __asm__ volatile("wfi");
    }
}

void SysTick_Handler(void) {
}

__attribute__((section(".vectors"), used)) static const void *const vectors[16] = {
    [0] = stack_top,
    [1] = Reset_Handler,
    [3] = HardFault_Handler,
    [15] = SysTick_Handler,
};
