static const char help[] =
    "Solves the problem of poisson by the symmetric interior penalty method, with its options.\n"
    "  dg -dm_plex_dim 3 -dm_plex_box_faces 8,8,8 -petscspace_degree 4 -distort 0.15 -pc_type sumac\n\n";

#include "dg.h"
#include "linear.h"

/* The least penalty that keeps the matrix definite grows with the square of the degree. */
static PetscErrorCode ChoosePenalty(DM dm, PetscReal *penalty) {
  PetscInt dim, degree = 0;
  PetscBool simplex;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(HasSimplices(dm, &simplex));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-petscspace_degree", &degree, NULL));
  *penalty = (PetscReal)((degree + 1) * (simplex ? 2 * (degree + dim) : degree + 1));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-penalty", penalty, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFaceTerm(DM dm, const char name[], bool has_input, PetscReal penalty, DMSumacTerm *term) {
  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "poisson", SUMAC_QFUNCTION_FILE(interior_penalty), name,
                           has_input ? SUMAC_SYMMETRIC : SUMAC_NONLINEAR, term));
  PetscCall(DMSumacTermSetParameters(*term, sizeof penalty, &penalty));
  PetscCall(DMSumacTermAddBuiltin(*term, SUMAC_NORMAL));
  PetscCall(DMSumacTermAddBuiltin(*term, SUMAC_FACE_SIZE));
  if (has_input) {
    PetscCall(DMSumacTermAddInput(*term, 0, SUMAC_VALUE));
    PetscCall(DMSumacTermAddInput(*term, 0, SUMAC_GRADIENT));
  } else {
    PetscCall(DMSumacTermAddBuiltin(*term, SUMAC_POSITION));
  }
  PetscCall(DMSumacTermAddOutput(*term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(*term, 0, SUMAC_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerms(DM dm) {
  const PetscInt one = 1;
  PetscReal penalty;
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "poisson", SUMAC_QFUNCTION_FILE(laplacian), "laplacian", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacAddTerm(dm, "poisson", SUMAC_QFUNCTION_FILE(source), "source", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));

  PetscCall(ChoosePenalty(dm, &penalty));
  PetscCall(AddFaceTerm(dm, "interior_penalty", true, penalty, &term));
  PetscCall(DMSumacTermSetInteriorFaces(term, NULL, 0, NULL));
  PetscCall(AddFaceTerm(dm, "boundary_penalty", true, penalty, &term));
  PetscCall(DMSumacTermSetFaces(term, "exterior", 1, &one));
  PetscCall(AddFaceTerm(dm, "boundary_values", false, penalty, &term));
  PetscCall(DMSumacTermSetFaces(term, "exterior", 1, &one));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Options options;
  Vec solution;
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadOptions(&options));
  PetscCall(SetDefault("-petscdualspace_lagrange_continuity", "0"));
  PetscCall(CreateMesh(&dm));
  PetscCall(Distort(dm, options.distortion));
  PetscCall(CreateSpace(dm, 1, "u"));
  PetscCall(AddTerms(dm));
  PetscCall(Solve(dm, "poisson", &options, &solution));
  PetscCall(PrintError(dm, solution, SUMAC_QFUNCTION_FILE(squared_error)));
  PetscCall(VecDestroy(&solution));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
