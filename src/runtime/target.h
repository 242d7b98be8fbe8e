/* A target is what a kernel is compiled for. Its name alone fixes the generated source, so that kernels can be made on
 * a machine that lacks it. */
#ifndef SUMAC_RUNTIME_TARGET_H
#define SUMAC_RUNTIME_TARGET_H

#include <sumac/device.h>

/* Where the hardware's atomic add of doubles works. On fine-grained memory an MI200's does nothing, and says nothing.
 */
typedef enum { SUMAC_ADDS_ANYWHERE, SUMAC_ADDS_IN_COARSE_MEMORY } SumacAdds;

/* A multiprocessor or compute unit: what the blocks that run on it together have to share. */
typedef struct {
  int simds, registers, blocks;
  int reserved_bytes; /* Of shared memory, for each block. The unit has this much more than one block can have. */
} SumacUnit;

typedef struct {
  char name[48];
  SumacBackend backend;
  bool is_amd;
  int capability;   /* Of an NVIDIA GPU: 90 for sm_90. */
  bool has_tiles;   /* Its tensor cores multiply doubles, and at full speed. */
  int lanes;        /* Cells side by side in a SIMD vector. 1 on a GPU. */
  int warp;         /* Threads that run in step: a warp or a wavefront. 0 on a CPU. */
  int shared_bytes; /* The most shared memory, or LDS, that one block can have. */
  SumacUnit unit;
  SumacAdds adds;
  bool is_unoptimized;    /* Its compiler gets -O0. */
  const char *options[8]; /* For the CPU's compiler, up to a NULL. */
} SumacTarget;

static inline bool sumac_target_is_gpu(const SumacTarget *target) { return target->backend != SUMAC_BACKEND_CPU; }

/* The most blocks in one launch. AMD's GPUs count a launch's threads in 32 bits. */
static inline int sumac_target_most_blocks(const SumacTarget *target, int threads) {
  return target->is_amd && threads > 1 ? (int)(UINT32_MAX / (uint32_t)threads) : INT32_MAX;
}

SumacStatus sumac_target_find(SumacDevice device, const char *name, SumacTarget *target);

/* The best target that this machine's CPU can run, and the one that all of its kind can. */
const char *sumac_target_of_host(void);
const char *sumac_target_of_any_host(void);

#endif
