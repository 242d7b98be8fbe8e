/* The regions and boundaries that PETSc would integrate over. */
#include "ds/integral.h"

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

PetscErrorCode IntegralCheckAux(const Integral *integral) {
  PetscInt num_regions;
  PlexRule rule;
  PetscDS ds;

  PetscFunctionBegin;
  if (!integral->aux) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetNumDS(integral->aux_dm, &num_regions));
  PluginCheck(num_regions == 1, PETSC_ERR_SUP, "the auxiliary fields have regions of their own.");
  PetscCall(GetRule(integral->state->dm, integral->fields[0], &rule));
  PetscCall(DMGetDS(integral->aux_dm, &ds));
  for (PetscInt f = 0; f < integral->num_aux_fields; f++) {
    PetscInt degree;

    PetscCall(PetscDSGetJetDegree(ds, f, &degree));
    PluginCheck(degree <= 1, PETSC_ERR_SUP, "an auxiliary field needs second derivatives.");
    PetscCall(CheckFieldRule(integral->aux_dm, f, &rule));
  }
  PetscCall(CheckElements(integral->aux_dm, ds, integral->num_aux_fields, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `value` is that of the label under which the auxiliary vector is looked up. */
static PetscErrorCode DescribePoint(PetscInt value, Integral *i) {
  PointLayout *layout = &i->layout;
  PetscDS ds;

  PetscFunctionBegin;
  i->aux_dm = NULL;
  i->num_aux_fields = 0;
  i->aux_offsets = i->aux_gradient_offsets = NULL;
  PetscCall(DMGetAuxiliaryVec(i->state->dm, i->label, value, 0, &i->aux));
  if (i->aux) {
    PetscCall(VecGetDM(i->aux, &i->aux_dm));
    PluginCheck(i->aux_dm, PETSC_ERR_ARG_WRONG, "the auxiliary vector has no DM.");
    PetscCall(PlexFromForest(&i->aux_dm));
    PetscCall(DMGetDS(i->aux_dm, &ds));
    PetscCall(PetscDSGetNumFields(ds, &i->num_aux_fields));
    PetscCall(PetscDSGetComponentOffsets(ds, &i->aux_offsets));
    PetscCall(PetscDSGetComponentDerivativeOffsets(ds, &i->aux_gradient_offsets));
  }
  const int dim = (int)i->dim, size = (int)i->offsets[i->num_fields],
            aux_size = i->aux ? (int)i->aux_offsets[i->num_aux_fields] : 0;
  layout->gradient = size;
  layout->rate = layout->gradient + size * dim;
  layout->aux = layout->rate + (i->state->rate ? size : 0);
  layout->aux_gradient = layout->aux + aux_size;
  layout->position = layout->aux_gradient + aux_size * dim;
  layout->determinant = layout->position + dim;
  layout->normal = layout->determinant + 1;
  layout->end = layout->normal + (IntegralIsOnFaces(i) ? dim : 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `fields` are the DM's numbers of those of the PetscDS. */
static PetscErrorCode DescribeRegion(DM dm, IS fields, Integral *integral) {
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
    integral->has_fields |= integral->part != DS_RESIDUAL || !is_implicit == integral->state->is_explicit;
    PetscCall(PetscDSGetJetDegree(integral->ds, f, &degree));
    PluginCheck(degree <= 1, PETSC_ERR_SUP, "field %d needs second derivatives.", (int)f);
  }
  integral->num_points = PlexRuleCountPoints(&rule, false);
  integral->cell_dim = rule.shape->dim;
  PetscCall(PetscDSGetComponentOffsets(integral->ds, &integral->offsets));
  PetscCall(PetscDSGetComponentDerivativeOffsets(integral->ds, &integral->gradient_offsets));
  PetscCall(PetscDSGetConstants(integral->ds, &integral->num_constants, &integral->constants));
  PetscCall(PetscDSGetWeakForm(integral->ds, &integral->form));
  PetscCall(DescribePoint(integral->value, integral));
  PetscCall(IntegralCheckAux(integral));
  PetscCall(CheckRegion(dm, integral));
  PetscCall(CheckPrinting(dm, integral));
  PetscCall(IntegralListCalls(integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own arrays are far longer than a function's results, and applications write past those unawares. So there is
 * as much room as PETSc has for its largest. */
int IntegralCountSlack(const Integral *integral) {
  int64_t widest = 0;

  for (PetscInt f = 0; f < integral->num_fields; f++)
    widest = PetscMax(widest, integral->offsets[f + 1] - integral->offsets[f]);
  return (int)PetscMin(4 * widest * widest * integral->num_points * integral->dim * integral->dim, 1 << 28);
}

static PetscErrorCode AppendIntegral(Integrals *integrals, Integral integral) {
  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)(integrals->count + 1) * sizeof integral, &integrals->at));
  integrals->at[integrals->count++] = integral;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc integrates a boundary with the first region's PetscDS. A matrix takes the auxiliary vector of its first value.
 */
static PetscErrorCode AddBoundary(PetscInt number, DsPart part, Integrals *integrals) {
  Integral faces = integrals->at[0];
  PlexBoundary boundary;

  PetscFunctionBegin;
  PetscCall(PlexGetBoundary(faces.state->dm, number, &boundary));
  faces.boundary = number;
  faces.tested = boundary.field;
  faces.form = boundary.form;
  faces.label = boundary.label;
  faces.part = part;
  faces.num_calls = 0;
  faces.calls = NULL;
  for (PetscInt v = 0; v < boundary.num_values && !(boundary.type & DM_BC_ESSENTIAL); v++) {
    PetscCall(AppendIntegral(integrals, faces));
    Integral *added = &integrals->at[integrals->count - 1];
    added->value = boundary.values[v];
    PetscCall(DescribePoint(boundary.values[part == DS_RESIDUAL ? v : 0], added));
    PetscCall(IntegralListCalls(added));
    if (added->num_calls == 0) integrals->count--;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralsCreate(const State *state, const DsWanted *wanted, Integrals *integrals) {
  PetscInt num_regions, num_boundaries = 0;
  bool has_boundaries = false;
  PetscBool has_ghosts;
  DM dm = state->dm;
  size_t room = 0;

  PetscFunctionBegin;
  PetscCall(DMHasLabel(dm, "ghost", &has_ghosts));
  PluginCheck(!has_ghosts, PETSC_ERR_SUP, "the mesh has the ghost cells of a finite volume method.");
  PetscCall(DMGetNumDS(dm, &num_regions));
  PluginCheck(num_regions > 0, PETSC_ERR_SUP, "the DM has no PetscDS.");
  for (PetscInt r = 0; r < num_regions; r++) {
    IS fields;

    PetscCall(AppendIntegral(
        integrals, (Integral){.state = state, .wanted = wanted, .boundary = -1, .tested = -1, .part = wanted->part}));
    Integral *integral = &integrals->at[integrals->num_regions++];
    PetscCall(CompatGetRegion(dm, r, &integral->label, &fields, &integral->ds));
    PluginCheck(integral->label || num_regions == 1, PETSC_ERR_SUP, "the DM's regions overlap.");
    integral->value = integral->label ? 1 : 0;
    PetscCall(DescribeRegion(dm, fields, integral));
    has_boundaries |= integral->has_fields;
  }
  if (has_boundaries) PetscCall(PlexCountBoundaries(dm, &num_boundaries));
  for (PetscInt b = 0; b < num_boundaries; b++)
    for (DsPart part = DS_RESIDUAL; part < DS_DYNAMIC; part++)
      if (wanted->boundary_parts[part]) PetscCall(AddBoundary(b, part, integrals));
  for (const Integral *i = integrals->at; i < integrals->at + integrals->count; i++)
    room = PetscMax(room, (size_t)i->num_results + (size_t)IntegralCountSlack(i));
  PetscCall(PetscCalloc1(room, &integrals->results));
  for (int i = 0; i < integrals->count; i++) integrals->at[i].results = integrals->results;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralsDestroy(Integrals *integrals) {
  PetscFunctionBegin;
  for (Integral *integral = integrals->at; integral < integrals->at + integrals->count; integral++) {
    PetscCall(PetscFree(integral->calls));
    PetscCall(PetscFree(integral->stored));
  }
  PetscCall(PetscFree(integrals->results));
  PetscCall(PetscFree(integrals->at));
  integrals->count = integrals->num_regions = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Terms with the same vector share one copy of it, so it matters which those are. */
static PetscErrorCode MixAuxiliaryVector(const Integrals *integrals, const Integral *integral, uint64_t *hash) {
  PetscSection section;
  PetscInt length;
  int first = 0;

  PetscFunctionBegin;
  while (integrals->at[first].aux != integral->aux) first++;
  PetscCall(VecGetLocalSize(integral->aux, &length));
  PetscCall(DMGetLocalSection(integral->aux_dm, &section));
  PluginMix(hash, integral->aux == integral->state->rate ? -1 : first);
  PluginMix(hash, length);
  PetscCall(PluginMixIdentity(hash, section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralsHash(const Integrals *integrals, int count, uint64_t *hash) {
  const State *state = integrals->at->state;
  PetscSection section;

  PetscFunctionBegin;
  *hash = state->rate ? 2 : 1;
  PetscCall(DMGetLocalSection(state->dm, &section));
  PetscCall(PluginMixIdentity(hash, section));
  for (const Integral *i = integrals->at; i < integrals->at + count; i++) {
    if (i->aux) PetscCall(MixAuxiliaryVector(integrals, i, hash));
    PetscCall(PluginMixIdentity(hash, i->aux_dm));
    PetscCall(PluginMixIdentity(hash, i->ds));
    PetscCall(PluginMixIdentity(hash, i->label));
    PluginMix(hash, i->value);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralGetItems(const Integral *integral, IS *items) {
  PLUGIN_SCOPED_OBJECT IS labelled = NULL;
  PetscInt start, end, count = 0, first = 0;
  const PetscInt *points = NULL;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(integral->state->dm, IntegralIsOnFaces(integral), &start, &end));
  if (integral->label) PetscCall(DMLabelGetStratumIS(integral->label, integral->value, &labelled));
  if (!labelled)
    PetscFunctionReturn(ISCreateStride(PETSC_COMM_SELF, integral->label ? 0 : end - start, start, 1, items));
  PetscCall(ISGetLocalSize(labelled, &count));
  PetscCall(ISGetIndices(labelled, &points));
  while (count > 0 && points[count - 1] >= end) count--;
  while (first < count && points[first] < start) first++;
  const PetscErrorCode code =
      ISCreateGeneral(PETSC_COMM_SELF, count - first, count > 0 ? points + first : NULL, PETSC_COPY_VALUES, items);
  PetscCall(ISRestoreIndices(labelled, &points));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralAddTerm(const Integral *integral, Form *form, const char name[], SumacLinearity linearity,
                               Term **term) {
  PetscFunctionBegin;
  PetscCall(FormAddTerm(form, name, linearity, term));
  if (integral->label)
    PetscCall(TermSelectPoints(*term, IntegralIsOnFaces(integral), integral->label, integral->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}
