/* Facts that only PETSc's private headers give. */
#include "plugin.h"

#include <petsc/private/dmimpl.h>

PetscErrorCode PluginGetState(PetscObject object, PetscObjectState *state) {
  return PetscObjectStateGet(object, state);
}

PetscErrorCode PluginIncreaseState(PetscObject object) { return PetscObjectStateIncrease(object); }

bool PluginHasSnesCallbacks(DM dm) { return dm->dmsnes != NULL; }

bool PluginHasTsCallbacks(DM dm) { return dm->dmts != NULL; }
