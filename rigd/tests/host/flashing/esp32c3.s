/* The least that ESP-IDF's image format accepts. It is never run, so Arm's tools can make it:

   arm-none-eabi-gcc -nostdlib -s -Wl,-n,-e,0x42010020,-Ttext=0x42010020 \
       -Wl,--section-start=.flash.appdesc=0x3c000020 esp32c3.s -o esp32c3.elf
   printf '\363' | dd of=esp32c3.elf bs=1 seek=18 conv=notrunc    # The machine is RISC-V.
*/
    .section .flash.appdesc, "a"
    .word 0xabcd5432
    .space 252

    .text
    .ascii "the code"
