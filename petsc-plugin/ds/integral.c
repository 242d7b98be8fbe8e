/* What PETSc would integrate, and the calls of the application's functions at one point. */
#include "ds/ds.h"

#define POINT_ARGUMENTS                                                                                                \
  PetscInt, PetscInt, PetscInt, const PetscInt[], const PetscInt[], const PetscScalar[], const PetscScalar[],          \
      const PetscScalar[], const PetscInt[], const PetscInt[], const PetscScalar[], const PetscScalar[],               \
      const PetscScalar[], PetscReal
#define RESULT_ARGUMENTS PetscInt, const PetscScalar[], PetscScalar[]
typedef void ResidualFunction(POINT_ARGUMENTS, const PetscReal x[], RESULT_ARGUMENTS);
typedef void JacobianFunction(POINT_ARGUMENTS, PetscReal shift, const PetscReal x[], RESULT_ARGUMENTS);

/* PETSc takes a field's element for that of all the region's cells. */
static PetscErrorCode GetRule(DM dm, PetscInt field, PlexRule *rule) {
  PlexElement element = {0};
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexGetFE(dm, field, &fe));
  PetscCall(PlexElementCreate(fe, "a field", &element));
  const PlexMesh mesh = {.num_shapes = 1, .shapes = {element.shape}};
  PetscCall(PlexElementDestroy(&element));
  PetscCall(PlexRuleFromField(&mesh, dm, field, 0, rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc evaluates each field at its own points, and takes them all for the same. */
static PetscErrorCode CheckFieldRule(DM dm, PetscInt field, const PlexRule *rule) {
  bool agree = false;
  PlexRule own;

  PetscFunctionBegin;
  PetscCall(GetRule(dm, field, &own));
  PetscCall(PlexRulesAgree(&own, rule, &agree));
  PluginCheck(agree, PETSC_ERR_SUP, "the fields have different quadratures.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeAux(DM dm, const PlexRule *rule, Integral *integral) {
  PetscInt num_regions;
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetAuxiliaryVec(dm, integral->label, integral->value, 0, &integral->aux));
  if (!integral->aux) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetDM(integral->aux, &integral->aux_dm));
  PluginCheck(integral->aux_dm, PETSC_ERR_ARG_WRONG, "the auxiliary vector has no DM.");
  PetscCall(DMGetNumDS(integral->aux_dm, &num_regions));
  PluginCheck(num_regions == 1, PETSC_ERR_SUP, "the auxiliary fields have regions of their own.");
  PetscCall(DMGetDS(integral->aux_dm, &ds));
  PetscCall(PetscDSGetNumFields(ds, &integral->num_aux_fields));
  PetscCall(PetscDSGetComponentOffsets(ds, &integral->aux_offsets));
  PetscCall(PetscDSGetComponentDerivativeOffsets(ds, &integral->aux_gradient_offsets));
  for (PetscInt f = 0; f < integral->num_aux_fields; f++) {
    PetscInt degree;

    PetscCall(PetscDSGetJetDegree(ds, f, &degree));
    PluginCheck(degree <= 1, PETSC_ERR_SUP, "an auxiliary field needs second derivatives.");
    PetscCall(CheckFieldRule(integral->aux_dm, f, rule));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `fields` are the DM's numbers of those of the PetscDS. */
static PetscErrorCode DescribeIntegral(DM dm, IS fields, Integral *integral) {
  const PetscInt *numbers;
  PetscBool is_cohesive;
  PlexRule rule;

  PetscFunctionBegin;
  PetscCall(PetscDSIsCohesive(integral->ds, &is_cohesive));
  PluginCheck(!is_cohesive, PETSC_ERR_SUP, "the mesh has cohesive cells.");
  PetscCall(DMGetCoordinateDim(dm, &integral->dim));
  PetscCall(PetscDSGetNumFields(integral->ds, &integral->num_fields));
  PluginCheck(integral->num_fields > 0 && integral->num_fields <= DS_MAX_FIELDS, PETSC_ERR_SUP,
              "a region has %d fields, and only 1 to %d are supported.", (int)integral->num_fields, DS_MAX_FIELDS);
  if (fields) PetscCall(ISGetIndices(fields, &numbers));
  for (PetscInt f = 0; f < integral->num_fields; f++) integral->fields[f] = fields ? numbers[f] : f;
  if (fields) PetscCall(ISRestoreIndices(fields, &numbers));

  PetscCall(PetscDSSetUp(integral->ds)); /* That may change the fields' quadratures. */
  PetscCall(GetRule(dm, integral->fields[0], &rule));
  for (PetscInt f = 0; f < integral->num_fields; f++) {
    PetscBool is_implicit;
    PetscInt degree;

    PetscCall(CheckFieldRule(dm, integral->fields[f], &rule));
    PetscCall(PetscDSGetImplicit(integral->ds, f, &is_implicit));
    PetscCall(PetscDSGetJetDegree(integral->ds, f, &degree));
    PluginCheck(is_implicit && degree <= 1, PETSC_ERR_SUP, "field %d is explicit, or needs second derivatives.",
                (int)f);
  }
  integral->num_points = PlexRuleCountPoints(&rule, false);
  integral->cell_dim = rule.shape->dim;
  PetscCall(PetscDSGetComponentOffsets(integral->ds, &integral->offsets));
  PetscCall(PetscDSGetComponentDerivativeOffsets(integral->ds, &integral->gradient_offsets));
  PetscCall(PetscDSGetConstants(integral->ds, &integral->num_constants, &integral->constants));
  PetscCall(DescribeAux(dm, &rule, integral));
  PetscCall(CheckRegion(dm, integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own arrays are far longer than a function's results, and applications write past those unawares. So behind
 * the results of all blocks there is as much room as PETSc has for its largest. */
static size_t MeasureResults(const Integral *integral) {
  const size_t dim = (size_t)integral->dim, jets = (size_t)integral->offsets[integral->num_fields] * (1 + dim);
  size_t widest = 0;

  for (PetscInt f = 0; f < integral->num_fields; f++)
    widest = PetscMax(widest, (size_t)(integral->offsets[f + 1] - integral->offsets[f]));
  return 2 * jets * jets + 4 * (size_t)integral->num_points * widest * widest * dim * dim;
}

PetscErrorCode IntegralsCreate(DM dm, Integrals *integrals) {
  PetscInt num_regions;
  PetscBool has_ghosts;
  size_t room = 0;

  PetscFunctionBegin;
  PetscCall(DMHasLabel(dm, "ghost", &has_ghosts));
  PluginCheck(!has_ghosts, PETSC_ERR_SUP, "the mesh has the ghost cells of a finite volume method.");
  PetscCall(DMGetNumDS(dm, &num_regions));
  PetscCall(PetscCalloc1(num_regions, &integrals->at));
  integrals->count = (int)num_regions;
  for (PetscInt r = 0; r < num_regions; r++) {
    Integral *integral = &integrals->at[r];
    IS fields;

    PetscCall(CompatGetRegion(dm, r, &integral->label, &fields, &integral->ds));
    PluginCheck(integral->label || num_regions == 1, PETSC_ERR_SUP, "the DM's regions overlap.");
    integral->value = integral->label ? 1 : 0;
    PetscCall(PetscDSGetWeakForm(integral->ds, &integral->form));
    PetscCall(DescribeIntegral(dm, fields, integral));
    room = PetscMax(room, MeasureResults(integral));
  }
  PetscCall(PetscCalloc1(room, &integrals->results));
  for (PetscInt r = 0; r < num_regions; r++) integrals->at[r].results = integrals->results;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralsDestroy(Integrals *integrals) {
  PetscFunctionBegin;
  for (int i = 0; i < integrals->count; i++) PetscCall(PetscFree(integrals->at[i].calls));
  PetscCall(PetscFree(integrals->results));
  PetscCall(PetscFree(integrals->at));
  integrals->count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralAddTerm(const Integral *integral, Form *form, const char name[], SumacLinearity linearity,
                               Term **term) {
  PetscFunctionBegin;
  PetscCall(FormAddTerm(form, name, linearity, term));
  if (integral->label) PetscCall(TermSelectCells(*term, integral->label, integral->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lists of a weak form, whose types differ between the kinds of function and between PETSc's versions. */
typedef struct {
  PetscInt count[4];
  void (**functions[4])(void);
} Lists;

#define LIST(lists, k) &(lists)->count[k], (void *)&(lists)->functions[k]
#define LISTS(lists) LIST(lists, 0), LIST(lists, 1), LIST(lists, 2), LIST(lists, 3)

static PetscErrorCode GetJacobianFunctions(const Integral *i, bool is_dynamic, int f, int g, Lists *lists) {
  *lists = (Lists){0};
  if (i->part == DS_JACOBIAN && is_dynamic)
    return PetscWeakFormGetDynamicJacobian(i->form, i->label, i->value, f, g, 0, LISTS(lists));
  if (i->part == DS_JACOBIAN) return PetscWeakFormGetJacobian(i->form, i->label, i->value, f, g, 0, LISTS(lists));
  if (is_dynamic) return PETSC_SUCCESS;
  return PetscWeakFormGetJacobianPreconditioner(i->form, i->label, i->value, f, g, 0, LISTS(lists));
}

static PetscErrorCode AddCalls(Integral *integral, const Lists *lists, int k, Call call) {
  PetscFunctionBegin;
  for (PetscInt i = 0; i < lists->count[k]; i++) {
    call.function = lists->functions[k][i];
    if (!call.function) continue;
    PetscCall(PetscRealloc((size_t)(integral->num_calls + 1) * sizeof call, &integral->calls));
    integral->calls[integral->num_calls++] = call;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int FirstJet(const Integral *integral, int field, bool is_gradient) {
  const PetscInt *offsets = integral->offsets;

  return (int)(is_gradient ? offsets[integral->num_fields] + offsets[field] * integral->dim : offsets[field]);
}

/* Walks through g0 to g3 of each pair of fields. With `entries` it gives them their jets, and otherwise it lists the
 * calls of the steady or of the dynamic part. */
static PetscErrorCode WalkBlocks(Integral *integral, bool is_dynamic, Entry entries[]) {
  const PetscInt *offsets = integral->offsets;
  const int num_fields = (int)integral->num_fields;
  int at = 0;

  PetscFunctionBegin;
  for (int block = 0; block < num_fields * num_fields * 4; block++) {
    const int f = block / 4 / num_fields, g = block / 4 % num_fields, k = block % 4;
    const int rows = (int)(offsets[f + 1] - offsets[f]), columns = (int)(offsets[g + 1] - offsets[g]);
    const int test_dim = k & 2 ? (int)integral->dim : 1, trial_dim = k & 1 ? (int)integral->dim : 1;
    Lists steady, dynamic;

    PetscCall(GetJacobianFunctions(integral, false, f, g, &steady));
    PetscCall(GetJacobianFunctions(integral, true, f, g, &dynamic));
    if (steady.count[k] + dynamic.count[k] == 0) continue;
    const int size = rows * columns * test_dim * trial_dim, first = is_dynamic * integral->num_results + at;
    if (!entries)
      PetscCall(AddCalls(integral, is_dynamic ? &dynamic : &steady, k, (Call){NULL, f, g, first, first + size}));
    for (int i = 0; i < size; i++, at++) {
      const int pair = i / (test_dim * trial_dim);

      if (!entries) continue;
      entries[at].is_coupling = f != g || k == 1 || k == 2;
      entries[at].row = FirstJet(integral, f, k & 2) + pair / columns * test_dim + i / trial_dim % test_dim;
      entries[at].column = FirstJet(integral, g, k & 1) + pair % columns * trial_dim + i % trial_dim;
    }
  }
  integral->num_results = at;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewStructure(Integral *integral, Structure *structure) {
  Structure fresh = {0};

  PetscFunctionBegin;
  PetscCall(StructureCreate(integral->num_results, &fresh));
  PetscCall(WalkBlocks(integral, false, fresh.entries));
  bool same = fresh.count == structure->count;
  for (int k = 0; same && k < fresh.count; k++)
    same = fresh.entries[k].row == structure->entries[k].row && fresh.entries[k].column == structure->entries[k].column;
  PetscCall(PetscFree(*(same ? &fresh.entries : &structure->entries)));
  if (same) PetscFunctionReturn(PETSC_SUCCESS);
  *structure = fresh;
  PetscCall(StructureFindDiagonals(structure, FirstJet(integral, (int)integral->num_fields, true)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The results are f0 of all fields, and then f1. */
static PetscErrorCode ListResidualCalls(Integral *integral) {
  const int num_fields = (int)integral->num_fields;

  PetscFunctionBegin;
  for (int block = 0; block < 2 * num_fields; block++) {
    const int f = block % num_fields, k = block / num_fields;
    const Call call = {NULL, f, PETSC_DETERMINE, FirstJet(integral, f, k), FirstJet(integral, f + 1, k)};
    Lists lists;

    PetscCall(PetscWeakFormGetResidual(integral->form, integral->label, integral->value, f, 0, LIST(&lists, 0),
                                       LIST(&lists, 1)));
    PetscCall(AddCalls(integral, &lists, k, call));
  }
  integral->num_results = FirstJet(integral, num_fields, true);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralChooseCalls(Integral *integral, DsPart part, Structure *structure) {
  PetscFunctionBegin;
  integral->part = part;
  integral->structure = structure;
  if (part == DS_RESIDUAL) {
    PetscCall(ListResidualCalls(integral));
  } else {
    PetscCall(WalkBlocks(integral, false, NULL));
    if (integral->shift != 0) PetscCall(WalkBlocks(integral, true, NULL));
    PetscCall(RenewStructure(integral, structure));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The dynamic part has been computed behind the steady one. `place` is the cell and then the point. */
static void RecordJacobian(const Integral *integral, const SumacReal place[2]) {
  Structure *structure = integral->structure;
  const int count = integral->num_results;
  SumacReal *values = integral->results;

  for (int k = 0; k < count && integral->shift != 0; k++) values[k] += integral->shift * values[count + k];
  StructureObserve(structure, values);
  if (!integral->stored || structure->has_grown) return;
  SumacReal *stored =
      integral->stored + (SumacSize)place[0] * structure->num_stored * integral->num_points + (SumacSize)place[1];
  for (int k = 0; k < count; k++) {
    const Entry *entry = &structure->entries[k];

    if (entry->leader == k && entry->varies) stored[(SumacSize)entry->place * integral->num_points] = values[k];
  }
}

void IntegralVisit(void *context, const SumacReal in[], SumacReal out[]) {
  const Integral *i = context;
  const PetscInt size = i->offsets[i->num_fields], aux_size = i->aux ? i->aux_offsets[i->num_aux_fields] : 0;
  const SumacReal *u = in, *grad_u = u + size, *rate = grad_u + size * i->dim, *a = rate + i->has_rates * size;
  const SumacReal *grad_a = a + aux_size, *x = grad_a + aux_size * i->dim, *det = x + i->dim;

#define AT_POINT                                                                                                       \
  i->dim, i->num_fields, i->num_aux_fields, i->offsets, i->gradient_offsets, u, i->has_rates ? rate : NULL, grad_u,    \
      i->aux_offsets, i->aux_gradient_offsets, i->aux ? a : NULL, NULL, i->aux ? grad_a : NULL, i->time
  /* What a function writes past its results lands on later ones, so each are zeroed only when their turn has come. */
  int zeroed = 0;
  for (const Call *call = i->calls; call < i->calls + i->num_calls; call++) {
    SumacReal *result = i->results + call->at;

    while (zeroed < call->end) i->results[zeroed++] = 0;
    CompatSetPointParameters(i->ds, call->test, call->trial, *det * (1 << i->cell_dim));
    if (i->part == DS_RESIDUAL) {
      ((ResidualFunction *)call->function)(AT_POINT, x, i->num_constants, i->constants, result);
    } else {
      ((JacobianFunction *)call->function)(AT_POINT, i->shift, x, i->num_constants, i->constants, result);
    }
  }
  while (zeroed < (i->shift != 0 ? 2 : 1) * i->num_results) i->results[zeroed++] = 0;
  if (i->part == DS_RESIDUAL) {
    memcpy(out, i->results, (size_t)i->num_results * sizeof *out);
  } else {
    RecordJacobian(i, det + 1);
  }
}
