/* The least that a forwarder in user space can do: forward FROM TO PRIORITY */
#include <linux/can.h>
#include <net/if.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static int open_bus(const char *name)
{
    struct sockaddr_can address = {.can_family = AF_CAN, .can_ifindex = (int)if_nametoindex(name)};
    int bus = socket(PF_CAN, SOCK_RAW, CAN_RAW);
    if (bus < 0 || bind(bus, (struct sockaddr *)&address, sizeof address) < 0) {
        perror(name);
        exit(1);
    }
    return bus;
}

int main(int count, char **arguments)
{
    if (count != 4)
        return 2;
    struct sched_param scheduling = {.sched_priority = atoi(arguments[3])};
    if (sched_setscheduler(0, SCHED_FIFO, &scheduling) < 0) {
        perror("sched_setscheduler");
        return 1;
    }
    int to = open_bus(arguments[2]), from = open_bus(arguments[1]);
    struct can_frame frame;
    while (read(from, &frame, sizeof frame) == sizeof frame && write(to, &frame, sizeof frame) > 0)
        ;
    perror("forward");
    return 1;
}
