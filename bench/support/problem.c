/* The bake-off problems on a box of hexahedra or tetrahedra. */
#include "bench.h"
#include "physics.h"

#include <string.h>

static const Problem problems[] = {{"bp1", "mass", 1, SUMAC_VALUE, SUMAC_GAUSS, 2, false},
                                   {"bp2", "mass", 3, SUMAC_VALUE, SUMAC_GAUSS, 2, false},
                                   {"bp3", "diffusion", 1, SUMAC_GRADIENT, SUMAC_GAUSS, 2, false},
                                   {"bp4", "diffusion", 3, SUMAC_GRADIENT, SUMAC_GAUSS, 2, false},
                                   {"bp5", "diffusion", 1, SUMAC_GRADIENT, SUMAC_GAUSS_LOBATTO, 1, false},
                                   {"bp6", "diffusion", 3, SUMAC_GRADIENT, SUMAC_GAUSS_LOBATTO, 1, false},
                                   {"elasticity", "hooke", 3, SUMAC_GRADIENT, SUMAC_GAUSS, 1, false},
                                   {"neo_hooke", "neo_hooke", 3, SUMAC_GRADIENT, SUMAC_GAUSS, 1, true}};

static const MeshKind meshes[] = {
    {"affine", 1, 0, false}, {"distorted", 1, 0.15, false}, {"curved", 2, 0.1, false}, {"cubic", 3, 0.1, false},
    {"tets", 1, 0.15, true}, {"curved_tets", 2, 0.1, true}, {"gmsh", 1, 0, true}};

PetscErrorCode FindProblem(const char name[], const Problem **problem) {
  PetscFunctionBeginUser;
  for (*problem = problems; *problem < problems + PETSC_STATIC_ARRAY_LENGTH(problems); ++*problem)
    if (strcmp((*problem)->name, name) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
          "there is no problem '%s'. Choose bp1 to bp6, elasticity or neo_hooke.", name);
}

PetscErrorCode FindMeshKind(const char name[], const MeshKind **mesh) {
  PetscFunctionBeginUser;
  for (*mesh = meshes; *mesh < meshes + PETSC_STATIC_ARRAY_LENGTH(meshes); ++*mesh)
    if (strcmp((*mesh)->name, name) == 0) PetscFunctionReturn(PETSC_SUCCESS);
  SETERRQ(PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
          "there is no mesh '%s'. Choose affine, distorted, curved, cubic, tets, curved_tets or gmsh.", name);
}

const char *QFunctionFile(const Case *c) {
  return c->from_gallery && IsBakeOff(c->problem) ? NULL : SUMAC_QFUNCTION_FILE(mass);
}

/* The mass matrix has no essential conditions. */
static bool IsPrescribed(const Case *c) { return c->problem->evaluation == SUMAC_GRADIENT; }

/* The smallest box of cells, with sides that differ by at most one, that has the DoFs. */
static void ChooseSides(const Case *c, PetscInt sides[3]) {
  double dofs = 0;

  sides[0] = sides[1] = sides[2] = 1;
  for (int d = 0; dofs < c->dofs; d = (d + 1) % 3) {
    sides[d]++;
    dofs = c->problem->components;
    for (int e = 0; e < 3; e++) dofs *= (double)(sides[e] * c->degree + (IsPrescribed(c) ? -1 : 1));
  }
}

