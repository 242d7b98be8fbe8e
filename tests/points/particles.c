#include "particles.h"

#include <petscsf.h>

static PetscErrorCode Peek(DM swarm, const char name[], PetscInt *size, void *array) {
  void *values;

  PetscFunctionBeginUser;
  PetscCall(DMSwarmGetField(swarm, name, size, NULL, &values));
  memcpy(array, &values, sizeof values);
  PetscCall(DMSwarmRestoreField(swarm, name, NULL, NULL, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetParticles(DM swarm, Particles *particles) {
  const char *cells;

  PetscFunctionBeginUser;
#if PETSC_VERSION_LT(3, 23, 0)
  cells = DMSwarmPICField_cellid;
#else
  DMSwarmCellDM active;

  PetscCall(DMSwarmGetCellDMActive(swarm, &active));
  PetscCall(DMSwarmCellDMGetCellID(active, &cells));
#endif
  PetscCall(DMSwarmGetLocalSize(swarm, &particles->count));
  PetscCall(Peek(swarm, DMSwarmPICField_coor, &particles->dim, &particles->x));
  PetscCall(Peek(swarm, cells, NULL, &particles->cells));
  PetscCall(Peek(swarm, "weight", NULL, &particles->weights));
  PetscCall(Peek(swarm, "pair", NULL, &particles->pairs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateEmptySwarm(DM dm, PetscInt count, DM *swarm) {
  PetscInt dim;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDim(dm, &dim));
  PetscCall(DMCreate(PETSC_COMM_WORLD, swarm));
  PetscCall(DMSetType(*swarm, DMSWARM));
  PetscCall(DMSetDimension(*swarm, dim));
  PetscCall(DMSwarmSetType(*swarm, DMSWARM_PIC));
  PetscCall(DMSwarmSetCellDM(*swarm, dm));
  PetscCall(DMSwarmRegisterPetscDatatypeField(*swarm, "weight", 1, PETSC_REAL));
  PetscCall(DMSwarmRegisterPetscDatatypeField(*swarm, "pair", 2, PETSC_REAL));
  PetscCall(DMSwarmFinalizeFieldRegister(*swarm));
  PetscCall(DMSwarmSetLocalSizes(*swarm, count, 4));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Most are near a face or a vertex. */
static PetscErrorCode PlaceInCell(DM dm, PetscInt cell, PetscInt p, Particles *particles) {
  PetscReal *x = particles->x + p * particles->dim, total = 0;
  PetscScalar *corners = NULL;
  PetscSection section;
  PetscInt size;
  Vec vertices;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(DMGetCoordinatesLocalNoncollective(dm, &vertices));
  PetscCall(DMPlexVecGetClosure(dm, section, vertices, cell, &size, &corners));
  for (int d = 0; d < particles->dim; d++) x[d] = 0;
  for (int v = 0; v < size / particles->dim; v++) {
    const double share = 1e-3 + pow(sin(1000 * sin(1 + 8.0 * (double)p + v)), 8);

    total += share;
    for (int d = 0; d < particles->dim; d++) x[d] += share / total * (corners[v * particles->dim + d] - x[d]);
  }
  PetscCall(DMPlexVecRestoreClosure(dm, section, vertices, cell, &size, &corners));
  particles->cells[p] = cell;
  particles->weights[p] = 1.5 + sin((double)p);
  for (int i = 0; i < 2; i++) particles->pairs[2 * p + i] = 2 + cos((double)(3 * p + i));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateSwarm(DM dm, PetscInt most, PetscInt crowd, DM *swarm) {
  PetscInt num_cells, num_roots, num_leaves, *counts, total = 0;
  const PetscInt *leaves;
  Particles particles;
  PetscMPIInt rank;
  PetscSF sf;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &num_roots, &num_leaves, &leaves, NULL));
  PetscCall(PetscMalloc1(num_cells + 1, &counts));
  for (PetscInt cell = 0; cell < num_cells; cell++)
    counts[cell] = (cell % 4 == 1 ? 0 : most - cell % 4 * (most / 4)) + (cell == 0 && rank == 0 ? crowd : 0);
  for (PetscInt i = 0; num_roots >= 0 && i < num_leaves; i++)
    if ((leaves ? leaves[i] : i) < num_cells) counts[leaves ? leaves[i] : i] = 0;
  for (PetscInt cell = 0; cell < num_cells; cell++) total += counts[cell];
  PetscCall(CreateEmptySwarm(dm, total, swarm));
  PetscCall(GetParticles(*swarm, &particles));
  /* The cells take turns, so the particles are not sorted by them. */
  for (PetscInt p = 0, cell = 0; p < total; cell = cell + 1 < num_cells ? cell + 1 : 0)
    if (counts[cell]-- > 0) PetscCall(PlaceInCell(dm, cell, p++, &particles));
  PetscCall(PetscFree(counts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateWeights(DM swarm, Mat B, Vec *weights) {
  Particles particles;
  PetscScalar *values;

  PetscFunctionBeginUser;
  PetscCall(GetParticles(swarm, &particles));
  PetscCall(MatCreateVecs(B, NULL, weights));
  PetscCall(VecGetArrayWrite(*weights, &values));
  for (PetscInt p = 0; p < particles.count; p++) values[p] = particles.weights[p];
  PetscCall(VecRestoreArrayWrite(*weights, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddParticleMass(DM dm, const char form[], DM swarm, const char weights[], DMSumacTerm *term) {
  DMSumacTerm added;

  PetscFunctionBeginUser;
  PetscCall(AddGalleryTerm(dm, form, "mass", 0, &added));
  PetscCall(DMSumacTermSetSwarm(added, swarm, weights));
  if (term) *term = added;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateSquare(PetscInt degree, DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 5,3", dm));
  PetscCall(AddField(*dm, 1, degree, 0));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
