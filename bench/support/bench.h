/** @file What the benchmarks share: the problems, their meshes, and the implementations that compete. */
#ifndef SUMAC_BENCH_H
#define SUMAC_BENCH_H

#include <petscdmplex.h>
#include <petscksp.h>
#include <sumac/petsc.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

/* problem.c */

typedef struct {
  const char *name;
  const char *qfunction; /* In physics.h, and for a bake-off problem in the gallery too. */
  int components;
  SumacEvaluation evaluation;
  SumacQuadrature quadrature;
  int extra_points; /* A direction of a hexahedron has this many more points than the degree. */
  bool has_state;   /* It is the Jacobian of a nonlinear problem. */
} Problem;

static inline bool IsBakeOff(const Problem *problem) { return strncmp(problem->name, "bp", 2) == 0; }

typedef struct {
  const char *name;
  int degree; /* Of the coordinates. */
  PetscReal distortion;
  bool has_tetrahedra;
} MeshKind;

typedef struct {
  const Problem *problem;
  const MeshKind *mesh;
  PetscInt degree;
  PetscReal dofs; /* At least. */
  PetscBool from_gallery;
} Case;

PetscErrorCode FindProblem(const char name[], const Problem **problem);
PetscErrorCode FindMeshKind(const char name[], const MeshKind **mesh);

/** Returns the file of the case's QFunction, or NULL for the gallery. */
const char *QFunctionFile(const Case *c);

/** Creates the mesh with its sections, and gives the seconds that PETSc took for just those. Touches no GPU. */
PetscErrorCode CreateSpace(const Case *c, DM *dm, double *seconds);

/** Gives the DM its vector type and the form "a". `state` is NULL unless the problem has one. */
PetscErrorCode AddForm(const Case *c, DM dm, Vec *state);

/** The offsets of each cell's nodes in a local vector, those of hexahedra in tensor order. */
typedef struct {
  PetscInt num_cells, num_nodes, components, length;
  int32_t *offsets;
} Offsets;

PetscErrorCode GetOffsets(const MeshKind *mesh, DM dm, Offsets *offsets);

/* tetrahedra.c */

/** Cuts each cell of a box into six. The boundary has the label "marker". */
PetscErrorCode CreateTetrahedra(const PetscInt sides[3], DM *dm);

/** Reads them from the file of -gmsh_file. */
PetscErrorCode ReadTetrahedra(DM *dm);

/** Gives the share that each vertex has in each node, as [node][vertex]. */
PetscErrorCode GetTetrahedronShares(int degree, PetscReal shares[]);

/** Tabulates the scalar element of that degree at the points of the DM's field. The caller destroys `owner`. */
PetscErrorCode TabulateTetrahedron(DM dm, int degree, SumacTable *table, PetscTabulation *owner);

/* timing.c */

typedef PetscErrorCode Work(void *context);

/** Gives the median of the seconds that one call takes, on the slowest rank. Collective. */
PetscErrorCode Time(SumacDevice device, Work *work, void *context, double *seconds);

/** Opens the first device of the back end that a filled `sumac` matrix runs on. */
PetscErrorCode OpenDeviceOf(Mat A, SumacDevice *device);

PetscErrorCode TimeProduct(SumacDevice device, Mat A, Vec x, double *seconds);

/** Creates a solver with Jacobi and the natural norm, and sets it up by one iteration. */
PetscErrorCode CreateSolver(Mat A, KSPType type, Vec b, KSP *ksp);
PetscErrorCode TimeIteration(SumacDevice device, KSP ksp, Vec b, double *seconds);

/** Measures the bytes and the floating-point operations a second that all ranks' devices reach together. */
PetscErrorCode MeasureRoofs(SumacDevice device, bool is_gpu, double *bytes, double *flops);

#define CallCore(device, ...)                                                                                          \
  PetscCheck((__VA_ARGS__) == SUMAC_SUCCESS, PETSC_COMM_SELF, PETSC_ERR_LIB, "%s", SumacDeviceGetError(device))

/* activity.c */

/** Gives the seconds for which an NVIDIA GPU works in one call, or NaN on another device or without CUPTI. That slows
 * all later launches a little. */
PetscErrorCode TimeActivity(SumacDevice device, Work *work, void *context, double *seconds);

/* Contenders */

/** The same offsets, coordinates and state for all. */
typedef struct {
  const Case *c;
  DM dm;
  Vec state, local_x; /* The second is random, with zero essential values. */
  Offsets field, coordinates;
  SumacDevice device;
} Arena;

/** An implementation of a case. Bytes and operations are this rank's. */
typedef struct {
  const char *name;
  Mat A;
  KSP cg, sumaccg;
  Work *apply_local, *destroy_local; /* A product on local vectors, with no messages. Either may be NULL. */
  void *local;
  double setup_seconds, bytes, flops;
} Contender;

PetscErrorCode EnterSumac(const Arena *arena, Contender *contender);
PetscErrorCode EnterAij(const Arena *arena, MatType type, Contender *contender);

/** The matrix has the diagonal of `reference`, so that all contenders get the same preconditioner. */
PetscErrorCode EnterLibceed(const Arena *arena, const char backend[], Mat reference, Contender *contender);

/** Runs on several processes that share a GPU take turns by the lock file of -lock: many may set up at once, but
 *  nothing else runs while one times. */
typedef enum { TURN_NONE, TURN_SET_UP, TURN_TIME } Turn;
PetscErrorCode TakeTurn(Turn turn);

#endif
