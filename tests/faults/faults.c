/* Each allocation, compilation and launch of a scene fails in turn, on one rank. All ranks must then fail alike or get
 * the right result, and nothing may be left behind. */
#include "injection.h"
#include "scenes.h"
#include "sys/device.h"

#include <signal.h>
#include <unistd.h>

typedef struct {
  const Scene *scene;
  DM model;
  Vec expected;
  PetscBool with_repeats, only_device;
  bool on_last; /* The first rank compiles, and the others receive. So each end takes a turn. */
  int counts[NUM_FAULTS], num_errors;
} Series;

static char trial_name[64];

static void ReportHang(int signal) {
  const char *const parts[] = {"A rank hangs in ", trial_name, " ", injection_place, "\n"};

  (void)signal;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(parts); i++)
    if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0) break;
  _exit(EXIT_FAILURE);
}

/* The CPU stands in for a GPU, on which a launch can fail. In the last rank's turn vectors are copied to it too. */
static PetscErrorCode Begin(const Series *series, Stage *stage) {
  const PluginOptions options = PluginOptionsDefault();
  PluginDevice *cpu;

  PetscFunctionBeginUser;
  PetscCall(PluginDeviceGet(PETSC_COMM_WORLD, &options, VECSTANDARD, &cpu));
  cpu->may_fault = series->scene->launches_fail;
  cpu->is_gpu = series->scene->launches_fail && series->on_last && !series->only_device;
  PetscCall(SetStage(series->scene, series->model, stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The devices go too, so that the next trial has to find and load its kernels again. */
static PetscErrorCode End(const Series *series, Stage *stage) {
  PetscObject element;

  PetscFunctionBeginUser;
  PetscCall(ClearStage(stage));
  PetscCall(DMGetField(series->model, 0, NULL, &element));
  PetscCall(PetscObjectCompose(element, "SumacForms", NULL)); /* A DM leaves them to its first element. */
  if (!series->only_device) PluginDevicesDestroy();
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells whether the play failed, which it must on all ranks with one message, or on none. Only a product whose device
 * fails may give NaN instead. */
static PetscErrorCode PlayWithFault(const Series *series, Stage *stage, int occasion, int *fault, bool *failed) {
  unsigned kinds = series->only_device ? 1U << FAULT_DEVICE_MEMORY | 1U << FAULT_LAUNCH : (1U << NUM_FAULTS) - 1;
  PetscMPIInt rank, size, succeeded;
  PetscBool was_sumac;
  PetscReal norm = 0;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  if (!series->scene->launches_fail) kinds &= ~(1U << FAULT_LAUNCH);
  PetscCall(PetscObjectTypeCompare((PetscObject)stage->A, MATSUMAC, &was_sumac));
  PetscCall(CatchError());
  InjectionArm(rank == (series->on_last ? size - 1 : 0) ? kinds : 0, occasion, series->with_repeats);
  const PetscErrorCode code = series->scene->play(stage);
  *fault = (int)InjectionDisarm();
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, fault, 1, MPI_INT, MPI_MIN, PETSC_COMM_WORLD));
  PetscCall(PluginFindRank(PETSC_COMM_WORLD, code == PETSC_SUCCESS, &succeeded));
  *failed = code != PETSC_SUCCESS;
  PetscCall(*failed ? ExpectMessage(code, "sumac: ") : PetscPopErrorHandler());
  Expect(*failed == (succeeded < 0) && (*fault != NUM_FAULTS || !*failed));
  /* Lack of memory is no reason to assemble. */
  if (was_sumac && *fault != FAULT_COMPILE) PetscCall(ExpectType(stage->A, MATSUMAC));
  if (!*failed) PetscCall(VecNorm(stage->y, NORM_2, &norm));
  Expect(isfinite(norm) || *fault == FAULT_LAUNCH || *fault == FAULT_DEVICE_MEMORY);
  *failed |= !isfinite(norm);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* After an error in the first rank's turn all is destroyed as it is, and in the last one's it is used again. */
static PetscErrorCode Try(Series *series, int occasion, int *fault) {
  const int held = InjectionCountHeld();
  bool failed = false;
  Stage stage;

  PetscFunctionBeginUser;
  PetscCall(Begin(series, &stage));
  PetscCall(PlayWithFault(series, &stage, occasion, fault, &failed));
  if (*fault != NUM_FAULTS) series->counts[*fault]++;
  series->num_errors += failed;
  if (failed && series->on_last) PetscCall(series->scene->play(&stage));
  if (!failed || series->on_last) PetscCall(ExpectSameVectors("result", stage.y, series->expected));
  PetscCall(End(series, &stage));
  PetscCheck(InjectionCountHeld() == held, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%d blocks are left",
             InjectionCountHeld() - held);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TryAll(Series *series) {
  PetscInt occasion = 0, stride = 1, patience_seconds = 200;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-first", &occasion, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-stride", &stride, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-patience", &patience_seconds, NULL));
  for (int fault = 0; fault != NUM_FAULTS; occasion += stride) {
    (void)snprintf(trial_name, sizeof trial_name, "occasion %d on the %s rank", (int)occasion,
                   series->on_last ? "last" : "first");
    alarm((unsigned)patience_seconds);
    const PetscErrorCode code = Try(series, (int)occasion, &fault);
    if (code) (void)fprintf(stderr, "That was %s %s\n", trial_name, injection_place);
    PetscCall(code);
  }
  alarm(0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlayWithNoFault(Series *series) {
  Stage stage;

  PetscFunctionBeginUser;
  PetscCall(Begin(series, &stage));
  PetscCall(series->scene->play(&stage));
  PetscCall(VecDuplicate(stage.y, &series->expected));
  PetscCall(VecCopy(stage.y, series->expected));
  PetscCall(VecSetDM(series->expected, NULL));
  PetscCall(End(series, &stage));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InjectFaults(const Scene *scene) {
  Series series = {.scene = scene};
  const int *counts = series.counts;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-with_repeats", &series.with_repeats, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-only_device", &series.only_device, NULL));
  Expect(signal(SIGALRM, ReportHang) != SIG_ERR);
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = scene->cells}, &series.model));
  PetscCall(AddSpace(scene, series.model));
  PetscCall(PlayWithNoFault(&series));
  PetscCall(TryAll(&series));
  series.on_last = true;
  PetscCall(TryAll(&series));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "Failed on one rank: %d allocations of the core, %d of the plugin and %d on the device, %d "
                        "compilations and %d launches. %d reached all ranks.\n",
                        counts[FAULT_CORE_MEMORY], counts[FAULT_PLUGIN_MEMORY], counts[FAULT_DEVICE_MEMORY],
                        counts[FAULT_COMPILE], counts[FAULT_LAUNCH], series.num_errors));
  Expect(counts[series.only_device ? FAULT_LAUNCH : FAULT_CORE_MEMORY] > 0);
  PetscCall(VecDestroy(&series.expected));
  PetscCall(DMDestroy(&series.model));
  PetscFunctionReturn(PETSC_SUCCESS);
}
