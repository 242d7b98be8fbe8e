/** @file What all parts of the plugin use: errors, log events, options and devices. */
#ifndef SUMAC_PLUGIN_PLUGIN_H
#define SUMAC_PLUGIN_PLUGIN_H

#include "compat.h"

#include <sumac/petsc.h>

/** The source of a QFunction, written as code. */
#define TEXT(...) #__VA_ARGS__

/* errors.c */

/** Fails on this rank alone, with a literal format and its arguments. */
#define PluginCheck(condition, code, ...) PetscCheck(condition, PETSC_COMM_SELF, code, "sumac: " __VA_ARGS__)

/** Calls the core, and turns its failure into a PETSc error on this rank. */
#define PluginCallCore(device, ...) PetscCall(PluginRaiseStatus((device)->core, __VA_ARGS__))

/** Runs a call that does not communicate. If it fails on any rank of `comm`, all fail with the error of the lowest.
 *  Collective. */
#define PluginCallAgreed(comm, ...)                                                                                    \
  do {                                                                                                                 \
    PluginFailure failure_;                                                                                            \
    PetscCall(PluginFailureCatch(&failure_));                                                                          \
    PetscCall(PluginFailureAgree(comm, &failure_, __VA_ARGS__));                                                       \
  } while (0)

/** PetscCalloc1() on all ranks of `comm`, or a failure on all that leaves `*pointer` NULL. Collective. */
#define PluginCallocAgreed(comm, count, pointer)                                                                       \
  PluginAllocateAgreed(comm, (size_t)(count) * sizeof **(pointer), pointer)

/** Runs a call that fails on all ranks or on none, and keeps its failure rather than raise it. */
#define PluginTry(failure, ...)                                                                                        \
  do {                                                                                                                 \
    PetscCall(PluginFailureCatch(failure));                                                                            \
    (failure)->code = (int)(__VA_ARGS__);                                                                              \
    PetscCall(PetscPopErrorHandler());                                                                                 \
  } while (0)

/** Runs a call that does not communicate, unless `failure` holds an earlier one, and keeps its failure there. So a rank
 *  whose device fails goes on sending and receiving, until all come to PluginRaiseDeferred(). With a NULL `failure` it
 *  is PetscCall(). */
#define PluginDefer(failure, ...)                                                                                      \
  do {                                                                                                                 \
    PluginFailure *const deferred_ = failure;                                                                          \
    if (!deferred_)                                                                                                    \
      PetscCall(__VA_ARGS__);                                                                                          \
    else if (!deferred_->code)                                                                                         \
      PluginTry(deferred_, __VA_ARGS__);                                                                               \
  } while (0)

/** Runs a call as a log event, which ends even if the call fails. */
#define PluginCallLogged(event, ...)                                                                                   \
  do {                                                                                                                 \
    PetscCall(PetscLogEventBegin(event, 0, 0, 0, 0));                                                                  \
    const PetscErrorCode logged_ = __VA_ARGS__;                                                                        \
    PetscCall(PetscLogEventEnd(event, 0, 0, 0, 0));                                                                    \
    PetscCall(logged_);                                                                                                \
  } while (0)

typedef struct {
  int code;
  char message[2048]; /* As long as PETSc lets a message be. */
} PluginFailure;

PetscErrorCode PluginRaiseStatus(SumacDevice device, SumacStatus status);
PetscErrorCode PluginFailureCatch(PluginFailure *failure);
PetscErrorCode PluginFailureAgree(MPI_Comm comm, PluginFailure *failure, PetscErrorCode code);

PetscErrorCode PluginAllocateAgreed(MPI_Comm comm, size_t size, void *pointer);

/** Raises what `failure` holds, and empties it. Unless `may_differ`, no rank can have failed alone, and nothing is
 *  sent. Collective. */
PetscErrorCode PluginRaiseDeferred(MPI_Comm comm, bool may_differ, PluginFailure *failure);

/** Says in one line that Sumac takes a slower way, once for each cause. With `strict` that is an error. Collective. */
PetscErrorCode PluginAnnounce(MPI_Comm comm, bool strict, const char what[], const char why[]);

/** Gives the lowest rank on which `condition` holds, or -1. Collective. */
PetscErrorCode PluginFindRank(MPI_Comm comm, bool condition, PetscMPIInt *rank);

/* package.c */

extern PetscLogEvent SUMAC_SetUp, SUMAC_Compile, SUMAC_Apply, SUMAC_Residual, SUMAC_Fill;

/** Composes `pointer` with `object`, which from now on owns it. */
PetscErrorCode PluginAttach(PetscObject object, const char key[], void *pointer,
                            PetscErrorCode (*destroy)(CompatContents));

/** Gives what PluginAttach() composed, or NULL. */
PetscErrorCode PluginGetAttached(PetscObject object, const char key[], void **pointer);

