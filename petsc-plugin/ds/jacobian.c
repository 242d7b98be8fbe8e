/* From the application's g0 to g3 to a form whose QFunctions apply just the entries that are there. */
#include "ds/ds.h"

static const char jacobian_key[] = "SumacJacobian";

/* What a Mat keeps from one evaluation to the next. */
typedef struct {
  DM dm;
  Form *form;
  int count;
  Structure *structures; /* Of each integral: the regions, and then the boundaries. */
  uint64_t signature;
} Jacobian;

/* One evaluation. */
typedef struct {
  Takeover *takeover;
  const State *state;
  Jacobian *jacobian;
  Integrals integrals[2]; /* Of cells and of faces. */
} Fill;

static int CountIntegrals(const Fill *fill) { return fill->integrals[0].count + fill->integrals[1].count; }

static Integral *GetIntegral(const Fill *fill, int i) {
  return i < fill->integrals[0].count ? &fill->integrals[0].at[i]
                                      : &fill->integrals[1].at[i - fill->integrals[0].count];
}

static SumacSize CountStored(const Fill *fill, int i) {
  const int regions = fill->integrals[0].count;
  const Integral *integral = GetIntegral(fill, i);

  return (SumacSize)SamplerCountItems(&fill->takeover->samplers[i >= regions], i < regions ? i : i - regions) *
         integral->structure->num_stored * integral->num_points;
}

/* The jets fall into groups, each of which is an argument: the fields' values, and then their gradients. */
static int FindGroup(const Integral *integral, int jet, int *place) {
  const PetscInt *offsets = integral->offsets, size = offsets[integral->num_fields];
  const PetscInt width = jet < size ? 1 : integral->dim, at = jet < size ? jet : jet - size;
  int field = 0;

  while (offsets[field + 1] * width <= at) field++;
  *place = (int)(at - offsets[field] * width);
  return field + (jet < size ? 0 : (int)integral->num_fields);
}

static int GroupOf(const Integral *integral, const Argument *argument) {
  int field = 0;

  while (integral->fields[field] != argument->field) field++;
  return field + (argument->evaluation == SUMAC_VALUE ? 0 : (int)integral->num_fields);
}

static void WriteSource(DMSumacTerm term, const void *context, FILE *source) {
  const Integral *integral = context;
  const Structure *structure = integral->structure;

  fprintf(source,
          "typedef struct { SumacReal at[%d]; } Constants;\nSUMAC_QFUNCTION(petscds)(const Constants *constants",
          PetscMax(structure->num_parameters, 1));
  for (int i = 0; i < term->num_arguments; i++) {
    const Argument *argument = &term->arguments[i];

    if (argument->kind == ARGUMENT_STORED_INPUT) {
      fprintf(source, ", const SumacReal stored[%d]", structure->num_stored);
    } else {
      fprintf(source, ", %s%d[SUMAC_SIZE(%d)]", argument->kind == ARGUMENT_INPUT ? "const SumacReal u" : "SumacReal v",
              GroupOf(integral, argument), i);
    }
  }
  fputs(") {\n", source);
  for (const Entry *entry = structure->entries; entry < structure->entries + structure->count; entry++) {
    if (entry->leader < 0) continue;
    const Entry *leader = &structure->entries[entry->leader];
    int row, column;
    const int test = FindGroup(integral, entry->row, &row), trial = FindGroup(integral, entry->column, &column);

    fprintf(source, "  v%d[%d] %c= %s[%d] * u%d[%d];\n", test, row, entry->sign < 0 ? '-' : '+',
            leader->varies ? "stored" : "constants->at", leader->place, trial, column);
  }
  fputs("}\n", source);
}

