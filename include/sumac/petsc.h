/** @file
 *  Sumac's PETSc plugin: terms on a DMPlex, and the matrix type `sumac`.
 *
 *  A form is a named sum of terms on a DM, and stands for a residual F(u). Sumac evaluates it, derives its Jacobian,
 * and hands both to SNES or TS. A DM can have many forms, such as a residual, a simpler operator to precondition with,
 * and the integrals that are wanted as results.
 *
 *  <sumac/petsc_options.h> has a function for each option. */
#ifndef SUMAC_PETSC_H
#define SUMAC_PETSC_H

#include <petscdm.h>
#include <petscsnes.h>
#include <sumac.h>
#include <sumac/petsc_options.h>

#define MATSUMAC "sumac"

/** Conjugate gradients, whose vector work is fused for a `sumac` matrix with PCJACOBI or PCNONE. */
#define KSPSUMACCG "sumaccg"

/** Preconditioners for a `sumac` matrix: `-pc_sumac_type pmg|assembled|lor`. The inner one has the prefix `sumac_`. */
#define PCSUMAC "sumac"

/** The smoother of `pmg`: Chebyshev's iteration, fused in the same cases as KSPSUMACCG. */
#define KSPSUMACCHEBYSHEV "sumacchebyshev"

/** A term of a form. Its DM owns it. */
typedef struct _n_DMSumacTerm *DMSumacTerm;

/** Registers Sumac's types with PETSc. Adding a term or loading the plugin by `-dll_append` does so too.
 *  Call it before the DMs are created. Not collective. */
SUMAC_API PetscErrorCode SumacInitializePackage(void);

/** Gives the DM a local section for a mesh with prisms or with several types of cell, where PETSc's own fails. Each
 *  field has the element of PetscFECreateLagrangeByCell() for one of the types, and is continued on the others at the
 *  same degree. DMPlexInsertBoundaryValues() then works too.
 *  Call it after DMCreateDS() and DMAddBoundary(). Collective. */
SUMAC_API PetscErrorCode DMSumacSetUpSection(DM dm);

/** Adds to `form` a term over all cells, with the QFunction `name` from `file`, or from the gallery if `file` is NULL.
 *  Each DMSumacTermAdd function then declares the QFunction's next array argument. Add terms before DMCreateMatrix().
 *  The file and those that it includes are read now, and never again. Collective. */
SUMAC_API PetscErrorCode DMSumacAddTerm(DM dm, const char form[], const char file[], const char name[],
                                        SumacLinearity linearity, DMSumacTerm *term);

/** The same with the QFunction's source as a string. Collective. */
SUMAC_API PetscErrorCode DMSumacAddTermFromString(DM dm, const char form[], const char source[], const char name[],
                                                  SumacLinearity linearity, DMSumacTerm *term);

/** Copies the QFunction's parameters. The next residual or fill uses them, and compiles nothing.
 *  Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermSetParameters(DMSumacTerm term, size_t size, const void *parameters);

/** Restricts the term to the cells that have one of `values` in the DM's label `label`. A rank need not have the
 *  label, but each value must mark a cell on some rank, or be a stratum with no points. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermSetCells(DMSumacTerm term, const char label[], PetscInt num_values,
                                             const PetscInt values[]);

/** The same for faces on the boundary of the mesh. A face between two cells is refused. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermSetFaces(DMSumacTerm term, const char label[], PetscInt num_values,
                                             const PetscInt values[]);

/** The same for faces between two cells, or with a NULL `label` for all of them. Each array of a field then has a first
 *  index for the side, as in `u[2][n]`, and the normal points from side 0 to side 1. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermSetInteriorFaces(DMSumacTerm term, const char label[], PetscInt num_values,
                                                     const PetscInt values[]);

/** Adds an input: `evaluation` of the DM's field number `field` of u. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddInput(DMSumacTerm term, PetscInt field, SumacEvaluation evaluation);

/** Adds an input: `evaluation` of the time derivative of a field. Only a TS has one. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddRate(DMSumacTerm term, PetscInt field, SumacEvaluation evaluation);

/** Adds an output, which is integrated against `evaluation` of the test functions of `field`. The term's quadrature is
 *  that of the PetscFE of its first output, or with no output that of its first field. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddOutput(DMSumacTerm term, PetscInt field, SumacEvaluation evaluation);

/** Adds an output of `size` values, each of which is integrated over the term's domain. A term can have one. To a
 * residual such a term is an energy, and adds its derivative by u. It must then have the size 1, and no other output.
 *  Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddIntegral(DMSumacTerm term, PetscInt size);

/** Adds a passive input: `evaluation` of field number `field` of `local`, a local vector of any DM on the same mesh.
 *  The term keeps a reference, and each residual or fill takes the values of that moment. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddPassiveInput(DMSumacTerm term, Vec local, PetscInt field,
                                                    SumacEvaluation evaluation);

/** Adds a passive input that Sumac provides, such as the position. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddBuiltin(DMSumacTerm term, SumacBuiltin builtin);

/** Creates a vector of zeros with `size` values at each of the term's points, laid out on each rank as
 *  [cell or face][value][point], for one type of cell and face after another.
 *  It serves every term with the same domain and quadrature. Set the domain first. The caller destroys it.
 *  Collective. */
