static uint8_t page[16], table[8]; static int total;
void on_command(int length, int task_id, const uint8_t *data) {
    if (length == 256) total = data[0];
    switch (total) { case 0x200: total = table[1]; break; }
    if (task_id == 3) total = data[1];
    page[0] = total;
    flash_write(0x200, page, 16);
    i2c_send(0x100, page, 2);
    memset(page, 0, 512);
}

