/** @file The preconditioner `sumac`. It derives matrices from a sumac matrix, and hands them to Sumac's cycle, or to
 *  an inner preconditioner of PETSc's where the options ask for one.
 *
 *  All functions are collective. */
#ifndef SUMAC_PLUGIN_PC_H
#define SUMAC_PLUGIN_PC_H

#include "cycle/cycle.h"

PetscErrorCode PCCreate_Sumac(PC pc);

/** The set-up of a `sumac` that nobody asked for. It takes no other method and says nothing. The matrix `suits` only if
 *  it is symmetric and definite, and multigrid converges on it. */
PetscErrorCode PCSumacSetUpIfSuited(PC pc, bool *suits);

/** The matrix that a method leaves to algebraic multigrid. */
typedef struct {
  Mat pmat, A;
  Space *space;       /* That of A, or NULL. */
  IS origin;          /* The entries of A among those of `pmat`, or NULL for all. */
  bool is_linear;     /* A is of degree 1. */
  MatNullSpace rigid; /* The space's modes, once they have been needed. It owns only these. */
} PcAlgebraic;

/* options.c */

/** What the user has asked for. It begins the data of a PCSUMAC. */
typedef struct {
  PCSumacType type;
  PCSumacSmoother smoother;
  PCSumacPrecision precision;
} PcChoices;

extern const char *const pc_type_names[];

PetscErrorCode PCSetFromOptions_Sumac(PC pc, CompatOptionItems PetscOptionsObject);

/* diagnose.c */

typedef struct {
  bool has_both_signs, has_zeros; /* On the diagonal. */
  bool has_zero_pivot;            /* Such a zero is in a row that is not empty. */
  PetscReal asymmetry;            /* About the ratio of the skew part to the diagonal, and 0 for a symmetric matrix. */
} PcDiagnosis;

/** Unless A `is_new`, the last diagnosis stays if A was symmetric then and is known to be now. Otherwise
 *  `diagonal` is created, and gets that of A. */
PetscErrorCode PcDiagnose(Queue *queue, Mat A, bool is_new, PcDiagnosis *diagnosis, Arrays *diagonal);

/** Tells whether GMRES converges on A with `pc`, by five digits in so many iterations. */
PetscErrorCode PcTry(PC pc, Mat A, PetscInt most_iterations, bool *converges);

/* coarsen.c */

/** Gives the continuous space if `fine` has jumps, and otherwise that of about half the degree. It gives NULL if there
 * is none or it has no entries. */
PetscErrorCode SpaceCoarsen(Space *fine, Space **coarse);

/** Gives each node of a field that has its element the entry of one node of `lender`. Not collective. */
PetscErrorCode FieldBorrowEntries(const PlexField *lender, const int nodes[], PlexField *field);

/* continuous.c */

/** Tells whether interior faces couple the cells of a discontinuous Lagrange field. Not collective. */
bool SpaceHasJumps(const Space *space);
PetscErrorCode SpaceMakeContinuous(Space *broken, Space **continuous);

/* hanging.c */

/** Gives a new space that has borrowed the entries of `fine` a constraint for its own hanging nodes. */
PetscErrorCode SpaceCoarsenHangingNodes(const Space *fine, Space *coarse);

/* transfer.c */

/** Creates the interpolation between a space and its coarse one, for the cells and the device of `form`. */
PetscErrorCode TransferCreate(FrozenForm *form, Space *coarse, Space *fine, Operator **transfer);

/** For terms that need no geometry: gives the empty mesh of a child a reference cell for each of its parent's cells.
 * Not collective. */
PetscErrorCode FrozenFormAddReferenceCells(FrozenForm *form, int num_shapes);

/* modes.c */

/** The eigenvectors of a line's stiffness K, orthonormal in its mass M. */
typedef struct {
  PetscScalar vectors[PLEX_MAX_NODES * PLEX_MAX_NODES]; /* [mode][node] */
  PetscReal values[PLEX_MAX_NODES];
  PetscReal masses[PLEX_MAX_NODES], ratios[PLEX_MAX_NODES]; /* The diagonal of M, and that of K over it. */
} LineModes;

/** Not collective. */
PetscErrorCode LineModesCompute(const PlexElement *element, LineModes *modes);

/* stretch.c */

/** Tells whether all fields are continuous, on quadrilaterals or hexahedra. Not collective. */
bool SpaceTakesSchwarz(const Space *space);

/** For a mesh of such cells. */
PetscErrorCode FormHasDistortedCells(const FrozenForm *form, bool *has);

