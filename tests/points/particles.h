/** @file Swarms for the plugin's tests. */
#ifndef SUMAC_TESTS_POINTS_PARTICLES_H
#define SUMAC_TESTS_POINTS_PARTICLES_H

#include "../petsc/support.h"

#include <sumac/petsc_swarm.h>

#define TEXT(...) #__VA_ARGS__

extern const Test transfer_tests[], swarm_term_tests[], swarm_error_tests[];

/** A swarm's particles on this rank, with the fields "weight" and "pair". The arrays last until the swarm changes. */
typedef struct {
  PetscInt count, dim, *cells;
  PetscReal *x, *weights, *pairs;
} Particles;

PetscErrorCode GetParticles(DM swarm, Particles *particles);

/** Creates a swarm with room for `count` particles on this rank. */
PetscErrorCode CreateEmptySwarm(DM dm, PetscInt count, DM *swarm);

/** Gives each owned cell 0 to `most` particles, at means of its vertices. Those need not lie inside a cell whose faces
 *  are not flat, which the swarm names all the same. The first cell of the first rank gets `crowd` more. */
PetscErrorCode CreateSwarm(DM dm, PetscInt most, PetscInt crowd, DM *swarm);

/** Creates a vector of B's rows with the particles' weights. */
PetscErrorCode CreateWeights(DM swarm, Mat B, Vec *weights);

/** Adds the gallery's mass at the particles. */
PetscErrorCode AddParticleMass(DM dm, const char form[], DM swarm, const char weights[], DMSumacTerm *term);

/** A mesh of the unit square with affine cells, and a scalar field. */
PetscErrorCode CreateSquare(PetscInt degree, DM *dm);

#endif
