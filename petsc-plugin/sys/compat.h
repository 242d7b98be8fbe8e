/** @file Every difference between the versions and builds of PETSc that the plugin supports. */
#ifndef SUMAC_PLUGIN_SYS_COMPAT_H
#define SUMAC_PLUGIN_SYS_COMPAT_H

#include <petscdevice.h>
#include <petscdmplex.h>
#include <petscdmswarm.h>
#include <petscds.h>
#include <petscksp.h>
#include <stdbool.h>
#include <string.h>

#if PETSC_VERSION_LT(3, 18, 0) || defined(PETSC_USE_COMPLEX) || !defined(PETSC_USE_REAL_DOUBLE)
#error "Sumac needs PETSc 3.18 or later, with real scalars in double precision"
#endif

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

#if PETSC_VERSION_LT(3, 22, 0)
typedef PetscInt CompatRankCount;
#else
typedef PetscMPIInt CompatRankCount;
#endif

#if PETSC_VERSION_LT(3, 23, 0)
typedef PetscOptionItems *CompatOptionItems;
/** What a container's destructor receives, and the container's pointer in that. */
typedef void *CompatContents;
#define CompatContentsPointer(contents) (contents)
#define CompatContainerSetDestroy PetscContainerSetUserDestroy
#else
typedef PetscOptionItems CompatOptionItems;
#if PETSC_VERSION_LT(3, 25, 0)
typedef void **CompatContents;
#else
typedef PetscCtxRt CompatContents;
#endif
#define CompatContentsPointer(contents) (*(void **)(contents))
#define CompatContainerSetDestroy PetscContainerSetCtxDestroy
#endif

#if PETSC_VERSION_LT(3, 24, 0)
#define CompatMatOperation(function) ((void (*)(void))(function))
#else
#define CompatMatOperation(function) ((PetscErrorCodeFn *)(void (*)(void))(function))
#endif

/* The MPI that stands in for none has this type from 3.24. */
#if defined(PETSC_HAVE_MPIUNI) && !defined(MPI_C_BOOL)
#define MPI_C_BOOL MPI_UNSIGNED_CHAR
#endif

/* The rows of the table in mat/operations.c that not all versions have. */
// clang-format off
#if PETSC_VERSION_LT(3, 19, 0)
#define COMPAT_ELIMINATE_ZEROS(X)
#elif PETSC_VERSION_LT(3, 20, 0)
#define COMPAT_ELIMINATE_ZEROS(X) X(WRITES, MatEliminateZeros, eliminatezeros, (), ())
#else
#define COMPAT_ELIMINATE_ZEROS(X) X(WRITES, MatEliminateZeros, eliminatezeros, (, PetscBool keep), (, keep))
#endif

#if PETSC_VERSION_LT(3, 21, 0)
#define COMPAT_GRAPH_AND_ROW_SUMS(X)                                                                                   \
  X(READS, MatCreateGraph, creategraph, (, PetscBool symmetric, PetscBool scaled, PetscReal filter, Mat *graph),       \
    (, symmetric, scaled, filter, graph))
#else
#define COMPAT_GRAPH_AND_ROW_SUMS(X)                                                                                   \
  X(READS, MatCreateGraph, creategraph,                                                                                \
    (, PetscBool symmetric, PetscBool scaled, PetscReal filter, PetscInt n, PetscInt components[], Mat *graph),        \
    (, symmetric, scaled, filter, n, components, graph))                                                               \
  X(READS, MatGetRowSumAbs, getrowsumabs, (, Vec sums), (, sums))
#endif

#if PETSC_VERSION_LT(3, 25, 0)
#define COMPAT_MISSING_DIAGONAL(X)                                                                                     \
  X(READS_ALONE, MatMissingDiagonal, missingdiagonal, (, PetscBool *is_missing, PetscInt *row), (, is_missing, row))
#else
#define COMPAT_MISSING_DIAGONAL(X)
#endif
// clang-format on

#define COMPAT_MAT_OPERATIONS(X) COMPAT_ELIMINATE_ZEROS(X) COMPAT_GRAPH_AND_ROW_SUMS(X) COMPAT_MISSING_DIAGONAL(X)

