/* A form on local vectors, on the CPU, whose QFunctions hand each point to Visit(). */
#include "ds/sampler.h"

typedef struct {
  void (*visit)(void *context, const SumacReal *in, SumacReal *out);
  void *context;
} Visitor;

/* `place` is the cell and then the point. */
static void RecordEntries(const Integral *integral, const SumacReal place[2]) {
  const PetscReal shift = integral->state->shift;
  Structure *structure = integral->structure;
  const int count = integral->num_entries;
  SumacReal *values = integral->results;

  for (int k = 0; k < count && shift != 0; k++) values[k] += shift * values[count + k];
  StructureObserve(structure, values);
  if (!integral->stored || structure->has_grown) return;
  SumacReal *stored =
      integral->stored + (SumacSize)place[0] * structure->num_stored * integral->num_points + (SumacSize)place[1];
  for (int k = 0; k < count; k++) {
    const Entry *entry = &structure->entries[k];

    if (entry->leader == k && entry->varies) stored[(SumacSize)entry->place * integral->num_points] = values[k];
  }
}

/* `in` holds the values of a point, and then the numbers of the cell and of the point. `out` holds the test jets. */
static void Visit(void *context, const SumacReal in[], SumacReal out[]) {
  Integral *i = context;
  const SumacReal *place = in + i->layout.end;
  const int count = i->part == DS_RESIDUAL ? i->num_results : (i->state->shift != 0 ? 2 : 1) * i->num_entries;
  int zeroed = 0;

  /* The lanes past the last cell repeat it, which a function with a side effect would notice. */
  if (place[0] == i->last_place[0] && place[1] == i->last_place[1]) return;
  memcpy(i->last_place, place, sizeof i->last_place);

  /* What a function writes past its results lands on later ones, so each are zeroed only when their turn has come. */
  for (const Call *call = i->calls; call < i->calls + i->num_calls && call->at < count; call++) {
    if (!call->on_host) continue;
    while (zeroed < call->end) i->results[zeroed++] = 0;
    IntegralCall(i, call, in);
  }
  while (zeroed < count) i->results[zeroed++] = 0;
  if (i->part == DS_RESIDUAL) {
    memcpy(out, i->results, (size_t)count * sizeof *out);
  } else {
    RecordEntries(i, place);
  }
}

static bool IsOutput(const Argument *argument) { return argument->kind == ARGUMENT_OUTPUT; }

/* Each argument becomes a stretch of `in` or of `out`. */
static void WriteSamplerSource(const Term *term, const void *unused, FILE *source) {
  (void)unused;
  fputs("typedef struct { void (*visit)(void *, const SumacReal *, SumacReal *); void *context; } Visitor;\n"
        "SUMAC_QFUNCTION(petscds_sample)(const Visitor *visitor",
        source);
  for (int i = 0; i < term->num_arguments; i++)
    fprintf(source, ", %sSumacReal a%d[SUMAC_SIZE(%d)]", IsOutput(&term->arguments[i]) ? "" : "const ", i, i);
  fputs(") {\n  SumacReal values[0", source);
  for (int i = 0; i < term->num_arguments; i++) fprintf(source, " + SUMAC_SIZE(%d)", i);
  fputs("], *at = values;\n", source);
  for (int i = 0; i < term->num_arguments; i++) {
    if (IsOutput(&term->arguments[i]) && !IsOutput(&term->arguments[i - 1])) fputs("  SumacReal *out = at;\n", source);
    fprintf(source, "  for (int k = 0; k < SUMAC_SIZE(%d); k++) *at++ = a%d[k];\n", i, i);
  }
  fputs("  visitor->visit(visitor->context, values, out);\n", source);
  for (int i = 0; i < term->num_arguments; i++)
    if (IsOutput(&term->arguments[i]))
      fprintf(source, "  for (int k = 0; k < SUMAC_SIZE(%d); k++) a%d[k] = *out++;\n", i, i);
  fputs("}\n", source);
}

