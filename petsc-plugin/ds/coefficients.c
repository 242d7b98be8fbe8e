/* From the g0 to g3 that are called on the host to terms that apply just the entries that are there. */
#include "ds/sampler.h"

static int FindGroup(const Integral *integral, int jet, int *place) {
  int group = 0;

  while (IntegralFirstJet(integral, group + 1) <= jet) group++;
  *place = jet - IntegralFirstJet(integral, group);
  return group;
}

static int GroupOf(const Integral *integral, const Argument *argument) {
  int field = 0;

  while (integral->fields[field] != argument->field) field++;
  return field + (argument->evaluation == SUMAC_VALUE ? 0 : (int)integral->num_fields);
}

static void WriteJacobianSource(const Term *term, const void *context, FILE *source) {
  const Integral *integral = context;
  const Structure *structure = integral->structure;

  fprintf(
      source,
      "typedef struct { SumacReal at[%d]; } Constants;\nSUMAC_QFUNCTION(petscds_sampled)(const Constants *constants",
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
    const int test = FindGroup(integral, entry->jets.row, &row),
              trial = FindGroup(integral, entry->jets.column, &column);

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
      is_used[FindGroup(integral, kind == ARGUMENT_INPUT ? entry->jets.column : entry->jets.row, &place)] = true;
  /* All ranks have the same terms, even where one is zero. */
  if (structure->num_stored + structure->num_parameters == 0) is_used[0] = true;
  for (int group = 0; group < 2 * num_fields; group++)
    if (is_used[group])
      PetscCall(TermAddArgument(term, (Argument){.kind = kind,
                                                 .field = integral->fields[group % num_fields],
                                                 .evaluation = group < num_fields ? SUMAC_VALUE : SUMAC_GRADIENT}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoefficientsAddTerm(const Integral *integral, Form *form) {
  Term *term;

  PetscFunctionBegin;
  PetscCall(IntegralAddTerm(integral, form, "petscds_sampled", SUMAC_LINEAR, &term));
  PetscCall(AddGroups(integral, ARGUMENT_INPUT, term));
  PetscCall(AddGroups(integral, ARGUMENT_OUTPUT, term));
  if (integral->structure->num_stored > 0)
    PetscCall(
        TermAddArgument(term, (Argument){.kind = ARGUMENT_STORED_INPUT, .size = integral->structure->num_stored}));
  PetscCall(TermWriteSource(term, WriteJacobianSource, integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The values are stored as the last evaluation's structure has them, and evaluated again only if that has to grow. */
PetscErrorCode CoefficientsSample(Sampler *sampler, Structure structures[], Integrals *integrals, bool *has_grown) {
  const Term *terms = sampler->op->form->terms;
  bool again = true;

  PetscFunctionBegin;
  for (int i = 0; i < integrals->num_regions; i++) {
    integrals->at[i].structure = &structures[i];
    PetscCall(StructureRenew(&structures[i], &integrals->at[i]));
  }
  while (again) {
    for (int i = 0; i < integrals->num_regions; i++) {
      Integral *integral = &integrals->at[i];
      const SumacSize points = (SumacSize)terms[i].domain.count * integral->num_points;

      structures[i].has_point = false;
      PetscCall(PetscFree(integral->stored));
      PetscCall(PetscMalloc1((size_t)(points * structures[i].num_stored), &integral->stored));
    }
    PetscCall(SamplerRun(sampler, integrals, NULL));
    again = false;
    for (Structure *structure = structures; structure < structures + integrals->num_regions; structure++) {
      if (!structure->has_grown) continue;
      *has_grown = true;
      StructurePlace(structure);
      again |= structure->num_stored > 0;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoefficientsSet(const Integral *integral, Term *term) {
  const Structure *structure = integral->structure;
  SumacReal constants[TERM_MAX_PARAMETERS] = {0};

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
