/* The ranks tell one another which kernels they lack, deal those out, compile them on their cores and swap the results.
 */
#define _GNU_SOURCE 1 /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity() */
#include "sys/compile.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Gives all ranks the bytes of all, in the order of the ranks. The caller frees `*all`, even after a failure.
 * Collective. */
static PetscErrorCode GatherBytes(MPI_Comm comm, SumacSize size, const void *own, SumacSize *total, char **all) {
  PLUGIN_SCOPED PetscMPIInt *counts = NULL;
  PetscMPIInt num_ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &num_ranks));
  PetscCallMPI(MPI_Allreduce(&size, total, 1, MPIU_INT64, MPI_SUM, comm));
  PetscCheck(*total <= PETSC_MPI_INT_MAX, comm, PETSC_ERR_SUP, "sumac: the ranks' kernels do not fit in one message");
  PetscCall(PluginCallocAgreed(comm, 2 * num_ranks, &counts));
  PetscCall(PluginCallocAgreed(comm, *total + 1, all));
  PetscMPIInt count = (PetscMPIInt)size, *starts = counts + num_ranks;
  PetscCallMPI(MPI_Allgather(&count, 1, MPI_INT, counts, 1, MPI_INT, comm));
  for (PetscMPIInt rank = 1; rank < num_ranks; rank++) starts[rank] = starts[rank - 1] + counts[rank - 1];
  PetscCallMPI(MPI_Allgatherv(own, count, MPI_BYTE, *all, counts, starts, MPI_BYTE, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compiled kernels, as the core packs them. */
typedef struct {
  SumacSize size;
  void *bytes;
} PackedKernels;

static void FreePackedKernels(PackedKernels *kernels) { free(kernels->bytes); }

/* Collective. */
static PetscErrorCode ShareKernels(MPI_Comm comm, PluginDevice *device, PackedKernels own) {
  PLUGIN_SCOPED char *all = NULL;
  PetscMPIInt num_ranks;
  SumacSize total;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &num_ranks));
  if (num_ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GatherBytes(comm, own.size, own.bytes, &total, &all));
  PluginCallAgreed(comm, PluginRaiseStatus(device->core, SumacDeviceImportKernels(device->core, total, all)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Counts the cores that this rank may run on, of which a core that n ranks may run on counts as 1/n. Ranks outside of
 * `comm` cannot be asked, so those are all taken to be on this node. Collective. */
static PetscErrorCode CountOwnCores(MPI_Comm comm, int *count) {
  int ranks_on[CPU_SETSIZE];
  PetscMPIInt size, job_size;
  double share = 0;
  cpu_set_t cores;
  MPI_Comm node;

  PetscFunctionBegin;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) CPU_ZERO(&cores);
  for (int core = 0; core < CPU_SETSIZE; core++) ranks_on[core] = CPU_ISSET(core, &cores) != 0;
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, ranks_on, CPU_SETSIZE, MPI_INT, MPI_SUM, node));
  PetscCallMPI(MPI_Comm_free(&node));
  for (int core = 0; core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &cores)) share += 1.0 / ranks_on[core];
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCallMPI(MPI_Comm_size(MPI_COMM_WORLD, &job_size));
  if (size < job_size) share = fmin(share, (double)sysconf(_SC_NPROCESSORS_ONLN) / job_size);
  *count = PetscMax((int)(share + 1e-6), 1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One rank's need of one kernel. */
typedef struct {
  SumacListedKernel kernel;
  PetscMPIInt rank;
  int cores; /* Of that rank. */
  int place; /* In its list. */
} Need;

/* The costliest kernel comes first, and the needs of one kernel lie together. */
static int CompareNeeds(const void *first, const void *second) {
  const Need *a = first, *b = second;

  if (a->kernel.cost != b->kernel.cost) return a->kernel.cost > b->kernel.cost ? -1 : 1;
  if (a->kernel.id != b->kernel.id) return a->kernel.id < b->kernel.id ? -1 : 1;
  return a->rank - b->rank;
}

/* Only a rank that needs a kernel has its source. Of those, each kernel goes to the one with the least work for each of
 * its cores, unless that one has no compiler. All ranks come to the same result. */
static void DealKernels(SumacSize count, Need needs[], PetscMPIInt rank, double work[], bool chosen[]) {
  qsort(needs, (size_t)count, sizeof *needs, CompareNeeds);
  for (const Need *need = needs; need < needs + count;) {
    const Need *best = need;

    for (; need < needs + count && need->kernel.id == best->kernel.id; need++) {
      const bool are_alike = need->kernel.has_compiler == best->kernel.has_compiler;

      if (are_alike ? work[need->rank] < work[best->rank] : need->kernel.has_compiler) best = need;
    }
    work[best->rank] += (double)best->kernel.cost / best->cores;
    if (best->rank == rank) chosen[best->place] = true;
  }
}

/* Marks the kernels of the list that this rank is to compile. Collective. */
static PetscErrorCode ChooseKernels(MPI_Comm comm, SumacKernelList list, int cores, bool chosen[]) {
  const int count = SumacKernelListGet(list, 0, NULL);
  PLUGIN_SCOPED SumacListedKernel *kernels = NULL;
  PLUGIN_SCOPED Need *own = NULL;
  PLUGIN_SCOPED char *all = NULL;
  PLUGIN_SCOPED double *work = NULL;
  PetscMPIInt rank, num_ranks;
  SumacSize total;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &num_ranks));
  PetscCall(PluginCallocAgreed(comm, count + 1, &kernels));
  PetscCall(PluginCallocAgreed(comm, count + 1, &own));
  PetscCall(PluginCallocAgreed(comm, num_ranks, &work));
  SumacKernelListGet(list, count, kernels);
  for (int i = 0; i < count; i++) own[i] = (Need){kernels[i], rank, cores, i};
  PetscCall(GatherBytes(comm, count * (SumacSize)sizeof *own, own, &total, &all));
  DealKernels(total / (SumacSize)sizeof *own, (Need *)all, rank, work, chosen);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A first run compiles in several short bursts, so the line of progress goes by their sum. It is printed once. */
