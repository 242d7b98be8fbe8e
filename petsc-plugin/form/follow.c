/* The matrices that depend on particles, in the order in which they first did. That is the same on all their ranks. */
#include "form/form.h"

static const char follower_key[] = "SumacSwarmFollower";

typedef struct Follower {
  Mat A; /* It owns this. */
  SwarmOrigin origin;
  struct Follower *next;
} Follower;

static Follower *followers;

static PetscErrorCode ReplaceOrigin(Follower *follower, SwarmOrigin origin) {
  SwarmOrigin old = follower->origin;

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)origin.dm));
  PetscCall(PetscObjectReference((PetscObject)origin.swarm));
  follower->origin = origin;
  PetscCall(DMDestroy(&old.swarm));
  PetscCall(DMDestroy(&old.dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Follower **FindLink(const Follower *follower) {
  Follower **link = &followers;

  while (*link != follower) link = &(*link)->next;
  return link;
}

static PetscErrorCode Leave(CompatContents contents) {
  Follower *follower = CompatContentsPointer(contents);

  PetscFunctionBegin;
  *FindLink(follower) = follower->next;
  PetscCall(ReplaceOrigin(follower, (SwarmOrigin){0}));
  PetscCall(PetscFree(follower));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SwarmFollow(Mat A, const SwarmOrigin *origin) {
  Follower *follower;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, follower_key, (void **)&follower));
  if (!follower && origin) {
    PetscCall(PetscNew(&follower));
    follower->A = A;
    *FindLink(NULL) = follower;
    PetscCall(PluginAttach((PetscObject)A, follower_key, follower, Leave));
  }
  if (follower) PetscCall(ReplaceOrigin(follower, origin ? *origin : (SwarmOrigin){0}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Update(const Follower *follower, DM swarm) {
  const SwarmOrigin origin = follower->origin;
  Form *form;

  PetscFunctionBegin;
  if (origin.swarm == swarm) PetscCall(SwarmFillInterpolation(&origin, follower->A));
  if (!origin.form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormGet(origin.dm, origin.form, &form));
  if (FormMatrixHasSwarm(form, swarm)) PetscCall(FormComputeMatrix(form, NULL, origin.time, follower->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacUpdateSwarm(DM swarm) {
  Swarm *record = NULL;

  PetscFunctionBegin;
  PetscCall(SumacInitializePackage());
  PetscCall(SwarmGet(swarm, swarm, &record));
  PetscCall(SwarmRelease(&record));
  for (const Follower *follower = followers; follower; follower = follower->next)
    PluginCallLogged(SUMAC_Fill, Update(follower, swarm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
