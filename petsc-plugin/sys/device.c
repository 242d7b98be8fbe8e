#include "sys/device.h"

#include <stdlib.h>
#include <string.h>
#include <sumac/private/qfunctions.h>

enum { PORTABLE = SUMAC_BACKEND_HIP + 1 };
static PluginDevice devices[PORTABLE + 1];

static bool IsKokkos(VecType type) { return strstr(type, "kokkos"); }

/* Kokkos takes CUDA in a PETSc that has both. */
static bool IsCuda(VecType type) { return strstr(type, "cuda") || (PetscDefined(HAVE_CUDA) && IsKokkos(type)); }
static bool IsHip(VecType type) { return strstr(type, "hip") || (PetscDefined(HAVE_HIP) && IsKokkos(type)); }

bool PluginIsGpuVecType(VecType type) {
  return IsCuda(type) || IsHip(type) || strstr(type, "viennacl") || (PetscDefined(HAVE_SYCL) && IsKokkos(type));
}

bool PluginIsPlainVecType(VecType type) { return !PluginIsGpuVecType(type) && !IsKokkos(type); }

bool PluginIsGpuMatType(MatType type) {
  return strstr(type, "cusparse") || strstr(type, "hipsparse") || strstr(type, "kokkos");
}

bool PluginMixesWithAij(VecType type) { return !IsKokkos(type); }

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

static SumacBackend ChooseBackend(MatSumacBackend choice, VecType type) {
  switch (choice) {
  case MAT_SUMAC_BACKEND_CPU: return SUMAC_BACKEND_CPU;
  case MAT_SUMAC_BACKEND_CUDA: return SUMAC_BACKEND_CUDA;
  case MAT_SUMAC_BACKEND_HIP: return SUMAC_BACKEND_HIP;
  default: return BackendFor(type);
  }
}

/* Returns what the job's launcher says, or -1. MPI's own come first, since they may run inside a step of Slurm's. */
static PetscMPIInt AskLauncher(void) {
  static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                      "PALS_LOCAL_RANKID",          "FLUX_TASK_LOCAL_ID",        "SLURM_LOCALID"};

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(names); i++) {
    const char *text = getenv(names[i]);
    char *end = NULL;
    const long rank = text ? strtol(text, &end, 10) : -1;

    if (rank >= 0 && rank <= PETSC_MPI_INT_MAX && end != text && !*end) return (PetscMPIInt)rank;
  }
  return -1;
}

/* Gives the process's place among all of the job's on its node. Only the ranks of `comm` can be asked, so with fewer
 * than all it is the launcher's word, or else the rank in the job, which serves where nodes are filled in turn.
 * Collective. */
static PetscErrorCode GetRankOnNode(MPI_Comm comm, PetscMPIInt *rank) {
  PetscMPIInt size, job_size, rank_in_job;
  MPI_Comm node;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCallMPI(MPI_Comm_size(MPI_COMM_WORLD, &job_size));
  PetscCallMPI(MPI_Comm_rank(MPI_COMM_WORLD, &rank_in_job));
  if (size < job_size) {
    *rank = AskLauncher();
    if (*rank < 0) *rank = rank_in_job;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, rank_in_job, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_rank(node, rank));
  PetscCallMPI(MPI_Comm_free(&node));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes PETSc's GPU if it has one, and otherwise spreads a node's ranks over its GPUs. */
static PetscErrorCode OpenDevice(SumacBackend backend, PetscMPIInt rank_on_node, PluginDevice *device) {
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

static PetscErrorCode PrepareDevice(SumacBackend backend, PetscMPIInt rank_on_node, PluginOptions options) {
  PluginDevice *device = &devices[backend];
  char *rest;

  PetscFunctionBegin;
  if (!device->core) PetscCall(OpenDevice(backend, rank_on_node, device));
  for (char *target = strtok_r(options.targets, ",", &rest); target; target = strtok_r(NULL, ",", &rest))
    PluginCallCore(device, SumacDeviceAddTarget(device->core, target));
  PetscCall(PluginDeviceFollowStream(device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginDeviceGet(MPI_Comm comm, const PluginOptions *options, VecType type, PluginDevice **device) {
  const SumacBackend backend = ChooseBackend(options->backend, type);
  PetscMPIInt rank_on_node = 0, unopened = -1;

  PetscFunctionBegin;
  if (backend != SUMAC_BACKEND_CPU) PetscCall(PluginFindRank(comm, !devices[backend].core, &unopened));
  if (unopened >= 0) PetscCall(GetRankOnNode(comm, &rank_on_node));
  PluginCallAgreed(comm, PrepareDevice(backend, rank_on_node, *options));
  *device = &devices[backend];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginDeviceGetPortable(PluginDevice **device) {
  PetscFunctionBegin;
  *device = &devices[PORTABLE];
  if ((*device)->core) PetscFunctionReturn(PETSC_SUCCESS);
  const SumacStatus status = SumacDeviceCreatePortable(&(*device)->core);
  const PetscErrorCode code = PluginRaiseStatus((*device)->core, status);
  if (code) SumacDeviceDestroy(&(*device)->core);
  PetscCall(code);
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

void PluginDevicesDestroy(void) {
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(devices); i++) {
    /* PETSc may have destroyed its stream by now. */
    if (devices[i].core) SumacDeviceSetStream(devices[i].core, NULL);
    SumacDeviceDestroy(&devices[i].core);
  }
}
