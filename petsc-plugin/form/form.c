/* A form, as it is declared. */
#include "form/form.h"

#include <string.h>

void FormMarkChanged(Form *form) {
  static int64_t revisions;

  form->revision = ++revisions;
}

PetscErrorCode FormCreate(DM dm, const char name[], bool like_petsc, Form **form) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, form));
  **form = (Form){.dm = dm, .like_petsc = like_petsc, .borrows = true};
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

const Term *FormFindRate(const Form *form) {
  const Term *term = form->terms;

  while (term && !TermHasRate(term)) term = term->next;
  return term;
}

void FormBindRates(Form *form, Vec rate) {
  for (Term *term = form->terms; term; term = term->next)
    for (Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
      if (a->is_rate) a->vec = rate;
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
