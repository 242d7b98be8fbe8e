/* Meshes, elements and domains: Sumac's operator against PETSc's own assembly, or against a closed form. */
#include "support.h"

static PetscErrorCode CompareScalar(MeshSpec spec, PetscInt degree) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(spec, degree, true, &dm));
  PetscCall(ExpectPetscsTransport(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Segments(void) { return CompareScalar((MeshSpec){.dim = 1}, 4); }
static PetscErrorCode Quadrilaterals(void) { return CompareScalar((MeshSpec){.dim = 2}, 3); }
static PetscErrorCode Hexahedra(void) { return CompareScalar((MeshSpec){.dim = 3, .max_cells = 29}, 3); }
static PetscErrorCode EmptyRanks(void) { return CompareScalar((MeshSpec){.dim = 3, .max_cells = 2}, 3); }

static PetscErrorCode PartlyPrescribed(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 2, 3, 5));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, 0));
  PetscCall(ExpectPetscsTransport(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Stokes(void) {
  DMSumacTerm term;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 3, .max_cells = 26}, &dm));
  PetscCall(AddField(dm, 3, 2, 3));
  PetscCall(AddField(dm, 1, 1, 3));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, 1));
  PetscCall(SetReferenceStokes(dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(AddPhysics(dm, "a", "pressure_gradient", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermAddInput(term, 1, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_DIVERGENCE));
  PetscCall(AddPhysics(dm, "a", "incompressibility", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_DIVERGENCE));
  PetscCall(DMSumacTermAddOutput(term, 1, SUMAC_VALUE));
  PetscCall(ExpectPetscsMatrix(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The walls are flat because PETSc does not match a face's points with its cell's in every orientation. */
static PetscErrorCode Robin(void) {
  const PetscInt wall = 1;
  DMSumacTerm term;
  DM dm;

  PetscFunctionBeginUser;
  for (int i = 0; i < 4; i++) {
    const int dim = 2 + i % 2;

    PetscCall(CreateMesh((MeshSpec){.dim = dim, .cells = i < 2 ? BOXES : SIMPLICES, .flat_walls = true}, &dm));
    PetscCall(AddField(dm, dim, 2, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(SetReferenceLaplacian(dm));
    PetscCall(SetReferenceRobin(dm, wall));
    PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
    PetscCall(AddPhysics(dm, "a", "robin", SUMAC_LINEAR, &term));
    PetscCall(DMSumacTermSetFaces(term, "wall", 1, &wall));
    PetscCall(DMSumacTermAddBuiltin(term, SUMAC_NORMAL));
    PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
    PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
    PetscCall(ExpectPetscsMatrix(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a linear u, the flux through the boundary against any v is the integral of grad v . grad u. */
static PetscErrorCode ExpectGreensIdentity(MeshSpec spec) {
  const PetscInt walls[] = {1, 2};
  Vec u, actual, expected;
  DMSumacTerm term;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(spec, 3, false, &dm));
  PetscCall(AddPhysics(dm, "flux", "normal_flux", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermSetFaces(term, "wall", 2, walls));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_NORMAL));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(AddPhysics(dm, "wind", "wind", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(InterpolateLinear(dm, &u));
  PetscCall(VecDuplicate(u, &actual));
  PetscCall(VecDuplicate(u, &expected));
  PetscCall(DMSumacComputeResidual(dm, "wind", 0, NULL, expected));
  PetscCall(DMSumacComputeResidual(dm, "flux", 0, u, actual));
  PetscCall(ExpectSameVectors("flux", actual, expected));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&actual));
  PetscCall(VecDestroy(&expected));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Green(void) {
  PetscFunctionBeginUser;
  for (int dim = 1; dim <= 3; dim++) PetscCall(ExpectGreensIdentity((MeshSpec){.dim = dim}));
  for (int dim = 2; dim <= 3; dim++) PetscCall(ExpectGreensIdentity((MeshSpec){.dim = dim, .cells = MIXED}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Numbers that do not depend on how the DoFs are numbered: v.Au, v.A'u and v.diag(A). */
static PetscErrorCode Measure(DM dm, Mat A, PetscScalar numbers[3]) {
  Vec u, v, y;

  PetscFunctionBeginUser;
  PetscCall(Interpolate(dm, Wave, 1, &u));
  PetscCall(Interpolate(dm, Wave, 2, &v));
  PetscCall(VecDuplicate(u, &y));
  PetscCall(MatMult(A, u, y));
  PetscCall(VecDot(v, y, &numbers[0]));
  PetscCall(MatMultTranspose(A, u, y));
  PetscCall(VecDot(v, y, &numbers[1]));
  PetscCall(MatGetDiagonal(A, y));
  PetscCall(VecDot(v, y, &numbers[2]));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc would integrate overlap cells twice, so its matrix is that of the same mesh with no overlap. */
static PetscErrorCode Overlap(void) {
  const MatType types[] = {MATSUMAC, MATAIJ};
  const PetscInt walls[] = {1, 2};
  PetscScalar actual[3], expected[3];
  DMSumacTerm term;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 3, .flat_walls = true}, 3, false, &dm));
  PetscCall(SetReferenceTransport(dm));
  PetscCall(ComputeReference(dm, 0, NULL, &A, NULL));
  PetscCall(Measure(dm, A, expected));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));

  PetscCall(CreateScalarSpace((MeshSpec){.dim = 3, .flat_walls = true, .overlap = 1}, 3, false, &dm));
  PetscCall(AddTransport(dm, "a"));
  for (int t = 0; t < 2; t++) {
    PetscCall(CreateMatrix(dm, types[t], "a", &A));
    PetscCall(Measure(dm, A, actual));
    for (int i = 0; i < 3; i++) PetscCall(ExpectSameNumbers("measure", actual[i], expected[i]));
    PetscCall(MatDestroy(&A));
  }
  PetscCall(AddGalleryTerm(dm, "area", "mass", 0, &term));
  PetscCall(DMSumacTermSetFaces(term, "wall", 2, walls));
  PetscCall(CreateMatrix(dm, MATSUMAC, "area", &A));
  PetscCall(ExpectTotal(A, 6));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AbsentLabel(void) {
  PetscInt num_cells, count, value;
  PetscMPIInt num_without;
  PetscReal area = 0;
  DMSumacTerm term;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscReal volume;

    PetscCall(DMGetLabelValue(dm, "region", cell, &value));
    PetscCall(DMPlexComputeCellGeometryFVM(dm, cell, &volume, NULL, NULL));
    if (value == 1) area += volume;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &area, 1, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  value = 1;
  PetscCall(DMGetStratumSize(dm, "region", value, &count));
  if (count == 0) PetscCall(DMRemoveLabel(dm, "region", NULL));
  num_without = count == 0;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &num_without, 1, MPI_INT, MPI_SUM, PETSC_COMM_WORLD));
  Expect(num_without > 0);

  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, &term));
  PetscCall(DMSumacTermSetCells(term, "region", 1, &value));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(ExpectTotal(A, area));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test assembly_tests[] = {{"segments_match_petsc", Segments},
                               {"quadrilaterals_match_petsc", Quadrilaterals},
                               {"hexahedra_match_petsc", Hexahedra},
                               {"empty_ranks_match_petsc", EmptyRanks},
                               {"partly_prescribed_vector_matches_petsc", PartlyPrescribed},
                               {"q2_q1_blocks_match_petsc", Stokes},
                               {"face_term_matches_petsc", Robin},
                               {"warped_faces_obey_greens_identity", Green},
                               {"overlap_is_integrated_once", Overlap},
                               {"label_may_be_absent_from_a_rank", AbsentLabel},
                               {NULL, NULL}};
