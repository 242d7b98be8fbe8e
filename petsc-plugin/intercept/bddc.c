/* BDDC takes only MATIS, and looks inside it at each application too. So for the length of each of its routines, a copy
 * of that type stands in the place of a sumac matrix. */
#include "intercept/intercept.h"
#include "mat/mat.h"

#include <petsc/private/pcimpl.h>

static const char data_key[] = "SumacBddc";
static PetscFunctionList constructor;

typedef struct {
  struct _PCOps own; /* PETSc's. */
  Mat copy;          /* Or NULL. */
} Bddc;

/* The preconditioner's matrices, while the copy has their places. */
typedef struct {
  PC pc;
  Mat mat, pmat;
} Substitution;

static void SubstitutionEnd(Substitution *substitution) {
  substitution->pc->mat = substitution->mat;
  substitution->pc->pmat = substitution->pmat;
}

static Substitution SubstitutionBegin(PC pc, Mat copy) {
  const Substitution substitution = {pc, pc->mat, pc->pmat};

  if (copy && pc->mat == pc->pmat) pc->mat = copy;
  if (copy) pc->pmat = copy;
  return substitution;
}

#define WRAP(slot, parameters, ...)                                                                                    \
  static PetscErrorCode slot##_WithCopy parameters {                                                                   \
    Bddc *bddc;                                                                                                        \
                                                                                                                       \
    PetscFunctionBegin;                                                                                                \
    PetscCall(PluginGetAttached((PetscObject)pc, data_key, (void **)&bddc));                                           \
    __attribute__((cleanup(SubstitutionEnd), unused)) Substitution substitution = SubstitutionBegin(pc, bddc->copy);   \
    PetscCall(bddc->own.slot(__VA_ARGS__));                                                                            \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  }

WRAP(setup, (PC pc), pc)
WRAP(apply, (PC pc, Vec x, Vec y), pc, x, y)
WRAP(applytranspose, (PC pc, Vec x, Vec y), pc, x, y)
WRAP(presolve, (PC pc, KSP ksp, Vec b, Vec x), pc, ksp, b, x)
WRAP(postsolve, (PC pc, KSP ksp, Vec b, Vec x), pc, ksp, b, x)
WRAP(view, (PC pc, PetscViewer viewer), pc, viewer)

static PetscErrorCode PCSetUp_Bddc(PC pc) {
  Bddc *bddc;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)pc, data_key, (void **)&bddc));
  if (bddc->copy) pc->flag = DIFFERENT_NONZERO_PATTERN;
  PetscCall(MatDestroy(&bddc->copy));
  if (MatIsSumac(pc->pmat)) {
    PetscCheck(MatSumacHasSubdomains(pc->pmat), PetscObjectComm((PetscObject)pc), PETSC_ERR_SUP,
               "sumac: bddc needs the matrices of each rank's own cells, but this matrix has an assembled summand, "
               "particles, or terms of several DMs.");
    PetscCall(MatSumacAnnounce(pc->pmat, "a copy of the matrix is assembled on each rank's cells",
                               "the preconditioner bddc needs entries"));
    PetscCall(MatSumacConvertToSubdomains(pc->pmat, &bddc->copy));
  }
  PetscCall(setup_WithCopy(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyBddc(CompatContents contents) {
  PetscFunctionBegin;
  PetscCall(MatDestroy(&((Bddc *)CompatContentsPointer(contents))->copy));
  PetscCall(PluginFreeContents(contents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCCreate_Bddc(PC pc) {
  PetscErrorCode (*construct)(PC);
  Bddc *bddc;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(constructor, PCBDDC, &construct));
  PetscCall(construct(pc));
  PetscCall(PluginCallocSmall(1, &bddc));
  PetscCall(PluginAttach((PetscObject)pc, data_key, bddc, DestroyBddc));
  bddc->own = *pc->ops;
  pc->ops->setup = PCSetUp_Bddc;
  pc->ops->apply = apply_WithCopy;
  pc->ops->applytranspose = applytranspose_WithCopy;
  pc->ops->presolve = presolve_WithCopy;
  pc->ops->postsolve = postsolve_WithCopy;
  pc->ops->view = view_WithCopy;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetBddc(void) { return PetscFunctionListDestroy(&constructor); }

PetscErrorCode InterceptBddc(void) {
  PetscFunctionBegin;
  PetscCall(InterceptConstructor(PCBDDC, PCCreate_Bddc, &constructor));
  PetscCall(PetscRegisterFinalize(ForgetBddc));
  PetscFunctionReturn(PETSC_SUCCESS);
}
