/* The kernels' only zero-initialised statics are their __shared__ variables. */
SECTIONS {
  .shared (NOLOAD) : ALIGN(64) {
    HIDDEN(shared_memory_begin = .);
    *kernels.o(.bss .bss.*)
    HIDDEN(shared_memory_end = .);
  }
} INSERT BEFORE .bss;