static PetscErrorCode CreateBox(const PetscInt sides[3], DM *dm) {
  PetscOptions options;
  char text[256];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(text, sizeof text, "-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces %d,%d,%d",
                          (int)sides[0], (int)sides[1], (int)sides[2]));
  PetscCall(PetscOptionsCreate(&options));
  PetscCall(PetscOptionsInsertString(options, text));
  PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
  PetscCall(DMSetType(*dm, DMPLEX));
  PetscCall(PetscObjectSetOptions((PetscObject)*dm, options));
  PetscCall(DMSetFromOptions(*dm));
  PetscCall(PetscObjectSetOptions((PetscObject)*dm, NULL));
  PetscCall(PetscOptionsDestroy(&options));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetHexahedronShares(int degree, PetscReal shares[]) {
  PetscReal line[4], weights[4];

  PetscFunctionBeginUser;
  PetscCall(PetscDTGaussLobattoLegendreQuadrature(degree + 1, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, line, weights));
  for (int i = 0; i < 8 * PetscPowInt(degree + 1, 3); i++) {
    shares[i] = 1;
    for (int d = 0, rest = i / 8; d < 3; d++, rest /= degree + 1)
      shares[i] *= (1 + (i >> d & 1 ? 1 : -1) * line[rest % (degree + 1)]) / 2;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceNodes(const MeshKind *mesh, DM from, Vec vertices, DM to, Vec nodes) {
  PetscReal shares[64 * 8] = {0};
  const PetscScalar *ends;
  Offsets old, raised;
  PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall((mesh->has_tetrahedra ? GetTetrahedronShares : GetHexahedronShares)(mesh->degree, shares));
  PetscCall(GetOffsets(mesh, from, &old));
  PetscCall(GetOffsets(mesh, to, &raised));
  PetscCall(VecGetArrayRead(vertices, &ends));
  PetscCall(VecGetArray(nodes, &x));
  for (PetscInt i = 0; i < raised.num_cells * raised.num_nodes; i++) {
    const int32_t *corners = old.offsets + i / raised.num_nodes * old.num_nodes;

    for (PetscInt d = 0; d < 3; d++) {
      x[raised.offsets[i] + d] = 0;
      for (PetscInt v = 0; v < old.num_nodes; v++)
        x[raised.offsets[i] + d] += shares[i % raised.num_nodes * old.num_nodes + v] * ends[corners[v] + d];
    }
  }
  PetscCall(VecRestoreArray(nodes, &x));
  PetscCall(VecRestoreArrayRead(vertices, &ends));
  PetscCall(PetscFree(old.offsets));
  PetscCall(PetscFree(raised.offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's own projection of the coordinates takes minutes on these meshes. */
static PetscErrorCode RaiseDegree(const MeshKind *mesh, DM dm) {
  Vec vertices, nodes;
  DM from, to;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDM(dm, &from));
  PetscCall(DMGetCoordinatesLocal(dm, &vertices));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 3, 3, (PetscBool)mesh->has_tetrahedra, mesh->degree, PETSC_DETERMINE,
                                  &fe));
  PetscCall(DMClone(from, &to));
  PetscCall(DMAddField(to, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(to));
  PetscCall(DMCreateLocalVector(to, &nodes));
  PetscCall(PlaceNodes(mesh, from, vertices, to, nodes));
  PetscCall(DMSetCoordinateField(dm, NULL));
  PetscCall(DMSetCoordinateDM(dm, to));
  PetscCall(DMSetCoordinatesLocal(dm, nodes));
  PetscCall(VecDestroy(&nodes));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMDestroy(&to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Waves a few cells long leave no cell affine, however fine the mesh. */
static PetscErrorCode Bend(const MeshKind *mesh, const PetscInt sides[3], DM dm) {
  Vec coordinates;
  PetscInt length;
  PetscScalar *x;

  PetscFunctionBeginUser;
  if (mesh->degree > 1) PetscCall(RaiseDegree(mesh, dm));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &length));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt i = 0; i < length; i += 3) {
    const double u = x[i] * (double)sides[0], v = x[i + 1] * (double)sides[1], w = x[i + 2] * (double)sides[2];

    for (int d = 0; d < 3; d++)
      x[i + d] += mesh->distortion / (double)sides[d] * sin(1.3 * u + d) * cos(1.7 * v + 2 * d) * sin(1.1 * w + 1);
  }
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseLobattoPoints(PetscInt count, PetscFE fe) {
  PetscQuadrature line, square, cube;
  PetscReal *points, *weights;

  PetscFunctionBeginUser;
  PetscCall(PetscMalloc1(count, &points));
  PetscCall(PetscMalloc1(count, &weights));
  PetscCall(PetscDTGaussLobattoLegendreQuadrature(count, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, points, weights));
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, &line));
  PetscCall(PetscQuadratureSetData(line, 1, 1, count, points, weights));
  PetscCall(PetscDTTensorQuadratureCreate(line, line, &square));
  PetscCall(PetscDTTensorQuadratureCreate(square, line, &cube));
  PetscCall(PetscFESetQuadrature(fe, cube));
  PetscCall(PetscQuadratureDestroy(&line));
  PetscCall(PetscQuadratureDestroy(&square));
  PetscCall(PetscQuadratureDestroy(&cube));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UseSymmetricPoints(PetscInt exact_degree, PetscFE fe) {
  PetscQuadrature quadrature;

  PetscFunctionBeginUser;
  PetscCall(PetscDTSimplexQuadrature(3, exact_degree, PETSCDTSIMPLEXQUAD_DEFAULT, &quadrature));
  PetscCall(PetscFESetQuadrature(fe, quadrature));
  PetscCall(PetscQuadratureDestroy(&quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On tetrahedra, BP5 and BP6 have the fewest points that are exact for diffusion on straight cells, and the others
 * have those for mass. */
static PetscErrorCode AddField(const Case *c, DM dm) {
  const PetscInt points = c->degree + c->problem->extra_points, one = 1;
  DMLabel boundary;
  PetscFE fe;

  PetscFunctionBeginUser;
  const bool has_few = c->problem->quadrature == SUMAC_GAUSS_LOBATTO, has_tetrahedra = c->mesh->has_tetrahedra;
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 3, c->problem->components, (PetscBool)has_tetrahedra, c->degree,
                                  points - 1, &fe));
  if (has_tetrahedra) PetscCall(UseSymmetricPoints(2 * (c->degree - has_few), fe));
  if (has_few && !has_tetrahedra) PetscCall(UseLobattoPoints(points, fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetLabel(dm, "marker", &boundary));
  if (IsPrescribed(c))
    PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", boundary, 1, &one, 0, 0, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateSpace(const Case *c, DM *dm, double *seconds) {
  PetscSection section;
  PetscInt sides[3];
  PetscSF sf;

  PetscFunctionBeginUser;
  ChooseSides(c, sides);
  *seconds = -MPI_Wtime();
  PetscCall(strcmp(c->mesh->name, "gmsh") == 0 ? ReadTetrahedra(dm)
                                               : (c->mesh->has_tetrahedra ? CreateTetrahedra : CreateBox)(sides, dm));
  *seconds += MPI_Wtime();
  PetscCall(Bend(c->mesh, sides, *dm));
  PetscCall(AddField(c, *dm));
  *seconds -= MPI_Wtime();
  PetscCall(DMGetGlobalSection(*dm, &section));
  PetscCall(DMGetSectionSF(*dm, &sf));
  *seconds += MPI_Wtime();
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddForm(const Case *c, DM dm, Vec *state) {
  const Problem *problem = c->problem;
  char type[64] = VECSTANDARD;
  DMSumacTerm term;

  PetscFunctionBeginUser;
  *state = NULL;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(DMSetVecType(dm, type));
  PetscCall(DMSumacAddTerm(dm, "a", QFunctionFile(c), problem->qfunction, SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, problem->evaluation));
  PetscCall(DMSumacTermAddOutput(term, 0, problem->evaluation));
  if (!problem->has_state) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCreateLocalVector(dm, state));
  PetscCall(VecSetRandom(*state, NULL));
  PetscCall(VecScale(*state, 1e-4)); /* Strains of a few per cent on the finest meshes. */
  PetscCall(DMSumacTermAddPassiveInput(term, *state, 0, SUMAC_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetOffsets(const MeshKind *mesh, DM dm, Offsets *o) {
  PetscInt *offsets;

  PetscFunctionBeginUser;
  if (!mesh->has_tetrahedra) PetscCall(DMPlexSetClosurePermutationTensor(dm, PETSC_DETERMINE, NULL));
  PetscCall(
      DMPlexGetLocalOffsets(dm, NULL, 0, 0, 0, &o->num_cells, &o->num_nodes, &o->components, &o->length, &offsets));
  const size_t count = (size_t)o->num_cells * (size_t)o->num_nodes;
  PetscCall(PetscMalloc1(count, &o->offsets));
  for (size_t i = 0; i < count; i++) o->offsets[i] = (int32_t)offsets[i];
  PetscCall(PetscFree(offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}
