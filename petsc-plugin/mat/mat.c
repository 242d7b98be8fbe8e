/* The type's life cycle, and its fills. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

bool MatIsSumac(Mat A) {
  return A && ((PetscObject)A)->type_name && strcmp(((PetscObject)A)->type_name, MATSUMAC) == 0;
}

Mat_Sumac *MatSumacGetData(Mat A) {
  Mat_Sumac *sumac;

  PetscCallAbort(PETSC_COMM_SELF, MatShellGetContext(A, &sumac));
  return sumac;
}

PetscErrorCode MatSumacGetFilled(Mat A, Mat_Sumac **sumac) {
  PetscFunctionBegin;
  *sumac = MatSumacGetData(A);
  PetscCheck(!(*sumac)->is_spoiled, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "sumac: the matrix has not been filled since a fill or a sum failed. Call DMSumacComputeMatrix().");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacAnnounce(Mat A, const char what[], const char why[]) {
  /* PETSc gives a DM's type to interpolations and mass matrices, but does not have them read their options. */
  PetscBool strict = MatIsSumac(A) ? MatSumacGetData(A)->options.strict : PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetBool(NULL, ((PetscObject)A)->prefix, "-mat_sumac_strict", &strict, NULL));
  PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)A), strict, what, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetWork(Mat A, Side side, int which, Vec *work) {
  Vec *kept = &MatSumacGetData(A)->work[side][which];

  PetscFunctionBegin;
  if (!*kept) PetscCall(MatCreateVecs(A, side == SIDE_X ? kept : NULL, side == SIDE_Y ? kept : NULL));
  *work = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacHide(Mat A) { return MatSetOptionsPrefix(A, "sumac_inner_"); }

PetscErrorCode MatSumacCreateBeside(Mat A, const PetscInt lengths[2], const PetscInt block_sizes[2], Mat *B) {
  PetscFunctionBegin;
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), B));
  PetscCall(MatSetSizes(*B, lengths[SIDE_Y], lengths[SIDE_X], PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSizes(*B, block_sizes[SIDE_Y], block_sizes[SIDE_X]));
  PetscCall(MatSetType(*B, MATSUMAC));
  PetscCall(MatSetVecType(*B, A->defaultvectype));
  PetscCall(MatSetUp(*B));
  MatSumacGetData(*B)->options = MatSumacGetData(A)->options;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacBeginFill(Mat A) {
  PetscFunctionBegin;
  PetscCall(MatSumacReset(A));
  PetscCall(PetscFree(MatSumacGetData(A)->notes));
  MatSumacGetData(A)->is_spoiled = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacEndFill(Mat A, Operator *op, DM dm) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  PetscCall(MatSetUp(A));
  PetscCall(MatSumacSetPatternOfDM(A, dm));
  PetscCall(MatSumacAppend(A, (Summand){.op = op, .values = op->form->latest, .pattern = sumac->pattern, .scale = 1}));
  sumac->is_spoiled = false;
  PetscCall(MatSumacEndChange(A));
  PetscCall(MatSumacAssemble(A, OperatorShowsSymmetry(op)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetOrigin(Mat A, DM dm) {
  VecType type;

  PetscFunctionBegin;
  PetscCall(DMGetVecType(dm, &type));
  if (!PluginIsPlainVecType(type)) PetscCall(MatSetVecType(A, type));
  PetscCall(MatSetUp(A));
  PetscCall(MatSumacSetPatternOfDM(A, dm));
  /* PETSc forgets what is known of symmetry at each assembly but the first, which is the DM's. */
  A->num_ass = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetFromOptions_Sumac(Mat A, CompatOptionItems PetscOptionsObject) {
  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Sumac options");
  PetscCall(PluginOptionsRead(PetscOptionsObject, &MatSumacGetData(A)->options));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_Sumac(Mat A) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++) PetscCall(SummandDestroy(&sumac->summands[k]));
  for (int i = 0; i < 4; i++) PetscCall(VecDestroy(&sumac->work[i / 2][i % 2]));
  PetscCall(MatDestroy(&sumac->assembled));
  PetscCall(VecDestroy(&sumac->diagonal));
  PetscCall(VecDestroy(&sumac->exact_diagonal));
  PetscCall(PatternDestroy(&sumac->pattern));
  PetscCall(VecDestroy(&sumac->kept_rows));
  for (int use = 0; use < NUM_USES; use++) PetscCall(EntriesDrop(&sumac->copies[use]));
  PetscCall(LogDestroy(&sumac->log));
  PetscCall(BlockDestroy(&sumac->block));
  PetscCall(PetscFree(sumac->notes));
  PetscCall(MatSumacRemoveEntryOperations(A));
  PetscCall(PetscFree(sumac));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of MATSHELL it keeps only the destructor. By that MatAXPY() knows that it may hand over a matrix of another type. */
PetscErrorCode MatCreate_Sumac(Mat A) {
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  /* A matrix that was a shell still has that name, and MatSetType() would then do nothing. */
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, MATSUMAC));
  PetscCall(MatSetType(A, MATSHELL));
  PetscCall(PluginCallocSmall(1, &sumac));
  sumac->options = PluginOptionsDefault();
  PetscCall(MatShellSetContext(A, sumac));
  PetscCall(MatShellSetOperation(A, MATOP_DESTROY, CompatMatOperation(MatDestroy_Sumac)));
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, MATSUMAC));
  PetscCall(PetscCommGetNewTag(comm, &sumac->barrier.tag));
  /* Above any count of entries, so that it goes on rising if the matrix becomes AIJ. */
  A->nonzerostate += (PetscObjectState)1 << 48;
  *A->ops = (struct _MatOps){.destroy = A->ops->destroy,
                             .setfromoptions = MatSetFromOptions_Sumac,
                             .createsubmatrix = MatCreateSubMatrix_Sumac,
                             .invertblockdiagonal = MatInvertBlockDiagonal_Sumac};
  PetscCall(MatSumacSetProductOperations(A));
  PetscCall(MatSumacSetViewOperations(A));
  PetscCall(MatSumacSetChangeOperations(A));
  PetscCall(MatSumacSetSumOperations(A));
  PetscCall(MatSumacSetInsertionOperations(A));
  PetscCall(MatSumacSetEntryOperations(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
