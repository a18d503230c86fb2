/* Arm's MPS2 AN386, as QEMU has it. The baseline has a part of the flash to itself, so that it
   can be replaced without building the firmware again. */
MEMORY
{
  FLASH    : ORIGIN = 0x00000000, LENGTH = 256K
  BASELINE : ORIGIN = 0x00040000, LENGTH = 128K
  RAM      : ORIGIN = 0x20000000, LENGTH = 64K
}

baseline_partition = ORIGIN(BASELINE);
