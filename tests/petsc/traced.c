#include "traced.h"

#include <string.h>

PetscErrorCode ExpectInView(const Application *app, const char words[], bool has) {
  char view[8192];
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(ViewToString((PetscObject)app->ours[0], view, sizeof view));
  PetscCheck(rank > 0 || (strstr(view, words) != NULL) == has, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "the view should %shave \"%s\":\n%s", has ? "" : "not ", words, view);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectAllTraced(const Application *app) {
  PetscFunctionBeginUser;
  PetscCall(ExpectInView(app, "): traced", true));
  PetscCall(ExpectInView(app, "called on the host", false));
  PetscCall(ExpectInView(app, "by PETSc", false));
  PetscCall(ExpectInView(app, "plus an assembled", false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Compare(Application *app) {
  PetscFunctionBeginUser;
  PetscCall(ExpectPetscsResidual(app));
  PetscCall(ExpectAsPetsc(app, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void Gradient(RESIDUAL) {
  for (int d = 0; d < dim; d++) f[d] = u_x[d];
}

void Identity3(JACOBIAN) {
  for (int d = 0; d < dim; d++) g[d * dim + d] = 1;
}

PetscErrorCode StartReaction(ResidualFn *f0, JacobianFn *g0, Application *app) {
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, f0, Gradient));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, g0, NULL, NULL, Identity3));
  PetscCall(PetscDSSetConstants(ds, 1, &(PetscScalar){1}));
  PetscCall(Start(dm, false, false, app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

double CountCopiedBytes(void) {
#if defined(PETSC_HAVE_DEVICE) && defined(PETSC_USE_LOG)
  return petsc_ctog_sz + petsc_gtoc_sz;
#else
  return 0;
#endif
}
