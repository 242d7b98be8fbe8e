#include "sys/objects.h"

#include <petsc/private/petscimpl.h>

PetscErrorCode PluginAllocateSmall(size_t size, void *pointer) {
  void *memory = NULL;

  PetscFunctionBegin;
  PetscCall(PetscCalloc(size, &memory));
  memcpy(pointer, &memory, sizeof memory);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginAttach(PetscObject object, const char key[], void *pointer,
                            PetscErrorCode (*destroy)(CompatContents)) {
  PetscContainer container;

  PetscFunctionBegin;
  PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
  PetscCall(PetscContainerSetPointer(container, pointer));
  PetscCall(CompatContainerSetDestroy(container, destroy));
  PetscCall(PetscObjectCompose(object, key, (PetscObject)container));
  PetscCall(PetscContainerDestroy(&container));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginGetAttached(PetscObject object, const char key[], void **pointer) {
  PetscContainer container;

  PetscFunctionBegin;
  *pointer = NULL;
  PetscCall(PetscObjectQuery(object, key, (PetscObject *)&container));
  if (container) PetscCall(PetscContainerGetPointer(container, pointer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginFreeContents(CompatContents contents) {
  void *pointer = CompatContentsPointer(contents);

  return PetscFree(pointer);
}

void PluginFreeScoped(void *address) {
  void *pointer;

  memcpy(&pointer, address, sizeof pointer);
  (void)PetscFree(pointer);
}

void PluginDestroyScoped(void *address) {
  PetscObject object;

  memcpy(&object, address, sizeof object);
  (void)PetscObjectDestroy(&object);
}

void PluginMix(uint64_t *hash, int64_t value) {
  *hash = (*hash ^ (uint64_t)value) * UINT64_C(0x9E3779B97F4A7C15);
  *hash ^= *hash >> 32;
}

void PluginMixString(uint64_t *hash, const char text[]) {
  do PluginMix(hash, *text);
  while (*text++);
}

PetscErrorCode PluginMixIdentity(uint64_t *hash, void *object) {
  PetscObjectId id = 0;

  PetscFunctionBegin;
  if (object) PetscCall(PetscObjectGetId(object, &id));
  PluginMix(hash, id);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginGetState(PetscObject object, PetscObjectState *state) {
  return PetscObjectStateGet(object, state);
}

PetscErrorCode PluginIncreaseState(PetscObject object) { return PetscObjectStateIncrease(object); }
