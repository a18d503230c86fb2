@ Copying and clearing, a word at a time at any alignment, which the Cortex-M4 allows. The
@ compiler's own routines make no use of that, and cost 60,000 more instructions a frame.

.syntax unified
.section .text.memory, "ax"

.macro function name
.global \name
.thumb_func
\name:
.endm

@ Moves r2 bytes with `word` and `byte`: sixteen at a time, then the 8, 4, 2 and 1 that are left.
.macro each_of word, byte
    subs r2, #16
    blo 2f
1:  .rept 4
    \word
    .endr
    subs r2, #16
    bhs 1b
2:  lsls r2, #29
    bcc 3f
    \word
    \word
3:  bpl 4f
    \word
4:  lsls r2, #2
    bcc 5f
    \byte
    \byte
5:  bpl 6f
    \byte
6:  bx lr
.endm

.macro copy_word
    ldr r3, [r1], #4
    str r3, [r0], #4
.endm

.macro copy_byte
    ldrb r3, [r1], #1
    strb r3, [r0], #1
.endm

.macro clear_word
    str r1, [r0], #4
.endm

.macro clear_byte
    strb r1, [r0], #1
.endm

@ r0: to, r1: from, r2: bytes.
function __aeabi_memcpy
function __aeabi_memcpy4
function __aeabi_memcpy8
    each_of copy_word, copy_byte

@ The same for bytes that may overlap. It is rare, so it goes backward a byte at a time.
function __aeabi_memmove
function __aeabi_memmove4
function __aeabi_memmove8
    cmp r0, r1
    bls __aeabi_memcpy
1:  cbz r2, 2f
    subs r2, #1
    ldrb r3, [r1, r2]
    strb r3, [r0, r2]
    b 1b
2:  bx lr

@ r0: to, r1: bytes.
function __aeabi_memclr
function __aeabi_memclr4
function __aeabi_memclr8
    mov r2, r1
    movs r1, #0
    each_of clear_word, clear_byte
