#include "harness.h"

static void device_is_named_for_its_back_end(void) {
  const char *start = (const char *[]){"cpu (", "cuda (", "hip ("}[backend], *name = SumacDeviceGetName(device);
  EXPECT(strncmp(name, start, strlen(start)) == 0);
  EXPECT(backend == SUMAC_BACKEND_CPU || strstr(name, backend == SUMAC_BACKEND_HIP ? ", gfx" : ", sm_"));
  EXPECT(SumacBackendCountDevices(SUMAC_BACKEND_CPU) == 1 && SumacBackendCountDevices((SumacBackend)3) == 0);
}

static void new_arrays_are_zero(void) {
  enum { LENGTH = 1000 };
  for (int round = 0; round < 3; round++) { /* Later rounds get the memory that earlier ones filled. */
    SumacReal *array;
    OK(SumacDeviceAllocate(device, LENGTH, &array));
    EXPECT(same_bits(LENGTH, to_host(LENGTH, array), zeros(LENGTH)));
    OK(SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, LENGTH, randoms(LENGTH), array));
    SumacDeviceFree(device, &array);
    EXPECT(!array);
    SumacDeviceFree(device, &array);
  }
}

static void copies_keep_every_bit(void) {
  enum { LENGTH = 100003 };
  double *wanted = randoms(LENGTH), *source = zeros(LENGTH), *second = poisoned(LENGTH);
  memcpy(source, wanted, LENGTH * sizeof *source);
  const double *first = to_device(LENGTH, source);
  memset(source, 0, LENGTH * sizeof *source);
  OK(SumacDeviceCopy(device, SUMAC_DEVICE_TO_DEVICE, LENGTH - 1, first, second));
  OK(SumacDeviceCopy(device, SUMAC_DEVICE_TO_DEVICE, 0, NULL, NULL));
  const double *got = to_host(LENGTH, second);
  EXPECT(same_bits(LENGTH - 1, got, wanted) && isnan(got[LENGTH - 1]));
}

static void devices_keep_their_own_errors(void) {
  SumacDevice other;
  SumacReal *array;
  OK(SumacDeviceCreate(backend, 0, &other));
  EXPECT(SumacDeviceAllocate(other, -7, &array) == SUMAC_ERROR_ARGUMENT && !*SumacDeviceGetError(device));
  EXPECT(SumacDeviceSynchronize(other) == SUMAC_SUCCESS && strstr(SumacDeviceGetError(other), "-7"));
  SumacDeviceDestroy(&other);
  EXPECT(!other);
}

static void null_handles_can_be_destroyed(void) {
  struct {
    SumacDevice device;
    SumacRestriction restriction;
    SumacBasis basis;
    SumacQFunction qfunction;
    SumacGeometry geometry;
    SumacTerm term;
    SumacOperator op;
  } none = {0};
  SumacDeviceDestroy(&none.device);
  SumacRestrictionDestroy(&none.restriction);
  SumacBasisDestroy(&none.basis);
  SumacQFunctionDestroy(&none.qfunction);
  SumacGeometryDestroy(&none.geometry);
  SumacTermDestroy(&none.term);
  SumacOperatorDestroy(&none.op);
  EXPECT(!none.device && !none.restriction && !none.basis && !none.qfunction);
  EXPECT(!none.geometry && !none.term && !none.op);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(device_is_named_for_its_back_end);
  RUN(new_arrays_are_zero);
  RUN(copies_keep_every_bit);
  RUN(devices_keep_their_own_errors);
  RUN(null_handles_can_be_destroyed);
  return harness_finish();
}