static PetscErrorCode AddGroups(const Integral *integral, ArgumentKind kind, DMSumacTerm term) {
  const Structure *structure = integral->structure;
  const int num_fields = (int)integral->num_fields;
  bool is_used[2 * DS_MAX_FIELDS] = {false};
  int place;

  PetscFunctionBegin;
  for (const Entry *entry = structure->entries; entry < structure->entries + structure->count; entry++)
    if (entry->leader >= 0)
      is_used[FindGroup(integral, kind == ARGUMENT_INPUT ? entry->column : entry->row, &place)] = true;
  /* All ranks have the same terms, even where one is zero. */
  if (structure->num_stored + structure->num_parameters == 0) is_used[0] = true;
  for (int group = 0; group < 2 * num_fields; group++)
    if (is_used[group])
      PetscCall(TermAddArgument(term, (Argument){.kind = kind,
                                                 .field = integral->fields[group % num_fields],
                                                 .evaluation = group < num_fields ? SUMAC_VALUE : SUMAC_GRADIENT}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerm(const Integral *integral, Form *form) {
  DMSumacTerm term;

  PetscFunctionBegin;
  PetscCall(IntegralAddTerm(integral, form, "petscds", SUMAC_LINEAR, &term));
  PetscCall(AddGroups(integral, ARGUMENT_INPUT, term));
  PetscCall(AddGroups(integral, ARGUMENT_OUTPUT, term));
  if (integral->structure->num_stored > 0)
    PetscCall(TermAddArgument(
        term, (Argument){.kind = ARGUMENT_STORED_INPUT, .stored_size = integral->structure->num_stored}));
  PetscCall(TermWriteSource(term, WriteSource, integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeStored(const Fill *fill) {
  PetscFunctionBegin;
  for (int i = 0; i < CountIntegrals(fill); i++) PetscCall(PetscFree(GetIntegral(fill, i)->stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values are stored as the last evaluation's structure has them, and evaluated again only if that has to grow. */
static PetscErrorCode Evaluate(Fill *fill) {
  Jacobian *jacobian = fill->jacobian;
  bool again = true;

  PetscFunctionBegin;
  while (again) {
    PetscCall(FreeStored(fill));
    for (int i = 0; i < jacobian->count; i++) {
      if (jacobian->structures[i].has_grown) jacobian->signature = 0;
      StructurePlace(&jacobian->structures[i]);
      jacobian->structures[i].has_point = false;
      if (CountStored(fill, i) > 0)
        PetscCall(PetscMalloc1((size_t)CountStored(fill, i), &GetIntegral(fill, i)->stored));
    }
    for (int faces = 0; faces < 2; faces++)
      if (fill->integrals[faces].count > 0) PetscCall(SamplerRun(&fill->takeover->samplers[faces], fill->state, NULL));
    again = false;
    for (Structure *structure = jacobian->structures; structure < jacobian->structures + jacobian->count; structure++) {
      if (!structure->has_grown) continue;
      jacobian->signature = 0;
      StructurePlace(structure);
      again |= structure->num_stored > 0;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetValues(const Integral *integral, DMSumacTerm term) {
  const Structure *structure = integral->structure;
  SumacReal constants[DS_MAX_PARAMETERS] = {0};

  PetscFunctionBegin;
  for (int k = 0; k < structure->count; k++) {
    const Entry *entry = &structure->entries[k];

    if (entry->leader == k && !entry->varies) constants[entry->place] = entry->value;
  }
  PetscCall(
      DMSumacTermSetParameters(term, (size_t)PetscMax(structure->num_parameters, 1) * sizeof *constants, constants));
  term->arguments[term->num_arguments - 1].values = integral->stored;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A boundary's form may have functions for only some of its values, or for only one of the two matrices. */
static bool HasTerm(const Fill *fill, int i) { return i == 0 || GetIntegral(fill, i)->num_results > 0; }

static PetscErrorCode Describe(Fill *fill) {
  const Sampler *samplers = fill->takeover->samplers;
  Jacobian *jacobian = fill->jacobian;
  uint64_t signature = samplers[0].signature;

  PetscFunctionBegin;
  PetscCall(Evaluate(fill));
  PluginMix(&signature, (int64_t)samplers[1].signature);
  if (signature != jacobian->signature) {
    jacobian->signature = 0;
    PetscCall(FormRemoveTerms(jacobian->form));
    for (int i = 0; i < jacobian->count; i++)
      if (HasTerm(fill, i)) PetscCall(AddTerm(GetIntegral(fill, i), jacobian->form));
    jacobian->signature = signature;
  }
  DMSumacTerm term = jacobian->form->terms;
  for (int i = 0; i < jacobian->count; i++) {
    if (!HasTerm(fill, i)) continue;
    PetscCall(SetValues(GetIntegral(fill, i), term));
    term = term->next;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeStructures(Jacobian *jacobian) {
  PetscFunctionBegin;
  for (int i = 0; i < jacobian->count; i++) PetscCall(PetscFree(jacobian->structures[i].entries));
  PetscCall(PetscFree(jacobian->structures));
  jacobian->signature = 0;
  jacobian->count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Prepare(Fill *fill, DsPart part) {
  Jacobian *jacobian = fill->jacobian;

  PetscFunctionBegin;
  for (int faces = 0; faces < 2; faces++) PetscCall(IntegralsCreate(fill->state->dm, faces, &fill->integrals[faces]));
  if (jacobian->count != CountIntegrals(fill)) {
    PetscCall(FreeStructures(jacobian));
    PetscCall(PetscCalloc1(CountIntegrals(fill), &jacobian->structures));
    jacobian->count = CountIntegrals(fill);
  }
  for (int i = 0; i < jacobian->count; i++) {
    Integral *integral = GetIntegral(fill, i);

    integral->time = fill->state->time;
    integral->shift = fill->state->shift;
    PetscCall(IntegralChooseCalls(integral, part, &jacobian->structures[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyJacobian(CompatContents contents) {
  Jacobian *jacobian = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(FreeStructures(jacobian));
  PetscCall(FormDestroy(&jacobian->form));
  PetscCall(DMDestroy(&jacobian->dm));
  PetscCall(PetscFree(jacobian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetJacobian(DM dm, Mat A, Jacobian **jacobian) {
  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, jacobian_key, (void **)jacobian));
  if (*jacobian && (*jacobian)->dm == dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(jacobian));
  PetscCall(PetscObjectReference((PetscObject)dm));
  (*jacobian)->dm = dm;
  PetscCall(FormCreateLikePetsc(dm, &(*jacobian)->form));
  PetscCall(PluginAttach((PetscObject)A, jacobian_key, *jacobian, DestroyJacobian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(Fill *fill, DsPart part, Mat A) {
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  Takeover *takeover = fill->takeover;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(fill->state->dm));
  PetscCall(GetJacobian(fill->state->dm, A, &fill->jacobian));
  PluginCallAgreed(comm, Prepare(fill, part));
  for (int faces = 0; faces < 2; faces++)
    PetscCall(SamplerUpdate(&takeover->samplers[faces], &takeover->options, fill->state, &fill->integrals[faces]));
  PluginCallAgreed(comm, Describe(fill));
  PetscCall(FormComputeMatrix(fill->jacobian->form, &takeover->options, fill->state->time, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JacobianFill(Takeover *takeover, const State *state, DsPart part, Mat A) {
  Fill fill = {.takeover = takeover, .state = state};

  PetscFunctionBegin;
  const PetscErrorCode code = Run(&fill, part, A);
  PetscCall(FreeStored(&fill));
  for (int faces = 0; faces < 2; faces++) PetscCall(IntegralsDestroy(&fill.integrals[faces]));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
