/** @file Two applications that are written for PetscDS, on the unit cube: a neo-Hookean solid that is clamped on one
 * side, and Poisson's equation. */
#ifndef SUMAC_BENCH_APPLICATION_H
#define SUMAC_BENCH_APPLICATION_H

#include "../../examples/material.h"
#include "bench.h"

#include <petscsnes.h>

extern const Material solid_material;

typedef struct {
  bool is_solid;
  PetscInt degree;
  PetscReal dofs;
  PetscReal pressure; /* Of a follower load on the solid, or 0. */
  PetscReal kershaw;  /* The ε of Kershaw's mesh, or 0 for cubes. */
} Setting;

typedef struct {
  DM dm;
  SNES snes;
  Mat A;
  Vec u, F; /* The state is small, and random. */
} Application;

/** Gives a mesh the field, the physics and the essential conditions. */
PetscErrorCode Discretize(const Setting *problem, PetscInt degree, DM dm);

PetscErrorCode CreateApplication(const Setting *problem, MatType type, Application *s);
PetscErrorCode DestroyApplication(Application *s);

/** Each takes an Application. */
Work ComputeResidual, ComputeJacobian;

#endif
