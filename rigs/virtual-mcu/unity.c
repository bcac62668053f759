/* Tests on the target with Unity (MIT licence, https://www.throwtheswitch.org/unity). One fails. */
#include "board.h"
#include "unity.h"

static int heater_on(int tenths, int setpoint) {
    return tenths <= setpoint;
}

void setUp(void) {
}

void tearDown(void) {
}

void print_char(int character) {
    uart_print((char[]){(char)character, 0});
}

static void test_heats_when_cold(void) {
    TEST_ASSERT_EQUAL(1, heater_on(100, 215));
}

static void test_idles_at_the_setpoint(void) {
    TEST_ASSERT_EQUAL(0, heater_on(215, 215));
}

static void test_cools_when_warm(void) {
    TEST_IGNORE_MESSAGE("no cooler yet");
}

int main(void) {
    UNITY_BEGIN();
    RUN_TEST(test_heats_when_cold);
    RUN_TEST(test_idles_at_the_setpoint);
    RUN_TEST(test_cools_when_warm);
    UNITY_END();
    for (;;) {
        wait_for_tick();
    }
}
