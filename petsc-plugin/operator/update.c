/* Keeps a form's operator up to date: with new values always, and with a new structure when that has changed. */
#include "operator/operator.h"

static PetscErrorCode BuildOperator(const Form *form, FormUse use, const PluginOptions *options, Operator **op) {
  PLUGIN_SCOPED_BY(FrozenFormDestroy) FrozenForm *frozen = NULL;
  Space *spaces[2] = {NULL, NULL};

  PetscFunctionBegin;
  const PetscErrorCode code = FormFreeze(form, use, options, &frozen, spaces);
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *x = spaces[SIDE_X];
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *y = spaces[SIDE_Y];
  PetscCall(code);
  PetscCall(OperatorCreate(frozen, x, y, op));
  /* Only a matrix has blocks and levels. */
  if (use != FORM_MATRIX) PetscCall(FrozenFormForgetMesh(frozen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillOperator(Operator *op, PetscReal time, bool check) {
  PetscFunctionBegin;
  if (!op->form->has_halos) PetscCall(FrozenFormFill(op->form, time));
  PetscCall(OperatorBindValues(op));
  if (check) PluginCallCore(op->device, SumacOperatorCheck(op->core));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorUpdate(const Form *form, FormUse use, const PluginOptions *options, PetscReal time,
                              SumacAction action, Operator **op) {
  return OperatorUpdateWithStep(form, use, options, time, action, NULL, op);
}

PetscErrorCode OperatorUpdateWithStep(const Form *form, FormUse use, const PluginOptions *options, PetscReal time,
                                      SumacAction action, const OperatorStep *step, Operator **op) {
  MPI_Comm comm = PetscObjectComm((PetscObject)form->dm);
  PLUGIN_SCOPED_BY(OperatorDestroy) Operator *own = *op;
  PetscMPIInt stale;
  uint64_t hash = 0;

  PetscFunctionBegin;
  *op = NULL;
  PetscCall(FormHash(form, options, &hash));
  PetscCall(PluginFindRank(comm, !own || own->form->hash != hash, &stale));
  if (!own || stale >= 0) {
    PetscCall(OperatorDestroy(&own));
    PluginCallLogged(SUMAC_SetUp, BuildOperator(form, use, options, &own));
    own->form->hash = hash;
  }
  if (own->form->has_halos) {
    PluginCallAgreed(comm, FrozenFormFill(own->form, time));
    PetscCall(FrozenFormFetchHalos(own->form));
  }
  /* A new operator is checked by its set-up. */
  PluginCallAgreed(comm, FillOperator(own, time, stale < 0));
  if (step) PetscCall(step->run(own, action, step->context));
  PetscCall(OperatorSetUp(own, action));
  *op = own;
  own = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Operator *matrix, *storing;
  SumacAction action; /* Of the matrix. */
} BothOperators;

static PetscErrorCode ListKernelsOfBoth(SumacKernelList list, void *context) {
  const BothOperators *both = context;

  PetscFunctionBegin;
  PetscCall(OperatorListKernels(both->matrix, both->action, list));
  PetscCall(OperatorListKernels(both->storing, SUMAC_PRODUCT, list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompileSideBySide(Operator *storing, SumacAction action, void *both) {
  ((BothOperators *)both)->storing = storing;
  return storing->ready[action] ? PETSC_SUCCESS
                                : PluginCompile(storing->comm, storing->device, ListKernelsOfBoth, both);
}

PetscErrorCode OperatorUpdateBeside(const Form *storing, const PluginOptions *options, PetscReal time, Operator *matrix,
                                    SumacAction action, Operator **op) {
  return OperatorUpdateWithStep(storing, FORM_STORING, options, time, SUMAC_PRODUCT,
                                &(OperatorStep){CompileSideBySide, &(BothOperators){matrix, NULL, action}}, op);
}

static PetscErrorCode ReleaseAttachedOperator(CompatContents contents) {
  Operator **op = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(OperatorDestroy(op));
  PetscCall(PetscFree(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorGetAttached(PetscObject object, const char key[], Operator ***op) {
  PetscFunctionBegin;
  PetscCall(PluginGetAttached(object, key, (void **)op));
  if (*op) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, op));
  PetscCall(PluginAttach(object, key, *op, ReleaseAttachedOperator));
  PetscFunctionReturn(PETSC_SUCCESS);
}
