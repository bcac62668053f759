/* The ports of the brake controller, as an AUTOSAR RTE would declare them. */

#ifndef RTE_H
#define RTE_H

#include <stdbool.h>
#include <stdint.h>

typedef uint8_t Std_ReturnType;
#define RTE_E_OK 0u
/* The message has not come for 300 ms. The last value is returned. */
#define RTE_E_MAX_AGE_EXCEEDED 64u

typedef enum { MODE_NORMAL, MODE_PARKED, MODE_FAULT } BrakeMode;

Std_ReturnType Rte_Read_DriverInput_PedalPosition(float *percent);
Std_ReturnType Rte_Read_DriverInput_ParkRequest(bool *requested);
Std_ReturnType Rte_Read_Motion_VehicleSpeed(float *kmh);

void Rte_Write_BrakeStatus_BrakePressure(float bar);
void Rte_Write_BrakeStatus_BrakeLamp(bool lit);
void Rte_Write_BrakeStatus_BrakeMode(BrakeMode mode);

/* The runnable. It is called every 10 ms. */
void BrakeController_Step(void);

#endif
