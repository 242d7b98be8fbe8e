/* What only PETSc's private headers reach. */
#include "plugin.h"

#include <petsc/private/dmimpl.h>
#include <petsc/private/sfimpl.h>

PetscErrorCode PluginGetState(PetscObject object, PetscObjectState *state) {
  return PetscObjectStateGet(object, state);
}

PetscErrorCode PluginIncreaseState(PetscObject object) { return PetscObjectStateIncrease(object); }

void PluginOrderMessages(const PluginDevice *device, PetscSF sf) {
  if (device->met_users_stream) sf->unknown_input_stream = PETSC_TRUE;
}

bool PluginHasSnesCallbacks(DM dm) { return dm->dmsnes != NULL; }

bool PluginHasTsCallbacks(DM dm) { return dm->dmts != NULL; }
