/* The linker is given START, where the program runs, and LOAD, where it is loaded. */
ENTRY(entry)
SECTIONS {
    . = START;
    .text : AT(LOAD) { *(.text*) }
    .note : { *(.note.pvh) }
    .rodata : { *(.rodata*) }
    .data : { *(.data*) *(.bss*) *(.got) }
    .tbss : { *(.tbss*) }
    /DISCARD/ : { *(.eh_frame) }
}
