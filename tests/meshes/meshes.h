/** @file What the tests of mirrored and tangled cells share. */
#ifndef SUMAC_TESTS_MESHES_MESHES_H
#define SUMAC_TESTS_MESHES_MESHES_H

#include "../points/particles.h"

extern const Test mirrored_tests[], unchanged_tests[], tangled_tests[], gmsh_tests[];

/** Reverses the vertex order of the cells whose vertices have a mean x below `limit`. */
PetscErrorCode MirrorCells(DM dm, PetscReal limit);

/** A mesh of the unit box with a mirrored region, and flat walls. */
PetscErrorCode CreateMirroredMesh(MeshSpec spec, DM *dm);

/** Gives the mean of a cell's vertices. */
PetscErrorCode GetCentre(DM dm, PetscInt cell, PetscReal centre[3]);

/** Expects u · F(u) of a form. */
PetscErrorCode ExpectIntegral(DM dm, const char form[], Vec u, PetscScalar expected);

/** Expects the Jacobian and the residual of `transport` in an unchanged application to be PETSc's own, in a matrix of
 *  that type, and destroys the DM. */
PetscErrorCode ExpectUnchanged(DM *dm, MatType type);

#endif
