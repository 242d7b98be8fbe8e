/* The application's functions in a weak form, and their calls at one point. */
#include "ds/integral.h"

#include <sumac/private/trace.h>

/* The lists of a weak form, whose types differ between the kinds of function and between PETSc's versions. */
typedef struct {
  PetscInt count[4];
  void (**functions[4])(void);
} Lists;

#define LIST(lists, k) &(lists)->count[k], (void *)&(lists)->functions[k]
#define LISTS(lists) LIST(lists, 0), LIST(lists, 1), LIST(lists, 2), LIST(lists, 3)

static PetscErrorCode GetMatrixFunctions(const Integral *i, DsPart part, int f, int g, Lists *lists) {
  const bool on_faces = IntegralIsOnFaces(i);

  *lists = (Lists){0};
  if (on_faces && f != i->tested) return PETSC_SUCCESS;
  if (part == DS_DYNAMIC)
    return on_faces || i->part != DS_JACOBIAN || !i->state->rate
               ? PETSC_SUCCESS
               : PetscWeakFormGetDynamicJacobian(i->form, i->label, i->value, f, g, 0, LISTS(lists));
  if (on_faces)
    return (part == DS_JACOBIAN ? PetscWeakFormGetBdJacobian : PetscWeakFormGetBdJacobianPreconditioner)(
        i->form, i->label, i->value, f, g, 0, LISTS(lists));
  return (part == DS_JACOBIAN ? PetscWeakFormGetJacobian : PetscWeakFormGetJacobianPreconditioner)(
      i->form, i->label, i->value, f, g, 0, LISTS(lists));
}

