#include "sys/errors.h"

#include "sys/objects.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char prefix[] = "sumac: ";

static const char *WithoutPrefix(const char message[]) {
  return strncmp(message, prefix, strlen(prefix)) == 0 ? message + strlen(prefix) : message;
}

static PetscErrorCode CodeOfStatus(SumacStatus status) {
  switch (status) {
  case SUMAC_ERROR_ARGUMENT: return PETSC_ERR_ARG_WRONG;
  case SUMAC_ERROR_UNSUPPORTED: return PETSC_ERR_SUP;
  case SUMAC_ERROR_FILE: return PETSC_ERR_FILE_OPEN;
  case SUMAC_ERROR_COMPILE: return PETSC_ERR_USER_INPUT;
  case SUMAC_ERROR_MEMORY: return PETSC_ERR_MEM;
  default: return PETSC_ERR_LIB;
  }
}

PetscErrorCode PluginRaiseStatus(SumacDevice device, SumacStatus status) {
  PetscFunctionBegin;
  PluginCheck(status == SUMAC_SUCCESS, CodeOfStatus(status), "%s", WithoutPrefix(SumacDeviceGetError(device)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginValidateObject(PetscObject object, PetscClassId class_id, const char name[]) {
  PetscClassId own;

  PetscFunctionBegin;
  PluginCheckPointer(object, name);
  PetscCall(PetscObjectGetClassId(object, &own));
  PluginCheck(own == class_id, PETSC_ERR_ARG_WRONG, "%s is another kind of object, or has been destroyed.", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginCheckSameRanks(void *object, void *other, const char names[]) {
  PetscMPIInt likeness;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_compare(PetscObjectComm(object), PetscObjectComm(other), &likeness));
  PluginCheck(likeness == MPI_IDENT || likeness == MPI_CONGRUENT, PETSC_ERR_ARG_NOTSAMECOMM,
              "%s must be on the same ranks.", names);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RecordFailure(MPI_Comm comm, int line, const char *function, const char *file,
                                    PetscErrorCode code, PetscErrorType type, const char *message, void *context) {
  PluginFailure *failure = context;

  (void)comm, (void)line, (void)function, (void)file;
  if (type == PETSC_ERROR_INITIAL && message)
    (void)snprintf(failure->message, sizeof failure->message, "%s", WithoutPrefix(message));
  return code;
}

PetscErrorCode PluginFailureCatch(PluginFailure *failure) {
  PetscFunctionBegin;
  *failure = (PluginFailure){.message = "a call failed with no message"};
  PetscCall(PetscPushErrorHandler(RecordFailure, failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginFailureAgree(MPI_Comm comm, PluginFailure *failure, PetscErrorCode code) {
  PetscMPIInt culprit, size;

  PetscFunctionBegin;
  PetscCall(PetscPopErrorHandler());
  PetscCall(PluginFindRank(comm, code != PETSC_SUCCESS, &culprit));
  if (culprit < 0) PetscFunctionReturn(PETSC_SUCCESS);
  failure->code = (int)code;
  PetscCallMPI(MPI_Bcast(failure, (PetscMPIInt)sizeof *failure, MPI_BYTE, culprit, comm));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (size == 1) SETERRQ(comm, (PetscErrorCode)failure->code, "%s%s", prefix, failure->message);
  SETERRQ(comm, (PetscErrorCode)failure->code, "%srank %d: %s", prefix, culprit, failure->message);
}

static PetscErrorCode AllocateOnAllRanks(MPI_Comm comm, size_t size, void **memory) {
  PetscFunctionBegin;
  PluginCallAgreed(comm, PetscCalloc(size, memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginAllocateAgreed(MPI_Comm comm, size_t size, void *pointer) {
  void *memory = NULL;

  PetscFunctionBegin;
  const PetscErrorCode code = AllocateOnAllRanks(comm, size, &memory);
  if (code) PetscCall(PetscFree(memory));
  memcpy(pointer, &memory, sizeof memory);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RaiseFailure(PluginFailure *failure) {
  const PetscErrorCode code = (PetscErrorCode)failure->code;

  PetscFunctionBegin;
  failure->code = 0;
  PluginCheck(!code, code, "%s", failure->message);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginRaiseDeferred(MPI_Comm comm, bool may_differ, PluginFailure *failure) {
  PetscFunctionBegin;
  if (may_differ) PluginCallAgreed(comm, RaiseFailure(failure));
  PetscCall(RaiseFailure(failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginAnnounce(MPI_Comm comm, bool strict, const char what[], const char why[]) {
  static uint64_t announced[64];
  static size_t count;
  const int length = (int)strcspn(why, "\n");
  const char *stop = length > 0 && why[length - 1] == '.' ? "" : ".";
  uint64_t hash = 0;

  PetscFunctionBegin;
  PetscCheck(!strict, comm, PETSC_ERR_SUP, "%s-mat_sumac_strict forbids that %s, since %s%s", prefix, what, why, stop);
  /* One cause may be met first by another rank each time. */
  PluginMixString(&hash, strncmp(why, "rank ", strlen("rank ")) == 0 ? why + strcspn(why, ":") : why);
  for (size_t i = 0; i < count; i++)
    if (announced[i] == hash) PetscFunctionReturn(PETSC_SUCCESS);
  if (count < PETSC_STATIC_ARRAY_LENGTH(announced)) announced[count++] = hash;
  PetscCall(PetscFPrintf(comm, PETSC_STDERR, "%s%s, since %.*s%s\n", prefix, what, length, why, stop));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginFindRank(MPI_Comm comm, bool condition, PetscMPIInt *rank) {
  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, rank));
  if (!condition) *rank = INT_MAX;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, rank, 1, MPI_INT, MPI_MIN, comm));
  if (*rank == INT_MAX) *rank = -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}
