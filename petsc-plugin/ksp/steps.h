/** @file The vector work of conjugate gradients with a diagonal preconditioner, in three passes an iteration.
 *
 *  Only the preconditioned residual z is kept, and r is z over the inverse diagonal. The scalars stay in the device's
 *  memory, one row for each iteration, so that many iterations can be queued with no wait. Once a row says that the
 *  solve is over, the queued steps change the solution no more. */
#ifndef SUMAC_PLUGIN_KSP_STEPS_H
#define SUMAC_PLUGIN_KSP_STEPS_H

#include "ksp/ksp.h"

enum { CG_MOST_QUEUED = 32 };

/** The products of an iteration's residuals, as it begins, and then that of its direction p with w = Ap. */
typedef struct {
  SumacReal zr, zz, rr, pw;
} CgRow;

/** The solve goes on while the root of this combination of a row lies between the two limits. */
typedef struct {
  SumacReal zr, zz, rr, low, high;
} CgTest;

typedef enum { CG_START, CG_TURN, CG_DOT, CG_DESCEND, CG_NUM_STEPS } CgStep;

typedef struct {
  MPI_Comm comm;
  PluginDevice *device;
  SumacQFunction qfunctions[CG_NUM_STEPS];
  SumacReal *staging[3];
  Vec x, z, p, w, inverse_diagonal; /* Lent by the caller. */
  SumacOpenSum open;                /* Of w, which the dot product closes. */

  /* Rows are counted from the last call of CgStepsRewind(), and two earlier ones are kept. */
  SumacReal *device_rows;
  CgRow rows[2 + CG_MOST_QUEUED + 1];
  PluginFailure failure; /* Of the device, since the rows were last fetched. */
} CgSteps;

/** Compiles the steps for vectors of `type`. Destroy the result even on failure. Collective. */
PetscErrorCode CgStepsCreate(MPI_Comm comm, VecType type, CgSteps *steps);
PetscErrorCode CgStepsDestroy(CgSteps *steps);

PetscErrorCode CgStepsSetTest(CgSteps *steps, CgTest test);

/** From the residual in w, sets z, the first p and row 0. Collective. */
PetscErrorCode CgStepsStart(CgSteps *steps);

/** With w = Ap, queues the rest of iteration `row`, which ends with the next p and the next row. Collective. */
PetscErrorCode CgStepsFinishIteration(CgSteps *steps, int row);

/** Waits for the rows up to `last`, and gives row 0. */
PetscErrorCode CgStepsGetRows(CgSteps *steps, int last, const CgRow **rows);

/** Makes `last` the new row 0. */
PetscErrorCode CgStepsRewind(CgSteps *steps, int last);

#endif
