/* A form's integrals. Kernels integrate over each cell, and the cells are then summed in a fixed order. */
#include "evaluate/evaluate.h"

static PetscErrorCode CheckIntegrals(const Form *form, PetscInt count, const PetscScalar values[]) {
  bool has_any = false;

  PetscFunctionBegin;
  PluginCheckPointer(values, "the result");
  for (const Term *term = form->terms; term; term = term->next) {
    for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++) {
      if (a->kind != ARGUMENT_INTEGRAL) continue;
      has_any = true;
      PluginCheck(a->size == count, PETSC_ERR_ARG_SIZ,
                  "the integral of QFunction %s has %d values, but %" PetscInt_FMT " are asked for.", term->name,
                  a->size, count);
    }
  }
  PluginCheck(has_any, PETSC_ERR_ARG_WRONG,
              "no term of the form \"%s\" has an integral. Call DMSumacTermAddIntegral().", form->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `of_cells` is [value][cell]. */
static PetscErrorCode SumOverCells(Operator *op, VecType type, Vec of_cells, PetscInt count, PetscScalar values[]) {
  const PetscInt num_cells = op->y.space->length / count;
  PLUGIN_SCOPED_BY(ArraysDestroy) Arrays arrays = {0};
  SumacDots dots;
  Queue queue;

  PetscFunctionBegin;
  PetscCall(QueueInitialize(op->comm, op->device, type, &queue));
  PetscCall(ArraysCreate(&queue, 2, op->y.space->length, &arrays));
  SumacReal *all = ArraysGet(&arrays, 0), *ones = ArraysGet(&arrays, 1);
  PluginDefer(QueueGetFailure(&queue), AccessCopy(op->device, of_cells, ACCESS_READ, all));
  PetscCall(VecSet(of_cells, 1));
  PluginDefer(QueueGetFailure(&queue), AccessCopy(op->device, of_cells, ACCESS_READ, ones));
  for (PetscInt k = 0; k < count; k++) {
    PetscCall(QueueDot(&queue, num_cells, all + k * num_cells, ones, &dots));
    values[k] = dots.uv;
  }
  PetscCall(QueueCheck(&queue));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacComputeIntegrals(DM dm, const char form[], PetscReal time, Vec U, PetscInt count,
                                       PetscScalar values[]) {
  PLUGIN_SCOPED_OBJECT Vec of_cells = NULL;
  LOCAL_STATE(state);
  Operator *op;
  VecType type;
  char key[64];
  Form *found;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  PluginCallAgreed(PetscObjectComm((PetscObject)dm), CheckIntegrals(found, count, values));
  for (const Term *term = found->terms; term; term = term->next)
    PetscCheck(!TermHasArgument(term, ARGUMENT_INTEGRAL) || !TermHasRate(term), PetscObjectComm((PetscObject)dm),
               PETSC_ERR_ARG_WRONG,
               "sumac: QFunction %s takes a rate, which an integral does not have. Give it as a passive input.",
               term->name);
  if (U) PetscCall(FormCheckVector(found, U, "the state"));
  PetscCall(LocalStateCreate(dm, time, U, &state));
  PetscCall(PetscSNPrintf(key, sizeof key, "SumacIntegrals%lld", (long long)found->id));
  PetscCall(EvaluateGetOperator(found, FORM_INTEGRAL, key, &state, &op));
  PetscCall(DMGetVecType(dm, &type));
  PluginCallAgreed(op->comm, AccessCreateVector(state.u, op->y.space->length, &of_cells));
  PetscCall(OperatorApply(op, SUMAC_PRODUCT, SUMAC_OVERWRITE, state.u, of_cells));
  PetscCall(SumOverCells(op, type, of_cells, count, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
