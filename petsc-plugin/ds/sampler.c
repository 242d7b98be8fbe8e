/* A form on local vectors, on the CPU, whose QFunctions hand each point to IntegralVisit(). */
#include "ds/ds.h"

typedef struct {
  void (*visit)(void *context, const SumacReal *in, SumacReal *out);
  void *context;
} Visitor;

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

static PetscErrorCode AddSamplerTerm(Form *form, const State *state, const Integral *integral) {
  const Argument rate = {.kind = ARGUMENT_PASSIVE, .dm = form->dm};
  const Argument aux = {.kind = ARGUMENT_PASSIVE, .dm = integral->aux_dm};
  Term *term;

  PetscFunctionBegin;
  PetscCall(IntegralAddTerm(integral, form, "petscds_sample", SUMAC_NONLINEAR, &term));
  PetscCall(AddFields(term, (Argument){.kind = ARGUMENT_INPUT}, integral->num_fields, integral->fields, true));
  if (state->rate) PetscCall(AddFields(term, rate, integral->num_fields, integral->fields, false));
  if (integral->aux) PetscCall(AddFields(term, aux, integral->num_aux_fields, NULL, true));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_DETERMINANT));
  PetscCall(TermAddArgument(term, (Argument){.kind = ARGUMENT_ITEM_NUMBER}));
  PetscCall(TermAddArgument(term, (Argument){.kind = ARGUMENT_POINT_NUMBER}));
  PetscCall(AddFields(term, (Argument){.kind = ARGUMENT_OUTPUT}, integral->num_fields, integral->fields, true));
  PetscCall(TermWriteSource(term, WriteSamplerSource, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Terms with the same vector share one copy of it, so it matters which those are. */
static PetscErrorCode MixAuxiliaryVector(const State *state, const Integrals *integrals, Vec aux, uint64_t *hash) {
  PetscInt length;
  int first = 0;

  PetscFunctionBegin;
  while (integrals->at[first].aux != aux) first++;
  PetscCall(VecGetLocalSize(aux, &length));
  PluginMix(hash, aux == state->rate ? -1 : first);
  PluginMix(hash, length);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HashRegions(const State *state, const Integrals *integrals, uint64_t *hash) {
  PetscSection section;

  PetscFunctionBegin;
  *hash = state->rate ? 2 : 1;
  PetscCall(DMGetLocalSection(state->dm, &section));
  PetscCall(PluginMixIdentity(hash, section));
  for (const Integral *i = integrals->at; i < integrals->at + integrals->count; i++) {
    section = NULL;
    if (i->aux) PetscCall(DMGetLocalSection(i->aux_dm, &section));
    if (i->aux) PetscCall(MixAuxiliaryVector(state, integrals, i->aux, hash));
    PetscCall(PluginMixIdentity(hash, section));
    PetscCall(PluginMixIdentity(hash, i->aux_dm));
    PetscCall(PluginMixIdentity(hash, i->ds));
    PetscCall(PluginMixIdentity(hash, i->label));
    PluginMix(hash, i->value);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewSamplerTerms(Sampler *sampler, const State *state, Integrals *integrals) {
  uint64_t signature = 0;

  PetscFunctionBegin;
  PetscCall(HashRegions(state, integrals, &signature));
  if (signature != sampler->signature) {
    sampler->signature = 0;
    PetscCall(VecDestroy(&sampler->scratch));
    PetscCall(FormRemoveTerms(sampler->form));
    for (int i = 0; i < integrals->count; i++) PetscCall(AddSamplerTerm(sampler->form, state, &integrals->at[i]));
    sampler->signature = signature;
  }
  Integral *integral = integrals->at;
  for (Term *term = sampler->form->terms; term; term = term->next, integral++) {
    Argument *passive = term->arguments + 2 * integral->num_fields;

    integral->has_rates = state->rate != NULL;
    PetscCall(DMSumacTermSetParameters(term, sizeof(Visitor), &(Visitor){IntegralVisit, integral}));
    for (PetscInt f = 0; state->rate && f < integral->num_fields; f++) passive++->vec = state->rate;
    for (PetscInt f = 0; f < 2 * integral->num_aux_fields; f++) passive++->vec = integral->aux;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerUpdate(Sampler *sampler, const PluginOptions *options, const State *state, Integrals *integrals) {
  PluginOptions on_host = *options;

  PetscFunctionBegin;
  on_host.backend = PLUGIN_BACKEND_CPU;
  if (!sampler->form) PetscCall(FormCreate(state->dm, "PetscDS", true, &sampler->form));
  PluginCallAgreed(PetscObjectComm((PetscObject)state->dm), RenewSamplerTerms(sampler, state, integrals));
  PetscCall(OperatorUpdate(sampler->form, FORM_LOCAL, &on_host, state->time, SUMAC_PRODUCT, &sampler->op));
  PetscCall(CheckCoordinateField(state->dm, &sampler->coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SamplerRun(Sampler *sampler, const State *state, Vec F) {
  PetscInt length;

  PetscFunctionBegin;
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
