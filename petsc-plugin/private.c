/* What only PETSc's private headers reach. */
#include "plugin.h"

#include <petsc/private/dmimpl.h>
#include <petsc/private/sfimpl.h>

PetscErrorCode PluginGetState(PetscObject object, PetscObjectState *state) {
  return PetscObjectStateGet(object, state);
}

PetscErrorCode PluginIncreaseState(PetscObject object) { return PetscObjectStateIncrease(object); }

void PluginOrderMessages(const PluginDevice *device, PetscSF sf) {
  /* Before 3.21.3 PETSc starts to receive before it waits for the kernels that still read the buffer. */
  const bool receives_early = PETSC_VERSION_LT(3, 21, 3) && sf->use_gpu_aware_mpi;

  if (device->met_users_stream || receives_early) sf->unknown_input_stream = PETSC_TRUE;
}

bool PluginHasSnesCallbacks(DM dm) { return dm->dmsnes != NULL; }

bool PluginHasTsCallbacks(DM dm) { return dm->dmts != NULL; }
