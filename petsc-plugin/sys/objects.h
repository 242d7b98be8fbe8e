/** @file Memory, data that is attached to PETSc's objects, and hashes by which a change is noticed. */
#ifndef SUMAC_PLUGIN_SYS_OBJECTS_H
#define SUMAC_PLUGIN_SYS_OBJECTS_H

#include "sys/errors.h"

/** PetscCalloc1() of a few bytes that do not grow with the mesh. As in PETSc, the ranks do not agree on its failure. */
#define PluginCallocSmall(count, pointer) PluginAllocateSmall((size_t)(count) * sizeof **(pointer), pointer)
PetscErrorCode PluginAllocateSmall(size_t size, void *pointer);

/** Composes `pointer` with `object`, which from now on owns it. */
PetscErrorCode PluginAttach(PetscObject object, const char key[], void *pointer,
                            PetscErrorCode (*destroy)(CompatContents));

/** Gives what PluginAttach() composed, or NULL. */
PetscErrorCode PluginGetAttached(PetscObject object, const char key[], void **pointer);

/** The `destroy` of what PetscFree() releases. */
PetscErrorCode PluginFreeContents(CompatContents contents);

/** These mark a local that starts as NULL, and is freed on every way out of its scope: memory, or a PETSc object. */
#define PLUGIN_SCOPED PLUGIN_SCOPED_BY(PluginFreeScoped)
#define PLUGIN_SCOPED_OBJECT PLUGIN_SCOPED_BY(PluginDestroyScoped)
#define PLUGIN_SCOPED_BY(destroy) __attribute__((cleanup(destroy)))
void PluginFreeScoped(void *address);
void PluginDestroyScoped(void *address);

/** Each adds to a hash. */
void PluginMix(uint64_t *hash, int64_t value);
void PluginMixString(uint64_t *hash, const char text[]);
PetscErrorCode PluginMixIdentity(uint64_t *hash, void *object);

/** Only PETSc's private headers declare these. */
PetscErrorCode PluginGetState(PetscObject object, PetscObjectState *state);
PetscErrorCode PluginIncreaseState(PetscObject object);

#endif