#if PETSC_VERSION_LT(3, 19, 0)
#define CompatGetRegion(dm, number, label, fields, ds) DMGetRegionNumDS(dm, number, label, fields, ds)
#else
#define CompatGetRegion(dm, number, label, fields, ds) DMGetRegionNumDS(dm, number, label, fields, ds, NULL)
#endif

#if PETSC_VERSION_LT(3, 24, 0)
#define CompatAddBoundaryResidual(dm, form, key, u, rate, time, F)                                                     \
  DMPlexComputeBdResidualSingle(dm, time, form, key, u, rate, F)
#define CompatAddBoundaryJacobian(dm, form, label, count, values, field, u, rate, time, shift, A, B)                   \
  DMPlexComputeBdJacobianSingle(dm, time, form, label, count, values, field, u, rate, shift, A, B)
#else
#define CompatAddBoundaryResidual DMPlexComputeBdResidualSingle
#define CompatAddBoundaryJacobian DMPlexComputeBdJacobianSingle
#endif

#if PETSC_VERSION_LT(3, 19, 0)
#define CompatGetCone(dm, point, cone, orientations)                                                                   \
  (DMPlexGetCone(dm, point, cone) | DMPlexGetConeOrientation(dm, point, orientations))
#define CompatRestoreCone(dm, point, cone, orientations) PETSC_SUCCESS
#else
#define CompatGetCone DMPlexGetOrientedCone
#define CompatRestoreCone DMPlexRestoreOrientedCone
#endif

#if PETSC_VERSION_LT(3, 21, 0)
#define CompatGetArrangement DMPolytopeTypeGetArrangment
#define CompatCountArrangements DMPolytopeTypeGetNumArrangments
#else
#define CompatGetArrangement DMPolytopeTypeGetArrangement
#define CompatCountArrangements DMPolytopeTypeGetNumArrangements
#endif

#if PETSC_VERSION_LT(3, 23, 0)
#define CompatCreateGeometry(field, points, rule, on_faces, geometry)                                                  \
  DMFieldCreateFEGeom(field, points, rule, (PetscBool)(on_faces), geometry)
#else
#define CompatCreateGeometry(field, points, rule, on_faces, geometry)                                                  \
  DMFieldCreateFEGeom(field, points, rule, (on_faces) ? PETSC_FEGEOM_BOUNDARY : PETSC_FEGEOM_BASIC, geometry)
#endif

/** Whether PETSc's loops take the tabulation's points of a face in reverse. A later version may do otherwise again. */
#if PETSC_VERSION_LT(3, 25, 0)
#define CompatReversesFace(geometry, item) false
#else
#define CompatReversesFace(geometry, item) ((geometry)->face[item][1] < 0)
#endif
static inline bool CompatKnowsFacePairing(void) { return PETSC_VERSION_LT(3, 27, 0); }

/** Before that, a boundary's Jacobian goes to the preconditioner's matrix alone. */
static inline bool CompatHasBoundaryPreconditioners(void) { return PETSC_VERSION_GE(3, 21, 0); }

/* A lumped mass matrix may be asked for as a local vector too. */
#if PETSC_VERSION_LT(3, 22, 0)
#define COMPAT_LUMPED_RESULTS(local, global) Vec *global
#define CompatLumpedLocal(local) NULL
#define CompatCreateLumped(create, dm, local, global) create(dm, global)
#else
#define COMPAT_LUMPED_RESULTS(local, global) Vec *local, Vec *global
#define CompatLumpedLocal(local) local
#define CompatCreateLumped(create, dm, local, global) create(dm, local, global)
#endif

/** Before that, a mass matrix has only the first field. */
static inline PetscInt CompatCountMassFields(PetscInt count) { return PETSC_VERSION_LT(3, 22, 0) ? 1 : count; }

/** The constants are followed by the test field, the trial field and the cell's volume. */
enum { COMPAT_HIDDEN_CONSTANTS = PETSC_VERSION_LT(3, 22, 0) ? 0 : 3 };

