/* PETSc cannot insert essential values into the section of a mixed mesh, so a DM that gets one is watched too. */
#include "intercept/intercept.h"
#include "space/plex/plex.h"

PetscErrorCode DMSumacSetUpSection(DM dm) {
  PetscBool is_plex = PETSC_FALSE;

  PetscFunctionBegin;
  PluginCheckObject(dm, DM_CLASSID, "the DM");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &is_plex));
  PluginCheck(is_plex, PETSC_ERR_SUP, "DMSumacSetUpSection() needs a DM of the type plex.");
  PetscCall(SumacInitializePackage());
  PetscCall(InterceptDM(dm));
  PetscCall(PlexSetUpSection(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
