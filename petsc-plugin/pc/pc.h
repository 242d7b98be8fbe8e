/** @file The preconditioner `sumac`. It derives matrices from a sumac matrix, and hands them to one of PETSc's.
 *
 *  All functions are collective. */
#ifndef SUMAC_PLUGIN_PC_H
#define SUMAC_PLUGIN_PC_H

#include "mat/mat.h"

PetscErrorCode PCCreate_Sumac(PC pc);

/** What a method is set up from. */
typedef struct {
  Mat amat, pmat;
  PC inner;
  bool is_new; /* The inner PC is. Otherwise only values have changed. */
} PcRequest;

/* diagnose.c */

typedef struct {
  bool has_both_signs, has_zeros; /* On the diagonal. */
  bool has_zero_pivot;            /* Such a zero is in a row that is not empty. */
  PetscReal asymmetry;            /* About the ratio of the skew part to the whole, and 0 for a symmetric matrix. */
} PcDiagnosis;

/** Unless A `is_new`, the last diagnosis stays if A was symmetric then and is known to be now. */
PetscErrorCode PcDiagnose(Mat A, bool is_new, PcDiagnosis *diagnosis);

/** Tells whether GMRES converges on A with `pc`, at a rate that is worth multigrid. */
PetscErrorCode PcTry(PC pc, Mat A, bool *converges);

/* coarsen.c */

/** Gives the space of about half the degree, or NULL if there is none or it has no entries. */
PetscErrorCode SpaceCoarsen(Space *fine, Space **coarse);

/* transfer.c */

/** Creates the interpolation between a space and its coarse one, for the cells and the device of `form`. */
PetscErrorCode TransferCreate(FrozenForm *form, Space *coarse, Space *fine, Operator **transfer);

/* refine.c */

/** Gives the space with the same nodes, on the cells between them. All its fields must have the same. */
PetscErrorCode SpaceRefine(Space *space, Space **refined);

/** Creates the operator of `form` on those cells, and a `sampler` that must run before it is used. */
PetscErrorCode FrozenFormRefine(FrozenForm *form, const PlexElement *element, Space *space, Operator **op,
                                Operator **sampler);

/* algebraic.c */

/** Makes `pc` GAMG, with settings for a matrix of degree 1, and reads its options. */
PetscErrorCode PcChooseAlgebraic(PC pc);

/** If `pc` is GAMG, or multigrid that ends with it, and is set up: replaces those of its default solvers that would
 *  fail on empty rows or on complex eigenvalues. */
PetscErrorCode PcAdaptAlgebraic(PC pc, const PcDiagnosis *diagnosis);

/** Gives the rigid-body modes of a space for the vectors of A, or NULL unless it is one vector field in 2D or 3D. */
PetscErrorCode PcCreateRigidModes(const FrozenForm *form, const Space *space, Mat A, MatNullSpace *modes);

/** Gives A the null spaces of `pmat` at its entries `origin`, or at all. `modes` stand in for the near one. */
PetscErrorCode PcPassNullSpaces(Mat pmat, IS origin, MatNullSpace modes, Mat A);

/* pmg.c */

typedef struct Level Level;

typedef struct {
  int count;
  bool ends_on_host; /* Though the other levels are on a GPU. */
  Level *levels;     /* From the finest. */
  IS origin;         /* The coarsest level's entries among the finest's. */
  MatNullSpace modes;
  PetscObjectState state; /* Of the finest matrix, as the levels last knew it. */
} Pmg;

/** Builds and compiles the levels of `pmat`, whose rows and columns have that space. */
PetscErrorCode PmgCreateLevels(Pmg *pmg, Mat pmat, Space *space);
PetscErrorCode PmgSetUp(Pmg *pmg, const PcRequest *request);

/** Where a refill is not followed by a set-up, the levels have its values all the same. This makes their smoothers,
 * which would diverge with the old eigenvalues, notice that. */
PetscErrorCode PmgNoteRefill(Pmg *pmg, Mat pmat);
PetscErrorCode PmgView(const Pmg *pmg, PetscViewer viewer);
PetscErrorCode PmgReset(Pmg *pmg);

/* lor.c */

typedef struct {
  Derivation derivation;
  Operator *samplers[MAT_SUMAC_MOST_SUMMANDS]; /* Of each summand. */
  Mat A;
  MatNullSpace modes;
} Lor;

PetscErrorCode LorCreateOperators(Lor *lor, Mat pmat, Space *space);
PetscErrorCode LorSetUp(Lor *lor, const PcRequest *request);
PetscErrorCode LorReset(Lor *lor);

#endif