SUMAC_API PetscErrorCode DMSumacTermCreateStoredVector(DMSumacTerm term, PetscInt size, Vec *stored);

/** Adds a passive input with the values of `stored`, which come from DMSumacTermCreateStoredVector(). The term keeps a
 *  reference, and each residual or fill takes the values of that moment. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddStoredInput(DMSumacTerm term, Vec stored);

/** Adds an output that DMSumacComputeResidual() writes to `stored`, with no weight. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddStoredOutput(DMSumacTerm term, Vec stored);

/** F = the sum of the terms of `form` at U, with the DM's essential values at `time`. U and F are global vectors, and a
 *  NULL U stands for zero. For a linear problem Au = b, that gives F = -b. Collective. */
SUMAC_API PetscErrorCode DMSumacComputeResidual(DM dm, const char form[], PetscReal time, Vec U, Vec F);

/** Fills A, from DMCreateMatrix(), with the terms of `form` that have an input, which must be linear or symmetric.
 *  A `sumac` matrix stays matrix-free, and one of any other type is assembled. Either way it keeps the parameters and
 *  passive values of this moment, and loses its earlier shifts, scalings and zeroed rows. Collective. */
SUMAC_API PetscErrorCode DMSumacComputeMatrix(DM dm, const char form[], PetscReal time, Mat A);

/** Fills A, as DMSumacComputeMatrix() does, with the derivative of the residual of `form` at U. Collective. */
SUMAC_API PetscErrorCode DMSumacComputeJacobian(DM dm, const char form[], PetscReal time, Vec U, Mat A);

/** Makes `residual` the equation F(u) = 0 of any SNES with this DM, at the time 0. Sumac derives the Jacobian if
 *  `jacobian` is NULL. Otherwise it is the matrix of that form, which may read what the residual stores. Collective. */
SUMAC_API PetscErrorCode DMSumacSetSNESForm(DM dm, const char residual[], const char jacobian[]);

/** Makes two forms the equation F(t, u, u_t) + G(t, u) = 0 of any TS with this DM, implicit or explicit.
 * `explicit_form` is G, and may be NULL. `-ts_type arkimex` treats it explicitly, and F implicitly. Collective. */
SUMAC_API PetscErrorCode DMSumacSetTSForm(DM dm, const char form[], const char explicit_form[]);

/** Gives all ranks the sum of the integrals of `form` at U. Each must have `count` values. Collective. */
SUMAC_API PetscErrorCode DMSumacComputeIntegrals(DM dm, const char form[], PetscReal time, Vec U, PetscInt count,
                                                 PetscScalar values[]);

/** Gives all ranks the force that an essential condition exerts: the residual of `form` at U, summed over the nodes
 * that it prescribes. `condition` is its name in DMAddBoundary(), and its field has `count` components. Collective. */
SUMAC_API PetscErrorCode DMSumacComputeReaction(DM dm, const char form[], PetscReal time, Vec U, const char condition[],
                                                PetscInt count, PetscScalar force[]);

/** Gives the L2 projection of what the terms of `form` output as values. X is a global vector of the DM, which should
 *  prescribe nothing. The terms take the solution as a passive input. Collective. */
SUMAC_API PetscErrorCode DMSumacComputeProjection(DM dm, const char form[], PetscReal time, Vec X);

/** Gives the derivative of the integral of the form `objective` by a passive vector, where U is the solution of `snes`
 *  and changes with that vector. It takes one transposed solve by the solver's KSP. `gradient` is a global vector of
 * the passive vector's DM. Collective. */
SUMAC_API PetscErrorCode SNESSumacComputeGradient(SNES snes, const char objective[], Vec U, Vec passive, Vec gradient);

/** Gives a line that names the device of a filled `sumac` matrix, and says if vectors are copied to reach it. It lasts
 *  until the matrix changes. Any other matrix gives NULL. Not collective. */
SUMAC_API PetscErrorCode MatSumacGetBackend(Mat A, const char *backend[]);

#endif
