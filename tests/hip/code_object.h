/* What the compiler notes in a code object for an AMD GPU. */
#ifndef SUMAC_TESTS_HIP_CODE_OBJECT_H
#define SUMAC_TESTS_HIP_CODE_OBJECT_H

#include <stdbool.h>

/* The most that any of its kernels has. Scratch is a thread's slow memory, for what its registers cannot hold. */
typedef struct {
  char architecture[64];
  long lanes, threads, lds_bytes, scratch_bytes, registers, spilled_vectors, spilled_scalars;
  long hardware_adds, swaps; /* Atomic instructions on doubles, as gfx90a and gfx942 encode them. */
} CodeObject;

/* Returns false if `code` is no such object, or lacks a note. */
bool code_object_read(const void *code, CodeObject *object);

bool code_object_has_kernel(const void *code, const char *name);

#endif
