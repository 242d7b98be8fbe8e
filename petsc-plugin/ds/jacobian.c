/* From the application's g0 to g3 to a form whose QFunctions apply just the entries that are there. */
#include "ds/ds.h"

static const char jacobian_key[] = "SumacJacobian";

/* What a Mat keeps from one evaluation to the next. */
typedef struct {
  DM dm;
  Form *form;
  int count;
  Structure *structures; /* Of each region. */
  uint64_t signature;    /* The sampler's when the terms were written, or 0 if they are out of date. */
} Jacobian;

/* One evaluation. */
typedef struct {
  Takeover *takeover;
  const State *state;
  Jacobian *jacobian;
  Integrals integrals;
} Fill;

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

static void WriteJacobianSource(const Term *term, const void *context, FILE *source) {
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

static PetscErrorCode AddGroups(const Integral *integral, ArgumentKind kind, Term *term) {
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

static PetscErrorCode AddJacobianTerm(const Integral *integral, Form *form) {
  Term *term;

  PetscFunctionBegin;
  PetscCall(IntegralAddTerm(integral, form, "petscds", SUMAC_LINEAR, &term));
  PetscCall(AddGroups(integral, ARGUMENT_INPUT, term));
  PetscCall(AddGroups(integral, ARGUMENT_OUTPUT, term));
  if (integral->structure->num_stored > 0)
    PetscCall(
        TermAddArgument(term, (Argument){.kind = ARGUMENT_STORED_INPUT, .size = integral->structure->num_stored}));
  PetscCall(TermWriteSource(term, WriteJacobianSource, integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreeStored(const Fill *fill) {
  PetscFunctionBegin;
  for (int i = 0; i < fill->integrals.count; i++) PetscCall(PetscFree(fill->integrals.at[i].stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values are stored as the last evaluation's structure has them, and evaluated again only if that has to grow. */
static PetscErrorCode SampleCoefficients(Fill *fill) {
  Sampler *sampler = &fill->takeover->sampler;
  const Term *terms = sampler->op->form->terms;
  Jacobian *jacobian = fill->jacobian;
  bool again = true;

  PetscFunctionBegin;
  while (again) {
    PetscCall(FreeStored(fill));
    for (int i = 0; i < jacobian->count; i++) {
      Integral *integral = &fill->integrals.at[i];
      const SumacSize points = (SumacSize)terms[i].domain.count * integral->num_points;

      integral->structure->has_point = false;
      PetscCall(PetscMalloc1((size_t)(points * integral->structure->num_stored), &integral->stored));
    }
    PetscCall(SamplerRun(sampler, fill->state, NULL));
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

static PetscErrorCode SetCoefficients(const Integral *integral, Term *term) {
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

static PetscErrorCode RenewJacobianTerms(Fill *fill) {
  Jacobian *jacobian = fill->jacobian;
  const Integral *integral = fill->integrals.at;

  PetscFunctionBegin;
  PetscCall(SampleCoefficients(fill));
  if (jacobian->signature != fill->takeover->sampler.signature) {
    jacobian->signature = 0;
    PetscCall(FormRemoveTerms(jacobian->form));
    for (int i = 0; i < jacobian->count; i++) PetscCall(AddJacobianTerm(&integral[i], jacobian->form));
    jacobian->signature = fill->takeover->sampler.signature;
  }
  for (Term *term = jacobian->form->terms; term; term = term->next) PetscCall(SetCoefficients(integral++, term));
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

static PetscErrorCode ChooseJacobianCalls(Fill *fill, DsPart part) {
  Jacobian *jacobian = fill->jacobian;

  PetscFunctionBegin;
  PetscCall(IntegralsCreate(fill->state->dm, &fill->integrals));
  if (jacobian->count != fill->integrals.count) {
    PetscCall(FreeStructures(jacobian));
    PetscCall(PetscCalloc1(fill->integrals.count, &jacobian->structures));
    jacobian->count = fill->integrals.count;
  }
  for (int i = 0; i < jacobian->count; i++) {
    Integral *integral = &fill->integrals.at[i];

    integral->time = fill->state->time;
    integral->shift = fill->state->shift;
    PetscCall(IntegralChooseCalls(integral, part, &jacobian->structures[i]));
    PetscCall(CheckPrinting(fill->state->dm, integral));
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

static PetscErrorCode GetAttachedJacobian(DM dm, Mat A, Jacobian **jacobian) {
  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, jacobian_key, (void **)jacobian));
  if (*jacobian && (*jacobian)->dm == dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, jacobian));
  PetscCall(PluginAttach((PetscObject)A, jacobian_key, *jacobian, DestroyJacobian));
  PetscCall(FormCreate(dm, "PetscDS", true, &(*jacobian)->form));
  PetscCall(PetscObjectReference((PetscObject)dm));
  (*jacobian)->dm = dm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SampleAndFill(Fill *fill, DsPart part, Mat A) {
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  Takeover *takeover = fill->takeover;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(fill->state->dm));
  PetscCall(GetAttachedJacobian(fill->state->dm, A, &fill->jacobian));
  PluginCallAgreed(comm, ChooseJacobianCalls(fill, part));
  PetscCall(SamplerUpdate(&takeover->sampler, &takeover->options, fill->state, &fill->integrals));
  PluginCallAgreed(comm, RenewJacobianTerms(fill));
  PetscCall(MatSumacFill(fill->jacobian->form, &takeover->options, fill->state->time, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JacobianFill(Takeover *takeover, const State *state, DsPart part, Mat A) {
  Fill fill = {.takeover = takeover, .state = state};

  PetscFunctionBegin;
  const PetscErrorCode code = SampleAndFill(&fill, part, A);
  PetscCall(FreeStored(&fill));
  PetscCall(IntegralsDestroy(&fill.integrals));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
