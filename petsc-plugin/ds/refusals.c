/* The functions that are called on the host, on which all ranks agree. */
#include "ds/physics.h"

const Refusal *RefusalsFind(const Refusals *refusals, const Call *call) {
  for (int i = 0; i < refusals->count; i++)
    if (refusals->at[i].function == call->function) return &refusals->at[i];
  return NULL;
}

PetscErrorCode RefusalsAdd(Refusals *refusals, const Integrals *integrals, const Integral *integral, const Call *call,
                           const char reason[]) {
  Refusal added = {call->function, "", false, (int)(integral - integrals->at), (int)(call - integral->calls)};

  PetscFunctionBegin;
  if (RefusalsFind(refusals, call)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscStrncpy(added.reason, reason, sizeof added.reason));
  PetscCall(PetscRealloc((size_t)(refusals->count + 1) * sizeof added, &refusals->at));
  refusals->at[refusals->count++] = added;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RefusalsAddAll(Refusals *refusals, const Integrals *integrals, const Integral *integral,
                              const char reason[]) {
  PetscFunctionBegin;
  for (int c = 0; c < integral->num_calls; c++)
    if (CallIsNeeded(integral, &integral->calls[c]))
      PetscCall(RefusalsAdd(refusals, integrals, integral, &integral->calls[c], reason));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns NULL if this rank has no call in that place. */
static const Call *FindCall(const Integrals *integrals, const Refusal *refusal) {
  if (refusal->integral >= integrals->count) return NULL;
  const Integral *integral = &integrals->at[refusal->integral];
  return refusal->call < integral->num_calls ? &integral->calls[refusal->call] : NULL;
}

/* Addresses differ between ranks, so a function is known by its place. */
static PetscErrorCode TakeRefusal(Refusals *refusals, const Integrals *integrals, const Refusal *refusal) {
  const Call *call = FindCall(integrals, refusal);

  PetscFunctionBegin;
  if (call) PetscCall(RefusalsAdd(refusals, integrals, &integrals->at[refusal->integral], call, refusal->reason));
  for (int i = 0; call && i < refusals->count; i++)
    refusals->at[i].is_agreed |= refusals->at[i].function == call->function;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RefusalsAgree(Refusals *refusals, const Integrals *integrals, bool *had_new) {
  MPI_Comm comm = PetscObjectComm((PetscObject)integrals->at->state->dm);
  PetscMPIInt rank, root;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  for (*had_new = false;; *had_new = true) {
    struct {
      Refusal refusal;
      char why[512];
    } news = {.why = "a function"};
    int first = 0;

    while (first < refusals->count && refusals->at[first].is_agreed) first++;
    PetscCall(PluginFindRank(comm, first < refusals->count, &root));
    if (root < 0) PetscFunctionReturn(PETSC_SUCCESS);
    if (rank == root) {
      refusals->at[first].is_agreed = true;
      news.refusal = refusals->at[first];
      const Call *call = FindCall(integrals, &news.refusal);
      if (call) PetscCall(IntegralNameCall(&integrals->at[news.refusal.integral], call, sizeof news.why, news.why));
      PetscCall(PetscStrlcat(news.why, " cannot be traced: ", sizeof news.why));
      PetscCall(PetscStrlcat(news.why, news.refusal.reason, sizeof news.why));
    }
    PetscCallMPI(MPI_Bcast(&news, (PetscMPIInt)sizeof news, MPI_BYTE, root, comm));
    PluginCallAgreed(comm, TakeRefusal(refusals, integrals, &news.refusal));
    PetscCall(PluginAnnounce(comm, false, "a function is called on the host", news.why));
  }
}

void RefusalsApply(const Refusals *refusals, Integrals *integrals) {
  for (Integral *integral = integrals->at; integral < integrals->at + integrals->count; integral++) {
    for (int c = 0; c < integral->num_calls; c++) {
      if (refusals && !RefusalsFind(refusals, &integral->calls[c])) continue;
      for (Call *call = integral->calls; call < integral->calls + integral->num_calls; call++)
        call->on_host |= call->at == integral->calls[c].at;
    }
    /* The application's Jacobian is better than a derivative that lacks a part. */
    for (int c = 0; c < integral->num_calls && integral->has_jacobian; c++)
      integral->derives &= integral->calls[c].part != DS_RESIDUAL || !integral->calls[c].on_host;
  }
}
