/* Bad particles and bad calls give the same error on all ranks. */
#include "particles.h"

/* Only the last rank's particle 3 goes wrong. */
static PetscErrorCode BadParticles(void) {
  const struct {
    PetscReal shift, weight;
    bool has_cell;
    const char *words;
  } faults[] = {{NAN, 1, true, "has a coordinate that is not finite"},
                {2, 1, true, "is outside its cell"},
                {0, 1, false, "is outside the rank's mesh"},
                {0, INFINITY, true, "point 3, in slot"}};
  PetscMPIInt rank, size;
  Particles particles;
  DM dm, swarm;
  Mat A, B, C;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(CreateSquare(2, &dm));
  PetscCall(CreateSwarm(dm, 8, 0, &swarm));
  PetscCall(AddParticleMass(dm, "mass", swarm, "weight", NULL));
  PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &B));
  PetscCall(CreateMatrix(dm, MATSUMAC, "mass", &A));
  PetscCall(GetParticles(swarm, &particles));
  const PetscReal x = particles.x[6];
  const PetscInt cell = particles.cells[3];
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(faults); i++) {
    if (rank == size - 1) {
      particles.x[6] = x + faults[i].shift;
      particles.cells[3] = faults[i].has_cell ? cell : DMLOCATEPOINT_POINT_NOT_FOUND;
      particles.weights[3] = faults[i].weight;
    }
    ExpectError(faults[i].words, DMSumacUpdateSwarm(swarm));
    if (faults[i].weight != 1) continue;
    ExpectError("particle 3, at (", DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &C));
    Expect(!C);
  }
  PetscScalar total = 0;
  for (PetscInt p = 0; p < particles.count; p++) total += particles.weights[p] = 0.5;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPIU_SCALAR, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(DMSumacUpdateSwarm(swarm));
  PetscCall(ExpectTotal(A, total));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&swarm));
  ExpectError("has been destroyed", DMSumacComputeMatrix(dm, "mass", 0, A));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadCalls(void) {
  DM dm, other, swarm;
  DMSumacTerm term;
  Vec stored;
  Mat B;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(CreateSwarm(dm, 4, 0, &swarm));
  PetscCall(AddGalleryTerm(dm, "cells", "mass", 0, &term));
  ExpectError("Call DMSumacTermSetSwarm() first", DMSumacTermAddSwarmInput(term, "pair"));
  ExpectError("type swarm", DMSumacTermSetSwarm(term, dm, NULL));
  ExpectError("type swarm", DMSumacUpdateSwarm(dm));
  PetscCall(DMSumacTermCreateStoredVector(term, 1, &stored));

  PetscCall(AddParticleMass(dm, "stored", swarm, NULL, &term));
  ExpectError("has its swarm already", DMSumacTermSetSwarm(term, swarm, NULL));
  ExpectError("must hold", DMSumacTermAddSwarmInput(term, DMSwarmField_rank));
  ExpectError("absent", DMSumacTermAddSwarmOutput(term, "absent"));
  PetscCall(DMSumacTermAddStoredInput(term, stored));
  PetscCall(ExpectRefusal(dm, "stored", "no stored vector"));
  PetscCall(AddParticleMass(dm, "pairs", swarm, "pair", NULL));
  PetscCall(ExpectRefusal(dm, "pairs", "one number a particle"));
  PetscCall(AddParticleMass(dm, "faces", swarm, NULL, &term));
  PetscCall(DMSumacTermSetFaces(term, "wall", 1, (PetscInt[]){1}));
  PetscCall(ExpectRefusal(dm, "faces", "cannot be on faces"));

  ExpectError("there is no field 1", DMSumacCreateSwarmInterpolation(dm, 1, SUMAC_VALUE, swarm, &B));
  ExpectError("has no curl", DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_CURL, swarm, &B));
  PetscCall(CreateSquare(2, &other));
  ExpectError("on another mesh", DMSumacCreateSwarmInterpolation(other, 0, SUMAC_VALUE, swarm, &B));
  PetscCall(VecDestroy(&stored));
  PetscCall(DMDestroy(&other));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test swarm_error_tests[] = {
    {"bad_particles_are_named_on_all_ranks", BadParticles}, {"bad_calls_are_refused", BadCalls}, {NULL, NULL}};