/* PETSc keeps the right-hand side of TS under a key of its own, and takes it only for the fields that are explicit. */
static PetscErrorCode GetResidualFunctions(const Integral *i, int f, Lists *lists) {
  enum { RIGHT_HAND_SIDE = 100 };
  PetscBool is_implicit;

  PetscFunctionBegin;
  *lists = (Lists){0};
  PetscCall(PetscDSGetImplicit(i->ds, f, &is_implicit));
  if (IntegralIsOnFaces(i) && f == i->tested)
    PetscCall(PetscWeakFormGetBdResidual(i->form, i->label, i->value, f, 0, LIST(lists, 0), LIST(lists, 1)));
  if (!IntegralIsOnFaces(i) && !is_implicit == i->state->is_explicit)
    PetscCall(PetscWeakFormGetResidual(i->form, i->label, i->value, f, is_implicit ? 0 : RIGHT_HAND_SIDE,
                                       LIST(lists, 0), LIST(lists, 1)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCalls(Integral *integral, const Lists *lists, Call call) {
  PetscFunctionBegin;
  for (PetscInt i = 0; i < lists->count[call.order]; i++) {
    call.function = lists->functions[call.order][i];
    if (!call.function) continue;
    PetscCall(PetscRealloc((size_t)(integral->num_calls + 1) * sizeof call, &integral->calls));
    integral->calls[integral->num_calls++] = call;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One of g0 to g3 of a pair of fields, whose entries are [test component][trial component][test axis][trial axis]. */
typedef struct {
  int test, trial, order;
  int columns, test_dim, trial_dim, size; /* The size is 0 if there is no function. */
  Lists steady, dynamic;
} Block;

static int CountBlocks(const Integral *integral) { return (int)(4 * integral->num_fields * integral->num_fields); }

static PetscErrorCode GetBlock(const Integral *integral, int number, Block *b) {
  const int num_fields = (int)integral->num_fields, dim = (int)integral->dim, k = number % 4;
  const PetscInt *offsets = integral->offsets;

  PetscFunctionBegin;
  *b = (Block){.test = number / 4 / num_fields, .trial = number / 4 % num_fields, .order = k};
  PetscCall(GetMatrixFunctions(integral, integral->part, b->test, b->trial, &b->steady));
  PetscCall(GetMatrixFunctions(integral, DS_DYNAMIC, b->test, b->trial, &b->dynamic));
  b->columns = (int)(offsets[b->trial + 1] - offsets[b->trial]);
  b->test_dim = k & 2 ? dim : 1;
  b->trial_dim = k & 1 ? dim : 1;
  if (b->steady.count[k] + b->dynamic.count[k] > 0)
    b->size = (int)(offsets[b->test + 1] - offsets[b->test]) * b->columns * b->test_dim * b->trial_dim;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListMatrixCalls(Integral *integral, DsPart part) {
  Block b;

  PetscFunctionBegin;
  for (int number = 0; number < CountBlocks(integral); number++) {
    const int at = integral->num_results;

    PetscCall(GetBlock(integral, number, &b));
    PetscCall(AddCalls(integral, part == DS_DYNAMIC ? &b.dynamic : &b.steady,
                       (Call){NULL, part, b.order, b.test, b.trial, at, at + b.size, false}));
    integral->num_results += b.size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralListEntries(const Integral *integral, EntryPlace places[]) {
  const int num_fields = (int)integral->num_fields;
  Block b;

  PetscFunctionBegin;
  for (int number = 0; number < CountBlocks(integral); number++) {
    PetscCall(GetBlock(integral, number, &b));
    const int first_row = IntegralFirstJet(integral, b.test + b.order / 2 * num_fields);
    const int first_column = IntegralFirstJet(integral, b.trial + b.order % 2 * num_fields);
    for (int i = 0; i < b.size; i++) {
      const int pair = i / (b.test_dim * b.trial_dim);

      *places++ = (EntryPlace){.row = first_row + pair / b.columns * b.test_dim + i / b.trial_dim % b.test_dim,
                               .column = first_column + pair % b.columns * b.trial_dim + i % b.trial_dim,
                               .is_coupling = b.test != b.trial || b.order == 1 || b.order == 2};
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListResidualCalls(Integral *integral) {
  const int num_fields = (int)integral->num_fields, at = integral->num_results;

  PetscFunctionBegin;
  for (int group = 0; group < 2 * num_fields; group++) {
    const Call call = {.part = DS_RESIDUAL,
                       .order = group / num_fields,
                       .test = group % num_fields,
                       .trial = PETSC_DETERMINE,
                       .at = at + IntegralFirstJet(integral, group),
                       .end = at + IntegralFirstJet(integral, group + 1)};
    Lists lists;

    PetscCall(GetResidualFunctions(integral, call.test, &lists));
    PetscCall(AddCalls(integral, &lists, call));
  }
  integral->num_results += IntegralCountJets(integral);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralListCalls(Integral *integral) {
  PetscBool has_jacobian = PETSC_TRUE;

  PetscFunctionBegin;
  integral->num_results = integral->num_entries = 0;
  if (integral->part != DS_RESIDUAL) {
    PetscCall(ListMatrixCalls(integral, integral->part));
    integral->num_entries = integral->num_results;
    PetscCall(ListMatrixCalls(integral, DS_DYNAMIC));
  }
  if (integral->part == DS_JACOBIAN) PetscCall(PetscDSHasJacobian(integral->ds, &has_jacobian));
  integral->has_jacobian = has_jacobian || integral->num_calls > 0;
  integral->derives = integral->part == DS_JACOBIAN && integral->wanted->part == DS_JACOBIAN &&
                      (integral->wanted->derives || !integral->has_jacobian);
  if (integral->part == DS_RESIDUAL || integral->derives || integral->num_calls > 0)
    PetscCall(ListResidualCalls(integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define POINT_TYPES                                                                                                    \
  PetscInt, PetscInt, PetscInt, const PetscInt[], const PetscInt[], const PetscScalar[], const PetscScalar[],          \
      const PetscScalar[], const PetscInt[], const PetscInt[], const PetscScalar[], const PetscScalar[],               \
      const PetscScalar[], PetscReal
#define RESULT_TYPES PetscInt, const PetscScalar[], PetscScalar[]
typedef void CellResidualFn(POINT_TYPES, const PetscReal x[], RESULT_TYPES);
typedef void CellJacobianFn(POINT_TYPES, PetscReal shift, const PetscReal x[], RESULT_TYPES);
typedef void FaceResidualFn(POINT_TYPES, const PetscReal x[], const PetscReal normal[], RESULT_TYPES);
typedef void FaceJacobianFn(POINT_TYPES, PetscReal shift, const PetscReal x[], const PetscReal normal[], RESULT_TYPES);

void IntegralCall(const Integral *i, const Call *call, const SumacReal point[]) {
  const PointLayout *at = &i->layout;
  const SumacReal *x = point + at->position, *normal = point + at->normal;
  const State *state = i->state;

#define POINT                                                                                                          \
  i->dim, i->num_fields, i->num_aux_fields, i->offsets, i->gradient_offsets, point,                                    \
      state->rate ? point + at->rate : NULL, point + at->gradient, i->aux_offsets, i->aux_gradient_offsets,            \
      i->aux ? point + at->aux : NULL, NULL, i->aux ? point + at->aux_gradient : NULL, state->time
#define RESULT i->num_constants, i->constants, i->results + call->at
  CompatSetPointParameters(i->ds, call->test, call->trial, point[at->determinant] * (1 << i->cell_dim));
  if (IntegralIsOnFaces(i)) {
    if (call->part == DS_RESIDUAL) ((FaceResidualFn *)call->function)(POINT, x, normal, RESULT);
    if (call->part != DS_RESIDUAL) ((FaceJacobianFn *)call->function)(POINT, state->shift, x, normal, RESULT);
  } else {
    if (call->part == DS_RESIDUAL) ((CellResidualFn *)call->function)(POINT, x, RESULT);
    if (call->part != DS_RESIDUAL) ((CellJacobianFn *)call->function)(POINT, state->shift, x, RESULT);
  }
}

PetscErrorCode IntegralNameCall(const Integral *integral, const Call *call, size_t size, char name[]) {
  static const char *const kinds[DS_DYNAMIC + 1] = {"f", "g", "preconditioner g", "dynamic g"};
  char function[128], fields[64], place[64] = "";

  PetscFunctionBegin;
  SumacTraceGetName(call->function, sizeof function, function);
  if (call->part == DS_RESIDUAL) {
    PetscCall(PetscSNPrintf(fields, sizeof fields, "field %d", (int)integral->fields[call->test]));
  } else {
    PetscCall(PetscSNPrintf(fields, sizeof fields, "fields %d and %d", (int)integral->fields[call->test],
                            (int)integral->fields[call->trial]));
  }
  if (IntegralIsOnFaces(integral))
    PetscCall(PetscSNPrintf(place, sizeof place, " on boundary %d", (int)integral->boundary));
  PetscCall(PetscSNPrintf(name, size, "%s%d of %s%s (%s)", kinds[call->part], call->order, fields, place, function));
  PetscFunctionReturn(PETSC_SUCCESS);
}
