/* Elements that are known by their tabulation, against PETSc's own assembly. */
#include "support.h"

/* The product alone is one kernel, where all of a matrix is five. */
static PetscErrorCode ExpectPetscsResidual(DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(ExpectPetscsTransportResidual(*dm));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectEveryDegree(int dim) {
  DM dm;

  PetscFunctionBeginUser;
  for (PetscInt degree = 1; degree <= 8; degree++) {
    const MeshSpec spec = {.dim = dim, .cells = SIMPLICES, .max_cells = dim == 2 ? 0 : degree <= 4 ? 60 : 12};

    PetscCall(CreateScalarSpace(spec, degree, true, &dm));
    PetscCall(degree == 1 || degree == 4 ? ExpectPetscsTransport(&dm) : ExpectPetscsResidual(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Triangles(void) { return ExpectEveryDegree(2); }
static PetscErrorCode Tetrahedra(void) { return ExpectEveryDegree(3); }

/* PETSc gives a prism's triangles as many values as its quadrilaterals, which is right only at degree 1. */
static PetscErrorCode Prisms(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 3, .cells = PRISMS}, &dm));
  PetscCall(AddField(dm, 2, 1, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, 1));
  PetscCall(ExpectPetscsTransport(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  int dim;
  Cells cells;
  PetscInt num_components;
  const char *options;
} Element;

static PetscErrorCode CreateSpace(Element element, DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%dD: %s\n", element.dim, element.options));
  /* Its gradient needs affine cells. The takeover's test has it on others. */
  if (element.options == raviart_thomas_on_squares)
    PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 4,3", dm));
  else
    PetscCall(CreateMesh((MeshSpec){.dim = element.dim, .cells = element.cells, .max_cells = 48}, dm));
  PetscCall(AddFieldFromOptions(*dm, element.num_components, element.options));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define DISCONTINUOUS " -petscdualspace_lagrange_continuity 0"

static PetscErrorCode Others(void) {
  const Element elements[] = {
      {2, BOXES, 2, "-petscspace_degree 2 -petscspace_poly_tensor 0 -petscdualspace_lagrange_tensor 0" DISCONTINUOUS},
      {3, BOXES, 1, "-petscspace_degree 1 -petscspace_poly_tensor 0 -petscdualspace_lagrange_tensor 0" DISCONTINUOUS},
      {2, BOXES, 1, "-petscspace_degree 2 -petscdualspace_lagrange_node_endpoints 0" DISCONTINUOUS},
      {3, SIMPLICES, 1, "-petscspace_degree 0"},
      {3, SIMPLICES, 3, "-petscspace_degree 2" DISCONTINUOUS},
      {2, SIMPLICES, 1, "-petscspace_degree 4 -petscdualspace_lagrange_node_type equispaced"},
      {2, SIMPLICES, 2, "-petscspace_degree 3 -petscfe_default_quadrature_order 1"}};
  PetscQuadrature quadrature;
  PetscObject fe;
  DM dm;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(elements); i++) {
    PetscCall(CreateSpace(elements[i], &dm));
    PetscCall(i == 0 ? ExpectPetscsTransport(&dm) : ExpectPetscsResidual(&dm));
  }

  /* A tensor-product element with a quadrature that is no such product. */
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 1, 2, 0));
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(PetscDTStroudConicalQuadrature(2, 1, 3, -1, 1, &quadrature));
  PetscCall(PetscFESetQuadrature((PetscFE)fe, quadrature));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscCall(DMCreateDS(dm));
  PetscCall(ExpectPetscsResidual(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define TRIMMED                                                                                                        \
  " -petscspace_type ptrimmed -petscdualspace_lagrange_trimmed -petscdualspace_order 1 -petscspace_components 3"

const char raviart_thomas_on_squares[] =
    "-petscspace_degree 1 -petscspace_type sum -petscspace_variables 2 -petscspace_components 2 "
    "-petscspace_sum_spaces 2 -petscspace_sum_concatenate "
    "-sumcomp_0_petscspace_variables 2 -sumcomp_0_petscspace_type tensor -sumcomp_0_petscspace_tensor_spaces 2 "
    "-sumcomp_0_petscspace_tensor_uniform 0 -sumcomp_0_tensorcomp_0_petscspace_degree 1 "
    "-sumcomp_0_tensorcomp_1_petscspace_degree 0 "
    "-sumcomp_1_petscspace_variables 2 -sumcomp_1_petscspace_type tensor -sumcomp_1_petscspace_tensor_spaces 2 "
    "-sumcomp_1_petscspace_tensor_uniform 0 -sumcomp_1_tensorcomp_0_petscspace_degree 0 "
    "-sumcomp_1_tensorcomp_1_petscspace_degree 1 "
    "-petscdualspace_form_degree -1 -petscdualspace_order 1 -petscdualspace_lagrange_trimmed";

static PetscErrorCode Piola(void) {
  const Element elements[] = {
    {2, SIMPLICES, 2, "-petscspace_degree 2 -petscdualspace_type bdm"},
    {3, SIMPLICES, 3, "-petscspace_degree 1 -petscdualspace_form_degree 1"},
#if PETSC_VERSION_GE(3, 22, 0) /* Options cannot make a trimmed space before. */
    {3, SIMPLICES, 3, "-petscspace_ptrimmed_form_degree 1 -petscdualspace_form_degree 1" TRIMMED},
    {3, SIMPLICES, 3, "-petscspace_ptrimmed_form_degree -2 -petscdualspace_form_degree -2" TRIMMED},
#endif
    {3, SIMPLICES, 3, "-petscspace_degree 2 -petscdualspace_type bdm"},
    {2, SIMPLICES, 2, "-petscspace_degree 2 -petscdualspace_form_degree 1"},
    {2, BOXES, 2, raviart_thomas_on_squares}
  };
  DM dm;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(elements); i++) {
    PetscCall(CreateSpace(elements[i], &dm));
    PetscCall(i < 2 ? ExpectPetscsTransport(&dm) : ExpectPetscsResidual(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Bulge(PetscInt dim, PetscScalar x[]) {
  (void)dim;
  x[0] += 0.1 * x[1] * x[1];
}

/* On other cells it would need the derivative of J. */
static PetscErrorCode PiolaGradient(void) {
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace((Element){2, SIMPLICES, 2, "-petscspace_degree 2 -petscdualspace_type bdm"}, &dm));
  PetscCall(AddTransport(dm, "gradient"));
  PetscCall(AddGalleryTerm(dm, "value", "mass", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "gradient", &A));
  PetscCall(SetCoordinates(dm, 2, Bulge));
  ExpectError("is not affine", DMSumacComputeMatrix(dm, "gradient", 0, A));
  PetscCall(DMSumacComputeMatrix(dm, "value", 0, A));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test element_tests[] = {{"piola_gradient_needs_affine_cells", PiolaGradient},
                              {"triangles_match_petsc", Triangles},
                              {"tetrahedra_match_petsc", Tetrahedra},
                              {"prisms_match_petsc", Prisms},
                              {"other_elements_match_petsc", Others},
                              {"hdiv_and_hcurl_match_petsc", Piola},
                              {NULL, NULL}};
