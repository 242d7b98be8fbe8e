/* The plugin's choice of a device and a stream, compiled as for a PETSc with HIP and Kokkos. PETSc's device context is
 * played here, and the GPU by the dry device. */
#include <petscdevice.h>
#include <petscdmplex.h>
#include <petscds.h>
#include <petscksp.h>

#undef SUMAC_HIP_ON_NVIDIA
#undef PETSC_HAVE_CUDA
#undef PETSC_HAVE_HIP
#undef PETSC_HAVE_KOKKOS
#define PETSC_HAVE_HIP 1
#define PETSC_HAVE_KOKKOS 1

static const char *context_name = "global root";
static struct ihipStream_t *stream;

#undef PetscDeviceContextGetCurrentContext
#undef PetscDeviceContextGetDeviceType
#undef PetscDeviceContextGetDevice
#undef PetscDeviceGetDeviceId
#undef PetscDeviceContextGetStreamHandle
#define PetscDeviceContextGetCurrentContext(context) (*(context) = NULL, 0)
#define PetscDeviceContextGetDeviceType(context, type) ((void)(context), *(type) = PETSC_DEVICE_HIP, 0)
#define PetscDeviceContextGetDevice(context, device) (*(device) = NULL, 0)
#define PetscDeviceGetDeviceId(device, ordinal) ((void)(device), *(ordinal) = 1, 0)
#define PetscDeviceContextGetStreamHandle(context, handle) (*(handle) = &stream, 0)
#define PetscObjectGetName(context, name) (*(name) = context_name, 0)
#if PETSC_VERSION_LT(3, 20, 0)
#define PetscDefaultHipStream stream
#endif

#include "dry.h"
#include "sys/device.c" /* NOLINT(bugprone-suspicious-include) */

#define Expect(condition) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s", #condition)

static PetscErrorCode Check(void) {
  const PluginOptions options = {.backend = MAT_SUMAC_BACKEND_AUTO};
  PluginDevice *device, *other;
  int own_stream;

  PetscFunctionBeginUser;
  PetscCall(PluginDeviceGet(PETSC_COMM_WORLD, &options, VECMPIHIP, &device));
  Expect(strcmp(SumacDeviceGetName(device->core), "hip (Dry 1, gfx90a)") == 0 && device->is_petscs);
  PetscCall(PluginDeviceGet(PETSC_COMM_WORLD, &options, VECKOKKOS, &other));
  Expect(other == device);
  PetscCall(PluginDeviceGet(PETSC_COMM_WORLD, &options, VECSTANDARD, &other));
  Expect(!other->is_gpu && !PluginDeviceReaches(other, VECSEQHIP));

  Expect(PluginDeviceReaches(device, VECSEQHIP) && PluginDeviceReaches(device, VECSEQKOKKOS));
  Expect(!PluginDeviceReaches(device, VECSEQCUDA));
  Expect(strcmp(PluginAijTypeFor(VECSEQHIP), MATAIJHIPSPARSE) == 0 && strcmp(PluginAijTypeFor(VECSEQ), MATAIJ) == 0);
  Expect(strcmp(PluginAijTypeFor(VECMPIKOKKOS), MATAIJKOKKOS) == 0);

  stream = (void *)&own_stream;
  PetscCall(PluginDeviceFollowStream(device));
  Expect(PluginDeviceReaches(device, VECSEQKOKKOS) == PETSC_VERSION_GE(3, 20, 0));
  context_name = "the user's";
  PetscCall(PluginDeviceFollowStream(device));
  Expect(PluginDeviceReaches(device, VECSEQHIP) && !PluginDeviceReaches(device, VECSEQKOKKOS));
  Expect(SumacDeviceSynchronize(device->core) == SUMAC_SUCCESS && dry.last_stream == stream);
  PluginDevicesDestroy();
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  setenv("SUMAC_TEST_ARCHITECTURE", "gfx90a", 1);
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(Check());
  PetscCall(PetscFinalize());
  return 0;
}
