/* The process's devices, and the kernels that ranks hand to one another. */
#include "plugin.h"

#include <stdlib.h>
#include <string.h>

static PluginDevice devices[SUMAC_BACKEND_HIP + 1];

static bool IsKokkos(VecType type) { return strstr(type, "kokkos"); }

/* Kokkos takes CUDA in a PETSc that has both. */
static bool IsCuda(VecType type) { return strstr(type, "cuda") || (PetscDefined(HAVE_CUDA) && IsKokkos(type)); }
static bool IsHip(VecType type) { return strstr(type, "hip") || (PetscDefined(HAVE_HIP) && IsKokkos(type)); }

bool PluginIsGpuVecType(VecType type) {
  return IsCuda(type) || IsHip(type) || strstr(type, "viennacl") || (PetscDefined(HAVE_SYCL) && IsKokkos(type));
}

bool PluginIsPlainVecType(VecType type) { return !PluginIsGpuVecType(type) && !IsKokkos(type); }

MatType PluginAijTypeFor(VecType type) {
  if (IsKokkos(type)) return MATAIJKOKKOS;
  if (IsCuda(type) && PetscDefined(HAVE_CUDA)) return MATAIJCUSPARSE;
  return IsHip(type) && PetscDefined(HAVE_HIP) ? MATAIJHIPSPARSE : MATAIJ;
}

/* The back end for PETSc's CUDA. The build that tests HIP on an NVIDIA GPU takes HIP wherever ROCM_PATH offers it. */
static SumacBackend BackendForCuda(void) {
#if defined(SUMAC_HIP_ON_NVIDIA)
  static int count = -1;

  if (count < 0) count = SumacBackendCountDevices(SUMAC_BACKEND_HIP);
  if (count > 0) return SUMAC_BACKEND_HIP;
#endif
  return SUMAC_BACKEND_CUDA;
}

static SumacBackend BackendFor(VecType type) {
  return IsCuda(type) ? BackendForCuda() : IsHip(type) ? SUMAC_BACKEND_HIP : SUMAC_BACKEND_CPU;
}

bool PluginDeviceReaches(const PluginDevice *device, VecType type) {
  if (!device->is_petscs || (IsKokkos(type) && !device->orders_kokkos)) return false;
  return !PluginIsGpuVecType(type) || BackendFor(type) == device->backend;
}

static SumacBackend ChooseBackend(PluginBackend choice, VecType type) {
  switch (choice) {
  case PLUGIN_BACKEND_CPU: return SUMAC_BACKEND_CPU;
  case PLUGIN_BACKEND_CUDA: return SUMAC_BACKEND_CUDA;
  case PLUGIN_BACKEND_HIP: return SUMAC_BACKEND_HIP;
  default: return BackendFor(type);
  }
}

