/* Applications that know only PetscDS, on meshes with mirrored cells. PETSc gives those a negative volume. */
#include "meshes.h"

#include <string.h>

PetscErrorCode ExpectUnchanged(DM *dm, MatType type) {
  Vec u, actual, expected;
  Mat ours, petscs;
  SNES snes;

  PetscFunctionBeginUser;
  PetscCall(SetReferenceTransport(*dm));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", strcmp(type, MATSUMAC) == 0 ? "1" : "0"));
  PetscCall(CreateMatrix(*dm, MATSUMAC, NULL, &ours));
  PetscCall(CreateRandom(ours, &u));
  PetscCall(VecDuplicate(u, &actual));
  PetscCall(ComputeReference(*dm, 0, u, &petscs, &expected));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, *dm));
  PetscCall(DMSNESSetFunctionLocal(*dm, DMPlexSNESComputeResidualFEM, NULL));
  PetscCall(DMSNESSetJacobianLocal(*dm, DMPlexSNESComputeJacobianFEM, NULL));
  PetscCall(SNESComputeJacobian(snes, u, ours, ours));
  PetscCall(SNESComputeFunction(snes, u, actual));
  PetscCall(ExpectType(ours, type));
  PetscCall(ExpectSameVectors("residual", actual, expected));
  PetscCall(MatMult(ours, u, actual));
  PetscCall(MatMult(petscs, u, expected));
  PetscCall(ExpectSameVectors("product", actual, expected));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_sumac_strict"));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&actual));
  PetscCall(VecDestroy(&expected));
  PetscCall(MatDestroy(&ours));
  PetscCall(MatDestroy(&petscs));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Signs(void) {
  const struct {
    MeshSpec spec;
    PetscInt num_components;
    const char *element;
  } cases[] = {{{.dim = 1}, 1, "-petscspace_degree 2"},
               {{.dim = 2, .overlap = 1}, 2, "-petscspace_degree 2"},
               {{.dim = 2, .cells = SIMPLICES}, 2, "-petscspace_degree 1 -petscdualspace_type bdm"},
               {{.dim = 3}, 1, "-petscspace_degree 1"}};
  DM dm;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    PetscCall(CreateMirroredMesh(cases[i].spec, &dm));
    PetscCall(AddFieldFromOptions(dm, cases[i].num_components, cases[i].element));
    PetscCall(DMCreateDS(dm));
    PetscCall(ExpectUnchanged(&dm, MATSUMAC));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test unchanged_tests[] = {{"unchanged_application_has_petscs_signs", Signs}, {NULL, NULL}};
