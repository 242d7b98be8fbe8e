/* What the PETSc examples share: the mesh, the space and the output. The physics is in each example. */
#ifndef DRIVER_H
#define DRIVER_H

#include "gmsh.h"
#include "vtu.h"

#include <petscdmplex.h>
#include <petscksp.h>
#include <petscsf.h>
#include <sumac/petsc.h>

typedef struct {
  PetscReal distortion;
  char vtu[PETSC_MAX_PATH_LEN];
} Options;

static PetscErrorCode SetDefault(const char name[], const char value[]) {
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, name, &given));
  if (!given) PetscCall(PetscOptionsSetValue(NULL, name, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadOptions(Options *options) {
  PetscFunctionBeginUser;
  *options = (Options){0};
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Options of this example", NULL);
  PetscCall(PetscOptionsReal("-distort", "Move each vertex by up to this share of the shortest edge, as 0.15", NULL,
                             options->distortion, &options->distortion, NULL));
  PetscCall(PetscOptionsString("-vtu", "Write the solution to this file, as u.vtu", NULL, options->vtu, options->vtu,
                               sizeof options->vtu, NULL));
  PetscOptionsEnd();
  PetscCall(SetDefault("-dm_plex_simplex", "0"));
  PetscCall(SetDefault("-petscspace_degree", "2"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Labels the faces that have one cell on all ranks together. PETSc 3.18's own marking takes those between ranks too. */
static PetscErrorCode LabelExterior(DM dm) {
  PetscInt num_points, num_cells, num_roots, num_leaves, start, end, *own, *total;
  const PetscInt *leaves;
  PetscSF sf;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetChart(dm, NULL, &num_points));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &num_roots, &num_leaves, &leaves, NULL));
  PetscCall(PetscCalloc2(num_points, &own, num_points, &total));
  for (PetscInt cell = 0; cell < num_cells; cell++) own[cell] = 1;
  for (PetscInt i = 0; num_roots >= 0 && i < num_leaves; i++) own[leaves ? leaves[i] : i] = 0;
  for (PetscInt face = start; face < end; face++) {
    const PetscInt *cells;
    PetscInt count;

    PetscCall(DMPlexGetSupportSize(dm, face, &count));
    PetscCall(DMPlexGetSupport(dm, face, &cells));
    for (PetscInt i = 0; i < count; i++) own[face] += own[cells[i]];
    total[face] = own[face];
  }
  if (num_roots >= 0) {
    PetscCall(PetscSFReduceBegin(sf, MPIU_INT, own, total, MPI_SUM));
    PetscCall(PetscSFReduceEnd(sf, MPIU_INT, own, total, MPI_SUM));
    PetscCall(PetscArraycpy(own, total, num_points));
    PetscCall(PetscSFBcastBegin(sf, MPIU_INT, own, total, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(sf, MPIU_INT, own, total, MPI_REPLACE));
  }
  PetscCall(DMCreateLabel(dm, "exterior"));
  for (PetscInt face = start; face < end; face++)
    if (total[face] == 1) PetscCall(DMSetLabelValue(dm, "exterior", face, 1));
  PetscCall(PetscFree2(own, total));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Creates the mesh that the options describe, with the label "exterior". */
static PetscErrorCode CreateMesh(DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(DMSetMatType(*dm, MATSUMAC));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(MendCurvedTetrahedra(*dm));
  PetscCall(LabelExterior(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindShortestEdge(DM dm, PetscInt dim, const PetscScalar coordinates[], PetscReal *shortest) {
  PetscSection section;
  PetscInt start, end;

  PetscFunctionBeginUser;
  *shortest = PETSC_MAX_REAL;
  PetscCall(DMGetCoordinateSection(dm, &section));
  PetscCall(DMPlexGetDepthStratum(dm, 1, &start, &end));
  for (PetscInt edge = start; edge < end; edge++) {
    const PetscInt *vertices;
    PetscReal square = 0;
    PetscInt from, to;

    PetscCall(DMPlexGetCone(dm, edge, &vertices));
    PetscCall(PetscSectionGetOffset(section, vertices[0], &from));
    PetscCall(PetscSectionGetOffset(section, vertices[1], &to));
    for (PetscInt d = 0; d < dim; d++) square += PetscSqr(coordinates[to + d] - coordinates[from + d]);
    *shortest = PetscMin(*shortest, PetscSqrtReal(square));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, shortest, 1, MPIU_REAL, MPI_MIN, PetscObjectComm((PetscObject)dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static uint64_t Scramble(uint64_t bits) {
  for (int round = 0; round < 3; round++) bits = (bits ^ (bits >> 31)) * UINT64_C(0x9E3779B97F4A7C15) + 1;
  return bits;
}

/* Each vertex moves by a hash of its place, so the mesh does not depend on the partition. */
static inline PetscErrorCode Distort(DM dm, PetscReal distortion) {
  PetscInt dim, length;
  PetscReal shortest;
  Vec coordinates;
  PetscScalar *x;

  PetscFunctionBeginUser;
  if (distortion == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinateDim(dm, &dim));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &length));
  PetscCall(VecGetArray(coordinates, &x));
  PetscCall(FindShortestEdge(dm, dim, x, &shortest));
  for (PetscInt i = 0; i < length; i += dim) {
    uint64_t hash = 0;

    for (PetscInt d = 0; d < dim; d++) hash = Scramble(hash + (uint64_t)llround(16 * x[i + d] / shortest));
    for (PetscInt d = 0; d < dim; d++) {
      hash = Scramble(hash);
      x[i + d] += distortion * shortest * (ldexp((double)(hash >> 11), -52) - 1);
    }
  }
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the DM one field, with the element that the options describe. */
static inline PetscErrorCode CreateSpace(DM dm, PetscInt num_components, const char name[]) {
  PetscBool simplex;
  PetscInt dim;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(HasSimplices(dm, &simplex));
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, dim, num_components, simplex, NULL, PETSC_DETERMINE, &fe));
  PetscCall(PetscObjectSetName((PetscObject)fe, name));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMViewFromOptions(dm, NULL, "-dm_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef PetscErrorCode KnownValues(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt num_components,
                                   PetscScalar u[], void *context);

/* Prescribes the field on the points that have the value 1 in a label. NULL stands for zero. */
static inline PetscErrorCode Prescribe(DM dm, const char name[], KnownValues *values) {
  const PetscInt one = 1;
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, name, &label));
  PetscCall(DMPlexLabelComplete(dm, label));
  PetscCall(
      DMAddBoundary(dm, DM_BC_ESSENTIAL, name, label, 1, &one, 0, 0, NULL, (void (*)(void))values, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives u as a local vector with its essential values, and writes that to `path` unless it is empty. */
static PetscErrorCode WriteSolution(DM dm, const char path[], PetscReal time, Vec u, Vec *local) {
  PetscFunctionBeginUser;
  PetscCall(DMCreateLocalVector(dm, local));
  PetscCall(DMGlobalToLocal(dm, u, INSERT_VALUES, *local));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, *local, time, NULL, NULL, NULL));
  if (path[0]) PetscCall(WriteVtu(*local, path));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode Finish(DM dm, const Options *options, Vec u, Vec *local) {
  return WriteSolution(dm, options->vtu, 0, u, local);
}

#endif
