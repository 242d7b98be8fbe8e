static const char help[] = "Solves Poisson's equation for a known solution, matrix-free or with -mat_type aij.\n"
                           "  poisson -dm_plex_dim 3 -dm_plex_box_faces 8,8,8 -petscspace_degree 4 -distort 0.15\n\n";

#include "poisson.h"
#include "linear.h"

static PetscErrorCode BoundaryValues(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt num_components,
                                     PetscScalar u[], void *context) {
  (void)time, (void)num_components, (void)context;
  u[0] = Exact((int)dim, x);
  return PETSC_SUCCESS;
}

/* F(u) = (grad v, grad u) - (v, f) */
static PetscErrorCode AddTerms(DM dm) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "poisson", SUMAC_QFUNCTION_FILE(laplacian), "laplacian", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));

  PetscCall(DMSumacAddTerm(dm, "poisson", SUMAC_QFUNCTION_FILE(source), "source", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Options options;
  Vec solution;
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadOptions(&options));
  PetscCall(CreateMesh(&dm));
  PetscCall(Distort(dm, options.distortion));
  PetscCall(CreateSpace(dm, 1, "u"));
  PetscCall(Prescribe(dm, "exterior", BoundaryValues));
  PetscCall(AddTerms(dm));
  PetscCall(Solve(dm, "poisson", &options, &solution));
  PetscCall(PrintError(dm, solution, SUMAC_QFUNCTION_FILE(squared_error)));
  PetscCall(VecDestroy(&solution));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}

// clang-format off
/*TEST

  testset:
    args: -products 0 -distort 0.15 -petscpartitioner_type simple
    filter: grep -E "DoFs|error"
    diff_args: -j

    test:
      suffix: segments
      nsize: 2
      args: -dm_plex_dim 1 -dm_plex_box_faces 5 -petscspace_degree 3

    test:
      suffix: quadrilaterals
      nsize: {{1 3}}
      args: -dm_plex_box_faces 5,4 -petscspace_degree 2 -mat_type {{sumac aij}}

    test:
      suffix: hexahedra
      nsize: 2
      args: -dm_plex_dim 3 -dm_plex_box_faces 3,3,3 -petscspace_degree 2 -dm_distribute_overlap {{0 1}}

    test:
      suffix: two_cells
      nsize: 4
      args: -dm_plex_box_faces 2,1 -petscspace_degree 2

TEST*/