/* schwarz.c */

/** What all levels of the smoother share. */
typedef struct {
  FrozenForm *cells; /* It has no terms, and owns the arrays. NULL if there is no such smoother. */
  Derivation broken; /* The operators whose diagonals sum to the energies. */
  SumacReal *energies, *summand;
} Schwarz;

PetscErrorCode SchwarzCreate(Mat pmat, const Space *space, Schwarz *schwarz);
PetscErrorCode SchwarzCreateLevel(Schwarz *schwarz, Space *space, SchwarzOperators *ops);

/** Takes the energies of a matrix that has only operators. */
PetscErrorCode SchwarzFill(Queue *queue, Mat pmat, Schwarz *schwarz);
PetscErrorCode SchwarzReset(Schwarz *schwarz);

/* refine.c */

/** Gives the space with the same nodes, on the cells between them. All its fields must have the same. */
PetscErrorCode SpaceRefine(Space *space, Space **refined);

/** Creates the operator of `form` on those cells, and a `sampler` that must run before it is used. */
PetscErrorCode FrozenFormRefine(FrozenForm *form, const PlexElement *element, Space *space, Operator **op,
                                Operator **sampler);

/* algebraic.c */

/** Gives GAMG's settings for the matrix. Not collective. */
Coarsening PcChooseCoarsening(const PcAlgebraic *algebraic);

/** Makes `pc` GAMG with those settings, and reads its options. */
PetscErrorCode PcChooseAlgebraic(PC pc, const PcAlgebraic *algebraic);

/** If `pc` is GAMG, or multigrid that ends with it, and is set up: replaces those of its default solvers that would
 *  fail on empty rows or on complex eigenvalues. */
PetscErrorCode PcAdaptAlgebraic(PC pc, const PcDiagnosis *diagnosis);

/** Gives the near null space of `pmat` for `entries`, which are those of A. Rigid-body modes stand in for it, where the
 *  space is one vector field in 2D or 3D. `algebraic` is a PcAlgebraic. */
CycleModesFn PcCreateModes;

/** Lends the entries of A, for one of PETSc's preconditioners, with all the null spaces of `pmat`. */
PetscErrorCode PcGetEntries(PcAlgebraic *algebraic, Mat *entries);

/* pmg.c */

typedef struct Level Level;

typedef struct {
  int count;
  bool ends_on_host; /* Though the other levels are on a GPU. */
  Level *levels;     /* From the finest. */
  IS origin;         /* The coarsest level's entries among the finest's. */
  Schwarz schwarz;
  PetscObjectState state; /* Of the finest matrix, as the levels last knew it. */
} Pmg;

/** Builds and compiles the levels of `pmat`, whose rows and columns have that space, and names the last. They
 *  are for `cycle`, or with NULL for PETSc's multigrid. */
PetscErrorCode PmgCreateLevels(Pmg *pmg, Mat pmat, Space *space, const Cycle *cycle, PcAlgebraic *algebraic);

/** Gives the levels the values of `pmat`. */
PetscErrorCode PmgFill(Pmg *pmg, Mat pmat);

/** Each hands the levels over: the matrix-free ones to a cycle, or all to PETSc's multigrid, which may be new. `amat`
 * is the matrix for the finest level's products. */
PetscErrorCode PmgSetCycle(Pmg *pmg, Mat amat, Mat pmat, bool suits_schwarz, Cycle *cycle);
PetscErrorCode PmgSetInner(const Pmg *pmg, Mat amat, PcAlgebraic *algebraic, bool is_new, PC inner);

/** Where a refill is not followed by a set-up, the levels have its values all the same. This makes their smoothers,
 * which would diverge with the old eigenvalues, notice that. `cycle` is NULL for PETSc's multigrid. */
PetscErrorCode PmgNoteRefill(Pmg *pmg, Mat pmat, Cycle *cycle);
PetscErrorCode PmgView(const Pmg *pmg, PetscViewer viewer);
PetscErrorCode PmgReset(Pmg *pmg);

/* lor.c */

typedef struct {
  Derivation derivation;
  Operator *samplers[MAT_SUMAC_MOST_SUMMANDS]; /* Of each summand. */
  Mat A;
} Lor;

PetscErrorCode LorCreateOperators(Lor *lor, Mat pmat, Space *space);
PetscErrorCode LorFill(Lor *lor, Mat pmat);
PetscErrorCode LorReset(Lor *lor);

#endif
