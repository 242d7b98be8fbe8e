/* A public function names an argument that is NULL or of another kind, and the program can go on. */
#include "support.h"

#include <sumac/petsc_lattice.h>
#include <sumac/petsc_swarm.h>

#define ExpectNull(name, ...) ExpectError(name " must not be NULL", __VA_ARGS__)
#define ExpectWrongKind(name, ...) ExpectError(name " is another kind of object", __VA_ARGS__)

static PetscErrorCode DeclareBadly(DM dm, DMSumacTerm term, Vec vec) {
  const PetscInt one = 1;
  DMSumacTerm other;
  Vec stored;

  PetscFunctionBeginUser;
  ExpectNull("the DM", DMSumacSetUpSection(NULL));
  ExpectNull("the DM", DMSumacAddTerm(NULL, "a", NULL, "mass", SUMAC_LINEAR, &other));
  ExpectWrongKind("the DM", DMSumacAddTerm((DM)vec, "a", NULL, "mass", SUMAC_LINEAR, &other));
  ExpectNull("the form's name", DMSumacAddTerm(dm, NULL, NULL, "mass", SUMAC_LINEAR, &other));
  ExpectNull("the QFunction's name", DMSumacAddTerm(dm, "a", NULL, NULL, SUMAC_LINEAR, &other));
  ExpectNull("the result", DMSumacAddTerm(dm, "a", NULL, "mass", SUMAC_LINEAR, NULL));
  ExpectNull("the QFunction's source", DMSumacAddTermFromString(dm, "a", NULL, "mass", SUMAC_LINEAR, &other));
  ExpectError("is no SumacLinearity", DMSumacAddTerm(dm, "a", NULL, "mass", SUMAC_SYMMETRIC + 1, &other));
  ExpectNull("the term", DMSumacTermSetParameters(NULL, 0, NULL));
  ExpectNull("the parameters", DMSumacTermSetParameters(term, 8, NULL));
  ExpectNull("the label's name", DMSumacTermSetCells(term, NULL, 1, &one));
  ExpectNull("the label's values", DMSumacTermSetFaces(term, "wall", 1, NULL));
  ExpectNull("the term", DMSumacTermAddInput(NULL, 0, SUMAC_VALUE));
  ExpectNull("the term", DMSumacTermAddOutput(NULL, 0, SUMAC_VALUE));
  ExpectNull("the term", DMSumacTermAddBuiltin(NULL, SUMAC_TIME));
  ExpectNull("the term", DMSumacTermAddPassiveInput(NULL, vec, 0, SUMAC_VALUE));
  ExpectNull("a passive vector", DMSumacTermAddPassiveInput(term, NULL, 0, SUMAC_VALUE));
  ExpectNull("the term", DMSumacTermCreateStoredVector(NULL, 1, &stored));
  ExpectNull("the result", DMSumacTermCreateStoredVector(term, 1, NULL));
  ExpectNull("a stored vector", DMSumacTermAddStoredInput(term, NULL));
  ExpectWrongKind("a stored vector", DMSumacTermAddStoredOutput(term, (Vec)dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeBadly(DM dm, Mat A, Vec vec) {
  PetscFunctionBeginUser;
  ExpectNull("the DM", DMSumacComputeMatrix(NULL, "a", 0, A));
  ExpectNull("the form's name", DMSumacComputeMatrix(dm, NULL, 0, A));
  ExpectNull("the matrix", DMSumacComputeMatrix(dm, "a", 0, NULL));
  ExpectWrongKind("the matrix", DMSumacComputeMatrix(dm, "a", 0, (Mat)vec));
  ExpectNull("the residual", DMSumacComputeResidual(dm, "a", 0, vec, NULL));
  ExpectWrongKind("the residual", DMSumacComputeResidual(dm, "a", 0, vec, (Vec)A));
  ExpectNull("the matrix", MatSumacGetBackend(NULL, &(const char *){NULL}));
  ExpectNull("the result", MatSumacGetBackend(A, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseSwarmsAndLatticesBadly(DM dm, DMSumacTerm term, Vec vec) {
  Mat B;

  PetscFunctionBeginUser;
  ExpectNull("the term", DMSumacTermSetSwarm(NULL, dm, NULL));
  ExpectWrongKind("the swarm", DMSumacTermSetSwarm(term, (DM)vec, NULL));
  ExpectNull("the field's name", DMSumacTermAddSwarmInput(term, NULL));
  ExpectNull("the term", DMSumacTermAddSwarmOutput(NULL, "w"));
  ExpectNull("the DM", DMSumacCreateSwarmInterpolation(NULL, 0, SUMAC_VALUE, dm, &B));
  ExpectNull("the swarm", DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, NULL, &B));
  ExpectNull("the swarm", DMSumacUpdateSwarm(NULL));
  ExpectNull("the lattice", DMSumacLatticeView(NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadArguments(void) {
  DMSumacTerm term;
  PetscMPIInt size;
  Mat A, lone;
  Vec vec;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .flat_walls = true}, 1, false, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, &term));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  PetscCall(DMCreateGlobalVector(dm, &vec));
  PetscCall(DeclareBadly(dm, term, vec));
  PetscCall(ComputeBadly(dm, A, vec));
  PetscCall(UseSwarmsAndLatticesBadly(dm, term, vec));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, 1, 1, 1, NULL, &lone));
  if (size > 1) ExpectError("must be on the same ranks", DMSumacComputeMatrix(dm, "a", 0, lone));

  /* None of that has changed the form. */
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(ExpectTotal(A, 1));
  PetscCall(MatDestroy(&lone));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&vec));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test argument_tests[] = {{"bad_arguments_are_named", BadArguments}, {NULL, NULL}};
