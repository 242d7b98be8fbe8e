/* Refills the matrices that depend on a swarm, once its particles have moved. */
#include "swarm/swarm.h"

static PetscErrorCode RefillFollower(const SwarmFollower *follower, DM swarm) {
  const SwarmOrigin origin = follower->origin;
  Form *form;

  PetscFunctionBegin;
  if (origin.swarm == swarm) PetscCall(SwarmFillInterpolation(&origin, follower->A));
  if (!origin.form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormGet(origin.dm, origin.form, &form));
  if (FormMatrixHasSwarm(form, swarm)) PetscCall(MatSumacFill(form, NULL, origin.time, NULL, follower->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacUpdateSwarm(DM swarm) {
  Swarm *record = NULL;

  PetscFunctionBegin;
  PetscCall(SumacInitializePackage());
  PetscCall(SwarmGet(swarm, swarm, &record));
  PetscCall(SwarmRelease(&record));
  for (const SwarmFollower *follower = MatSumacGetSwarmFollowers(); follower; follower = follower->next)
    PluginCallLogged(SUMAC_Fill, RefillFollower(follower, swarm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
