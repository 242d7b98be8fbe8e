/* Lets a sumac matrix and its assembled copy exchange what belongs to their types: the name, the operations, the
 * data and the type of vector. All that a user can set on any Mat stays with the object: layouts, maps, null spaces,
 * flags, name and prefix.
 */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

#define Swap(a, b)                                                                                                     \
  do {                                                                                                                 \
    const __typeof__(a) swapped_ = (a);                                                                                \
    (a) = (b);                                                                                                         \
    (b) = swapped_;                                                                                                    \
  } while (0)

static void SwapTypes(Mat A, Mat B) {
  Swap(((PetscObject)A)->type_name, ((PetscObject)B)->type_name);
  Swap(((PetscObject)A)->qlist, ((PetscObject)B)->qlist);
  Swap(A->defaultvectype, B->defaultvectype);
  Swap(*A->ops, *B->ops);
  Swap(A->data, B->data);
  Swap(A->spptr, B->spptr);
  Swap(A->stash, B->stash);
  Swap(A->nonzerostate, B->nonzerostate);
  Swap(A->transupdated, B->transupdated);
#if defined(PETSC_HAVE_DEVICE)
  Swap(A->offloadmask, B->offloadmask);
  Swap(A->boundtocpu, B->boundtocpu);
#endif
}

PetscErrorCode ExposureBeginFor(Mat A, EntriesUse use, const char why[], bool is_alone, Exposure *exposure) {
  PetscFunctionBegin;
  if (!MatIsSumac(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacUpdateEntries(A, use, why, is_alone));
  *exposure = (Exposure){A, MatSumacGetCopy(A, use)->matrix};
  SwapTypes(A, exposure->hidden);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExposureEnd(Exposure *exposure) {
  PetscFunctionBegin;
  if (!exposure->hidden) PetscFunctionReturn(PETSC_SUCCESS);
  SwapTypes(exposure->A, exposure->hidden);
  exposure->hidden = NULL;
  /* A factorization in place has made the entries the matrix. */
  if (exposure->A->factortype) PetscCall(MatSumacFallBack(exposure->A, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Preconditioners and transposes compare the nonzero state with an earlier one, so it goes on from the sumac matrix's.
 * On several ranks it is the sum of those of the blocks. A matrix on a GPU takes a new one to mean that its values are
 * on the host. `aijkokkos` goes on believing that until it is assembled, even if they change on the GPU meanwhile. */
static PetscErrorCode ContinueNonzeroState(Mat A, PetscObjectState state) {
  PetscMPIInt rank;
  PetscScalar *values;
  Mat block;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(PetscObjectComm((PetscObject)A), &rank));
  if (A->preallocated && rank == 0) {
    PetscCall(MatGetDiagonalBlock(A, &block));
    PetscCall(MatSeqAIJGetArray(block, &values));
    PetscCall(MatSeqAIJRestoreArray(block, &values));
    block->nonzerostate += state - A->nonzerostate;
    if (A->assembled && !PluginMixesWithAij(A->defaultvectype))
      PetscCall(block->ops->assemblyend(block, MAT_FINAL_ASSEMBLY));
  }
  A->nonzerostate = A->ass_nonzerostate = state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacTurnInto(Mat A, Mat *entries) {
  PLUGIN_SCOPED_OBJECT Mat old = *entries;
  const MatFactorType factor_type = A->factortype;
  const Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  *entries = NULL;
  PetscCall(MatSumacInferSymmetry(A, false));
  if (!old->preallocated || !old->assembled) MatSumacChangePattern(A);
  SwapTypes(A, old);
  A->preallocated = old->preallocated;
  A->assembled = old->assembled;
  A->was_assembled = old->was_assembled;
  A->insertmode = NOT_SET_VALUES;
  A->factortype = MAT_FACTOR_NONE;
  PetscCall(ContinueNonzeroState(A, old->nonzerostate));
  if (PluginIsGpuMatType(((PetscObject)A)->type_name)) PetscCall(AijSynchronizeStoredValues(A));
  if (sumac->gave_block) PetscCall(MatSumacServeOldBlocks(A));
  if (A->preallocated) PetscCall(LogReplay(&sumac->log, A));
  A->factortype = factor_type;
  PetscFunctionReturn(PETSC_SUCCESS);
}
