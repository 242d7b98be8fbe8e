/** @file From a DMSwarm to the core's points. Unless it says "Collective", a function may fail on one rank alone. */
#ifndef SUMAC_PLUGIN_SWARM_H
#define SUMAC_PLUGIN_SWARM_H

#include "parallel/parallel.h"

#include <sumac/petsc_swarm.h>

/** Where a rank's particles are. All terms and interpolations of a swarm share it. */
typedef struct {
  uint64_t signature;            /* Of the particles and the mesh's coordinates, or 0. */
  SumacIndex count;              /* Of particles. */
  SumacIndex *offsets, *numbers; /* Cell c has the particles numbers[offsets[c]] and on. */
  PetscReal *reference;          /* [particle][reference coordinate] */
} SwarmPlaces;

/** A swarm holds its cell DM, which may hold terms at it. So those hold this, which outlives the swarm. */
typedef struct Swarm {
  PetscInt references;
  DM dm; /* NULL once it has been destroyed. */
  SwarmPlaces places;

  /* By the mesh's shapes. Each is as large as the mesh, so the terms share them. */
  SumacGeometry geometries[PLEX_MAX_SHAPES];
  uint64_t geometry_signature; /* Of their coordinates and their device, or 0. */
} Swarm;

/* swarm.c */

/** Gives a reference to the record of `dm`, which must be a swarm on the ranks of `mesh_dm`. */
PetscErrorCode SwarmGet(DM dm, DM mesh_dm, Swarm **swarm);
PetscErrorCode SwarmRelease(Swarm **handle);

/** A field's values, which stay where they are for as long as the swarm does not change. */
typedef struct {
  void *values;
  PetscInt size; /* At a particle. */
  SumacSize length;
} SwarmField;

/** Refuses a field that does not hold the type `wanted`, and a swarm that is NULL. */
PetscErrorCode SwarmFindField(DM swarm, const char name[], PetscDataType wanted, SwarmField *field);

/** Copies a field to `array`, in the device's memory, or with ACCESS_WRITE from there. */
PetscErrorCode SwarmCopyField(const Swarm *swarm, const char name[], PluginDevice *device, AccessIntent intent,
                              SumacReal *array);

/** Adds to a hash the particles' positions and cells, the coordinates of `dm`, and the field `weights` unless NULL. */
PetscErrorCode SwarmMix(const Swarm *swarm, DM dm, const char weights[], uint64_t *hash);

/** Gives a term of the recipe, which has its rule and its domain, the particles in that domain. `mesh` has all of the
 *  rank's cells. */
PetscErrorCode SwarmCreatePoints(Swarm *swarm, const PlexMesh *mesh, const Recipe *recipe, const char weights[],
                                 RecipeTerm *term);

/** Gives an ingredient of such a term a restriction to its values, as [particle][value]. */
PetscErrorCode SwarmLayOut(const Swarm *swarm, Recipe *recipe, const RecipeTerm *term, Ingredient *ingredient);

/* locate.c */

/** Finds the particles' cells and reference coordinates. `geometries` are by the mesh's shapes. */
PetscErrorCode SwarmLocate(DM swarm, const PlexMesh *mesh, PluginDevice *device, const SumacGeometry geometries[],
                           SwarmPlaces *places);
PetscErrorCode SwarmPlacesDestroy(SwarmPlaces *places);

#endif
