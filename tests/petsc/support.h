/** @file What the plugin's tests share. */
#ifndef SUMAC_TESTS_PETSC_SUPPORT_H
#define SUMAC_TESTS_PETSC_SUPPORT_H

#include <petscdmplex.h>
#include <petscds.h>
#include <petscsnes.h>
#include <sumac/petsc.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

#define Expect(condition) PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, "expected %s", #condition)

typedef struct {
  const char *name;
  PetscErrorCode (*run)(void);
} Test;

/** Registers Sumac. Products stay matrix-free unless the options say otherwise, since Sumac would assemble many of the
 *  tests' operators and leave their kernels untried. */
PetscErrorCode BeginTests(void);

/** Runs the tests whose names start as -test says, or all. `lists` ends with NULL. */
PetscErrorCode RunChosenTests(const Test *const lists[]);

/** Each list ends with an empty entry. */
extern const Test assembly_tests[], closure_tests[], form_tests[], matrix_tests[], solver_tests[], takeover_tests[],
    fallback_tests[], block_tests[], preconditioner_tests[], error_tests[], element_tests[], geometry_tests[],
    mixed_tests[], file_tests[], libceed_tests[], property_tests[], twin_tests[], value_tests[], solver_type_tests[],
    chebyshev_tests[], argument_tests[], projection_tests[], essential_tests[], cycle_tests[], default_tests[],
    entry_tests[], derivative_tests[], form_solver_tests[], result_tests[], interior_tests[], constraint_tests[],
    setting_tests[], forest_tests[];

/* mesh.c and space.c */

/** A mixed mesh has triangles and quadrilaterals, or prisms and hexahedra. */
typedef enum { BOXES, SIMPLICES, PRISMS, MIXED } Cells;

/** An unstructured mesh of the unit box, whose cells go through every rotation. The label "wall" has the value 1 on
 *  the faces at x = 0 and 2 on the rest of the boundary. The label "region" has the value 1 on the first five cells. */
typedef struct {
  int dim;
  Cells cells;
  int max_cells; /* Unless 0, keeps only so many. */
  int overlap;
  int refinements;
  bool flat_walls; /* Distorts only the vertices inside. */
  bool inverted;   /* Tangles the last cell, in 2D. */
  int seed;        /* Unless 0, turns the cells at random and deals them to the ranks at random. */
} MeshSpec;

PetscErrorCode CreateMesh(MeshSpec spec, DM *dm);

/** Makes a mesh from PETSc's options, which are then forgotten. */
PetscErrorCode CreateMeshFromOptions(const char options[], DM *dm);

/** Gives the mesh coordinates of that degree, and moves them. */
PetscErrorCode SetCoordinates(DM dm, PetscInt degree, void (*move)(PetscInt dim, PetscScalar x[]));

/** Gives the type of the first cell of the first rank. */
PetscErrorCode GetCellType(DM dm, DMPolytopeType *type);

/** Gives a DM the vector type of this run. */
PetscErrorCode SetVecType(DM dm);

/** Adds a Lagrange field with `num_points` Gauss points a direction, or with 0 PETSc's default. */
PetscErrorCode AddField(DM dm, PetscInt num_components, PetscInt degree, PetscInt num_points);

/** Adds the field that PetscFECreateByCell() makes of the options, which are then forgotten. */
PetscErrorCode AddFieldFromOptions(DM dm, PetscInt num_components, const char options[]);

/** Such options, in elements.c. */
extern const char raviart_thomas_on_squares[];

/** Prescribes Wave() on wall 1, for one component of a field or with -1 for all. Call DMCreateDS() first. */
PetscErrorCode Prescribe(DM dm, PetscInt field, PetscInt component);

/** A mesh with one scalar field, prescribed on wall 1 or not. */
PetscErrorCode CreateScalarSpace(MeshSpec spec, PetscInt degree, bool prescribed, DM *dm);

/* trees.c */

/** The unit square with `side` cells a direction, refined `levels` times towards the origin. It has the label "wall".
 */
PetscErrorCode CreateQuadtree(int side, int levels, DM *dm);

/** The unit square of three by three, with one cell refined by PETSc. */
PetscErrorCode CreateRefinedCell(Cells cells, PetscInt cell, DM *dm);

/** PETSc takes the constraints from the reference tree, if there is one, so that needs the DM's fields. */
PetscErrorCode ShareElementsWithTree(DM dm);

/* support.c */

/** Until they are popped, these are the only options. */
PetscErrorCode PushOptions(const char options[]);
PetscErrorCode PopOptions(void);

typedef PetscErrorCode Function(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                void *context);

/** A smooth function that is different for each component and time. */
Function Wave;

PetscErrorCode Interpolate(DM dm, Function *function, PetscReal time, Vec *u);
PetscErrorCode CreateRandom(Mat A, Vec *x);

