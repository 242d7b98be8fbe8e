/** @file Errors that reach all ranks, and messages about slower paths. */
#ifndef SUMAC_PLUGIN_SYS_ERRORS_H
#define SUMAC_PLUGIN_SYS_ERRORS_H

#include "sys/compat.h"

#include <sumac/petsc.h>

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

/** Fails unless the argument of a public function that is called `name` is a PETSc object of that class. */
#define PluginCheckObject(object, class_id, name) PetscCall(PluginValidateObject((PetscObject)(object), class_id, name))

/** The same for a pointer, which must not be NULL. */
#define PluginCheckPointer(pointer, name) PluginCheck(pointer, PETSC_ERR_ARG_NULL, "%s must not be NULL.", name)

/** The same for a value of an enumeration that runs from 0 to `last`. */
#define PluginCheckEnum(value, last, type)                                                                             \
  PluginCheck((unsigned)(value) <= (last), PETSC_ERR_ARG_OUTOFRANGE, "%d is no " type ".", (int)(value))

/** For an array that grows with the mesh: PetscCalloc1() on all ranks of `comm`, or a failure on all that leaves
 * `*pointer` NULL. Collective. */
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

typedef struct {
  int code;
  char message[2048]; /* As long as PETSc lets a message be. */
} PluginFailure;

PetscErrorCode PluginValidateObject(PetscObject object, PetscClassId class_id, const char name[]);

/** Fails unless two arguments of a public function are on the same ranks. */
PetscErrorCode PluginCheckSameRanks(void *object, void *other, const char names[]);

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

#endif
