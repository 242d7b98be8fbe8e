/* The default preconditioner. Where PETSc has picked its own, and nobody touches that, `sumac` stands in for it at the
 * set-up. PETSc's comes back for good if the matrix does not suit, or as soon as the program shows that it counts on
 * it.
 */
#include "intercept/intercept.h"
#include "pc/pc.h"

#include <petsc/private/kspimpl.h>
#include <petsc/private/pcimpl.h>
#include <unwind.h>

/* The calls by which a program shows that, with their parameters and arguments after the PC. */
// clang-format off
#define METHODS(X)                                                                                                     \
  X(PCBJacobiGetSubKSP, (, PetscInt *count, PetscInt *first, KSP **ksps), (, count, first, ksps))                      \
  X(PCBJacobiGetLocalBlocks, (, PetscInt *count, const PetscInt **sizes), (, count, sizes))                            \
  X(PCBJacobiGetTotalBlocks, (, PetscInt *count, const PetscInt **sizes), (, count, sizes))                            \
  X(PCBJacobiSetLocalBlocks, (, PetscInt count, const PetscInt *sizes), (, count, sizes))                              \
  X(PCBJacobiSetTotalBlocks, (, PetscInt count, const PetscInt *sizes), (, count, sizes))                              \
  X(PCFactorSetDropTolerance, (, PetscReal drop, PetscReal pivot, PetscInt count), (, drop, pivot, count))             \
  X(PCFactorReorderForNonzeroDiagonal, (, PetscReal value), (, value))                                                 \
  X(PCFactorSetAllowDiagonalFill, (, PetscBool value), (, value))                                                      \
  X(PCFactorSetFill, (, PetscReal value), (, value))                                                                   \
  X(PCFactorSetLevels, (, PetscInt value), (, value))                                                                  \
  X(PCFactorSetMatOrderingType, (, MatOrderingType value), (, value))                                                  \
  X(PCFactorSetMatSolverType, (, MatSolverType value), (, value))                                                      \
  X(PCFactorSetShiftAmount, (, PetscReal value), (, value))                                                            \
  X(PCFactorSetShiftType, (, MatFactorShiftType value), (, value))                                                     \
  X(PCFactorSetUpMatSolverType, (), ())                                                                                \
  X(PCFactorSetUseInPlace, (, PetscBool value), (, value))                                                             \
  X(PCFactorSetZeroPivot, (, PetscReal value), (, value))
// clang-format on
#define UNWRAP(...) __VA_ARGS__
#define NUMBER_METHOD(name, parameters, arguments) METHOD_##name,
enum { METHODS(NUMBER_METHOD) NUM_METHODS };

typedef void Function(void);

typedef struct {
  const char *type; /* PETSc's choice, with its operations and methods. */
  struct _PCOps ops;
  Function *methods[NUM_METHODS];
  bool stands_in;
} Default;

static const char *const types[] = {PCBJACOBI, PCICC, PCILU};
static const char data_key[] = "SumacDefault";
static PetscFunctionList constructors;

static PetscErrorCode GetDefault(PC pc, Default **d) {
  return PluginGetAttached((PetscObject)pc, data_key, (void **)d);
}

static PetscErrorCode ComposeMethods(PC pc, const Default *d, bool are_watched);

