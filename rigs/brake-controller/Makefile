brake: brake_controller.c host.c rte.h
	$(CC) -Wall -Wextra $(CFLAGS) -o $@ brake_controller.c host.c
