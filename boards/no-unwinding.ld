/* A slim binary aborts on a panic, so its tables for unwinding are dead weight. The compiler
   writes them all the same once it links in a standard library that has debug information. */
SECTIONS { /DISCARD/ : { *(EXCLUDE_FILE(*crt*.o) .eh_frame) *(.gcc_except_table*) } } INSERT AFTER .text;