static PetscErrorCode GetRankOnNode(MPI_Comm comm, PetscMPIInt *rank) {
  MPI_Comm node;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_rank(node, rank));
  PetscCallMPI(MPI_Comm_free(&node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes PETSc's GPU if it has one, and otherwise spreads a node's ranks over its GPUs. */
static PetscErrorCode Open(SumacBackend backend, PetscMPIInt rank_on_node, PluginDevice *device) {
  const int count = SumacBackendCountDevices(backend);
  CompatGpu gpu = {.ordinal = -1};

  PetscFunctionBegin;
  device->backend = backend;
  device->may_fault = device->is_gpu = backend != SUMAC_BACKEND_CPU;
  if (device->is_gpu && count > 0) PetscCall(CompatGetGpu(&gpu));
  device->is_petscs = gpu.ordinal >= 0 && backend == (gpu.is_hip ? SUMAC_BACKEND_HIP : BackendForCuda());
  const PetscInt ordinal = device->is_petscs ? gpu.ordinal : rank_on_node % PetscMax(count, 1);
  const SumacStatus status = SumacDeviceCreate(backend, (int)ordinal, &device->core);
  const PetscErrorCode code = PluginRaiseStatus(device->core, status);
  if (code) SumacDeviceDestroy(&device->core);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Prepare(SumacBackend backend, PetscMPIInt rank_on_node, PluginOptions options) {
  PluginDevice *device = &devices[backend];
  char *rest;

  PetscFunctionBegin;
  if (!device->core) PetscCall(Open(backend, rank_on_node, device));
  for (char *target = strtok_r(options.targets, ",", &rest); target; target = strtok_r(NULL, ",", &rest))
    PluginCallCore(device, SumacDeviceAddTarget(device->core, target));
  PetscCall(PluginDeviceFollowStream(device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginDeviceGet(MPI_Comm comm, const PluginOptions *options, VecType type, PluginDevice **device) {
  const SumacBackend backend = ChooseBackend(options->backend, type);
  PetscMPIInt rank_on_node = 0;

  PetscFunctionBegin;
  if (backend != SUMAC_BACKEND_CPU) PetscCall(GetRankOnNode(comm, &rank_on_node));
  PluginCallAgreed(comm, Prepare(backend, rank_on_node, *options));
  *device = &devices[backend];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginDeviceFollowStream(PluginDevice *device) {
  CompatGpu gpu;

  PetscFunctionBegin;
  if (!device->is_petscs) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CompatGetGpu(&gpu));
  SumacDeviceSetStream(device->core, gpu.stream);
  /* Kokkos stays on the first context's stream, or before PETSc 3.20 on one that only the default stream waits for. */
  device->orders_kokkos = !gpu.stream || (PETSC_VERSION_GE(3, 20, 0) && !gpu.is_users);
  device->met_users_stream |= gpu.is_users;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  SumacSize size;
  void *bytes;
} Kernels;

static PetscErrorCode Export(PluginDevice *device, Kernels *kernels) {
  PetscFunctionBegin;
  PluginCallCore(device, SumacDeviceExportKernels(device->core, &kernels->size, &kernels->bytes));
  PluginCheck(kernels->size <= PETSC_MPI_INT_MAX, PETSC_ERR_SUP, "the compiled kernels do not fit in one message");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reserve(Kernels *kernels) {
  PetscFunctionBegin;
  kernels->bytes = malloc((size_t)kernels->size);
  PluginCheck(kernels->bytes, PETSC_ERR_MEM, "no memory is left for the kernels of another rank");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Import(PluginDevice *device, const Kernels *kernels) {
  return PluginRaiseStatus(device->core, SumacDeviceImportKernels(device->core, kernels->size, kernels->bytes));
}

static PetscErrorCode Broadcast(MPI_Comm comm, PluginDevice *device, PetscMPIInt root, Kernels *kernels) {
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PluginCallAgreed(comm, rank == root ? Export(device, kernels) : PETSC_SUCCESS);
  PetscCallMPI(MPI_Bcast(&kernels->size, 1, MPIU_INT64, root, comm));
  PluginCallAgreed(comm, rank == root ? PETSC_SUCCESS : Reserve(kernels));
  PetscCallMPI(MPI_Bcast(kernels->bytes, (PetscMPIInt)kernels->size, MPI_BYTE, root, comm));
  PluginCallAgreed(comm, rank == root ? PETSC_SUCCESS : Import(device, kernels));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginDeviceShareKernels(MPI_Comm comm, PluginDevice *device, PetscMPIInt root) {
  Kernels kernels = {0};
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscErrorCode code = Broadcast(comm, device, root, &kernels);
  free(kernels.bytes);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginDeviceRehearse(MPI_Comm comm, PluginDevice *device, PetscMPIInt first,
                                    PetscErrorCode (*rehearse)(void *context), void *context) {
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PluginCallAgreed(comm, rank == first ? rehearse(context) : PETSC_SUCCESS);
  PetscCall(PluginDeviceShareKernels(comm, device, first));
  PluginCallAgreed(comm, rank == first ? PETSC_SUCCESS : rehearse(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void PluginDevicesDestroy(void) {
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(devices); i++) {
    /* PETSc may have destroyed its stream by now. */
    if (devices[i].core) SumacDeviceSetStream(devices[i].core, NULL);
    SumacDeviceDestroy(&devices[i].core);
  }
}
