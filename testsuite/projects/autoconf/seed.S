#include "config.h"

    .section .rodata
    .balign SIZEOF_LONG
    .globl seed
seed:
    .long 5381

    .section .note.GNU-stack, "", %progbits
