/* A brake controller: it turns the pedal and the parking switch into a pressure and a lamp. */

#include "rte.h"

#define BAR_PER_PERCENT 1.5f
#define LAMP_FROM_PERCENT 10.0f
/* At speed, more pressure would lock the wheels. */
#define FAST_FROM_KMH 130.0f
#define FAST_MOST_BAR 90.0f
#define PARK_BELOW_KMH 5.0f
#define PARK_BAR 60.0f

static float service_pressure(float pedal, float speed) {
    float pressure = pedal * BAR_PER_PERCENT;
    if (speed >= FAST_FROM_KMH && pressure > FAST_MOST_BAR) return FAST_MOST_BAR;
    return pressure;
}

void BrakeController_Step(void) {
    float pedal, speed;
    bool park;
    bool pedal_is_lost = Rte_Read_DriverInput_PedalPosition(&pedal) != RTE_E_OK;
    Rte_Read_DriverInput_ParkRequest(&park);
    Rte_Read_Motion_VehicleSpeed(&speed);

    BrakeMode mode = MODE_NORMAL;
    if (pedal_is_lost) {
        mode = MODE_FAULT;
        pedal = 0.0f;
    } else if (park && speed < PARK_BELOW_KMH) {
        mode = MODE_PARKED;
    }

    float pressure = service_pressure(pedal, speed);
    if (mode == MODE_PARKED && pressure < PARK_BAR) pressure = PARK_BAR;

    Rte_Write_BrakeStatus_BrakePressure(pressure);
    Rte_Write_BrakeStatus_BrakeLamp(pedal >= LAMP_FROM_PERCENT);
    Rte_Write_BrakeStatus_BrakeMode(mode);
}
