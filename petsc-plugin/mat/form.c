/* Whether a summand's products are matrix-free or by assembled entries. The choice depends on the options, the terms
 * and the partition, and never on a timing, so every run makes the same. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

typedef struct {
  bool is_assembled;
  const char *reason; /* It follows "since". NULL where the predicted times decide. */
} Choice;

static PetscErrorCode ChooseForm(Mat A, const Summand *summand, Choice *choice) {
  const PluginOptions *options = &MatSumacGetData(A)->options;
  const SumacProductTimes *times = &summand->op->entries.times;

  PetscFunctionBegin;
  if (!summand->values || summand->follows_refills) {
    *choice = (Choice){false, "it is part of a preconditioner"};
  } else if (!OperatorTakesEntries(summand->op)) {
    *choice = (Choice){false, "its particles may move"};
  } else if (options->assembly != MAT_SUMAC_ASSEMBLY_AUTO) {
    *choice = (Choice){options->assembly == MAT_SUMAC_ASSEMBLY_FULL, "-mat_sumac_assembly says so"};
  } else if (options->strict) {
    *choice = (Choice){false, "-mat_sumac_strict is given"};
  } else {
    PetscCall(OperatorPredictTimes(summand->op));
    *choice = (Choice){times->matrix_free > times->assembled, NULL};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SummandGetEntries(Mat A, Summand *summand, SumacAction action, SumacSparse *entries) {
  Choice choice = {0};

  PetscFunctionBegin;
  if (action == SUMAC_PRODUCT || (action == SUMAC_TRANSPOSE && summand->op->symmetric))
    PetscCall(ChooseForm(A, summand, &choice));
  if (choice.is_assembled && !summand->entries)
    PetscCall(OperatorGetEntries(summand->op, summand->values, &summand->entries));
  *entries = choice.is_assembled ? summand->entries : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's products on a GPU need not repeat bit for bit, so only a copy on the host serves, for kernels on the host. */
static PetscErrorCode CopyServesProducts(Mat A, bool *serves) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  Choice choice = {0};

  PetscFunctionBegin;
  *serves = sumac->num_summands > 0 && sumac->copies[FOR_ANY_USE].matrix && PluginIsPlainVecType(A->defaultvectype) &&
            !A->factortype;
  for (int k = 0; *serves && k < sumac->num_summands; k++) {
    PetscCall(ChooseForm(A, &sumac->summands[k], &choice));
    *serves = choice.is_assembled && !sumac->summands[k].op->device->is_gpu;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetMultipliedCopy(Mat A, SumacAction action, Mat *copy) {
  bool serves = false;

  PetscFunctionBegin;
  if (action != SUMAC_DIAGONAL) PetscCall(CopyServesProducts(A, &serves));
  if (serves) PetscCall(MatSumacUpdateEntries(A, FOR_ANY_USE, NULL, false));
  *copy = serves ? MatSumacGetCopy(A, FOR_ANY_USE)->matrix : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacDropRedundantEntries(Mat A) {
  Mat_Sumac *sumac = MatSumacGetData(A);
  bool serves;

  PetscFunctionBegin;
  PetscCall(CopyServesProducts(A, &serves));
  for (Summand *summand = sumac->summands; serves && summand < sumac->summands + sumac->num_summands; summand++) {
    SumacSparseDestroy(&summand->entries);
    OperatorDropEntries(summand->op);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SummandViewForm(Mat A, const Summand *summand, PetscViewer viewer) {
  const SumacProductTimes *times = &summand->op->entries.times;
  char reason[128];
  Choice choice = {0};
  bool by_copy;

  PetscFunctionBegin;
  PetscCall(ChooseForm(A, summand, &choice));
  PetscCall(CopyServesProducts(A, &by_copy));
  PetscCall(PetscSNPrintf(reason, sizeof reason,
                          "assembled ones are predicted to take %.2f of the time of matrix-free ones",
                          times->assembled / fmax(times->matrix_free, 1)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "products: %s, since %s\n",
                                   by_copy               ? "by the assembled copy"
                                   : choice.is_assembled ? "assembled"
                                                         : "matrix-free",
                                   choice.reason ? choice.reason : reason));
  PetscFunctionReturn(PETSC_SUCCESS);
}
