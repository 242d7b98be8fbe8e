/* -mat_sumac_check: Sumac's results beside PETSc's own. */
#include "ds/ds.h"

/* Gives the largest difference as a share of the largest value, and spoils `ours`. Each rank may have its own vector.
 */
static PetscErrorCode MeasureDifference(MPI_Comm comm, Vec ours, Vec petscs, PetscReal least_size, PetscReal norms[2]) {
  PetscReal two_norm;

  PetscFunctionBegin;
  PetscCall(VecAXPY(ours, -1, petscs));
  PetscCall(VecNorm(ours, NORM_INFINITY, &norms[0]));
  PetscCall(VecNorm(ours, NORM_2, &two_norm));
  if (PetscIsNanReal(two_norm)) norms[0] = INFINITY;
  PetscCall(VecNorm(petscs, NORM_INFINITY, &norms[1]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, norms, 2, MPIU_REAL, MPI_MAX, comm));
  norms[1] = PetscMax(norms[1], least_size);
  if (norms[0] > 0) norms[0] /= norms[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareMatrices(const char what[], Mat ours, Mat petscs) {
  MPI_Comm comm = PetscObjectComm((PetscObject)ours);
  PetscReal norms[3][2];
  Vec x, y[2];

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(ours, &x, &y[0]));
  PetscCall(VecDuplicate(y[0], &y[1]));
  PetscCall(VecSetRandom(x, NULL));
  for (SumacAction action = SUMAC_PRODUCT; action <= SUMAC_DIAGONAL; action++) {
    for (int i = 0; i < 2; i++) {
      Mat A = i == 0 ? ours : petscs;

      PetscCall(action == SUMAC_PRODUCT     ? MatMult(A, x, y[i])
                : action == SUMAC_TRANSPOSE ? MatMultTranspose(A, x, y[i])
                                            : MatGetDiagonal(A, y[i]));
    }
    PetscCall(MeasureDifference(comm, y[0], y[1], 0, norms[action]));
  }
  PetscCall(PetscPrintf(
      comm, "sumac check: the %s differs from PETSc's by %.1e (product), %.1e (transpose), %.1e (diagonal)\n", what,
      norms[0][0], norms[1][0], norms[2][0]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y[0]));
  PetscCall(VecDestroy(&y[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckJacobian(const State *state, Mat A, Mat B, void *context) {
  Mat references[2];
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatGetVecType(B ? B : A, &type));
  for (int i = 0; i < (B ? 2 : 1); i++) {
    PetscCall(MatSumacCreateLike(B ? B : A, PluginAijTypeFor(type), &references[i]));
    PetscCall(MatSumacPreallocate(state->dm, references[i]));
  }
  PetscCall(TakeoverCallPetscJacobian(state, references[0], references[B ? 1 : 0], context));
  if (A) PetscCall(CompareMatrices("Jacobian", A, references[0]));
  if (B) PetscCall(CompareMatrices("preconditioner matrix", B, references[1]));
  for (int i = 0; i < (B ? 2 : 1); i++) PetscCall(MatDestroy(&references[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds `weight` times PETSc's residual, at the state that is moved by `step` times the local vector `change`. */
static PetscErrorCode AddMovedResidual(const State *state, Vec change, PetscReal step, PetscReal weight, Vec sum,
                                       void *context) {
  PLUGIN_SCOPED_OBJECT Vec u = NULL;
  PLUGIN_SCOPED_OBJECT Vec rate = NULL;
  PLUGIN_SCOPED_OBJECT Vec F = NULL;
  State moved = *state;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(state->u, &u));
  PetscCall(VecWAXPY(moved.u = u, step, change, state->u));
  if (state->rate) PetscCall(VecDuplicate(state->rate, &rate));
  if (state->rate) PetscCall(VecWAXPY(moved.rate = rate, step * state->shift, change, state->rate));
  PetscCall(VecDuplicate(state->u, &F));
  PetscCall(VecZeroEntries(F));
  PetscCall(TakeoverCallPetscResidual(&moved, F, context));
  PetscCall(VecScale(F, weight));
  PetscCall(DMLocalToGlobal(state->dm, F, ADD_VALUES, sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckDerivedJacobian(const State *state, Mat A, void *context) {
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  PLUGIN_SCOPED_OBJECT Vec x = NULL;
  PLUGIN_SCOPED_OBJECT Vec y = NULL;
  PLUGIN_SCOPED_OBJECT Vec change = NULL;
  PetscReal size, norms[2];

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSetRandom(x, NULL));
  PetscCall(MatMult(A, x, y));
  PetscCall(VecDuplicate(state->u, &change));
  PetscCall(VecZeroEntries(change));
  PetscCall(DMGlobalToLocal(state->dm, x, INSERT_VALUES, change));
  PetscCall(VecNorm(state->u, NORM_INFINITY, &size));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &size, 1, MPIU_REAL, MPI_MAX, comm));
  const PetscReal step = 1e-6 * (size > 0 ? size : 1);
  PetscCall(VecZeroEntries(x));
  for (int sign = -1; sign <= 1; sign += 2)
    PetscCall(AddMovedResidual(state, change, sign * step, sign / (2 * step), x, context));
  PetscCall(MeasureDifference(comm, y, x, 0, norms));
  PetscCall(PetscPrintf(comm, "sumac check: the derived Jacobian is within %.1e of differences of PETSc's residual\n",
                        norms[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckResidual(Takeover *takeover, const State *state, Vec F, void *context) {
  MPI_Comm comm = PetscObjectComm((PetscObject)state->dm);
  PetscReal norms[2];
  Vec ours, petscs;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(F, &ours));
  PetscCall(VecDuplicate(F, &petscs));
  PetscCall(VecCopy(F, ours));
  PetscCall(VecZeroEntries(petscs));
  PetscCall(TakeoverCallPetscResidual(state, petscs, context));
  PetscCall(MeasureDifference(comm, ours, petscs, takeover->largest_residual, norms));
  takeover->largest_residual = norms[1];
  PetscCall(PetscPrintf(comm, "sumac check: the residual differs from PETSc's by %.1e\n", norms[0]));
  PetscCall(VecDestroy(&ours));
  PetscCall(VecDestroy(&petscs));
  PetscFunctionReturn(PETSC_SUCCESS);
}
