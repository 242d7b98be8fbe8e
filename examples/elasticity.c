static const char help[] =
    "Solves linear elasticity for a known solution. The side of the mesh where x is greatest has\n"
    "a traction, and the rest of the boundary is displaced.\n"
    "  elasticity -dm_plex_dim 3 -dm_plex_box_faces 6,6,6 -petscspace_degree 3 -nu 0.4\n\n";

#include "elasticity.h"
#include "linear.h"
#include "solid.h"

static PetscErrorCode BoundaryValues(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt num_components,
                                     PetscScalar u[], void *context) {
  (void)time, (void)context;
  for (int i = 0; i < num_components; i++) u[i] = Exact((int)dim, x, i);
  return PETSC_SUCCESS;
}

/* F(u) = (grad v, stress(u)) - (v, f) - (v, t) on the loaded faces */
static PetscErrorCode AddTerms(DM dm, const Material *material) {
  const char *file = SUMAC_QFUNCTION_FILE(hooke);
  const PetscInt one = 1;
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "elasticity", file, "hooke", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof *material, material));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));

  PetscCall(DMSumacAddTerm(dm, "elasticity", file, "body_force", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof *material, material));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));

  PetscCall(DMSumacAddTerm(dm, "elasticity", file, "traction", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetFaces(term, "loaded", 1, &one));
  PetscCall(DMSumacTermSetParameters(term, sizeof *material, material));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_NORMAL));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Material material;
  Options options;
  PetscInt dim;
  Vec solution;
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(ReadOptions(&options));
  PetscCall(ReadMaterial(&material));
  PetscCall(CreateMesh(&dm));
  PetscCall(DivideBoundary(dm));
  PetscCall(Distort(dm, options.distortion));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(CreateSpace(dm, dim, "displacement"));
  PetscCall(Prescribe(dm, "displaced", BoundaryValues));
  PetscCall(AddTerms(dm, &material));
  PetscCall(Solve(dm, "elasticity", &options, &solution));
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
      suffix: quadrilaterals
      nsize: {{1 4}}
      args: -dm_plex_box_faces 5,4 -petscspace_degree 3

    test:
      suffix: hexahedra
      nsize: 3
      args: -dm_plex_dim 3 -dm_plex_box_faces 3,3,3 -petscspace_degree 2 -mat_type {{sumac aij}}

TEST*/
