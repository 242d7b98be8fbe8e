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

/* The hashes of the warnings that this rank has seen printed. Past that many, no more are. */
static uint64_t shown[256];
static size_t num_shown;

static uint64_t HashLine(const char line[]) {
  uint64_t hash = 0;

  for (; *line && *line != '\n'; line++) PluginMix(&hash, *line);
  return hash;
}

static bool IsShown(const char line[]) {
  const uint64_t hash = HashLine(line);

  for (size_t i = 0; i < num_shown; i++)
    if (shown[i] == hash) return true;
  return num_shown == PETSC_STATIC_ARRAY_LENGTH(shown);
}

/* Ranks compile unlike kernels of one QFunction, or all fetch the same. So each warning is taken from the lowest rank
 * that has it, and all note it. */
PetscErrorCode PluginDeviceShowWarnings(MPI_Comm comm, PluginDevice *device) {
  const char *next = SumacDeviceGetWarnings(device->core);
  PetscMPIInt root;

  PetscFunctionBegin;
  while (true) {
    char line[PETSC_MAX_PATH_LEN + 1024] = "";

    while (*next && IsShown(next)) next = strchr(next, '\n') + 1;
    PetscCall(PluginFindRank(comm, *next != '\0', &root));
    if (root < 0) PetscFunctionReturn(PETSC_SUCCESS);
    uint64_t hash = HashLine(next);
    (void)snprintf(line, sizeof line, "%.*s", (int)strcspn(next, "\n"), next);
    PetscCallMPI(MPI_Bcast(line, (PetscMPIInt)sizeof line, MPI_CHAR, root, comm));
    PetscCallMPI(MPI_Bcast(&hash, (PetscMPIInt)sizeof hash, MPI_BYTE, root, comm));
    if (num_shown < PETSC_STATIC_ARRAY_LENGTH(shown)) shown[num_shown++] = hash;
    PetscCall(PetscFPrintf(comm, PETSC_STDERR, "sumac: %s\n", line));
  }
}

PetscErrorCode PluginDeviceRehearse(MPI_Comm comm, PluginDevice *device, PetscMPIInt first,
                                    PetscErrorCode (*rehearse)(void *context), void *context) {
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PluginCallAgreed(comm, rank == first ? rehearse(context) : PETSC_SUCCESS);
  PetscCall(PluginDeviceShareKernels(comm, device, first));
  PluginCallAgreed(comm, rank == first ? PETSC_SUCCESS : rehearse(context));
  PetscCall(PluginDeviceShowWarnings(comm, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void PluginDevicesDestroy(void) {
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(devices); i++) {
    /* PETSc may have destroyed its stream by now. */
    if (devices[i].core) SumacDeviceSetStream(devices[i].core, NULL);
    SumacDeviceDestroy(&devices[i].core);
  }
}