/** The `destroy` of what PetscFree() releases. */
PetscErrorCode PluginFreeContents(CompatContents contents);

/** These mark a local that starts as NULL, and is freed on every way out of its scope: memory, or a PETSc object. */
#define PLUGIN_SCOPED PLUGIN_SCOPED_BY(PluginFreeScoped)
#define PLUGIN_SCOPED_OBJECT PLUGIN_SCOPED_BY(PluginDestroyScoped)
#define PLUGIN_SCOPED_BY(destroy) __attribute__((cleanup(destroy)))
void PluginFreeScoped(void *address);
void PluginDestroyScoped(void *address);

/** Each adds to a hash, by which a change is noticed. */
void PluginMix(uint64_t *hash, int64_t value);
void PluginMixString(uint64_t *hash, const char text[]);
PetscErrorCode PluginMixIdentity(uint64_t *hash, void *object);

/* options.c */

typedef enum { PLUGIN_BACKEND_AUTO, PLUGIN_BACKEND_CPU, PLUGIN_BACKEND_CUDA, PLUGIN_BACKEND_HIP } PluginBackend;

typedef struct {
  PluginBackend backend;
  PetscBool deterministic, strict;
  PetscBool residual, check; /* Of a takeover. */
  char targets[256];         /* To compile for as well, between commas. */
} PluginOptions;

PluginOptions PluginOptionsDefault(void);

/** Reads the options, between PetscOptionsBegin() and PetscOptionsEnd(). */
PetscErrorCode PluginOptionsRead(CompatOptionItems PetscOptionsObject, PluginOptions *options);

/* device.c */

/** A process has one for each back end, until PetscFinalize(), so that all its operators share their kernels. */
typedef struct {
  SumacDevice core;
  SumacBackend backend;
  bool is_gpu;
  bool may_fault;        /* A launch or a copy can fail even after a set-up. */
  bool is_petscs;        /* PETSc works on this GPU too. */
  bool orders_kokkos;    /* Work on its present stream stays in order with that of PETSc's Kokkos vectors. */
  bool met_users_stream; /* It has at some time worked in a device context of the user's. */
} PluginDevice;

/** Tells whether vectors of this type live on a GPU. */
bool PluginIsGpuVecType(VecType type);

/** Tells whether a matrix may leave its vectors' type alone for these. Those of Kokkos do not mix with standard ones,
 * even on a CPU. */
bool PluginIsPlainVecType(VecType type);

/** Gives the assembled type whose products take vectors of this type where they live. */
MatType PluginAijTypeFor(VecType type);

/** Tells whether the device may work in the memory that vectors of this type report, in order with their own work. */
bool PluginDeviceReaches(const PluginDevice *device, VecType type);

/** Gives the device that `options` choose for vectors of `type`. Collective. */
PetscErrorCode PluginDeviceGet(MPI_Comm comm, const PluginOptions *options, VecType type, PluginDevice **device);

/** Queues the device's later work behind PETSc's. Call it on each way into the plugin. */
PetscErrorCode PluginDeviceFollowStream(PluginDevice *device);

void PluginDevicesDestroy(void);

/* ksp/cg.c */

PetscErrorCode KSPCreate_SumacCG(KSP ksp);

/* ksp/chebyshev.c */

PetscErrorCode KSPCreate_SumacChebyshev(KSP ksp);

/* pc/pc.c */

PetscErrorCode PCCreate_Sumac(PC pc);

/* intercept/preconditioners.c */

/** Lets those of PETSc's preconditioners that take a matrix for AIJ work on a `sumac` matrix. */
PetscErrorCode InterceptPreconditioners(void);

/* intercept/aij_users.c */

/** The same for its colorings, its orderings and its implicit Runge-Kutta methods. */
PetscErrorCode InterceptAijUsers(void);

/* intercept/dm.c */

/** From now on the DM builds no sparsity graph for a `sumac` matrix, and is taken over once it has made one. */
PetscErrorCode PluginTrack(DM dm);
PetscErrorCode PluginTrackNewDMs(void);

/* host.c */

/** Fails unless the process runs a PETSc like the one that the plugin was built for. Not collective. */
PetscErrorCode PluginCheckHost(void);

/* private.c */

PetscErrorCode PluginGetState(PetscObject object, PetscObjectState *state);
PetscErrorCode PluginIncreaseState(PetscObject object);

/** Call it before `sf` is given the device's arrays. A PetscSF stays on the stream of its first use, or on that of
 *  Kokkos. So once there is a second stream, it has to wait for the whole device. */
void PluginOrderMessages(const PluginDevice *device, PetscSF sf);

/** Asking PETSc for a callback would give the DM empty ones, and it would then not inherit those of a solver's last DM.
 */
bool PluginHasSnesCallbacks(DM dm);
bool PluginHasTsCallbacks(DM dm);

#endif