/* Adds the values of `count` fields, and if asked their gradients after them. */
static PetscErrorCode AddFields(Term *term, Argument argument, PetscInt count, const PetscInt fields[],
                                bool gradients) {
  PetscFunctionBegin;
  for (PetscInt i = 0; i < (gradients ? 2 : 1) * count; i++) {
    argument.field = fields ? fields[i % count] : i % count;
    argument.evaluation = i < count ? SUMAC_VALUE : SUMAC_GRADIENT;
    PetscCall(TermAddArgument(term, argument));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSamplerTerm(Form *form, const Integral *integral) {
  const Argument rate = {.kind = ARGUMENT_PASSIVE, .dm = form->dm};
  const Argument aux = {.kind = ARGUMENT_PASSIVE, .dm = integral->aux_dm};
  Term *term;

  PetscFunctionBegin;
  PetscCall(IntegralAddTerm(integral, form, "petscds_sample", SUMAC_NONLINEAR, &term));
  PetscCall(AddFields(term, (Argument){.kind = ARGUMENT_INPUT}, integral->num_fields, integral->fields, true));
  if (integral->state->rate) PetscCall(AddFields(term, rate, integral->num_fields, integral->fields, false));
  if (integral->aux) PetscCall(AddFields(term, aux, integral->num_aux_fields, NULL, true));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_DETERMINANT));
  PetscCall(TermAddArgument(term, (Argument){.kind = ARGUMENT_ITEM_NUMBER}));
  PetscCall(TermAddArgument(term, (Argument){.kind = ARGUMENT_POINT_NUMBER}));
  PetscCall(AddFields(term, (Argument){.kind = ARGUMENT_OUTPUT}, integral->num_fields, integral->fields, true));
  PetscCall(TermWriteSource(term, WriteSamplerSource, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewSamplerTerms(Sampler *sampler, Integrals *integrals) {
  const State *state = integrals->at->state;
  uint64_t signature = 0;

  PetscFunctionBegin;
  PetscCall(IntegralsHash(integrals, integrals->num_regions, &signature));
  if (signature != sampler->signature) {
    sampler->signature = 0;
    PetscCall(VecDestroy(&sampler->scratch));
    PetscCall(FormKeepTerms(sampler->form, 0));
    for (int i = 0; i < integrals->num_regions; i++) PetscCall(AddSamplerTerm(sampler->form, &integrals->at[i]));
    sampler->signature = signature;
  }
  Integral *integral = integrals->at;
  for (Term *term = sampler->form->terms; term; term = term->next, integral++) {
    Argument *passive = term->arguments + 2 * integral->num_fields;

    PetscCall(DMSumacTermSetParameters(term, sizeof(Visitor), &(Visitor){Visit, integral}));
    for (PetscInt f = 0; state->rate && f < integral->num_fields; f++) passive++->vec = state->rate;
    for (PetscInt f = 0; f < 2 * integral->num_aux_fields; f++) passive++->vec = integral->aux;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerUpdate(Sampler *sampler, const PluginOptions *options, Integrals *integrals) {
  const State *state = integrals->at->state;
  PluginOptions on_host = *options;

  PetscFunctionBegin;
  on_host.backend = MAT_SUMAC_BACKEND_CPU;
  if (!sampler->form) PetscCall(FormCreate(state->dm, "PetscDS", true, &sampler->form));
  PluginCallAgreed(PetscObjectComm((PetscObject)state->dm), RenewSamplerTerms(sampler, integrals));
  PetscCall(OperatorUpdate(sampler->form, FORM_LOCAL, &on_host, state->time, SUMAC_PRODUCT, &sampler->op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerRun(Sampler *sampler, Integrals *integrals, Vec F) {
  const State *state = integrals->at->state;
  PetscInt length;

  PetscFunctionBegin;
  for (int i = 0; i < integrals->num_regions; i++) integrals->at[i].last_place[0] = -1;
  PetscCall(VecGetLocalSize(state->u, &length));
  if (!F && !sampler->scratch) PetscCall(VecCreateSeq(PETSC_COMM_SELF, length, &sampler->scratch));
  PetscCall(OperatorApply(sampler->op, SUMAC_PRODUCT, SUMAC_ADD, state->u, F ? F : sampler->scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerDestroy(Sampler *sampler) {
  PetscFunctionBegin;
  PetscCall(OperatorDestroy(&sampler->op));
  PetscCall(FormDestroy(&sampler->form));
  PetscCall(VecDestroy(&sampler->scratch));
  PetscFunctionReturn(PETSC_SUCCESS);
}
