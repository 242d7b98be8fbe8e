/** @file From a DMSwarm to the core's points. Unless it says "Collective", a function may fail on one rank alone. */
#ifndef SUMAC_PLUGIN_SPACE_PARTICLES_H
#define SUMAC_PLUGIN_SPACE_PARTICLES_H

#include "space/space.h"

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
} Swarm;

/* particles.c */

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

/** Gives the particles in a domain, with the field `weights` unless that is NULL. Destroy the result even on failure.
 */
PetscErrorCode SwarmCreatePoints(Swarm *swarm, Mesh *mesh, PluginDevice *device, const PlexDomain *domain,
                                 const char weights[], SumacPoints *points);

/* locate.c */

/** Finds the particles' cells and reference coordinates. `geometries` are by the mesh's shapes. */
PetscErrorCode SwarmLocate(DM swarm, const PlexMesh *mesh, PluginDevice *device, const SumacGeometry geometries[],
                           SwarmPlaces *places);
PetscErrorCode SwarmPlacesDestroy(SwarmPlaces *places);

#endif
