/* The forms of a DM. */
#include "form/form.h"

#include <string.h>

static const char forms_key[] = "SumacForms";

typedef struct {
  Form *first;
  bool has_options;
  PluginOptions options;
} Forms;

void FormMarkChanged(Form *form) {
  static int64_t revisions;

  form->revision = ++revisions;
}

PetscErrorCode FormCreate(DM dm, const char name[], bool like_petsc, Form **form) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, form));
  **form = (Form){.dm = dm, .like_petsc = like_petsc};
  FormMarkChanged(*form);
  (*form)->id = (*form)->revision;
  PetscCall(PetscStrallocpy(name, &(*form)->name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormKeepTerms(Form *form, int count) {
  Term **rest = &form->terms;

  PetscFunctionBegin;
  FormMarkChanged(form);
  for (int t = 0; t < count; t++) rest = &(*rest)->next;
  while (*rest) {
    Term *term = *rest;

    *rest = term->next;
    PetscCall(TermDestroy(term));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormDestroy(Form **form) {
  PetscFunctionBegin;
  if (!*form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormKeepTerms(*form, 0));
  PetscCall(PetscFree((*form)->name));
  PetscCall(PetscFree(*form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyForms(CompatContents contents) {
  Forms *forms = CompatContentsPointer(contents);

  PetscFunctionBegin;
  while (forms->first) {
    Form *form = forms->first;

    forms->first = form->next;
    PetscCall(FormDestroy(&form));
  }
  PetscCall(PetscFree(forms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGetFirst(DM dm, Form **form) {
  Forms *forms;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, forms_key, (void **)&forms));
  *form = forms ? forms->first : NULL;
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
  PluginCheckObject(dm, DM_CLASSID, "the DM");
  PluginCheckPointer(name, "the form's name");
  PetscCall(PluginGetAttached((PetscObject)dm, forms_key, &forms));
  *form = FindForm(forms, name);
  PetscCheck(*form, PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_WRONG,
             "sumac: the DM has no form \"%s\". Add a term to it by DMSumacAddTerm().", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGetOrCreate(DM dm, const char name[], Form **form) {
  Forms *forms;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, forms_key, (void **)&forms));
  if (!forms) {
    PetscCall(PetscNew(&forms));
    PetscCall(PluginAttach((PetscObject)dm, forms_key, forms, DestroyForms));
  }
  *form = FindForm(forms, name);
  if (*form) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormCreate(dm, name, false, form));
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

PetscErrorCode FormCheckLength(const Form *form, const char what[], PetscInt length) {
  PetscSection section;
  PetscInt expected;

  PetscFunctionBegin;
  PetscCall(DMGetGlobalSection(form->dm, &section));
  PetscCall(PetscSectionGetConstrainedStorageSize(section, &expected));
  PluginCheck(length == expected, PETSC_ERR_ARG_SIZ,
              "%s has the local size %" PetscInt_FMT ", but the DM's global vectors have %" PetscInt_FMT ".", what,
              length, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool FormMatrixHasSwarm(const Form *form, DM swarm) {
  for (const Term *term = form->terms; term; term = term->next)
    if (term->swarm && (!swarm || term->swarm->dm == swarm) && TermHasArgument(term, ARGUMENT_INPUT)) return true;
  return false;
}

static bool AreArgumentsAlike(const Argument *a, const Argument *b) {
  return a->kind == b->kind && a->field == b->field && a->evaluation == b->evaluation && a->builtin == b->builtin &&
         a->size == b->size && a->dm == b->dm;
}

static bool AreTermsAlike(const Term *a, const Term *b) {
  const PlexSelection *s = &a->selection, *t = &b->selection;
  bool are_alike = strcmp(a->source, b->source) == 0 && a->linearity == b->linearity && s->object == t->object &&
                   s->faces == t->faces && (!s->object || s->values[0] == t->values[0]);

  for (int i = 0; are_alike && i < a->num_arguments; i++)
    are_alike = AreArgumentsAlike(&a->arguments[i], &b->arguments[i]);
  return are_alike;
}

PetscErrorCode FormTakeTerms(Form *form, Form *draft, bool *has_changed) {
  Term *own = form->terms, *other = draft->terms;

  PetscFunctionBegin;
  for (; own && other && AreTermsAlike(own, other); own = own->next) other = other->next;
  *has_changed = own || other;
  if (*has_changed) {
    PetscCall(FormKeepTerms(form, 0));
    form->terms = draft->terms;
    draft->terms = NULL;
    for (Term *term = form->terms; term; term = term->next) term->form = form;
  }
  PetscCall(FormKeepTerms(draft, 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}
