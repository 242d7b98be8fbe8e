/* What a frozen form owns. */
#include "form/frozen.h"

/* Lengthens an array by one item of zeros. */
#define Append(count, array)                                                                                           \
  do {                                                                                                                 \
    PetscCall(PetscRealloc((size_t)((count) + 1) * sizeof *(array), &(array)));                                        \
    PetscCall(PetscMemzero(&(array)[(count)++], sizeof *(array)));                                                     \
  } while (0)

PetscErrorCode FrozenFormCreate(MPI_Comm comm, const PluginOptions *options, VecType type, FrozenForm **form) {
  PluginDevice *device;

  PetscFunctionBegin;
  PetscCall(PluginDeviceGet(comm, options, type, &device));
  PetscCall(PluginCallocSmall(1, form));
  **form = (FrozenForm){.references = 1,
                        .device = device,
                        .gpu_vectors = PluginIsGpuVecType(type),
                        .deterministic = options->deterministic};
  PetscCall(PetscCommDuplicate(comm, &(*form)->comm, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormCreateChild(FrozenForm *parent, bool shares_mesh, FrozenForm **form) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, form));
  **form = (FrozenForm){.references = 1,
                        .comm = parent->comm,
                        .device = parent->device,
                        .gpu_vectors = parent->gpu_vectors,
                        .deterministic = parent->deterministic,
                        .like_petsc = parent->like_petsc,
                        .is_traced = parent->is_traced,
                        .signed_measure = parent->signed_measure,
                        .parent = parent};
  parent->references++;
  if (!shares_mesh) PetscFunctionReturn(MeshCreateEmpty(&(*form)->mesh));
  (*form)->mesh = parent->mesh;
  parent->mesh->references++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormForgetMesh(FrozenForm *form) {
  PetscFunctionBegin;
  while (form->num_restrictions > 0) SumacRestrictionDestroy(&form->restrictions[--form->num_restrictions]);
  PetscCall(PetscFree(form->restrictions));
  PetscCall(MeshDestroy(&form->mesh));
  for (int t = 0; t < form->num_terms; t++) {
    PetscCall(PlexDomainDestroy(&form->terms[t].domain));
    SumacPointsDestroy(&form->terms[t].points);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormDestroy(FrozenForm **handle) {
  FrozenForm *form = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  while (form && --form->references == 0) {
    FrozenForm *parent = form->parent;

    PetscCall(PluginDeviceFollowStream(form->device));
    PetscCall(FrozenFormForgetMesh(form));
    PetscCall(FormValuesDestroy(&form->latest));
    for (int i = 0; i < form->num_qfunctions; i++) SumacQFunctionDestroy(&form->qfunctions[i].core);
    for (int i = 0; i < form->num_spaces; i++) PetscCall(SpaceDestroy(&form->spaces[i]));
    for (int i = 0; i < form->num_arrays; i++) SumacDeviceFree(form->device->core, &form->arrays[i]);
    for (int i = 0; i < form->num_objects; i++) PetscCall(PetscObjectDestroy(&form->objects[i]));
    PetscCall(PetscFree(form->objects));
    PetscCall(PetscFree(form->qfunctions));
    PetscCall(PetscFree(form->arrays));
    PetscCall(PetscFree(form->spaces));
    PetscCall(PetscFree(form->slots));
    PetscCall(PetscFree(form->terms));
    if (!parent) PetscCall(PetscCommDestroy(&form->comm));
    PetscCall(PetscFree(form));
    form = parent;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormAddTerm(FrozenForm *form, Term **term) {
  PetscFunctionBegin;
  Append(form->num_terms, form->terms);
  *term = &form->terms[form->num_terms - 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormAddQFunction(FrozenForm *form, const Term *declared, SumacQFunction **qfunction) {
  PetscFunctionBegin;
  Append(form->num_qfunctions, form->qfunctions);
  form->qfunctions[form->num_qfunctions - 1].declared = declared;
  *qfunction = &form->qfunctions[form->num_qfunctions - 1].core;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormAddRestriction(FrozenForm *form, SumacRestriction **restriction) {
  PetscFunctionBegin;
  Append(form->num_restrictions, form->restrictions);
  *restriction = &form->restrictions[form->num_restrictions - 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormAddSpace(FrozenForm *form, Space ***space) {
  PetscFunctionBegin;
  Append(form->num_spaces, form->spaces);
  *space = &form->spaces[form->num_spaces - 1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormAddSlot(FrozenForm *form, FormSlot slot) {
  PetscFunctionBegin;
  Append(form->num_slots, form->slots);
  form->slots[form->num_slots - 1] = slot;
  form->array_bytes += slot.length * (SumacSize)sizeof(SumacReal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormKeep(FrozenForm *form, void *object) {
  PetscFunctionBegin;
  Append(form->num_objects, form->objects);
  PetscCall(PetscObjectReference(object));
  form->objects[form->num_objects - 1] = object;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormAllocate(FrozenForm *form, SumacSize length, SumacReal **array) {
  PetscFunctionBegin;
  Append(form->num_arrays, form->arrays);
  PluginCallCore(form->device, SumacDeviceAllocate(form->device->core, PetscMax(length, 1), array));
  form->arrays[form->num_arrays - 1] = *array;
  form->array_bytes += length * (SumacSize)sizeof(SumacReal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormRestrictToPoints(FrozenForm *form, const Term *term, Argument *argument) {
  const int num_points = TermCountItemPoints(term);
  const SumacSize stride = (SumacSize)num_points * argument->size;
  SumacRestriction *restriction;

  PetscFunctionBegin;
  PetscCall(FrozenFormAddRestriction(form, &restriction));
  PluginCallCore(form->device,
                 SumacRestrictionCreateStrided(form->device->core, term->domain.count, num_points, argument->size, 1,
                                               num_points, stride, term->domain.count * stride, restriction));
  argument->restriction = *restriction;
  PetscFunctionReturn(PETSC_SUCCESS);
}
