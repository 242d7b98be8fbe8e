/* A target is what a kernel is compiled for. Its name alone fixes the generated source, so that kernels can be made on
 * a machine that lacks it. */
#ifndef SUMAC_RUNTIME_TARGET_H
#define SUMAC_RUNTIME_TARGET_H

#include <sumac/device.h>

typedef struct {
  char name[32];
  SumacBackend backend;
  int lanes;              /* Cells side by side in a SIMD vector. 1 on a GPU. */
  int warp;               /* Threads that run in step. 0 on a CPU. */
  int shared_bytes;       /* The most shared memory that one block can have. */
  const char *options[8]; /* For the CPU's compiler, up to a NULL. */
} SumacTarget;

static inline bool sumac_target_is_gpu(const SumacTarget *target) { return target->backend != SUMAC_BACKEND_CPU; }

SumacStatus sumac_target_find(SumacDevice device, const char *name, SumacTarget *target);

/* The best target that this machine's CPU can run. */
const char *sumac_target_of_host(void);

#endif