/* Gives the PC back to PETSc's type, set up if it was. */
static PetscErrorCode GiveBack(PC pc) {
  const bool was_set_up = pc->setupcalled;
  Default *d;

  PetscFunctionBegin;
  PetscCall(GetDefault(pc, &d));
  if (!d->stands_in) {
    *pc->ops = d->ops;
    PetscFunctionReturn(ComposeMethods(pc, d, false));
  }
  d->stands_in = false;
  PetscCall(PCSetType(pc, d->type));
  if (was_set_up) PetscCall(PCSetUp(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define DEFINE_METHOD(name, parameters, arguments)                                                                     \
  static PetscErrorCode name##_Default(PC pc UNWRAP parameters) {                                                      \
    PetscFunctionBegin;                                                                                                \
    PetscCall(GiveBack(pc));                                                                                           \
    PetscUseMethod(pc, #name "_C", (PC UNWRAP parameters), (pc UNWRAP arguments));                                     \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  }
METHODS(DEFINE_METHOD)

#define LIST_METHOD(name, parameters, arguments) {#name "_C", (Function *)name##_Default},
static const struct {
  const char *name;
  Function *watcher;
} methods[] = {METHODS(LIST_METHOD)};

static PetscErrorCode ComposeMethods(PC pc, const Default *d, bool are_watched) {
  PetscFunctionBegin;
  for (int m = 0; m < NUM_METHODS; m++)
    if (d->methods[m])
      PetscCall(PetscObjectComposeFunction((PetscObject)pc, methods[m].name,
                                           are_watched ? methods[m].watcher : d->methods[m]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCGetFactoredMatrix_Default(PC pc, Mat *F) {
  PetscFunctionBegin;
  PetscCall(GiveBack(pc));
  PetscCall(PCFactorGetMatrix(pc, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With `preonly` the preconditioner is the solver, and a factorization may be exact. Multigrid has no two halves. */
static PetscErrorCode PCPreSolve_Default(PC pc, KSP ksp, Vec b, Vec x) {
  PetscBool is_alone;

  PetscFunctionBegin;
  (void)b, (void)x;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)ksp, &is_alone, KSPPREONLY, "none", ""));
  if (!is_alone && ksp->pc_side != PC_SYMMETRIC) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GiveBack(pc));
  PetscCall(PCSetUpOnBlocks(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StandIn(PC pc, Default *d) {
  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCSUMAC));
  if (pc->setfromoptionscalled) PetscCall(PCSetFromOptions(pc));
  d->stands_in = true;
  pc->ops->presolve = PCPreSolve_Default;
  if (d->ops.getfactoredmatrix) pc->ops->getfactoredmatrix = PCGetFactoredMatrix_Default;
  PetscCall(ComposeMethods(pc, d, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PCSetUp_Default(PC pc) {
  bool suits = MatIsSumac(pc->pmat) && !pc->modifysubmatrices;
  Default *d;

  PetscFunctionBegin;
  PetscCall(GetDefault(pc, &d));
  if (suits && !d->stands_in) {
    PetscCall(StandIn(pc, d));
    pc->ops->setup = PCSetUp_Default;
  }
  if (suits) PetscCall(PCSumacSetUpIfSuited(pc, &suits));
  if (suits) PetscFunctionReturn(PETSC_SUCCESS);
  pc->setupcalled = 0;
  pc->flag = DIFFERENT_NONZERO_PATTERN;
  PetscCall(GiveBack(pc));
  PetscUseTypeMethod(pc, setup);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ChoosesPreconditioner(const char name[], const void *unused) {
  (void)unused;
  return (PluginSkipStart(name, "pc_") && !PluginSkipStart(name, "pc_sumac_")) || PluginSkipStart(name, "sub_");
}

static PetscErrorCode Watch(PC pc, Default *d);

/* PETSc's own calls of the methods are no choice. */
static PetscErrorCode PCSetFromOptions_Default(PC pc, CompatOptionItems PetscOptionsObject) {
  Default *d;

  PetscFunctionBegin;
  PetscCall(GetDefault(pc, &d));
  PetscCall(GiveBack(pc));
  PetscUseTypeMethod(pc, setfromoptions, PetscOptionsObject);
  PetscCall(Watch(pc, d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It does nothing where an option shows a choice. */
static PetscErrorCode Watch(PC pc, Default *d) {
  PetscObject object = (PetscObject)pc;
  char found[2];

  PetscFunctionBegin;
  PetscCall(PluginFindOption(object->options, object->prefix, ChoosesPreconditioner, NULL, found, sizeof found));
  if (*found) PetscFunctionReturn(PETSC_SUCCESS);
  d->ops = *pc->ops;
  pc->ops->setup = PCSetUp_Default;
  pc->ops->setfromoptions = PCSetFromOptions_Default;
  if (d->ops.getfactoredmatrix) pc->ops->getfactoredmatrix = PCGetFactoredMatrix_Default;
  for (int m = 0; m < NUM_METHODS; m++)
    PetscCall(PetscObjectQueryFunction((PetscObject)pc, methods[m].name, &d->methods[m]));
  PetscCall(ComposeMethods(pc, d, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  int depth;
  bool is_default;
} Walk;

/* The first frame is the constructor's. A compiler may have put PCSetType() inside its caller. */
static _Unwind_Reason_Code VisitFrame(struct _Unwind_Context *context, void *data) {
  const uintptr_t function = _Unwind_GetRegionStart(context);
  Walk *walk = data;

  walk->is_default = function == (uintptr_t)PCSetFromOptions || function == (uintptr_t)PCSetUp;
  return walk->depth++ == 0 || function == (uintptr_t)PCSetType ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* PETSc keeps no record of whether it chose a type itself, so only the caller of PCSetType() tells. */
static PetscErrorCode PCCreate_Default(PC pc) {
  PetscErrorCode (*construct)(PC);
  Walk walk = {0};
  Default *d;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(constructors, ((PetscObject)pc)->type_name, &construct));
  PetscCall(construct(pc));
  (void)_Unwind_Backtrace(VisitFrame, &walk);
  if (!walk.is_default) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, &d));
  PetscCall(PluginAttach((PetscObject)pc, data_key, d, PluginFreeContents));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++)
    if (strcmp(types[i], ((PetscObject)pc)->type_name) == 0) d->type = types[i];
  PetscCall(Watch(pc, d));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetDefaults(void) { return PetscFunctionListDestroy(&constructors); }

PetscErrorCode InterceptDefaultPreconditioner(void) {
  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++)
    PetscCall(InterceptConstructor(types[i], PCCreate_Default, &constructors));
  PetscCall(PetscRegisterFinalize(ForgetDefaults));
  PetscFunctionReturn(PETSC_SUCCESS);
}