/** Sets what a pointwise function finds behind its constants. Neither call can fail. */
static inline void CompatSetPointParameters(PetscDS ds, PetscInt test, PetscInt trial, PetscReal volume) {
#if PETSC_VERSION_LT(3, 22, 0)
  (void)ds, (void)test, (void)trial, (void)volume;
#else
  (void)PetscDSSetIntegrationParameters(ds, test, trial);
  (void)PetscDSSetCellParameters(ds, volume);
#endif
}

static inline PetscErrorCode CompatIsIsoperiodic(DM dm, bool *is) {
  PetscFunctionBegin;
#if PETSC_VERSION_LT(3, 19, 0)
  (void)dm;
  *is = false;
#elif PETSC_VERSION_LT(3, 21, 0)
  PetscSF sf;

  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &sf));
  *is = sf != NULL;
#else
  const PetscSF *sfs;
  PetscInt count;

  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &count, &sfs));
  *is = count > 0;
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/** Before it inserts essential values, PETSc looks up the conditions' labels anew by their names. */
#if PETSC_VERSION_LT(3, 21, 0)
#define CompatRenewBoundaryLabels(ds, dm) ((void)(ds), PETSC_SUCCESS)
#else
#define CompatRenewBoundaryLabels PetscDSUpdateBoundaryLabels
#endif

/** The names under which a DMPlex may have the routine that inserts the rates of essential values. */
#define COMPAT_RATE_INSERTION_NAMES                                                                                    \
  "DMPlexInsertTimeDerivativeBoundaryValues_C", "DMPlexInsertTimeDerviativeBoundaryValues_C"

/** The level of -dm_plex_print_project. Needs dmpleximpl.h. */
#if PETSC_VERSION_LT(3, 23, 0)
#define CompatGetProjectionPrinting(plex) 0
#else
#define CompatGetProjectionPrinting(plex) ((plex)->printProject)
#endif

