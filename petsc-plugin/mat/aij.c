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

/* PETSc 3.26 writes past an array if `aijkokkos` changes a pattern that came of a sum. A duplicate is safe from that.
 */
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
