/* How busy an NVIDIA GPU is, from CUPTI's records of its kernels and copies. */
#include "bench.h"

#if defined(SUMAC_BENCH_HAS_CUPTI)
#include <cupti.h>
#include <stdatomic.h>

static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMSET};
static atomic_uint_fast64_t busy_nanoseconds;

static void LendBuffer(uint8_t **buffer, size_t *size, size_t *most_records) {
  *size = 1 << 22;
  *buffer = malloc(*size);
  *most_records = 0;
}

/* Later versions of each record only add to its end. */
static void ReadBuffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t used) {
  (void)context, (void)stream, (void)size;
  for (CUpti_Activity *record = NULL; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;) {
    const CUpti_ActivityKernel9 *kernel = (void *)record;
    const CUpti_ActivityMemcpy5 *copy = (void *)record;
    const CUpti_ActivityMemset4 *set = (void *)record;

    if (record->kind == kinds[0]) busy_nanoseconds += kernel->end - kernel->start;
    if (record->kind == kinds[1]) busy_nanoseconds += copy->end - copy->start;
    if (record->kind == kinds[2]) busy_nanoseconds += set->end - set->start;
  }
  free(buffer);
}

#define CallCupti(...) PetscCheck((__VA_ARGS__) == CUPTI_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_LIB, "CUPTI failed")
#endif

PetscErrorCode TimeActivity(SumacDevice device, Work *work, void *context, double *seconds) {
  PetscFunctionBeginUser;
  *seconds = NAN;
#if defined(SUMAC_BENCH_HAS_CUPTI)
  if (strncmp(SumacDeviceGetName(device), "cuda", 4) != 0) PetscFunctionReturn(PETSC_SUCCESS);
  CallCupti(cuptiActivityRegisterCallbacks(LendBuffer, ReadBuffer));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(kinds); i++) CallCupti(cuptiActivityEnable(kinds[i]));
  busy_nanoseconds = 0;
  PetscCall(work(context));
  CallCore(device, SumacDeviceSynchronize(device));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(kinds); i++) CallCupti(cuptiActivityDisable(kinds[i]));
  CallCupti(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  *seconds = 1e-9 * (double)busy_nanoseconds;
#else
  (void)device, (void)work, (void)context;
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}
