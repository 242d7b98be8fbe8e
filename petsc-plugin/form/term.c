/* Records the terms of a form. Nothing is built until a residual or a matrix is asked for. */
#include "form/form.h"

#include <petsc/private/petscimpl.h>
#include <stdlib.h>

static const char stored_key[] = "SumacStoredSize";

static PetscErrorCode ClearSelection(PlexSelection *selection) {
  PetscFunctionBegin;
  PetscCall(PetscFree(selection->label));
  PetscCall(PetscFree(selection->values));
  PetscCall(DMLabelDestroy(&selection->object));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyArgument(const Form *form, Argument *argument) {
  PetscFunctionBegin;
  PetscCall(PetscFree(argument->swarm_field));
  if (form->borrows || argument->is_rate) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDestroy(&argument->vec));
  if (argument->dm != form->dm) PetscCall(DMDestroy(&argument->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermDestroy(Term *term) {
  PetscFunctionBegin;
  for (int i = 0; i < term->num_arguments; i++) PetscCall(DestroyArgument(term->form, &term->arguments[i]));
  PetscCall(ClearSelection(&term->selection));
  PetscCall(SwarmRelease(&term->swarm));
  PetscCall(PetscFree(term->weights));
  PetscCall(PetscFree(term->name));
  SumacQFunctionDestroy(&term->qfunction);
  PetscCall(PetscFree(term->source));
  PetscCall(PetscFree(term->parameters));
  PetscCall(PetscFree(term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAddTerm(Form *form, const char name[], SumacLinearity linearity, Term **term) {
  Term **end = &form->terms;

  PetscFunctionBegin;
  while (*end) end = &(*end)->next;
  PetscCall(PetscNew(end));
  *term = *end;
  (*term)->form = form;
  (*term)->linearity = linearity;
  PetscCall(PetscStrallocpy(name, &(*term)->name));
  FormMarkChanged(form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermWriteSource(Term *term, void (*write)(const Term *term, const void *context, FILE *source),
                               const void *context) {
  char *text = NULL;
  size_t size;
  FILE *source = open_memstream(&text, &size);

  PetscFunctionBegin;
  if (source) write(term, context, source);
  const PetscErrorCode code = source && fclose(source) == 0 ? PetscStrallocpy(text, &term->source) : PETSC_ERR_MEM;
  free(text);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermSetParameters(DMSumacTerm term, size_t size, const void *parameters) {
  PetscFunctionBegin;
  PluginCheckPointer(term, "the term");
  if (size > 0) PluginCheckPointer(parameters, "the parameters");
  if (size != term->parameter_size) {
    PetscCall(PetscFree(term->parameters));
    PetscCall(PluginAllocateSmall(size, &term->parameters));
    term->parameter_size = size;
    FormMarkChanged(term->form);
  }
  PetscCall(PetscMemcpy(term->parameters, parameters, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetSelection(Term *term, bool faces, const char label[], PetscInt num_values,
                                   const PetscInt values[]) {
  PetscFunctionBegin;
  PluginCheckPointer(term, "the term");
  PluginCheckPointer(label, "the label's name");
  if (num_values != 0) PluginCheckPointer(values, "the label's values");
  PluginCheck(num_values >= 0, PETSC_ERR_ARG_OUTOFRANGE, "the number of a label's values is negative.");
  PetscCall(ClearSelection(&term->selection));
  term->selection = (PlexSelection){.num_values = num_values, .faces = faces};
  PetscCall(PetscStrallocpy(label, &term->selection.label));
  PetscCall(PetscMalloc1(num_values, &term->selection.values));
  PetscCall(PetscArraycpy(term->selection.values, values, num_values));
  FormMarkChanged(term->form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermCopySelection(const Term *from, Term *to) {
  const PlexSelection *selection = &from->selection;

  PetscFunctionBegin;
  if (selection->label)
    PetscCall(SetSelection(to, selection->faces, selection->label, selection->num_values, selection->values));
  to->selection.faces = selection->faces;
  to->selection.are_interior = selection->are_interior;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermSelectPoints(Term *term, bool faces, DMLabel label, PetscInt value) {
  PetscFunctionBegin;
  PetscCall(SetSelection(term, faces, "", 1, &value));
  PetscCall(PetscFree(term->selection.label));
  PetscCall(PetscObjectReference((PetscObject)label));
  term->selection.object = label;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermSetCells(DMSumacTerm term, const char label[], PetscInt num_values, const PetscInt values[]) {
  return SetSelection(term, false, label, num_values, values);
}

PetscErrorCode DMSumacTermSetFaces(DMSumacTerm term, const char label[], PetscInt num_values, const PetscInt values[]) {
  return SetSelection(term, true, label, num_values, values);
}

PetscErrorCode DMSumacTermSetInteriorFaces(DMSumacTerm term, const char label[], PetscInt num_values,
                                           const PetscInt values[]) {
  PetscFunctionBegin;
  PetscCall(SetSelection(term, true, label ? label : "", label ? num_values : 0, values));
  if (!label) PetscCall(PetscFree(term->selection.label));
  term->selection.are_interior = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermAddArgument(Term *term, Argument argument) {
  PetscFunctionBegin;
  PluginCheckPointer(term, "the term");
  PluginCheck((unsigned)argument.evaluation <= SUMAC_CURL, PETSC_ERR_ARG_OUTOFRANGE, "%d is no SumacEvaluation.",
              (int)argument.evaluation);
  PluginCheck((unsigned)argument.builtin <= SUMAC_FACE_SIZE, PETSC_ERR_ARG_OUTOFRANGE, "%d is no SumacBuiltin.",
              (int)argument.builtin);
  PluginCheck(argument.field >= 0, PETSC_ERR_ARG_OUTOFRANGE, "there is no field %d.", (int)argument.field);
  PluginCheck(term->num_arguments < TERM_MAX_ARGUMENTS, PETSC_ERR_SUP, "QFunction %s has more than %d arrays.",
              term->name, TERM_MAX_ARGUMENTS);
  DM own = term->form->dm;
  if (argument.kind == ARGUMENT_INPUT || argument.kind == ARGUMENT_OUTPUT || argument.is_rate) argument.dm = own;
  if (argument.is_rate) argument.vec = NULL;
  if (!term->form->borrows) PetscValidLogicalCollectiveInt(own, argument.field, 2);
  if (!term->form->borrows && !argument.is_rate) {
    if (argument.kind == ARGUMENT_PASSIVE) PetscCall(PassiveAvoidCycle(own, argument.vec, &argument.dm));
    if (argument.dm != own) PetscCall(PetscObjectReference((PetscObject)argument.dm));
    PetscCall(PetscObjectReference((PetscObject)argument.vec));
  }
  term->arguments[term->num_arguments++] = argument;
  FormMarkChanged(term->form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermAddInput(DMSumacTerm term, PetscInt field, SumacEvaluation evaluation) {
  return TermAddArgument(term, (Argument){.kind = ARGUMENT_INPUT, .field = field, .evaluation = evaluation});
}

PetscErrorCode DMSumacTermAddOutput(DMSumacTerm term, PetscInt field, SumacEvaluation evaluation) {
  return TermAddArgument(term, (Argument){.kind = ARGUMENT_OUTPUT, .field = field, .evaluation = evaluation});
}

PetscErrorCode DMSumacTermAddRate(DMSumacTerm term, PetscInt field, SumacEvaluation evaluation) {
  return TermAddArgument(
      term, (Argument){.kind = ARGUMENT_PASSIVE, .field = field, .evaluation = evaluation, .is_rate = true});
}

PetscErrorCode DMSumacTermAddIntegral(DMSumacTerm term, PetscInt size) {
  PetscFunctionBegin;
  PluginCheckPointer(term, "the term");
  PluginCheck(size > 0 && size <= INT16_MAX, PETSC_ERR_ARG_OUTOFRANGE,
              "QFunction %s cannot have an integral of %" PetscInt_FMT " values.", term->name, size);
  PluginCheck(!TermHasArgument(term, ARGUMENT_INTEGRAL), PETSC_ERR_ARG_WRONG,
              "QFunction %s has an integral already. Give one array all its values.", term->name);
  PetscCall(TermAddArgument(term, (Argument){.kind = ARGUMENT_INTEGRAL, .size = (int)size}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermAddBuiltin(DMSumacTerm term, SumacBuiltin builtin) {
  return TermAddArgument(term, (Argument){.kind = ARGUMENT_BUILTIN, .builtin = builtin});
}

PetscErrorCode DMSumacTermAddPassiveInput(DMSumacTerm term, Vec local, PetscInt field, SumacEvaluation evaluation) {
  Argument argument = {.kind = ARGUMENT_PASSIVE, .field = field, .evaluation = evaluation, .vec = local};
  PetscMPIInt size;

  PetscFunctionBegin;
  PluginCheckPointer(term, "the term");
  PluginCheckObject(local, VEC_CLASSID, "a passive vector");
  PetscCall(VecGetDM(local, &argument.dm));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)local), &size));
  PluginCheck(argument.dm && size == 1, PETSC_ERR_ARG_WRONG, "a passive vector must come from DMCreateLocalVector().");
  PetscCall(PlexFromForest(&argument.dm));
  PetscCall(TermAddArgument(term, argument));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void WriteMassSource(const Term *term, const void *unused, FILE *source) {
  (void)unused;
  fprintf(source, "SUMAC_QFUNCTION(%s)(", term->name);
  for (int i = 0; i < term->num_arguments; i += 2)
    fprintf(source, "%sconst SumacReal u%d[SUMAC_SIZE(%d)], SumacReal v%d[SUMAC_SIZE(%d)]", i > 0 ? ", " : "", i, i, i,
            i);
  fputs(") {\n", source);
  for (int i = 0; i < term->num_arguments; i += 2)
    fprintf(source, "  for (int c = 0; c < SUMAC_SIZE(%d); c++) v%d[c] = u%d[c];\n", i, i, i);
  fputs("}\n", source);
}

PetscErrorCode TermMakeMass(Term *term, PetscInt num_fields) {
  PetscFunctionBegin;
  for (PetscInt f = 0; f < num_fields; f++) {
    PetscCall(DMSumacTermAddInput(term, f, SUMAC_VALUE));
    PetscCall(DMSumacTermAddOutput(term, f, SUMAC_VALUE));
  }
  PetscCall(TermWriteSource(term, WriteMassSource, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddStored(Term *term, ArgumentKind kind, Vec stored) {
  PetscInt *size;

  PetscFunctionBegin;
  PluginCheckObject(stored, VEC_CLASSID, "a stored vector");
  PetscCall(PluginGetAttached((PetscObject)stored, stored_key, (void **)&size));
  PluginCheck(size, PETSC_ERR_ARG_WRONG, "a stored vector must come from DMSumacTermCreateStoredVector().");
  PetscCall(TermAddArgument(term, (Argument){.kind = kind, .vec = stored, .size = (int)*size}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermAddStoredInput(DMSumacTerm term, Vec stored) {
  return AddStored(term, ARGUMENT_STORED_INPUT, stored);
}

PetscErrorCode DMSumacTermAddStoredOutput(DMSumacTerm term, Vec stored) {
  return AddStored(term, ARGUMENT_STORED_OUTPUT, stored);
}

static PetscErrorCode CountStored(Term *term, const PlexMesh *mesh, const PlexDomains *domains, PetscInt size,
                                  PetscInt *length) {
  SumacSize points = 0;

  PetscFunctionBegin;
  PetscCall(TermCountPoints(term, mesh, domains, &points));
  const SumacSize total = points * size;
  *length = (PetscInt)total;
  PluginCheck(*length == total, PETSC_ERR_SUP, "%lld stored values need a PETSc with 64-bit indices.",
              (long long)total);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermCreateStoredVector(DMSumacTerm term, PetscInt size, Vec *stored) {
  PLUGIN_SCOPED_BY(PlexDomainsDestroy) PlexDomains domains = {0};
  PLUGIN_SCOPED_BY(PlexMeshDestroy) PlexMesh mesh = {0};
  PetscInt length = 0, *attached;
  VecType type;

  PetscFunctionBegin;
  PluginCheckPointer(term, "the term");
  PluginCheckPointer(stored, "the result");
  PetscValidLogicalCollectiveInt(term->form->dm, size, 2);
  PluginCheck(size > 0 && size <= INT32_MAX / 8, PETSC_ERR_ARG_OUTOFRANGE,
              "a stored vector cannot have %" PetscInt_FMT " values at a point. It needs at least one value.", size);
  PetscCall(PlexMeshCreate(term->form->dm, &mesh));
  PetscCall(PlexDomainsCreate(&mesh, &term->selection, &domains));
  PluginCallAgreed(PetscObjectComm((PetscObject)term->form->dm), CountStored(term, &mesh, &domains, size, &length));
  PetscCall(DMGetVecType(term->form->dm, &type));
  PetscCall(VecCreate(PetscObjectComm((PetscObject)term->form->dm), stored));
  PetscCall(VecSetSizes(*stored, length, PETSC_DETERMINE));
  PetscCall(VecSetType(*stored, type));
  PetscCall(VecZeroEntries(*stored));
  PetscCall(PetscNew(&attached));
  *attached = size;
  PetscCall(PluginAttach((PetscObject)*stored, stored_key, attached, PluginFreeContents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool TermHasArgument(const Term *term, ArgumentKind kind) {
  for (int i = 0; i < term->num_arguments; i++)
    if (term->arguments[i].kind == kind) return true;
  return false;
}

bool TermWritesField(const Term *term, PetscInt field) {
  for (int i = 0; i < term->num_arguments; i++)
    if (term->arguments[i].kind == ARGUMENT_OUTPUT && term->arguments[i].field == field) return true;
  return false;
}

bool TermHasRate(const Term *term) {
  for (int i = 0; i < term->num_arguments; i++)
    if (term->arguments[i].is_rate) return true;
  return false;
}

int TermCountBuiltin(SumacBuiltin builtin, int cell_dim, int space_dim) {
  if (builtin == SUMAC_JACOBIAN || builtin == SUMAC_METRIC)
    return (builtin == SUMAC_METRIC ? space_dim : cell_dim) * space_dim;
  return builtin >= SUMAC_TIME ? 1 : space_dim;
}

/* A symmetric QFunction makes a symmetric matrix only if each output is tested as its input is taken. */
bool TermIsSymmetric(const Term *term) {
  const Argument *input = term->arguments, *output = input, *end = input + term->num_arguments;

  for (; term->linearity == SUMAC_SYMMETRIC; input++, output++) {
    while (input < end && input->kind != ARGUMENT_INPUT) input++;
    while (output < end && output->kind != ARGUMENT_OUTPUT) output++;
    if (input == end || output == end) return input == output;
    if (input->field != output->field || input->evaluation != output->evaluation) break;
  }
  return false;
}

const Argument *TermGetLeadingField(const Term *term) {
  const Argument *first = NULL;

  if (term->leader.dm) return &term->leader;
  for (int i = 0; i < term->num_arguments; i++) {
    if (term->arguments[i].kind == ARGUMENT_OUTPUT) return &term->arguments[i];
    if (term->arguments[i].dm && !first) first = &term->arguments[i];
  }
  return first;
}

PetscErrorCode TermGetRule(const Term *term, const PlexMesh *mesh, int shape, PlexRule *rule) {
  const Argument *leader = TermGetLeadingField(term);

  return PlexRuleFromField(mesh, leader ? leader->dm : term->form->dm, leader ? leader->field : 0, shape, rule);
}

PetscErrorCode TermCountPoints(const Term *term, const PlexMesh *mesh, const PlexDomains *domains, SumacSize *count) {
  PlexRule rule;

  PetscFunctionBegin;
  *count = 0;
  for (const PlexDomain *domain = domains->at; domain < domains->at + domains->count; domain++) {
    PetscCall(TermGetRule(term, mesh, domain->shape, &rule));
    *count += (SumacSize)domain->count * PlexRuleCountPoints(&rule, domain->faces != NULL);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
