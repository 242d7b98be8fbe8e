/** @file
 *  The functions that do what Sumac's options do. docs/options.md explains each. <sumac/petsc.h> includes this file.
 *
 *  All are logically collective. As in PETSc, one that is given a matrix or a preconditioner of another type does
 *  nothing. A matrix's setting holds from its next fill. It holds for the residuals of its DM too, so make it before
 * the first of those. */
#ifndef SUMAC_PETSC_OPTIONS_H
#define SUMAC_PETSC_OPTIONS_H

#include <petscts.h>
#include <sumac/types.h>

/** Where kernels run. The first is where the DM's vectors are. */
typedef enum {
  MAT_SUMAC_BACKEND_AUTO,
  MAT_SUMAC_BACKEND_CPU,
  MAT_SUMAC_BACKEND_CUDA,
  MAT_SUMAC_BACKEND_HIP
} MatSumacBackend;

/** Whether products use assembled entries. The first takes the faster way. */
typedef enum { MAT_SUMAC_ASSEMBLY_AUTO, MAT_SUMAC_ASSEMBLY_NONE, MAT_SUMAC_ASSEMBLY_FULL } MatSumacAssembly;

/** The Jacobian of a PetscDS that has its own: that one, or the derivative of its residual. */
typedef enum { MAT_SUMAC_JACOBIAN_APPLICATION, MAT_SUMAC_JACOBIAN_DERIVED } MatSumacJacobian;

/** p-multigrid, or algebraic multigrid for the assembled or the low-order-refined matrix. */
typedef enum { PC_SUMAC_PMG, PC_SUMAC_ASSEMBLED, PC_SUMAC_LOR } PCSumacType;

/** The smoother of p-multigrid. The first is Schwarz on stretched or skewed cells, and Jacobi on others. */
typedef enum { PC_SUMAC_SMOOTHER_AUTO, PC_SUMAC_SMOOTHER_JACOBI, PC_SUMAC_SMOOTHER_SCHWARZ } PCSumacSmoother;

/** The precision of the products on the preconditioner's levels. The first is single where that is faster and costs no
 *  iterations. */
typedef enum { PC_SUMAC_PRECISION_AUTO, PC_SUMAC_PRECISION_SINGLE, PC_SUMAC_PRECISION_DOUBLE } PCSumacPrecision;

/** The mass matrix of an explicit stepper. */
typedef enum { TS_SUMAC_MASS_CONSISTENT, TS_SUMAC_MASS_LUMPED } TSSumacMass;

/** `-mat_sumac_backend` */
SUMAC_API PetscErrorCode MatSumacSetBackend(Mat A, MatSumacBackend backend);

/** `-mat_sumac_assembly` */
SUMAC_API PetscErrorCode MatSumacSetAssembly(Mat A, MatSumacAssembly assembly);

/** `-mat_sumac_gpu_entries`: keep every assembled copy where the vectors are. */
SUMAC_API PetscErrorCode MatSumacSetGPUEntries(Mat A, PetscBool on);

/** `-mat_sumac_deterministic`: sum in a fixed order, so that runs repeat bit for bit. */
SUMAC_API PetscErrorCode MatSumacSetDeterministic(Mat A, PetscBool on);

/** `-mat_sumac_strict`: fail wherever the matrix would be assembled unasked. */
SUMAC_API PetscErrorCode MatSumacSetStrict(Mat A, PetscBool on);

/** `-mat_sumac_precompile`: fill the kernel cache for these targets too, as "sm_80,sm_90". */
SUMAC_API PetscErrorCode MatSumacSetPrecompile(Mat A, const char targets[]);

/** `-mat_sumac_residual`: take over a PetscDS application's residual, and not only its Jacobian. */
SUMAC_API PetscErrorCode MatSumacSetResidual(Mat A, PetscBool on);

/** `-mat_sumac_trace`: trace the application's functions, rather than call them on the host. */
SUMAC_API PetscErrorCode MatSumacSetTrace(Mat A, PetscBool on);

/** `-mat_sumac_jacobian` */
SUMAC_API PetscErrorCode MatSumacSetJacobian(Mat A, MatSumacJacobian jacobian);

/** `-mat_sumac_check`: compare each Jacobian with PETSc's own, or with differences of the form's residual. */
SUMAC_API PetscErrorCode MatSumacSetCheck(Mat A, PetscBool on);

/** `-pc_sumac_type` */
SUMAC_API PetscErrorCode PCSumacSetType(PC pc, PCSumacType type);

/** Gives the type that was asked for. The preconditioner must be a PCSUMAC. Not collective. */
SUMAC_API PetscErrorCode PCSumacGetType(PC pc, PCSumacType *type);

/** `-pc_sumac_smoother` */
SUMAC_API PetscErrorCode PCSumacSetSmoother(PC pc, PCSumacSmoother smoother);

/** `-pc_sumac_precision` */
SUMAC_API PetscErrorCode PCSumacSetPrecision(PC pc, PCSumacPrecision precision);

/** `-ts_sumac_mass` */
SUMAC_API PetscErrorCode TSSumacSetMass(TS ts, TSSumacMass mass);

/** `-dm_sumac_include`: one more folder in which the DM's later terms look for included files. */
SUMAC_API PetscErrorCode DMSumacAddIncludeFolder(DM dm, const char folder[]);

/** `-dm_sumac_define`: one more definition for the DM's later terms, as "NAME" or "NAME=value". */
SUMAC_API PetscErrorCode DMSumacAddDefinition(DM dm, const char definition[]);

#endif
