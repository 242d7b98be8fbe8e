/* Records forms and their terms on a DM. Nothing is built until a residual or a matrix is asked for. */
#include "form/form.h"

#include <string.h>

static const char forms_key[] = "SumacForms", stored_key[] = "SumacStoredSize";

typedef struct {
  Form *first;
  bool has_options;
  PluginOptions options;
} Forms;

static void MarkChanged(Form *form) {
  static int64_t revisions;

  form->revision = ++revisions;
}

static PetscErrorCode ClearSelection(PlexSelection *selection) {
  PetscFunctionBegin;
  PetscCall(PetscFree(selection->label));
  PetscCall(PetscFree(selection->values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyArgument(DM own, Argument *argument) {
  DM vec_dm = NULL;

  PetscFunctionBegin;
  if (argument->vec) PetscCall(VecGetDM(argument->vec, &vec_dm));
  /* The vector may outlive the DM, to which it holds no reference any more. */
  if (argument->kind == ARGUMENT_PASSIVE && vec_dm == own) PetscCall(VecSetDM(argument->vec, NULL));
  PetscCall(VecDestroy(&argument->vec));
  if (argument->dm != own) PetscCall(DMDestroy(&argument->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyTerm(DMSumacTerm term) {
  PetscFunctionBegin;
  for (int i = 0; i < term->num_arguments; i++) PetscCall(DestroyArgument(term->form->dm, &term->arguments[i]));
  PetscCall(ClearSelection(&term->selection));
  PetscCall(PetscFree(term->name));
  PetscCall(PetscFree(term->file));
  PetscCall(PetscFree(term->source));
  PetscCall(PetscFree(term->parameters));
  PetscCall(PetscFree(term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyForms(CompatContents contents) {
  Forms *forms = CompatContentsPointer(contents);

  PetscFunctionBegin;
  while (forms->first) {
    Form *form = forms->first;

    forms->first = form->next;
    PetscCall(FormOperatorReset(&form->residual));
    while (form->terms) {
      DMSumacTerm term = form->terms;

      form->terms = term->next;
      PetscCall(DestroyTerm(term));
    }
    PetscCall(PetscFree(form->name));
    PetscCall(PetscFree(form));
  }
  PetscCall(PetscFree(forms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static Form *FindForm(const Forms *forms, const char name[]) {
  Form *form = forms ? forms->first : NULL;

  while (form && strcmp(form->name, name) != 0) form = form->next;
  return form;
}

PetscErrorCode FormGet(DM dm, const char name[], Form **form) {
  void *forms;

  PetscFunctionBegin;
  PluginCheck(dm && name, PETSC_ERR_ARG_NULL, "the DM and the form's name must not be NULL.");
  PetscCall(PluginGetAttached((PetscObject)dm, forms_key, &forms));
  *form = FindForm(forms, name);
  PetscCheck(*form, PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_WRONG,
             "sumac: the DM has no form \"%s\". Add a term to it by DMSumacAddTerm().", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetOrCreateForm(DM dm, const char name[], Form **form) {
  Forms *forms;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, forms_key, (void **)&forms));
  if (!forms) {
    PetscCall(PetscNew(&forms));
    PetscCall(PluginAttach((PetscObject)dm, forms_key, forms, DestroyForms));
  }
  *form = FindForm(forms, name);
  if (*form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(form));
  PetscCall(PetscStrallocpy(name, &(*form)->name));
  (*form)->dm = dm;
  (*form)->next = forms->first;
  forms->first = *form;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGetOptions(const Form *form, const PluginOptions **options) {
  const char *prefix;
  Forms *forms;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)form->dm, forms_key, (void **)&forms));
  *options = &forms->options;
  if (forms->has_options) PetscFunctionReturn(PETSC_SUCCESS);
  forms->options = PluginOptionsDefault();
  PetscCall(DMGetOptionsPrefix(form->dm, &prefix));
  PetscOptionsBegin(PetscObjectComm((PetscObject)form->dm), prefix, "Sumac options for residuals and assembly", "DM");
  PetscCall(PluginOptionsRead(PetscOptionsObject, &forms->options));
  PetscOptionsEnd();
  forms->has_options = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerm(DM dm, const char form_name[], const char name[], SumacLinearity linearity,
                              DMSumacTerm *term) {
  PetscBool is_plex;
  Form *form;

  PetscFunctionBegin;
  PluginCheck(dm && form_name && name && term, PETSC_ERR_ARG_NULL,
              "the DM, the form, the QFunction's name and the result must not be NULL.");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &is_plex));
  PluginCheck(is_plex, PETSC_ERR_SUP, "terms need a DM of the type plex.");
  PetscCall(SumacInitializePackage());
  PetscCall(PluginSkipPreallocation(dm));
  PetscCall(GetOrCreateForm(dm, form_name, &form));
  DMSumacTerm *end = &form->terms;
  while (*end) end = &(*end)->next;
  PetscCall(PetscNew(end));
  *term = *end;
  (*term)->form = form;
  (*term)->linearity = linearity;
  PetscCall(PetscStrallocpy(name, &(*term)->name));
  MarkChanged(form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacAddTerm(DM dm, const char form[], const char file[], const char name[], SumacLinearity linearity,
                              DMSumacTerm *term) {
  PetscFunctionBegin;
  PetscCall(AddTerm(dm, form, name, linearity, term));
  PetscCall(PetscStrallocpy(file, &(*term)->file));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacAddTermFromString(DM dm, const char form[], const char source[], const char name[],
                                        SumacLinearity linearity, DMSumacTerm *term) {
  PetscFunctionBegin;
  PluginCheck(source, PETSC_ERR_ARG_NULL, "the QFunction's source must not be NULL.");
  PetscCall(AddTerm(dm, form, name, linearity, term));
  PetscCall(PetscStrallocpy(source, &(*term)->source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermSetParameters(DMSumacTerm term, size_t size, const void *parameters) {
  PetscFunctionBegin;
  PluginCheck(term && (parameters || size == 0), PETSC_ERR_ARG_NULL, "the term and its parameters must not be NULL.");
  if (size != term->parameter_size) {
    PetscCall(PetscFree(term->parameters));
    PetscCall(PetscMalloc(size, &term->parameters));
    term->parameter_size = size;
    MarkChanged(term->form);
  }
  PetscCall(PetscMemcpy(term->parameters, parameters, size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetSelection(DMSumacTerm term, bool faces, const char label[], PetscInt num_values,
                                   const PetscInt values[]) {
  PetscFunctionBegin;
  PluginCheck(term && label && (values || num_values == 0), PETSC_ERR_ARG_NULL,
              "the term, the label and its values must not be NULL.");
  PluginCheck(num_values >= 0, PETSC_ERR_ARG_OUTOFRANGE, "the number of a label's values is negative.");
  PetscCall(ClearSelection(&term->selection));
  term->selection = (PlexSelection){.num_values = num_values, .faces = faces};
  PetscCall(PetscStrallocpy(label, &term->selection.label));
  PetscCall(PetscMalloc1(num_values, &term->selection.values));
  PetscCall(PetscArraycpy(term->selection.values, values, num_values));
  MarkChanged(term->form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermSetCells(DMSumacTerm term, const char label[], PetscInt num_values, const PetscInt values[]) {
  return SetSelection(term, false, label, num_values, values);
}

PetscErrorCode DMSumacTermSetFaces(DMSumacTerm term, const char label[], PetscInt num_values, const PetscInt values[]) {
  return SetSelection(term, true, label, num_values, values);
}

static PetscErrorCode AddArgument(DMSumacTerm term, Argument argument) {
  PetscFunctionBegin;
  PluginCheck(term, PETSC_ERR_ARG_NULL, "the term must not be NULL.");
  PluginCheck(term->num_arguments < FORM_MAX_ARGUMENTS, PETSC_ERR_SUP, "QFunction %s has more than %d arrays.",
              term->name, FORM_MAX_ARGUMENTS);
  DM own = term->form->dm;
  if (argument.kind == ARGUMENT_INPUT || argument.kind == ARGUMENT_OUTPUT) argument.dm = own;
  if (argument.dm != own) PetscCall(PetscObjectReference((PetscObject)argument.dm));
  PetscCall(PetscObjectReference((PetscObject)argument.vec));
  /* The DM now holds the vector, so if the vector held the DM neither would ever be freed. */
  if (argument.vec && argument.dm == own)
    PetscCall(PetscObjectRemoveReference((PetscObject)argument.vec, "__PETSc_dm"));
  term->arguments[term->num_arguments++] = argument;
  MarkChanged(term->form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermAddInput(DMSumacTerm term, PetscInt field, SumacEvaluation evaluation) {
  return AddArgument(term, (Argument){.kind = ARGUMENT_INPUT, .field = field, .evaluation = evaluation});
}

PetscErrorCode DMSumacTermAddOutput(DMSumacTerm term, PetscInt field, SumacEvaluation evaluation) {
  return AddArgument(term, (Argument){.kind = ARGUMENT_OUTPUT, .field = field, .evaluation = evaluation});
}

PetscErrorCode DMSumacTermAddBuiltin(DMSumacTerm term, SumacBuiltin builtin) {
  return AddArgument(term, (Argument){.kind = ARGUMENT_BUILTIN, .builtin = builtin});
}

PetscErrorCode DMSumacTermAddPassiveInput(DMSumacTerm term, Vec local, PetscInt field, SumacEvaluation evaluation) {
  Argument argument = {.kind = ARGUMENT_PASSIVE, .field = field, .evaluation = evaluation, .vec = local};
  PetscMPIInt size;

  PetscFunctionBegin;
  PluginCheck(local, PETSC_ERR_ARG_NULL, "a passive vector must not be NULL.");
  PetscCall(VecGetDM(local, &argument.dm));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)local), &size));
  PluginCheck(argument.dm && size == 1, PETSC_ERR_ARG_WRONG, "a passive vector must come from DMCreateLocalVector().");
  PetscCall(AddArgument(term, argument));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddStored(DMSumacTerm term, ArgumentKind kind, Vec stored) {
  PetscInt *size;

  PetscFunctionBegin;
  PluginCheck(stored, PETSC_ERR_ARG_NULL, "a stored vector must not be NULL.");
  PetscCall(PluginGetAttached((PetscObject)stored, stored_key, (void **)&size));
  PluginCheck(size, PETSC_ERR_ARG_WRONG, "a stored vector must come from DMSumacTermCreateStoredVector().");
  PetscCall(AddArgument(term, (Argument){.kind = kind, .vec = stored, .stored_size = *size}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermAddStoredInput(DMSumacTerm term, Vec stored) {
  return AddStored(term, ARGUMENT_STORED_INPUT, stored);
}

PetscErrorCode DMSumacTermAddStoredOutput(DMSumacTerm term, Vec stored) {
  return AddStored(term, ARGUMENT_STORED_OUTPUT, stored);
}

static PetscErrorCode CountStored(DMSumacTerm term, int dim, SumacIndex count, PetscInt size, PetscInt *length) {
  PlexRule rule;

  PetscFunctionBegin;
  PetscCall(TermGetRule(term, &rule));
  const SumacSize total = (SumacSize)count * size * PlexRuleCountPoints(&rule, term->selection.faces ? dim - 1 : dim);
  *length = (PetscInt)total;
  PluginCheck(*length == total, PETSC_ERR_SUP, "%lld stored values need a PETSc with 64-bit indices.",
              (long long)total);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MeasureStored(DMSumacTerm term, PetscInt size, PlexMesh *mesh, PlexDomain *domain,
                                    PetscInt *length) {
  DM dm = term->form->dm;

  PetscFunctionBegin;
  PetscCall(PlexMeshCreate(dm, mesh));
  PetscCall(PlexDomainCreate(mesh, &term->selection, domain));
  PluginCallAgreed(PetscObjectComm((PetscObject)dm), CountStored(term, mesh->dim, domain->count, size, length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyStoredSize(CompatContents contents) {
  PetscInt *size = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(PetscFree(size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermCreateStoredVector(DMSumacTerm term, PetscInt size, Vec *stored) {
  PetscInt length = 0, *attached;
  PlexDomain domain = {0};
  PlexMesh mesh = {0};
  VecType type;

  PetscFunctionBegin;
  PluginCheck(term && stored, PETSC_ERR_ARG_NULL, "the term and the result must not be NULL.");
  PluginCheck(size > 0, PETSC_ERR_ARG_OUTOFRANGE, "a stored vector needs at least one value at a point.");
  const PetscErrorCode code = MeasureStored(term, size, &mesh, &domain, &length);
  PetscCall(PlexDomainDestroy(&domain));
  PetscCall(PlexMeshDestroy(&mesh));
  PetscCall(code);
  PetscCall(DMGetVecType(term->form->dm, &type));
  PetscCall(VecCreate(PetscObjectComm((PetscObject)term->form->dm), stored));
  PetscCall(VecSetSizes(*stored, length, PETSC_DETERMINE));
  PetscCall(VecSetType(*stored, type));
  PetscCall(VecZeroEntries(*stored));
  PetscCall(PetscNew(&attached));
  *attached = size;
  PetscCall(PluginAttach((PetscObject)*stored, stored_key, attached, DestroyStoredSize));
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool TermHasArgument(DMSumacTerm term, ArgumentKind kind) {
  for (int i = 0; i < term->num_arguments; i++)
    if (term->arguments[i].kind == kind) return true;
  return false;
}

const Argument *TermGetLeadingField(DMSumacTerm term) {
  const Argument *first = NULL;

  for (int i = 0; i < term->num_arguments; i++) {
    if (term->arguments[i].kind == ARGUMENT_OUTPUT) return &term->arguments[i];
    if (term->arguments[i].dm && !first) first = &term->arguments[i];
  }
  return first;
}

PetscErrorCode TermGetRule(DMSumacTerm term, PlexRule *rule) {
  const Argument *leader = TermGetLeadingField(term);

  return leader ? PlexRuleFromField(leader->dm, leader->field, rule) : PlexRuleFromField(term->form->dm, 0, rule);
}
