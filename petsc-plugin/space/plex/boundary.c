/* A DM's boundary conditions. */
#include "space/plex/plex.h"

PetscErrorCode PlexCountBoundaries(DM dm, PetscInt *count) {
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetBoundary(DM dm, PetscInt number, PlexBoundary *b) {
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, number, &b->form, &b->type, &b->name, &b->label, &b->num_values, &b->values,
                               &b->field, &b->num_components, &b->components, (void *)&b->function, (void *)&b->rate,
                               (void *)&b->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexBoundaryHasPoint(const PlexBoundary *boundary, PetscInt point, bool *has) {
  PetscBool in_stratum = PETSC_FALSE;

  PetscFunctionBegin;
  for (PetscInt v = 0; v < boundary->num_values && !in_stratum; v++)
    PetscCall(DMLabelStratumHasPoint(boundary->label, boundary->values[v], point, &in_stratum));
  *has = in_stratum;
  PetscFunctionReturn(PETSC_SUCCESS);
}

uint64_t PlexBoundaryGetComponents(const PlexBoundary *boundary) {
  uint64_t bits = boundary->num_components > 0 ? 0 : UINT64_MAX;

  for (PetscInt i = 0; i < boundary->num_components; i++) bits |= (uint64_t)1 << boundary->components[i] % 64;
  return bits;
}