/** Gives a swarm's cell DM, or NULL, and the names of the fields with its particles' positions and cells. */
static inline PetscErrorCode CompatDescribeSwarm(DM swarm, DM *cell_dm, const char **positions, const char **cells) {
  PetscFunctionBegin;
#if PETSC_VERSION_LT(3, 23, 0)
  *positions = DMSwarmPICField_coor;
  *cells = DMSwarmPICField_cellid;
  PetscCall(DMSwarmGetCellDM(swarm, cell_dm));
#else
  DMSwarmCellDM active;
  const char **names;
  PetscInt count;

  *cell_dm = NULL;
  *positions = *cells = NULL;
  PetscCall(DMSwarmGetCellDMNames(swarm, &count, &names));
  PetscCall(PetscFree(names));
  if (count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMSwarmGetCellDMActive(swarm, &active));
  PetscCall(DMSwarmCellDMGetDM(active, cell_dm));
  PetscCall(DMSwarmCellDMGetCellID(active, cells));
  PetscCall(DMSwarmCellDMGetCoordinateFields(active, &count, &names));
  *positions = names[0];
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/** Reads the options of a PC that is GAMG, with a default for its number of aggressive levels. */
static inline PetscErrorCode CompatSetGamgFromOptions(PC pc, PetscInt aggressive_levels) {
  PetscFunctionBegin;
  PetscCall(PCGAMGSetAggressiveLevels(pc, aggressive_levels));
  PetscCall(PCSetFromOptions(pc));
#if PETSC_VERSION_LT(3, 20, 0)
  /* That has reset the number. */
  const char *prefix;

  PetscCall(PCGetOptionsPrefix(pc, &prefix));
  PetscCall(PetscOptionsGetInt(NULL, prefix, "-pc_gamg_aggressive_coarsening", &aggressive_levels, NULL));
  PetscCall(PCGAMGSetAggressiveLevels(pc, aggressive_levels));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/** Whether a KSP has a least number of iterations, or takes negative curvature for convergence. Needs kspimpl.h. */
#if PETSC_VERSION_LT(3, 19, 0)
#define CompatKspHasRareTest(ksp) false
#elif PETSC_VERSION_LT(3, 20, 0)
#define CompatKspHasRareTest(ksp) ((ksp)->converged_neg_curve)
#else
#define CompatKspHasRareTest(ksp) ((ksp)->converged_neg_curve || (ksp)->min_it > 0)
#endif

#if defined(PETSC_HAVE_CUDA) || defined(PETSC_HAVE_HIP)
#define COMPAT_HAS_GPU
#endif

/* PETSc's own declarations are in headers that need those of CUDA and HIP. */
#if defined(PETSC_HAVE_CUDA) && PETSC_VERSION_LT(3, 20, 0)
PETSC_EXTERN struct CUstream_st *PetscDefaultCudaStream;
#endif
#if defined(PETSC_HAVE_HIP) && PETSC_VERSION_LT(3, 20, 0)
PETSC_EXTERN struct ihipStream_t *PetscDefaultHipStream;
#endif

/** The GPU that PETSc works on at present. */
typedef struct {
  PetscInt ordinal; /* -1 if there is none. */
  bool is_hip;
  void *stream;
  bool is_users; /* The current context is not PETSc's first. */
} CompatGpu;

static inline PetscErrorCode CompatGetGpu(CompatGpu *gpu) {
  PetscFunctionBegin;
  *gpu = (CompatGpu){.ordinal = -1};
#if defined(COMPAT_HAS_GPU)
  PetscDeviceContext context;
  PetscDeviceType type;
  PetscDevice device;

  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextGetDeviceType(context, &type));
  if (type != PETSC_DEVICE_CUDA && type != PETSC_DEVICE_HIP) PetscFunctionReturn(PETSC_SUCCESS);
  gpu->is_hip = type == PETSC_DEVICE_HIP;
  PetscCall(PetscDeviceContextGetDevice(context, &device));
  PetscCall(PetscDeviceGetDeviceId(device, &gpu->ordinal));
#if PETSC_VERSION_GE(3, 20, 0)
  const char *name;
  void *handle;

  PetscCall(PetscDeviceContextGetStreamHandle(context, &handle));
  gpu->stream = *(void **)handle;
  PetscCall(PetscObjectGetName((PetscObject)context, &name));
  gpu->is_users = strcmp(name, "global root") != 0;
#else
#if defined(PETSC_HAVE_CUDA)
  if (!gpu->is_hip) gpu->stream = PetscDefaultCudaStream;
#endif
#if defined(PETSC_HAVE_HIP)
  if (gpu->is_hip) gpu->stream = PetscDefaultHipStream;
#endif
#endif
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/** Some of PETSc's vector operations stay on the default stream whichever context is current, and a context's own
 *  stream does not wait for that one. So Sumac's work on a vector begins and ends by putting the two in order. */
static inline PetscErrorCode CompatOrderStreams(bool begins) {
  PetscFunctionBegin;
  (void)begins;
#if defined(COMPAT_HAS_GPU) && PETSC_VERSION_GE(3, 20, 0)
  PetscDeviceContext context;
  CompatGpu gpu;

  PetscCall(CompatGetGpu(&gpu));
  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  if (gpu.stream) PetscCall(PetscDeviceContextWaitForContext(begins ? context : NULL, begins ? NULL : context));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode CompatAwaitDevice(void) {
  PetscFunctionBegin;
#if defined(COMPAT_HAS_GPU)
  PetscDeviceContext context;

  PetscCall(PetscDeviceContextGetCurrentContext(&context));
  PetscCall(PetscDeviceContextSynchronize(context));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only a PETSc for a GPU has a GPU's columns in -log_view. */
#if defined(COMPAT_HAS_GPU)
#define CompatLogFlops(on_gpu, flops) ((on_gpu) ? PetscLogGpuFlops(flops) : PetscLogFlops(flops))
#define CompatLogGpuTimeBegin() PetscLogGpuTimeBegin()
#define CompatLogGpuTimeEnd() PetscLogGpuTimeEnd()
#else
#define CompatLogFlops(on_gpu, flops) PetscLogFlops(flops)
#define CompatLogGpuTimeBegin() PETSC_SUCCESS
#define CompatLogGpuTimeEnd() PETSC_SUCCESS
#endif

/** Tells whether MatShift() assembles an AIJ matrix on so many ranks, which then forgets the user's flags. */
static inline bool CompatShiftAssembles(PetscMPIInt size) { return size > 1 || PETSC_VERSION_LT(3, 25, 0); }

#endif
