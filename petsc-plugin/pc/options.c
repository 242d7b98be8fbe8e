/* The options of the PC type `sumac`, and the functions that do the same. */
#include "pc/pc.h"

#include <petsc/private/pcimpl.h>

const char *const pc_type_names[] = {"pmg", "assembled", "lor"};
static const char *const smoothers[] = {"auto", "jacobi", "schwarz"}, *const precisions[] = {"auto", "single",
                                                                                             "double"};

static PetscErrorCode Choose(PC pc, PcChoices choices) {
  PetscFunctionBegin;
  if (memcmp(pc->data, &choices, sizeof choices) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscUseTypeMethod(pc, reset);
  pc->setupcalled = 0;
  *(PcChoices *)pc->data = choices;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives NULL for another type. */
static PetscErrorCode FindChoices(PC pc, const PcChoices **choices) {
  PetscBool is_sumac;

  PetscFunctionBegin;
  PluginCheckObject(pc, PC_CLASSID, "the preconditioner");
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCSUMAC, &is_sumac));
  *choices = is_sumac ? pc->data : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSumacSetType(PC pc, PCSumacType type) {
  const PcChoices *now = NULL;

  PetscFunctionBegin;
  PluginCheckEnum(type, PC_SUMAC_LOR, "PCSumacType");
  PetscCall(FindChoices(pc, &now));
  if (now) PetscCall(Choose(pc, (PcChoices){type, now->smoother, now->precision}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSumacGetType(PC pc, PCSumacType *type) {
  const PcChoices *now = NULL;

  PetscFunctionBegin;
  PluginCheckPointer(type, "the result");
  PetscCall(FindChoices(pc, &now));
  PluginCheck(now, PETSC_ERR_ARG_WRONG, "the preconditioner is not of the type sumac.");
  *type = now->type;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSumacSetSmoother(PC pc, PCSumacSmoother smoother) {
  const PcChoices *now = NULL;

  PetscFunctionBegin;
  PluginCheckEnum(smoother, PC_SUMAC_SMOOTHER_SCHWARZ, "PCSumacSmoother");
  PetscCall(FindChoices(pc, &now));
  if (now) PetscCall(Choose(pc, (PcChoices){now->type, smoother, now->precision}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSumacSetPrecision(PC pc, PCSumacPrecision precision) {
  const PcChoices *now = NULL;

  PetscFunctionBegin;
  PluginCheckEnum(precision, PC_SUMAC_PRECISION_DOUBLE, "PCSumacPrecision");
  PetscCall(FindChoices(pc, &now));
  if (now) PetscCall(Choose(pc, (PcChoices){now->type, now->smoother, precision}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetFromOptions_Sumac(PC pc, CompatOptionItems PetscOptionsObject) {
  const PcChoices *now = pc->data;
  PetscInt type = now->type, smoother = now->smoother, precision = now->precision;

  PetscFunctionBegin;
  PetscOptionsHeadBegin(PetscOptionsObject, "Sumac options");
  PetscCall(PetscOptionsEList("-pc_sumac_type",
                              "p-multigrid, or a preconditioner of the assembled or the low-order-refined matrix",
                              "PCSumacSetType", pc_type_names, PC_SUMAC_LOR + 1, pc_type_names[type], &type, NULL));
  PetscCall(PetscOptionsEList("-pc_sumac_smoother", "Of p-multigrid; auto takes schwarz on stretched or skewed cells",
                              "PCSumacSetSmoother", smoothers, PC_SUMAC_SMOOTHER_SCHWARZ + 1, smoothers[smoother],
                              &smoother, NULL));
  PetscCall(PetscOptionsEList(
      "-pc_sumac_precision", "Of the levels' products; auto takes single where that is faster and costs no iterations",
      "PCSumacSetPrecision", precisions, PC_SUMAC_PRECISION_DOUBLE + 1, precisions[precision], &precision, NULL));
  PetscOptionsHeadEnd();
  PetscCall(Choose(pc, (PcChoices){(PCSumacType)type, (PCSumacSmoother)smoother, (PCSumacPrecision)precision}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
