/* The forms that users attach to DMs.
 *
 * DMCopyDisc(), refinement and coarsening give a new DM the very PetscFE objects of the old one, and tell nobody. So a
 * DM that lacks a form looks for it among all that have its first element. When a DM goes, that element keeps its
 * forms. */
#include "form/form.h"
#include "sys/choice.h"

#include <string.h>

static const char forms_key[] = "SumacForms";

typedef struct Forms {
  Form *first;
  char *roles[NUM_ROLES]; /* The names of forms. */
  bool has_options;
  PluginOptions options;

  PetscObject element; /* Of the DM's first field, or NULL. Referenced for as long as the DM lives. */
  PetscInt num_fields;
  bool has_lost_dm;
  struct Forms *next, **link;
} Forms;

static Forms *all_forms; /* From the newest. */

static PetscErrorCode DropForms(Forms *forms, bool (*drops)(const Form *form)) {
  PetscFunctionBegin;
  for (Form **link = &forms->first; *link;) {
    Form *form = *link;

    if (drops && !drops(form)) {
      link = &form->next;
      continue;
    }
    *link = form->next;
    PetscCall(FormDestroy(&form));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyForms(CompatContents contents) {
  Forms *forms = CompatContentsPointer(contents);

  PetscFunctionBegin;
  *forms->link = forms->next;
  if (forms->next) forms->next->link = forms->link;
  PetscCall(DropForms(forms, NULL));
  for (int role = 0; role < NUM_ROLES; role++) PetscCall(PetscFree(forms->roles[role]));
  PetscCall(PetscFree(forms));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool NeedsItsDM(const Form *form) {
  bool needs = false;

  for (const Term *term = form->terms; term; term = term->next) {
    needs |= term->swarm != NULL;
    for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++) needs |= a->vec != NULL;
  }
  return needs;
}

static PetscErrorCode LeaveFormsToElement(CompatContents contents) {
  Forms *forms = CompatContentsPointer(contents);
  PLUGIN_SCOPED_OBJECT PetscObject element = forms->element;
  bool has_own = false;

  PetscFunctionBegin;
  forms->has_lost_dm = true;
  PetscCall(DropForms(forms, NeedsItsDM));
  for (const Form *form = forms->first; form; form = form->next) has_own |= !form->origin;
  PetscCall(element && has_own ? PluginAttach(element, forms_key, forms, DestroyForms) : DestroyForms(contents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Creates them if need be, and notes the DM's present fields. */
static PetscErrorCode GetForms(DM dm, Forms **forms) {
  PetscObject element = NULL;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, forms_key, (void **)forms));
  if (!*forms) {
    PetscCall(PluginCallocSmall(1, forms));
    **forms = (Forms){.next = all_forms, .link = &all_forms};
    if (all_forms) all_forms->link = &(*forms)->next;
    all_forms = *forms;
    PetscCall(PluginAttach((PetscObject)dm, forms_key, *forms, LeaveFormsToElement));
  }
  PetscCall(DMGetNumFields(dm, &(*forms)->num_fields));
  if ((*forms)->num_fields > 0) PetscCall(DMGetField(dm, 0, NULL, &element));
  PetscCall(PetscObjectReference(element));
  PetscCall(PetscObjectDestroy(&(*forms)->element));
  (*forms)->element = element;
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
  Form *form = forms->first;

  while (form && strcmp(form->name, name) != 0) form = form->next;
  return form;
}

static bool AreKin(const Forms *a, const Forms *b) {
  return a != b && a->element && a->element == b->element && a->num_fields == b->num_fields;
}

/* A form keeps following the same origin, and a new one takes the newest. */
static const Forms *FindOrigin(const Forms *forms, const char name[], const Form *follower) {
  for (const Forms *kin = all_forms; kin; kin = kin->next) {
    const Form *form = AreKin(kin, forms) ? FindForm(kin, name) : NULL;

    if (form && (follower ? form->id == follower->origin : !form->origin)) return kin;
  }
  return NULL;
}

static PetscErrorCode AddForm(DM dm, Forms *forms, const char name[], Form **form) {
  PetscFunctionBegin;
  PetscCall(FormCreate(dm, name, false, form));
  (*form)->borrows = false;
  (*form)->next = forms->first;
  forms->first = *form;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGet(DM dm, const char name[], Form **form) {
  Forms *forms;

  PetscFunctionBegin;
  PluginCheckObject(dm, DM_CLASSID, "the DM");
  PluginCheckPointer(name, "the form's name");
  PetscCall(GetForms(dm, &forms));
  *form = FindForm(forms, name);
  const Forms *kin = *form && !(*form)->origin ? NULL : FindOrigin(forms, name, *form);
  PetscCheck(kin || (*form && (*form)->terms), PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_WRONG,
             "sumac: the DM has no form \"%s\". Add a term to it by DMSumacAddTerm().", name);
  if (kin && !*form) PetscCall(AddForm(dm, forms, name, form));
  if (kin) PetscCall(FormFollow(*form, FindForm(kin, name), !kin->has_lost_dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGetOrCreate(DM dm, const char name[], Form **form) {
  Forms *forms;

  PetscFunctionBegin;
  PetscCall(GetForms(dm, &forms));
  *form = FindForm(forms, name);
  if (!*form) PetscCall(AddForm(dm, forms, name, form));
  if ((*form)->origin) PetscCall(FormKeepTerms(*form, 0));
  (*form)->origin = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormSetRole(DM dm, FormRole role, const char name[]) {
  Forms *forms;

  PetscFunctionBegin;
  PetscCall(GetForms(dm, &forms));
  PetscCall(PetscFree(forms->roles[role]));
  PetscCall(PetscStrallocpy(name, &forms->roles[role]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The roles of SNES come as a pair, and so do those of TS. */
PetscErrorCode FormGetByRole(DM dm, FormRole role, Form **form) {
  const FormRole first = role < ROLE_IMPLICIT ? ROLE_RESIDUAL : ROLE_IMPLICIT;
  Forms *forms;

  PetscFunctionBegin;
  *form = NULL;
  PetscCall(GetForms(dm, &forms));
  const Forms *owner = forms;
  for (const Forms *kin = all_forms; kin && !owner->roles[first]; kin = kin->next)
    if (AreKin(kin, forms)) owner = kin;
  if (owner->roles[role]) PetscCall(FormGet(dm, owner->roles[role], form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormGetOptions(const Form *form, const PluginOptions **options) {
  PluginOptions *chosen;
  const char *prefix;
  Forms *forms;

  PetscFunctionBegin;
  PetscCall(GetForms(form->dm, &forms));
  *options = &forms->options;
  if (forms->has_options) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginFindChoice(form->dm, &chosen));
  forms->options = chosen ? *chosen : PluginOptionsDefault();
  PetscCall(DMGetOptionsPrefix(form->dm, &prefix));
  PetscOptionsBegin(PetscObjectComm((PetscObject)form->dm), prefix, "Sumac options for residuals and assembly", "DM");
  PetscCall(PluginOptionsRead(PetscOptionsObject, &forms->options));
  PetscOptionsEnd();
  forms->has_options = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}