/** Adds a term of the gallery, on one field. `term` may be NULL. */
PetscErrorCode AddGalleryTerm(DM dm, const char form[], const char name[], PetscInt field, DMSumacTerm *term);

/** Adds a term with a QFunction of physics.h. */
PetscErrorCode AddPhysics(DM dm, const char form[], const char name[], SumacLinearity linearity, DMSumacTerm *term);

/** Adds the QFunction `transport` on field 0. */
PetscErrorCode AddTransport(DM dm, const char form[]);

/** Creates a matrix of `type`, and fills it unless `form` is NULL. */
PetscErrorCode CreateMatrix(DM dm, MatType type, const char form[], Mat *A);

/** Expects equality to 1e-12 of the largest entry of `expected`. */
PetscErrorCode ExpectSameVectors(const char what[], Vec actual, Vec expected);
PetscErrorCode ExpectSameNumbers(const char what[], PetscScalar actual, PetscScalar expected);

/** Compares product, transpose, both with an addend, and the diagonal. */
PetscErrorCode ExpectSameMatrices(Mat actual, Mat expected);

/** The same for a `sumac` matrix, and also for a block, its entries and its point blocks. */
PetscErrorCode ExpectSameParts(Mat A, Mat B);

/** Expects a call to fail on all ranks, with the same message, which has these words. */
#define ExpectError(words, ...)                                                                                        \
  do {                                                                                                                 \
    PetscCall(CatchError());                                                                                           \
    PetscCall(ExpectMessage(__VA_ARGS__, words));                                                                      \
  } while (0)
PetscErrorCode CatchError(void);
PetscErrorCode ExpectMessage(PetscErrorCode code, const char words[]);

/** Expects the fill of a `sumac` matrix with `form` to fail so. */
PetscErrorCode ExpectRefusal(DM dm, const char form[], const char words[]);

PetscErrorCode ExpectType(Mat A, MatType type);

/** Gives rank 0 the first `size` bytes of what a Mat or a KSP says of itself. */
PetscErrorCode ViewToString(PetscObject object, char text[], size_t size);

/** Gives how often an event has run since PetscLogDefaultBegin(), and its flops on all ranks. Either may be NULL. */
PetscErrorCode GetLogged(const char event[], int *count, double *flops);

/** Expects the sum of the entries of A. */
PetscErrorCode ExpectTotal(Mat A, PetscScalar expected);

/* species.c */

typedef struct {
  PetscInt degree;
  int refinements;
  PetscReal diffusivity, drift; /* With no drift, the Jacobian is symmetric and definite. */
  bool prescribed, in_time;
} Species;

/** Gives a DM with two components, PetscDS's pointwise functions and PETSc's callbacks for SNES, or `in_time` TS. */
PetscErrorCode CreateSpecies(Species species, DM *dm);
PetscErrorCode FillJacobian(DM dm, Vec u, Mat A);

/* solutions.c */

/** Gives x + 2y + 3z in a scalar space with nothing prescribed, on any mesh. */
PetscErrorCode InterpolateLinear(DM dm, Vec *u);
PetscErrorCode SolveDirectly(Mat A, Vec b, Vec *x);

/** Solves Poisson's equation for Bowl() of physics.h, gives the error in L2, and destroys the DM, which has only its
 * field. On a disk the wall is held at zero, so that one in the wrong place shows. */
PetscErrorCode SolveForBowl(DM *dm, bool on_disk, PetscReal *error);

/* reference.c: the same physics as PetscDS's pointwise functions, for PETSc to integrate. */

PetscErrorCode SetReferenceTransport(DM dm);
PetscErrorCode SetReferenceStokes(DM dm);
PetscErrorCode SetReferenceRobin(DM dm, PetscInt wall);

/** Gives the weak form that takes the new boundary's functions. */
PetscErrorCode AddNaturalBoundary(DM dm, DMLabel label, PetscInt value, PetscWeakForm *form);
PetscErrorCode SetReferenceHeat(DM dm);
PetscErrorCode SetReferenceLaplacian(DM dm);

/** PETSc's own Jacobian and residual at U, which may be NULL for zero. Either result may be NULL. */
PetscErrorCode ComputeReference(DM dm, PetscReal time, Vec U, Mat *J, Vec *F);

/** Compares the form "a", matrix-free and assembled, with the DM's PetscDS, and destroys the DM. */
PetscErrorCode ExpectPetscsMatrix(DM *dm);

/** Gives the DM `transport`, as the form "a" and in its PetscDS, and compares the residuals. */
PetscErrorCode ExpectPetscsTransportResidual(DM dm);

/** Does both. */
PetscErrorCode ExpectPetscsTransport(DM *dm);

#endif
