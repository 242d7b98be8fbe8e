/* The matrices that depend on particles, in the order in which they first did. That is the same on all their ranks. */
#include "mat/mat.h"

static const char follower_key[] = "SumacSwarmFollower";

static SwarmFollower *followers;

static PetscErrorCode ReplaceOrigin(SwarmFollower *follower, SwarmOrigin origin) {
  SwarmOrigin old = follower->origin;

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)origin.dm));
  PetscCall(PetscObjectReference((PetscObject)origin.swarm));
  follower->origin = origin;
  PetscCall(DMDestroy(&old.swarm));
  PetscCall(DMDestroy(&old.dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SwarmFollower **FindLink(const SwarmFollower *follower) {
  SwarmFollower **link = &followers;

  while (*link != follower) link = &(*link)->next;
  return link;
}

static PetscErrorCode RemoveFollower(CompatContents contents) {
  SwarmFollower *follower = CompatContentsPointer(contents);

  PetscFunctionBegin;
  *FindLink(follower) = follower->next;
  PetscCall(ReplaceOrigin(follower, (SwarmOrigin){0}));
  PetscCall(PetscFree(follower));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacFollowSwarm(Mat A, const SwarmOrigin *origin) {
  SwarmFollower *follower;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, follower_key, (void **)&follower));
  if (!follower && origin) {
    PetscCall(PluginCallocSmall(1, &follower));
    follower->A = A;
    *FindLink(NULL) = follower;
    PetscCall(PluginAttach((PetscObject)A, follower_key, follower, RemoveFollower));
  }
  if (follower) PetscCall(ReplaceOrigin(follower, origin ? *origin : (SwarmOrigin){0}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const SwarmFollower *MatSumacGetSwarmFollowers(void) { return followers; }
