/* The nonzero pattern that a sumac matrix would have as AIJ. It is only described, until entries are needed. */
#include "mat/mat.h"

#include <petscdmplex.h>

PetscErrorCode PatternDestroy(Pattern **handle) {
  Pattern *pattern = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  while (pattern && --pattern->references == 0) {
    Pattern *whole = pattern->whole;

    PetscCall(DMDestroy(&pattern->dm));
    PetscCall(ISDestroy(&pattern->indices[SIDE_X]));
    PetscCall(ISDestroy(&pattern->indices[SIDE_Y]));
    PetscCall(PetscFree(pattern));
    pattern = whole;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetPattern(Mat A, Pattern *pattern) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  if (sumac->pattern == pattern) PetscFunctionReturn(PETSC_SUCCESS);
  if (pattern) pattern->references++;
  PetscCall(PatternDestroy(&sumac->pattern));
  sumac->pattern = pattern;
  MatSumacChangePattern(A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives A a new pattern with its sizes, and returns that. */
static PetscErrorCode SetNewPattern(Mat A, bool has_diagonal, Pattern **pattern) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, pattern));
  (*pattern)->has_diagonal = has_diagonal;
  PetscCall(MatSumacSetPattern(A, *pattern));
  PetscCall(MatGetLocalSize(A, &(*pattern)->lengths[SIDE_Y], &(*pattern)->lengths[SIDE_X]));
  PetscCall(MatGetBlockSizes(A, &(*pattern)->block_sizes[SIDE_Y], &(*pattern)->block_sizes[SIDE_X]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetSectionId(DM dm, PetscObjectId *id) {
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(PetscObjectGetId((PetscObject)section, id));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetPatternOfDM(Mat A, DM dm) {
  Pattern *pattern = MatSumacGetData(A)->pattern;
  PetscObjectId section = 0;

  PetscFunctionBegin;
  if (!dm) PetscFunctionReturn(MatSumacSetPattern(A, NULL));
  PetscCall(GetSectionId(dm, &section));
  if (pattern && pattern->dm == dm && pattern->section == section) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SetNewPattern(A, true, &pattern));
  PetscCall(PetscObjectReference((PetscObject)dm));
  pattern->dm = dm;
  pattern->section = section;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetPatternOfBlock(Mat A, Pattern *whole, const IS indices[2], bool is_square) {
  Pattern *pattern = MatSumacGetData(A)->pattern;

  PetscFunctionBegin;
  if (!whole) PetscFunctionReturn(MatSumacSetPattern(A, NULL));
  if (pattern && pattern->whole == whole && pattern->indices[SIDE_Y] == indices[SIDE_Y])
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SetNewPattern(A, is_square && whole->has_diagonal, &pattern));
  pattern->whole = whole;
  whole->references++;
  for (Side side = SIDE_X; side <= SIDE_Y; side++) {
    PetscCall(PetscObjectReference((PetscObject)indices[side]));
    pattern->indices[side] = indices[side];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PatternIsAvailable(const Pattern *pattern, bool *available) {
  PetscObjectId section = 0;

  PetscFunctionBegin;
  while (pattern && pattern->whole) pattern = pattern->whole;
  if (pattern) PetscCall(GetSectionId(pattern->dm, &section));
  *available = pattern && pattern->section == section;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacPreallocate(DM dm, Mat A) {
  PLUGIN_SCOPED PetscInt *counts = NULL;
  PetscInt rows, block;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(MatGetBlockSize(A, &block));
  rows /= block;
  const size_t n = (size_t)rows;
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)A), 4 * n + 1, &counts));
  PetscCall(DMPlexPreallocateOperator(dm, block, counts, counts + n, counts + 2 * n, counts + 3 * n, A, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as blocks are nested. */
PetscErrorCode PatternCreateMatrix(const Pattern *pattern, MatType type, Mat *zeros) {
  PLUGIN_SCOPED_OBJECT Mat whole = NULL;

  PetscFunctionBegin;
  if (pattern->whole) {
    PetscCall(PatternCreateMatrix(pattern->whole, MATAIJ, &whole));
    PetscCall(MatCreateSubMatrix(whole, pattern->indices[SIDE_Y], pattern->indices[SIDE_X], MAT_INITIAL_MATRIX, zeros));
    PetscCall(MatSumacHide(*zeros));
    PetscCall(MatConvert(*zeros, type, MAT_INPLACE_MATRIX, zeros));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatCreate(PetscObjectComm((PetscObject)pattern->dm), zeros));
  PetscCall(MatSetSizes(*zeros, pattern->lengths[SIDE_Y], pattern->lengths[SIDE_X], PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSizes(*zeros, pattern->block_sizes[SIDE_Y], pattern->block_sizes[SIDE_X]));
  PetscCall(MatSetType(*zeros, type));
  PetscCall(MatSumacHide(*zeros));
  PetscCall(MatSumacPreallocate(pattern->dm, *zeros));
  PetscFunctionReturn(PETSC_SUCCESS);
}
