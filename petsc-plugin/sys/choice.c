#include "sys/choice.h"
#include "sys/objects.h"

static const char choice_key[] = "SumacChoice";

typedef struct {
  PluginOptions options;
  bool has_matrix;
} Choice;

/* DMPlex reads -mat_type with no prefix, and lets it win. */
PetscErrorCode PluginMakesSumacMatrices(DM dm, bool *makes) {
  PetscBool has_option;
  char option[256];
  MatType type;

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", option, sizeof option, &has_option));
  PetscCall(DMGetMatType(dm, &type));
  if (has_option) type = option;
  *makes = type && strcmp(type, MATSUMAC) == 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginReadOptionsOfDM(DM dm, PluginOptions *options) {
  const char *prefix;

  PetscFunctionBegin;
  *options = PluginOptionsDefault();
  PetscCall(DMGetOptionsPrefix(dm, &prefix));
  PetscOptionsBegin(PetscObjectComm((PetscObject)dm), prefix, "Sumac options for a DM", "DM");
  PetscCall(PluginOptionsRead(PetscOptionsObject, options));
  PetscOptionsEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AttachChoice(DM dm, const PluginOptions *options, Choice **choice) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, choice));
  (*choice)->options = *options;
  PetscCall(PluginAttach((PetscObject)dm, choice_key, *choice, PluginFreeContents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginGetChoice(DM dm, const PluginOptions **options) {
  bool is_new = false;
  Choice *choice;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, choice_key, (void **)&choice));
  if (!choice) PetscCall(PluginMakesSumacMatrices(dm, &is_new));
  if (is_new) {
    PluginOptions given;

    PetscCall(PluginReadOptionsOfDM(dm, &given));
    PetscCall(AttachChoice(dm, &given, &choice));
  }
  *options = choice ? &choice->options : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginFindChoice(DM dm, PluginOptions **options) {
  Choice *choice;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, choice_key, (void **)&choice));
  *options = choice ? &choice->options : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginChooseByMatrix(DM dm, const PluginOptions *options, bool *is_first) {
  Choice *choice;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, choice_key, (void **)&choice));
  if (!choice) PetscCall(AttachChoice(dm, options, &choice));
  *is_first = !choice->has_matrix;
  if (*is_first) *choice = (Choice){*options, true};
  PetscFunctionReturn(PETSC_SUCCESS);
}