static double seconds_compiling;
static bool has_shown_progress;

typedef struct {
  MPI_Comm comm;
  PluginDevice *device;
  double due; /* By MPI_Wtime(). */
} Progress;

static PetscErrorCode PlanProgress(Progress *progress) {
  const char *text = getenv("SUMAC_PROGRESS_SECONDS");
  char *end = NULL;
  const double seconds = text && *text ? strtod(text, &end) : 3;

  PetscFunctionBegin;
  PluginCheck((!end || !*end) && seconds >= 0, PETSC_ERR_ARG_WRONG,
              "SUMAC_PROGRESS_SECONDS is '%s'. Set it to a number from 0 on, or to inf, or unset it.", text);
  progress->due = MPI_Wtime() + seconds - seconds_compiling;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the first rank prints. Compiling goes on even if the line cannot be written. */
static void ShowProgress(void *context) {
  const Progress *progress = context;

  if (has_shown_progress) return;
  has_shown_progress = true;
  (void)PetscFPrintf(progress->comm, PETSC_STDERR,
                     "sumac: compiling kernels for %s. Later runs will find them in the cache.\n",
                     SumacDeviceGetName(progress->device->core));
}

/* A rank that waits inside MPI spins, on a core that a compiler could use. Collective. */
static PetscErrorCode SleepUntilAllAreDone(Progress *progress) {
  const struct timespec nap = {.tv_nsec = 2000000};
  PetscMPIInt num_ranks, are_done = 0, nothing = 0;
  MPI_Request request;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(progress->comm, &num_ranks));
  if (num_ranks == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Iallreduce(MPI_IN_PLACE, &nothing, 1, MPI_INT, MPI_MAX, progress->comm, &request));
  while (!are_done) {
    if (MPI_Wtime() >= progress->due) ShowProgress(progress);
    (void)nanosleep(&nap, NULL);
    PetscCallMPI(MPI_Test(&request, &are_done, MPI_STATUS_IGNORE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode CompileTogether(MPI_Comm comm, PluginDevice *device, SumacKernelList list) {
  PLUGIN_SCOPED_BY(FreePackedKernels) PackedKernels compiled = {0};
  PLUGIN_SCOPED bool *chosen = NULL;
  Progress progress = {comm, device, 0};
  PluginFailure failure = {0};
  int cores = 1;

  PetscFunctionBegin;
  PetscCall(CountOwnCores(comm, &cores));
  PetscCall(PluginCallocAgreed(comm, SumacKernelListGet(list, 0, NULL) + 1, &chosen));
  PetscCall(ChooseKernels(comm, list, cores, chosen));
  PluginCallAgreed(comm, PlanProgress(&progress));

  const double start = MPI_Wtime();
  const SumacCompileOptions options = {.threads = cores,
                                       .chosen = chosen,
                                       .report_delay = ShowProgress,
                                       .context = &progress,
                                       .delay = progress.due - start};
  PluginTry(&failure,
            PluginRaiseStatus(device->core, SumacKernelListCompile(list, &options, &compiled.size, &compiled.bytes)));
  PetscCall(SleepUntilAllAreDone(&progress));
  seconds_compiling += MPI_Wtime() - start;
  PetscCall(PluginRaiseDeferred(comm, true, &failure));
  PetscCall(ShareKernels(comm, device, compiled));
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
 * that has it, and all note it. Collective. */
static PetscErrorCode ShowWarnings(MPI_Comm comm, PluginDevice *device) {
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

static PetscErrorCode CreateKernelList(PluginDevice *device, PluginListKernelsFn *list_kernels, void *context,
                                       SumacKernelList *list) {
  PetscFunctionBegin;
  PluginCallCore(device, SumacKernelListCreate(device->core, list));
  PetscCall(list_kernels(*list, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListAndCompile(MPI_Comm comm, PluginDevice *device, PluginListKernelsFn *list_kernels,
                                     void *context) {
  PLUGIN_SCOPED_BY(SumacKernelListDestroy) SumacKernelList list = NULL;
  PetscMPIInt first_in_need;

  PetscFunctionBegin;
  PluginCallAgreed(comm, CreateKernelList(device, list_kernels, context, &list));
  PetscCall(PluginFindRank(comm, SumacKernelListGet(list, 0, NULL) > 0, &first_in_need));
  if (first_in_need >= 0) PetscCall(CompileTogether(comm, device, list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginCompile(MPI_Comm comm, PluginDevice *device, PluginListKernelsFn *list_kernels, void *context) {
  PetscFunctionBegin;
  PluginCallLogged(SUMAC_Compile, ListAndCompile(comm, device, list_kernels, context));
  PetscCall(ShowWarnings(comm, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunAndPack(PluginDevice *device, PetscErrorCode (*run)(void *context), void *context,
                                 PackedKernels *kernels) {
  PetscFunctionBegin;
  PetscCall(run(context));
  PluginCallCore(device, SumacDeviceExportKernels(device->core, &kernels->size, &kernels->bytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginCompileByRunning(MPI_Comm comm, PluginDevice *device, PetscMPIInt first,
                                      PetscErrorCode (*run)(void *context), void *context) {
  PLUGIN_SCOPED_BY(FreePackedKernels) PackedKernels kernels = {0};
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PluginCallAgreed(comm, rank == first ? RunAndPack(device, run, context, &kernels) : PETSC_SUCCESS);
  PetscCall(ShareKernels(comm, device, kernels));
  PluginCallAgreed(comm, rank == first ? PETSC_SUCCESS : run(context));
  PetscCall(ShowWarnings(comm, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}
