/* What the examples of solids share: the material, and the sides of the mesh. */
#ifndef SOLID_H
#define SOLID_H

#include "driver.h"
#include "material.h"

static PetscErrorCode ReadMaterial(Material *material) {
  PetscReal young = 1, nu = 0.3;

  PetscFunctionBeginUser;
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "The material", NULL);
  PetscCall(PetscOptionsReal("-E", "Young's modulus", NULL, young, &young, NULL));
  PetscCall(PetscOptionsReal("-nu", "Poisson's ratio", NULL, nu, &nu, NULL));
  PetscOptionsEnd();
  PetscCheck(young > 0 && nu > -1 && nu < 0.5, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-E must be positive, and -nu between -1 and 0.5");
  *material = (Material){.lambda = young * nu / ((1 + nu) * (1 - 2 * nu)), .mu = young / (2 * (1 + nu))};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the faces of the label "exterior" the labels "loaded" where x is greatest, "clamped" where it is least, and
 * "displaced" wherever they are not loaded. */
static PetscErrorCode DivideBoundary(DM dm) {
  PetscReal lower[3], upper[3];
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(dm, "loaded"));
  PetscCall(DMCreateLabel(dm, "clamped"));
  PetscCall(DMCreateLabel(dm, "displaced"));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMGetBoundingBox(dm, lower, upper));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) {
    PetscReal area, centroid[3];
    PetscInt value;

    PetscCall(DMGetLabelValue(dm, "exterior", face, &value));
    if (value != 1) continue;
    PetscCall(DMPlexComputeCellGeometryFVM(dm, face, &area, centroid, NULL));
    const PetscReal along = (centroid[0] - lower[0]) / (upper[0] - lower[0]);
    PetscCall(DMSetLabelValue(dm, along > 1 - 1e-10 ? "loaded" : "displaced", face, 1));
    if (along < 1e-10) PetscCall(DMSetLabelValue(dm, "clamped", face, 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
