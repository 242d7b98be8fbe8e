#include "pairs.h"

#include <petscconfiginfo.h>
#include <string.h>

const PairSpec pair_specs[] = {
    {.mesh = {.dim = 1}, .degree = 3},
    {.mesh = {.dim = 2, .overlap = 1}, .degree = 4},
    {.mesh = {.dim = 2, .cells = SIMPLICES, .seed = 3}, .degree = 3},
    {.mesh = {.dim = 2, .max_cells = 2}, .degree = 1},
    {.mesh = {.dim = 2}, .is_curved = true, .degree = 3},
    {.mesh = {.dim = 2, .cells = SIMPLICES}, .is_curved = true, .degree = 2},
    {.mesh = {.dim = 3}, .degree = 3},
    {.mesh = {.dim = 3, .cells = SIMPLICES, .overlap = 1}, .degree = 2},
    {.options = "-dm_plex_simplex 0 -dm_plex_box_faces 4,3 -dm_plex_box_bd periodic,none", .degree = 2},
    {.options = "-dm_plex_simplex 0 -dm_plex_dim 3 -dm_plex_box_faces 3,2,2", .degree = 2},
    {.degree = 0}};

TRACEABLE PetscErrorCode Position(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                  void *context) {
  (void)time, (void)context;
  for (int c = 0; c < n; c++) u[c] = x[c < dim ? c : 0];
  return PETSC_SUCCESS;
}

static void Bend(PetscInt dim, PetscScalar x[]) { x[0] += 0.05 * sin(3 * x[dim - 1]); }

/* Every other face is a wall of each value, inside the mesh too. */
static PetscErrorCode AddLabels(DM dm) {
  PetscInt start, end;
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(dm, "wall"));
  PetscCall(DMCreateLabel(dm, "region"));
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt face = start; face < end; face += 5) PetscCall(DMLabelSetValue(label, face, 1 + face % 2));
  PetscCall(DMPlexLabelComplete(dm, label));
  for (PetscInt cell = 0; cell < 2; cell++) PetscCall(DMSetLabelValue(dm, "region", cell, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFields(PairSpec spec, DM dm) {
  PetscObject first, other;

  PetscFunctionBeginUser;
  if (spec.element) {
    PetscCall(AddFieldFromOptions(dm, 2, spec.element));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(AddField(dm, 3, spec.degree, 0));
  PetscCall(AddFieldFromOptions(dm, 1, "-petscspace_degree 1 -petscdualspace_lagrange_continuity 0"));
  PetscCall(AddField(dm, 2, 0, 0));
  PetscCall(DMGetField(dm, 0, NULL, &first));
  for (PetscInt f = 1; f < 3; f++) {
    PetscCall(DMGetField(dm, f, NULL, &other));
    PetscCall(PetscFECopyQuadrature((PetscFE)first, (PetscFE)other));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreatePair(PairSpec spec, Pair *pair) {
  PetscFunctionBeginUser;
  *pair = (Pair){0};
  for (int i = 0; i < 2; i++) {
    DM *dm = &pair->dms[i];

    PetscCall(spec.options ? CreateMeshFromOptions(spec.options, dm) : CreateMesh(spec.mesh, dm));
    if (spec.options) PetscCall(AddLabels(*dm));
    if (spec.is_curved) PetscCall(SetCoordinates(*dm, 2, Bend));
    PetscCall(AddFields(spec, *dm));
    PetscCall(DMCreateDS(*dm));
  }
  PetscCall(DMSetMatType(pair->dms[OURS], MATSUMAC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DestroyPair(Pair *pair) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDestroy(&pair->locals[i]));
    PetscCall(DMDestroy(&pair->dms[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscScalar FirstValue(PetscInt entry) { return entry % 7 == 3 ? NAN : sin(100.0 * entry); }

PetscErrorCode ResetPair(Pair *pair) {
  PetscScalar *values;
  PetscInt length;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDestroy(&pair->locals[i]));
    PetscCall(DMCreateLocalVector(pair->dms[i], &pair->locals[i]));
    PetscCall(VecGetLocalSize(pair->locals[i], &length));
    PetscCall(VecGetArrayWrite(pair->locals[i], &values));
    for (PetscInt k = 0; k < length; k++) values[k] = FirstValue(k);
    PetscCall(VecRestoreArrayWrite(pair->locals[i], &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSameLocals(const Pair *pair, PetscReal tolerance) {
  const PetscScalar *values[2];
  int has_changed = 0;
  PetscInt length;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(pair->locals[OURS], &length));
  for (int i = 0; i < 2; i++) PetscCall(VecGetArrayRead(pair->locals[i], &values[i]));
  for (PetscInt k = 0; k < length; k++) {
    const PetscScalar ours = values[OURS][k], petscs = values[PETSCS][k];

    PetscCheck(isnan(petscs) ? isnan(ours) : fabs(ours - petscs) <= tolerance, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "entry %d is %.17g, not %.17g", (int)k, ours, petscs);
    has_changed |= !isnan(petscs) && petscs != FirstValue(k);
  }
  for (int i = 0; i < 2; i++) PetscCall(VecRestoreArrayRead(pair->locals[i], &values[i]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &has_changed, 1, MPI_INT, MPI_LOR, PETSC_COMM_WORLD));
  Expect(has_changed);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A compiler may then fuse the products in one of PETSc's loops and not in another. */
PetscReal GetPositionTolerance(PairSpec spec) {
  const bool is_affine = !spec.is_curved && (spec.mesh.cells == SIMPLICES || spec.mesh.dim == 1);
  const char *flags = petscconfigureoptions;

  return is_affine && (strstr(flags, "-march") || strstr(flags, "-mtune") || strstr(flags, "-mcpu")) ? 1e-15 : 0;
}

static FILE *usual_stream;
static char *lines;
static size_t num_bytes;

static PetscErrorCode ShowError(MPI_Comm comm, int line, const char *function, const char *file, PetscErrorCode code,
                                PetscErrorType type, const char *message, void *context) {
  PETSC_STDERR = usual_stream;
  return PetscTraceBackErrorHandler(comm, line, function, file, code, type, message, context);
}

PetscErrorCode CatchLines(void) {
  PetscFunctionBeginUser;
  FILE *stream = open_memstream(&lines, &num_bytes);
  Expect(stream);
  usual_stream = PETSC_STDERR;
  PETSC_STDERR = stream;
  PetscCall(PetscPushErrorHandler(ShowError, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectLine(const char words[]) {
  FILE *stream = PETSC_STDERR;
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PETSC_STDERR = usual_stream;
  PetscCall(PetscPopErrorHandler());
  Expect(fclose(stream) == 0);
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (rank > 0) words = NULL;
  PetscCheck(words ? strstr(lines, words) && strchr(lines, '\n') == lines + num_bytes - 1 : num_bytes == 0,
             PETSC_COMM_SELF, PETSC_ERR_PLIB, "expected \"%s\" on stderr, but got \"%s\"", words ? words : "", lines);
  free(lines);
  PetscFunctionReturn(PETSC_SUCCESS);
}
