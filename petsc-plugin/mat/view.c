/* What a sumac matrix says of itself. The formats that describe a matrix need no entries, and all others do. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>
#include <unwind.h>

static PetscErrorCode ViewSummand(Mat A, const Summand *summand, PetscViewer viewer) {
  PetscFunctionBegin;
  PetscCall(SummandViewForm(A, summand, viewer));
  PetscCall(OperatorView(summand->op, viewer));
  if (summand->scale != 1) PetscCall(PetscViewerASCIIPrintf(viewer, "scaled by %g\n", summand->scale));
  if (summand->left) PetscCall(PetscViewerASCIIPrintf(viewer, "with scaled or zeroed rows\n"));
  if (summand->right) PetscCall(PetscViewerASCIIPrintf(viewer, "with scaled or zeroed columns\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewParts(Mat A, PetscViewer viewer) {
  const Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  if (sumac->num_summands == 0)
    PetscCall(PetscViewerASCIIPrintf(viewer, sumac->is_spoiled ? "not filled\n" : "zero\n"));
  for (int k = 0; k < sumac->num_summands; k++) {
    if (k > 0) PetscCall(PetscViewerASCIIPrintf(viewer, "plus\n"));
    PetscCall(ViewSummand(A, &sumac->summands[k], viewer));
  }
  for (const char *line = sumac->notes; line && *line; line = strchr(line, '\n') + 1)
    PetscCall(PetscViewerASCIIPrintf(viewer, "%.*s\n", (int)strcspn(line, "\n"), line));
  if (MatSumacGetAssembled(sumac))
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "plus an assembled %s matrix\n", ((PetscObject)sumac->assembled)->type_name));
  if (sumac->diagonal) PetscCall(PetscViewerASCIIPrintf(viewer, "plus a diagonal\n"));
  for (const Entries *copy = sumac->copies; copy < sumac->copies + NUM_USES; copy++)
    if (copy->matrix)
      PetscCall(PetscViewerASCIIPrintf(viewer, "with an assembled copy, of the type %s\n",
                                       ((PetscObject)copy->matrix)->type_name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_Sumac(Mat A, PetscViewer viewer) {
  MAT_SUMAC_EXPOSURE(exposure);
  PetscBool is_ascii, is_string;
  PetscViewerFormat format;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_ascii));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERSTRING, &is_string));
  PetscCall(PetscViewerGetFormat(viewer, &format));
  if (is_ascii && (format == PETSC_VIEWER_ASCII_INFO || format == PETSC_VIEWER_ASCII_INFO_DETAIL)) {
    PetscCall(ViewParts(A, viewer));
  } else if (!is_string && format != PETSC_VIEWER_ASCII_FACTOR_INFO) {
    PetscCall(ExposureBegin(A, "its entries are viewed", false, &exposure));
    PetscUseTypeMethod(A, view, viewer);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  int depth;
  bool found;
} CallerSearch;

/* The frames are those of this file, MatGetInfo() and its caller. */
static _Unwind_Reason_Code FindMatView(struct _Unwind_Context *frame, void *context) {
  enum { MOST_FRAMES = 4 };
  CallerSearch *search = context;

  search->found = _Unwind_GetRegionStart(frame) == (uintptr_t)MatView;
  return search->found || ++search->depth == MOST_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* MatView() asks this before it describes a matrix, and -ksp_view must not assemble one. Only the call stack tells that
 * question from a program's own, so MatView() is told of the entries that are stored, which may be none. */
static PetscErrorCode MatGetInfo_Sumac(Mat A, MatInfoType scope, MatInfo *info) {
  Mat stored = MatSumacGetCopy(A, FOR_ANY_USE)->matrix;
  MAT_SUMAC_EXPOSURE(exposure);
  CallerSearch search = {0};

  PetscFunctionBegin;
  (void)_Unwind_Backtrace(FindMatView, &search);
  *info = (MatInfo){.block_size = 1};
  if (!search.found) {
    PetscCall(ExposureBegin(A, "MatGetInfo() needs entries", scope == MAT_LOCAL, &exposure));
    PetscUseTypeMethod(A, getinfo, scope, info);
  } else if (stored) {
    PetscCall(MatGetInfo(stored, scope, info));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetBackend(Mat A, const char *backend[]) {
  PetscFunctionBegin;
  PluginCheckObject(A, MAT_CLASSID, "the matrix");
  PluginCheckPointer(backend, "the result");
  *backend = NULL;
  if (MatIsSumac(A) && MatSumacGetData(A)->num_summands > 0)
    *backend = OperatorGetBackend(MatSumacGetData(A)->summands->op);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetViewOperations(Mat A) {
  A->ops->view = MatView_Sumac;
  A->ops->getinfo = MatGetInfo_Sumac;
  return PETSC_SUCCESS;
}
