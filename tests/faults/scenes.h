/** @file The uses of the plugin in which faults are injected. */
#ifndef SUMAC_TESTS_SCENES_H
#define SUMAC_TESTS_SCENES_H

#include "../petsc/support.h"

/** The objects of one trial. */
typedef struct {
  DM dm;
  Mat A;
  Vec x, y;
  KSP ksp;
} Stage;

typedef struct {
  const char *name;
  const char *options;
  PetscErrorCode (*set)(Stage *stage);  /**< Has the DM and the vectors, and makes the rest. It meets no fault. */
  PetscErrorCode (*play)(Stage *stage); /**< Leaves a result in y. It can be called again, after a failure too. */
  Cells cells;                          /* Triangles get a field of two components. */
  bool launches_fail;
} Scene;

/** Finds the scene that -scene names, and inserts its options. */
PetscErrorCode ChooseScene(const Scene **scene);

/** Gives a mesh the scene's space, which each stage then clones. */
PetscErrorCode AddSpace(const Scene *scene, DM model);

PetscErrorCode SetStage(const Scene *scene, DM model, Stage *stage);
PetscErrorCode ClearStage(Stage *stage);

/* The series, of which main() runs one. */
PetscErrorCode InjectFaults(const Scene *scene);
PetscErrorCode RunCycles(const Scene *scene);
PetscErrorCode GrowMesh(const Scene *scene);
PetscErrorCode AddMatrix(const Scene *scene);

#endif
