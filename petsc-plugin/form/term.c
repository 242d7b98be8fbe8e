/* Records the terms of a form. Nothing is built until a residual or a matrix is asked for. */
#include "form/form.h"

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
  if (form->like_petsc) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDestroy(&argument->vec));
  if (argument->dm != form->dm) PetscCall(DMDestroy(&argument->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermDestroy(DMSumacTerm term) {
  PetscFunctionBegin;
  for (int i = 0; i < term->num_arguments; i++) PetscCall(DestroyArgument(term->form, &term->arguments[i]));
  PetscCall(ClearSelection(&term->selection));
  PetscCall(SwarmRelease(&term->swarm));
  PetscCall(PetscFree(term->weights));
  PetscCall(PetscFree(term->name));
  SumacQFunctionDestroy(&term->model);
  PetscCall(PetscFree(term->source));
  PetscCall(PetscFree(term->parameters));
  PetscCall(PetscFree(term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormAddTerm(Form *form, const char name[], SumacLinearity linearity, DMSumacTerm *term) {
  DMSumacTerm *end = &form->terms;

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

PetscErrorCode TermWriteSource(DMSumacTerm term, void (*write)(DMSumacTerm term, const void *context, FILE *source),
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

/* With neither a file nor a source, it is the gallery's. */
typedef struct {
  const char *name, *file, *source;
} Text;

static PetscErrorCode ReadModel(PluginDevice *device, Text text, SumacQFunction *model) {
  PetscFunctionBegin;
  PluginCallCore(device, text.source ? SumacQFunctionCreateFromString(device->core, text.source, text.name, model)
                         : text.file ? SumacQFunctionCreateFromFile(device->core, text.file, text.name, model)
                                     : SumacQFunctionCreateFromGallery(device->core, text.name, model));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Options choose the term's devices later, so the model is the host's. The term takes `*model` over. */
static PetscErrorCode ReadAndAddTerm(DM dm, const char form_name[], Text text, SumacLinearity linearity,
                                     SumacQFunction *model, DMSumacTerm *term) {
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PluginDevice *device;
  Form *form;

  PetscFunctionBegin;
  PetscCall(PluginDeviceGet(comm, &(PluginOptions){.backend = PLUGIN_BACKEND_CPU}, VECSTANDARD, &device));
  PluginCallAgreed(comm, ReadModel(device, text, model));
  PetscCall(PluginTrack(dm));
  PetscCall(FormGetOrCreate(dm, form_name, &form));
  PetscCall(FormAddTerm(form, text.name, linearity, term));
  (*term)->model = *model;
  *model = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTerm(DM dm, const char form[], Text text, SumacLinearity linearity, DMSumacTerm *term) {
  PLUGIN_SCOPED_BY(SumacQFunctionDestroy) SumacQFunction model = NULL;
  PetscBool is_plex;

  PetscFunctionBegin;
  PluginCheck(dm && form && text.name && term, PETSC_ERR_ARG_NULL,
              "the DM, the form, the QFunction's name and the result must not be NULL.");
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &is_plex));
  PluginCheck(is_plex, PETSC_ERR_SUP, "terms need a DM of the type plex.");
  PetscCall(SumacInitializePackage());
  PetscCall(ReadAndAddTerm(dm, form, text, linearity, &model, term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacAddTerm(DM dm, const char form[], const char file[], const char name[], SumacLinearity linearity,
                              DMSumacTerm *term) {
  return AddTerm(dm, form, (Text){.name = name, .file = file}, linearity, term);
}

PetscErrorCode DMSumacAddTermFromString(DM dm, const char form[], const char source[], const char name[],
                                        SumacLinearity linearity, DMSumacTerm *term) {
  PetscFunctionBegin;
  PluginCheck(source, PETSC_ERR_ARG_NULL, "the QFunction's source must not be NULL.");
  PetscCall(AddTerm(dm, form, (Text){.name = name, .source = source}, linearity, term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermSetParameters(DMSumacTerm term, size_t size, const void *parameters) {
  PetscFunctionBegin;
  PluginCheck(term && (parameters || size == 0), PETSC_ERR_ARG_NULL, "the term and its parameters must not be NULL.");
  if (size != term->parameter_size) {
    PetscCall(PetscFree(term->parameters));
    PetscCall(PetscMalloc(size, &term->parameters));
    term->parameter_size = size;
    FormMarkChanged(term->form);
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
  FormMarkChanged(term->form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermSelectCells(DMSumacTerm term, DMLabel label, PetscInt value) {
  PetscFunctionBegin;
  PetscCall(SetSelection(term, false, "", 1, &value));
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

PetscErrorCode TermAddArgument(DMSumacTerm term, Argument argument) {
  PetscFunctionBegin;
  PluginCheck(term, PETSC_ERR_ARG_NULL, "the term must not be NULL.");
  PluginCheck(term->num_arguments < RECIPE_MAX_ARGUMENTS, PETSC_ERR_SUP, "QFunction %s has more than %d arrays.",
              term->name, RECIPE_MAX_ARGUMENTS);
  DM own = term->form->dm;
  if (argument.kind == ARGUMENT_INPUT || argument.kind == ARGUMENT_OUTPUT) argument.dm = own;
  if (!term->form->like_petsc) {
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

PetscErrorCode DMSumacTermAddBuiltin(DMSumacTerm term, SumacBuiltin builtin) {
  return TermAddArgument(term, (Argument){.kind = ARGUMENT_BUILTIN, .builtin = builtin});
}

PetscErrorCode DMSumacTermAddPassiveInput(DMSumacTerm term, Vec local, PetscInt field, SumacEvaluation evaluation) {
  Argument argument = {.kind = ARGUMENT_PASSIVE, .field = field, .evaluation = evaluation, .vec = local};
  PetscMPIInt size;

  PetscFunctionBegin;
  PluginCheck(local, PETSC_ERR_ARG_NULL, "a passive vector must not be NULL.");
  PetscCall(VecGetDM(local, &argument.dm));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)local), &size));
  PluginCheck(argument.dm && size == 1, PETSC_ERR_ARG_WRONG, "a passive vector must come from DMCreateLocalVector().");
  PetscCall(TermAddArgument(term, argument));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddStored(DMSumacTerm term, ArgumentKind kind, Vec stored) {
  PetscInt *size;

  PetscFunctionBegin;
  PluginCheck(stored, PETSC_ERR_ARG_NULL, "a stored vector must not be NULL.");
  PetscCall(PluginGetAttached((PetscObject)stored, stored_key, (void **)&size));
  PluginCheck(size, PETSC_ERR_ARG_WRONG, "a stored vector must come from DMSumacTermCreateStoredVector().");
  PetscCall(TermAddArgument(term, (Argument){.kind = kind, .vec = stored, .stored_size = *size}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermAddStoredInput(DMSumacTerm term, Vec stored) {
  return AddStored(term, ARGUMENT_STORED_INPUT, stored);
}

PetscErrorCode DMSumacTermAddStoredOutput(DMSumacTerm term, Vec stored) {
  return AddStored(term, ARGUMENT_STORED_OUTPUT, stored);
}

static PetscErrorCode CountStored(DMSumacTerm term, const PlexMesh *mesh, const PlexDomains *domains, PetscInt size,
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

static PetscErrorCode MeasureStored(DMSumacTerm term, PetscInt size, PlexMesh *mesh, PlexDomains *domains,
                                    PetscInt *length) {
  DM dm = term->form->dm;

  PetscFunctionBegin;
  PetscCall(PlexMeshCreate(dm, mesh));
  PetscCall(PlexDomainsCreate(mesh, &term->selection, domains));
  PluginCallAgreed(PetscObjectComm((PetscObject)dm), CountStored(term, mesh, domains, size, length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermCreateStoredVector(DMSumacTerm term, PetscInt size, Vec *stored) {
  PetscInt length = 0, *attached;
  PlexDomains domains = {0};
  PlexMesh mesh = {0};
  VecType type;

  PetscFunctionBegin;
  PluginCheck(term && stored, PETSC_ERR_ARG_NULL, "the term and the result must not be NULL.");
  PluginCheck(size > 0, PETSC_ERR_ARG_OUTOFRANGE, "a stored vector needs at least one value at a point.");
  const PetscErrorCode code = MeasureStored(term, size, &mesh, &domains, &length);
  PetscCall(PlexDomainsDestroy(&domains));
  PetscCall(PlexMeshDestroy(&mesh));
  PetscCall(code);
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

PetscErrorCode TermGetRule(DMSumacTerm term, const PlexMesh *mesh, int shape, PlexRule *rule) {
  const Argument *leader = TermGetLeadingField(term);

  return PlexRuleFromField(mesh, leader ? leader->dm : term->form->dm, leader ? leader->field : 0, shape, rule);
}

PetscErrorCode TermCountPoints(DMSumacTerm term, const PlexMesh *mesh, const PlexDomains *domains, SumacSize *count) {
  PlexRule rule;

  PetscFunctionBegin;
  *count = 0;
  for (const PlexDomain *domain = domains->at; domain < domains->at + domains->count; domain++) {
    PetscCall(TermGetRule(term, mesh, domain->shape, &rule));
    *count += (SumacSize)domain->count * PlexRuleCountPoints(&rule, domain->faces != NULL);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
