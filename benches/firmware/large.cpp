// Links much of libstdc++ and newlib, whose debug information makes an ELF of several megabytes.
#include <map>
#include <sstream>
#include <string>
#include <vector>

extern "C" {
#include "board.h"
}

struct Config {
    int16_t setpoint;
    float gain;
    uint8_t limits[4];
};

volatile Config cfg = {215, 0.5f, {1, 2, 3, 4}};
extern "C" {
void *__dso_handle;
char end[256];
}

// The firmware never gets here, since the chip has too little RAM for it.
__attribute__((noinline)) static void report() {
    std::map<std::string, std::vector<double>> readings;
    std::stringstream text;
    readings["gain"].push_back(cfg.gain);
    text << readings.begin()->first << readings.begin()->second[0];
    uart_print(text.str().c_str());
}

extern "C" int main() {
    uart_print("ready\r\n");
    for (;;) {
        wait_for_tick();
        if (cfg.setpoint < 0) {
            report();
        }
    }
}
