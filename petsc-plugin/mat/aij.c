/* Changes of AIJ matrices that PETSc has no single call for. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

PetscErrorCode AijDropRows(Mat A, Vec marks, PetscScalar mark, PetscScalar diagonal) {
  PLUGIN_SCOPED PetscInt *rows = NULL;
  const PetscScalar *values;
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)A), A->rmap->n + 1, &rows));
  PetscCall(VecGetArrayRead(marks, &values));
  for (PetscInt i = 0; i < A->rmap->n; i++)
    if (values[i] == mark) rows[count++] = A->rmap->rstart + i;
  PetscCall(VecRestoreArrayRead(marks, &values));
  PetscCall(MatSetOption(A, MAT_KEEP_NONZERO_PATTERN, PETSC_FALSE));
  PetscCall(MatZeroRows(A, count, rows, diagonal, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc 3.26 writes past an array if `aijkokkos` changes a pattern that came of a sum, but not its duplicate's. */
PetscErrorCode AijAddGrowing(Mat X, MatStructure structure, Mat *Y) {
  Mat duplicate;

  PetscFunctionBegin;
  PetscCall(MatAXPY(*Y, 1, X, structure));
  if (PluginMixesWithAij((*Y)->defaultvectype)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatDuplicate(*Y, MAT_COPY_VALUES, &duplicate));
  PetscCall(MatDestroy(Y));
  *Y = duplicate;
  PetscCall(MatSumacHide(*Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AijReplaceValues(Mat from, Mat to) {
  PetscFunctionBegin;
  PetscCall(MatSetOption(to, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscCall(MatZeroEntries(to));
  PetscCall(MatAXPY(to, 1, from, SUBSET_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char store_key[] = "SumacStoreValues_C", retrieve_key[] = "SumacRetrieveValues_C";

/* Calls one of PETSc's methods while the host's arrays are checked out for writing. */
static PetscErrorCode CallOnHost(Mat A, const char key[]) {
  Mat blocks[2] = {A, NULL};
  PetscScalar *values[2];
  PetscBool is_parallel;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &is_parallel));
  if (is_parallel) PetscCall(MatMPIAIJGetSeqAIJ(A, &blocks[0], &blocks[1], NULL));
  for (int k = 0; k < 2 && blocks[k]; k++) PetscCall(MatSeqAIJGetArray(blocks[k], &values[k]));
  PetscUseMethod(A, key, (Mat), (A));
  for (int k = 0; k < 2 && blocks[k]; k++) PetscCall(MatSeqAIJRestoreArray(blocks[k], &values[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StoreValues(Mat A) { return CallOnHost(A, store_key); }
static PetscErrorCode RetrieveValues(Mat A) { return CallOnHost(A, retrieve_key); }

static PetscErrorCode WrapMethod(Mat A, const char name[], const char key[], PetscErrorCode (*wrapper)(Mat)) {
  PetscErrorCode (*own)(Mat);

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)A, name, &own));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, key, own));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, name, wrapper));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AijSynchronizeStoredValues(Mat A) {
  PetscFunctionBegin;
  PetscCall(WrapMethod(A, "MatStoreValues_C", store_key, StoreValues));
  PetscCall(WrapMethod(A, "MatRetrieveValues_C", retrieve_key, RetrieveValues));
  PetscFunctionReturn(PETSC_SUCCESS);
}
