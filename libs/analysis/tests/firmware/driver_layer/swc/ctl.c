#include "io.h"
void Ctl_Step(void) { io.demand = io.braking ? 0 : io.v * Io_Charge(); }
