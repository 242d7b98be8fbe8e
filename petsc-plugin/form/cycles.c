/* A DM holds its terms' passive vectors, and a vector holds its DM. Where that would close a cycle, which PETSc never
 * frees, the vector only points to its DM, and is told when that goes. */
#include "form/form.h"

static const char pointers_key[] = "SumacPointingVectors";

/* The vectors that point to a DM, which owns this. */
typedef struct {
  DM dm;
  DM layout; /* A clone with its fields and its section, and no terms. It may be NULL. */
  size_t count;
  Vec *vecs;
} Pointers;

static PetscErrorCode ReleasePointers(CompatContents contents) {
  Pointers *pointers = CompatContentsPointer(contents);

  PetscFunctionBegin;
  for (Vec *vec = pointers->vecs; vec < pointers->vecs + pointers->count; vec++) {
    DM dm;

    PetscCall(VecGetDM(*vec, &dm));
    if (dm == pointers->dm) PetscCall(VecSetDM(*vec, pointers->layout));
    PetscCall(VecDestroy(vec));
  }
  PetscCall(DMDestroy(&pointers->layout));
  PetscCall(PetscFree(pointers->vecs));
  PetscCall(PetscFree(pointers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetPointers(DM dm, Pointers **pointers) {
  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, pointers_key, (void **)pointers));
  if (*pointers) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(pointers));
  (*pointers)->dm = dm;
  PetscCall(PluginAttach((PetscObject)dm, pointers_key, *pointers, ReleasePointers));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddPointer(Pointers *pointers, Vec vec) {
  size_t place = 0;

  PetscFunctionBegin;
  while (place < pointers->count && pointers->vecs[place] != vec) place++;
  if (place == pointers->count) {
    PetscCall(PetscRealloc((place + 1) * sizeof(Vec), &pointers->vecs));
    PetscCall(PetscObjectReference((PetscObject)vec));
    pointers->vecs[pointers->count++] = vec;
  }
  PetscCall(PetscObjectRemoveReference((PetscObject)vec, "__PETSc_dm"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode RenewLayout(Pointers *pointers) {
  PetscSection section, cloned = NULL;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(pointers->dm, &section));
  if (pointers->layout) PetscCall(DMGetLocalSection(pointers->layout, &cloned));
  if (cloned == section) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMDestroy(&pointers->layout));
  PetscCall(DMClone(pointers->dm, &pointers->layout));
  PetscCall(DMCopyDisc(pointers->dm, pointers->layout));
  PetscCall(DMCopyTransform(pointers->dm, pointers->layout));
  PetscCall(DMSetLocalSection(pointers->layout, section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists `dm` and all that its terms hold, directly or through the terms of others. */
static PetscErrorCode ListHeld(DM dm, size_t *count, DM **held) {
  PetscFunctionBegin;
  PetscCall(PetscMalloc(sizeof(DM), held));
  (*held)[0] = dm;
  *count = 1;
  for (size_t next = 0; next < *count; next++) {
    Form *form;

    PetscCall(FormGetFirst((*held)[next], &form));
    for (; form; form = form->next) {
      for (const Term *term = form->terms; term; term = term->next) {
        for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++) {
          size_t place = 0;

          while (place < *count && (*held)[place] != a->dm) place++;
          if (!a->dm || place < *count) continue;
          PetscCall(PetscRealloc((place + 1) * sizeof(DM), held));
          (*held)[(*count)++] = a->dm;
        }
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PassiveAvoidCycle(DM own, Vec vec, DM *dm) {
  PLUGIN_SCOPED DM *held = NULL;
  size_t count = 0, place = 0;
  Pointers *pointers;

  PetscFunctionBegin;
  PetscCall(ListHeld(*dm, &count, &held));
  while (place < count && held[place] != own) place++;
  if (place == count) PetscFunctionReturn(PETSC_SUCCESS);
  /* If the vector is all that holds its DM, that must not go in the middle of the change. */
  PetscCall(PetscObjectReference((PetscObject)*dm));
  PLUGIN_SCOPED_OBJECT DM kept = *dm;
  PetscCall(GetPointers(kept, &pointers));
  if (*dm != own) {
    PetscCall(RenewLayout(pointers));
    *dm = pointers->layout;
  }
  PetscCall(AddPointer(pointers, vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}
