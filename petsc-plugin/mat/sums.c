/* Sums and copies of sumac matrices. They share operators and values, which never change, and copy the rest. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

PetscErrorCode SummandDestroy(Summand *summand) {
  PetscFunctionBegin;
  if (summand->values && !summand->follows_refills) summand->values->num_readers--;
  SumacSparseDestroy(&summand->entries);
  PetscCall(FormValuesDestroy(&summand->values));
  PetscCall(OperatorDestroy(&summand->op));
  PetscCall(PatternDestroy(&summand->pattern));
  PetscCall(VecDestroy(&summand->left));
  PetscCall(VecDestroy(&summand->right));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A copy with dropped rows cannot be refilled in place. */
static void OutdateEntries(Mat A) {
  MatSumacOutdateEntries(A);
  if (MatSumacGetData(A)->kept_rows) MatSumacChangePattern(A);
}

PetscErrorCode MatSumacZero(Mat A) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  while (sumac->num_summands > 0) PetscCall(SummandDestroy(&sumac->summands[--sumac->num_summands]));
  if (sumac->assembled_is_within) PetscCall(MatDestroy(&sumac->assembled));
  if (MatSumacGetAssembled(sumac)) PetscCall(MatZeroEntries(sumac->assembled));
  sumac->assembled_is_zero = true;
  PetscCall(VecDestroy(&sumac->diagonal));
  PetscCall(VecDestroy(&sumac->exact_diagonal));
  PetscCall(MatSumacInferSymmetry(A, false));
  sumac->is_spoiled = false;
  MatSumacMirror(A, copy, MatZeroEntries(copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacReset(Mat A) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  OutdateEntries(A);
  PetscCall(VecDestroy(&sumac->kept_rows));
  PetscCall(MatSumacZero(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool FitsEntries(const Mat_Sumac *sumac, const Entries *entries, const Summand *summand) {
  bool fits = !entries->matrix || (entries->has_whole_pattern && summand->pattern == sumac->pattern);

  for (int k = 0; k < MAT_SUMAC_MOST_SUMMANDS; k++) fits |= entries->ops[k] == summand->op->id;
  return fits;
}

PetscErrorCode MatSumacAppend(Mat A, Summand summand) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  OutdateEntries(A);
  for (int use = 0; use < NUM_USES; use++)
    if (!FitsEntries(sumac, &sumac->copies[use], &summand)) MatSumacChangePattern(A);
  summand.op->references++;
  SumacSparseRetain(summand.entries);
  if (summand.pattern) summand.pattern->references++;
  if (summand.values) summand.values->references++;
  if (summand.values && !summand.follows_refills) summand.values->num_readers++;
  sumac->summands[sumac->num_summands++] = summand;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountEntries(Mat A, PetscLogDouble *count) {
  MatInfo info = {0};

  PetscFunctionBegin;
  if (A) PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  *count = info.nz_used;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The copy takes nothing along but entries. A product on the host repeats bit for bit, so only AIJ stays on a GPU. */
static PetscErrorCode CopyAsAij(Mat X, Mat *copy) {
  PetscBool is_aij;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompareAny((PetscObject)X, &is_aij, MATSEQAIJ, MATMPIAIJ, ""));
  PetscCall(is_aij ? MatDuplicate(X, MAT_COPY_VALUES, copy) : MatConvert(X, MATAIJ, MAT_INITIAL_MATRIX, copy));
  PetscCall(MatSumacHide(*copy));
  PetscCall(MatSetDM(*copy, NULL));
  (*copy)->symmetric = (*copy)->hermitian = PETSC_BOOL3_UNKNOWN;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacAddAssembled(Mat A, PetscScalar factor, Mat X, bool is_within) {
  Mat_Sumac *sumac = MatSumacGetData(A);
  PLUGIN_SCOPED_OBJECT Mat addend = NULL;
  PetscLogDouble before = 0, after = 0;

  PetscFunctionBegin;
  PetscCall(CopyAsAij(X, &addend));
  PetscCall(MatScale(addend, factor));
  PetscCall(CountEntries(sumac->assembled, &before));
  if (sumac->assembled) {
    PetscCall(AijAddGrowing(addend, UNKNOWN_NONZERO_PATTERN, &sumac->assembled));
    sumac->assembled_is_within &= is_within;
  } else {
    PetscCall(PetscObjectReference((PetscObject)addend));
    sumac->assembled = addend;
    sumac->assembled_is_within = is_within && sumac->pattern;
  }
  sumac->assembled_is_zero = false;
  PetscCall(CountEntries(sumac->assembled, &after));
  if (after > before && !is_within) MatSumacChangePattern(A);
  MatSumacMirror(A, copy, MatAXPY(copy, 1, addend, SUBSET_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns the summand of Y that differs from this one only by a factor, or NULL. */
static Summand *FindMultiple(Mat_Sumac *Y, const Summand *summand) {
  for (Summand *own = Y->summands; own < Y->summands + Y->num_summands; own++)
    if (own->op == summand->op && own->values == summand->values && !own->left && !own->right && !summand->left &&
        !summand->right)
      return own;
  return NULL;
}

static bool HasRoom(Mat_Sumac *Y, const Mat_Sumac *X) {
  int count = Y->num_summands;

  for (int k = 0; k < X->num_summands; k++) count += !FindMultiple(Y, &X->summands[k]);
  return count <= MAT_SUMAC_MOST_SUMMANDS;
}

static PetscErrorCode UniteKeptRows(Mat_Sumac *Y, const Mat_Sumac *X) {
  if (Y->kept_rows && X->kept_rows && Y->pattern == X->pattern)
    return VecPointwiseMax(Y->kept_rows, Y->kept_rows, X->kept_rows);
  return VecDestroy(&Y->kept_rows);
}

static PetscErrorCode AddSumac(Mat Y, PetscScalar factor, Mat X) {
  Mat_Sumac *sumac = MatSumacGetData(Y), *addend = MatSumacGetData(X);

  PetscFunctionBegin;
  OutdateEntries(Y);
  PetscCall(UniteKeptRows(sumac, addend));
  for (int k = 0; k < addend->num_summands; k++) {
    Summand copy = addend->summands[k], *multiple = FindMultiple(sumac, &copy);

    copy.scale *= factor;
    copy.follows_refills = false;
    if (multiple) {
      multiple->scale += copy.scale;
      continue;
    }
    PetscCall(MatSumacInject(Y, SIDE_Y, NULL, copy.left, &copy.left));
    PetscCall(MatSumacInject(Y, SIDE_X, NULL, copy.right, &copy.right));
    PetscCall(MatSumacAppend(Y, copy));
  }
  if (addend->assembled) {
    const bool was_zero = !MatSumacGetAssembled(sumac);

    PetscCall(MatSumacAddAssembled(Y, factor, addend->assembled,
                                   addend->assembled_is_within && addend->pattern == sumac->pattern));
    sumac->assembled_is_zero = was_zero && addend->assembled_is_zero;
  }
  if (addend->diagonal) PetscCall(MatSumacAddDiagonal(Y, factor, addend->diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the diagonal of Y + factor X if one of theirs was inserted, and otherwise NULL. */
static PetscErrorCode SumExactDiagonals(Mat Y, PetscScalar factor, Mat X, Vec *sum) {
  PLUGIN_SCOPED_OBJECT Vec addend = NULL;

  PetscFunctionBegin;
  if (!MatSumacGetData(Y)->exact_diagonal && !(MatIsSumac(X) && MatSumacGetData(X)->exact_diagonal))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(Y, sum, &addend));
  PetscCall(MatGetDiagonal(Y, *sum));
  PetscCall(MatGetDiagonal(X, addend));
  PetscCall(VecAXPY(*sum, factor, addend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddMatrix(Mat Y, PetscScalar factor, Mat X, MatStructure structure) {
  PLUGIN_SCOPED_OBJECT Vec exact = NULL;
  Mat_Sumac *sumac, *addend;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(Y, &sumac));
  if (MatIsSumac(X)) PetscCall(MatSumacGetFilled(X, &addend));
  PetscCall(SumExactDiagonals(Y, factor, X, &exact));
  sumac->is_spoiled = true;
  PetscCall(MatIsSumac(X)
                ? AddSumac(Y, factor, X)
                : MatSumacAddAssembled(Y, factor, X,
                                       structure == SAME_NONZERO_PATTERN || structure == SUBSET_NONZERO_PATTERN));
  sumac->is_spoiled = false;
  PetscCall(VecDestroy(&sumac->exact_diagonal));
  sumac->exact_diagonal = exact;
  exact = NULL;
  PetscCall(MatSumacEndChange(Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* AIJ forgets the user's flags as it takes a new pattern. A first assembly, as a duplicate's, would keep them. */
static PetscErrorCode EndSum(Mat Y, MatStructure structure, bool symmetric) {
  if (structure == SAME_NONZERO_PATTERN) return MatSumacInferSymmetry(Y, symmetric);
  Y->num_ass = PetscMax(Y->num_ass, 1);
  return MatSumacAssemble(Y, symmetric);
}

static PetscErrorCode MatAXPY_Sumac(Mat Y, PetscScalar factor, Mat X, MatStructure structure) {
  const bool symmetric = MatSumacIsInferredSymmetric(Y) && X->symmetric == PETSC_BOOL3_TRUE;

  PetscFunctionBegin;
  if (MatIsSumac(X) && !HasRoom(MatSumacGetData(Y), MatSumacGetData(X))) {
    PetscCall(MatSumacFallBack(Y, "it is a sum of more than 8 fills"));
    PetscCall(MatAXPY(Y, factor, X, structure));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(AddMatrix(Y, factor, X, structure));
  PetscCall(EndSum(Y, structure, symmetric));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCopy_Sumac(Mat A, Mat B, MatStructure structure) {
  const bool symmetric = MatSumacIsInferredSymmetric(A);
  MAT_SUMAC_EXPOSURE(exposure);

  PetscFunctionBegin;
  if (!MatIsSumac(B)) {
    PetscLogDouble counts[2] = {0, 0};

    PetscCall(ExposureBegin(A, NULL, false, &exposure));
    /* The entries may lack zeros that AIJ would have, as on a GPU. */
    for (int i = 0; i < 2 && structure == SAME_NONZERO_PATTERN && B->ops->getinfo; i++)
      PetscCall(CountEntries(i ? B : A, &counts[i]));
    PetscCall(MatCopy(A, B, counts[0] == counts[1] ? structure : DIFFERENT_NONZERO_PATTERN));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  OutdateEntries(B);
  PetscCall(MatSumacZero(B));
  PetscCall(AddMatrix(B, 1, A, structure));
  PetscCall(EndSum(B, structure, symmetric));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDuplicate_Sumac(Mat A, MatDuplicateOption option, Mat *B) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  PLUGIN_SCOPED_OBJECT Mat created = NULL;

  PetscFunctionBegin;
  PetscCall(MatSumacCreateBeside(A, (PetscInt[]){[SIDE_X] = A->cmap->n, [SIDE_Y] = A->rmap->n}, (PetscInt[]){1, 1},
                                 &created));
  PetscCall(MatSetLayouts(created, A->rmap, A->cmap));
  Mat_Sumac *duplicate = MatSumacGetData(created);
  PetscCall(MatSumacSetPattern(created, sumac->pattern));
  PetscCall(MatSumacInject(created, SIDE_Y, NULL, sumac->kept_rows, &duplicate->kept_rows));
  PluginCallAgreed(PetscObjectComm((PetscObject)A), LogCopyOptions(&sumac->log, &duplicate->log));
  if (option == MAT_COPY_VALUES) {
    PetscCall(AddMatrix(created, 1, A, SAME_NONZERO_PATTERN));
    PetscCall(MatSumacInferSymmetry(created, MatSumacIsInferredSymmetric(A)));
  } else if (sumac->assembled && !sumac->assembled_is_within) {
    PetscCall(MatSumacAddAssembled(created, 1, sumac->assembled, false));
    PetscCall(MatSumacZero(created));
  }
  *B = created;
  created = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatZeroEntries_Sumac(Mat A) {
  PetscFunctionBegin;
  PetscCall(MatSumacZero(A));
  PetscCall(MatSumacEndChange(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetSumOperations(Mat A) {
  A->ops->zeroentries = A->ops->imaginarypart = MatZeroEntries_Sumac;
  A->ops->axpy = MatAXPY_Sumac;
  A->ops->copy = MatCopy_Sumac;
  A->ops->duplicate = MatDuplicate_Sumac;
  return PETSC_SUCCESS;
}
