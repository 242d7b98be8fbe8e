/* PETSc's geometry of a boundary, stored at the points of a term on its faces. */
#include "ds/integral.h"

#include <petscdmfield.h>

FaceLayout FacesGetLayout(const Integral *integral) {
  const int scale = integral->layout.end, size = (int)(integral->dim * integral->dim);

  if (!IntegralIsOnFaces(integral)) return (FaceLayout){scale, scale, scale, scale};
  return (FaceLayout){scale, scale + 1, scale + 1 + size, scale + 1 + 2 * size};
}

typedef struct {
  const Integral *integral;
  const PlexShape *shape;
  PlexRule rule;
  Sites sites;
  bool has_piola_map;
  SumacReal *data; /* [face][value][point] */
} Faces;

/* PETSc takes the points of all fields for those of the first. */
static PetscErrorCode CheckFaceElements(PetscDS ds, Faces *faces) {
  PetscInt num_fields, form_degree;
  PetscQuadrature quadrature;
  PetscDualSpace dual;
  PetscBool is_equal;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PetscDSGetNumFields(ds, &num_fields));
  for (PetscInt f = 0; f < num_fields; f++) {
    PetscCall(PetscDSGetDiscretization(ds, f, (PetscObject *)&fe));
    PetscCall(PetscFEGetFaceQuadrature(fe, &quadrature));
    is_equal = PETSC_FALSE;
    if (quadrature) PetscCall(PetscQuadratureEqual(quadrature, faces->sites.quadrature, &is_equal));
    PluginCheck(is_equal, PETSC_ERR_SUP, "the fields have different quadratures on faces.");
    PetscCall(PetscFEGetDualSpace(fe, &dual));
    PetscCall(PetscDualSpaceGetDeRahm(dual, &form_degree));
    faces->has_piola_map |= form_degree != 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives for each point of PETSc's tabulation on a side of the reference cell its number among `points`. */
static PetscErrorCode MatchPoints(const Faces *faces, int side, const PlexPoints *points, int numbers[]) {
  const int dim = faces->shape->dim;
  PetscReal corner[3], axes[9], determinant;
  const PetscReal *places;
  const PetscInt *cone;
  PetscDualSpace dual;
  DM reference;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexGetFE(faces->integral->state->dm, 0, &fe));
  PetscCall(PetscFEGetDualSpace(fe, &dual));
  PetscCall(PetscDualSpaceGetDM(dual, &reference));
  PetscCall(DMPlexGetCone(reference, 0, &cone));
  PetscCall(DMPlexComputeCellGeometryFEM(reference, cone[side], NULL, corner, axes, NULL, &determinant));
  PetscCall(PetscQuadratureGetData(faces->sites.quadrature, NULL, NULL, NULL, &places, NULL));
  bool are_same = points->count == faces->sites.num_points;
  for (int q = 0; are_same && q < points->count; q++) {
    double distance = INFINITY;

    for (int p = 0; p < points->count && distance > 1e-13; p++) {
      numbers[q] = p;
      distance = 0;
      for (int d = 0; d < dim; d++) {
        double place = corner[d];

        for (int k = 0; k < dim - 1; k++) place += axes[d * dim + k] * (places[q * (dim - 1) + k] + 1);
        distance += fabs(place - points->places[p * dim + d]);
      }
    }
    are_same = distance <= 1e-13;
  }
  PluginCheck(are_same, PETSC_ERR_SUP, "the quadrature on faces is not the one that belongs to that of the cells.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The measure of a face of the cell, over that of the reference face. */
static double MeasureFace(int dim, const PlexFace *face, const PetscReal jacobian[]) {
  double tangents[2][3] = {{0}}, squares = 0;

  if (dim == 1) return 1;
  for (int k = 0; k < dim - 1; k++)
    for (int i = 0; i < dim * dim; i++) tangents[k][i / dim] += jacobian[i] * face->axes[k][i % dim];
  if (dim == 2) tangents[1][2] = 1;
  for (int d = 0; d < 3; d++)
    squares += PetscSqr(tangents[0][(d + 1) % 3] * tangents[1][(d + 2) % 3] -
                        tangents[0][(d + 2) % 3] * tangents[1][(d + 1) % 3]);
  return sqrt(squares) / face->scale;
}

/* `jacobian` and `measure` are the kernel's at the point. */
static PetscErrorCode StorePoint(const Faces *faces, const Site *site, const PetscReal jacobian[], double measure,
                                 SumacReal *to) {
  const Integral *integral = faces->integral;
  const PointLayout *at = &integral->layout;
  const FaceLayout more = FacesGetLayout(integral);
  const int dim = (int)integral->dim;
  const SumacSize stride = faces->sites.num_points;

#define VALUE(place) to[((place)-at->position) * stride]
  PetscFunctionBegin;
  for (int d = 0; d < dim; d++) {
    VALUE(at->position + d) = site->position[d];
    VALUE(at->normal + d) = site->normal[d];
  }
  VALUE(at->determinant) = site->determinant;
  VALUE(more.scale) = site->determinant * site->weight / measure;
  for (int i = 0; i < 2 * dim * dim; i++) {
    const PetscReal *inverse = (i < dim * dim ? site->map : site->test_map).invJ;
    const int from = i / dim % dim, axis = i % dim;
    double sum = 0;

    for (int k = 0; k < dim; k++) sum += jacobian[from * dim + k] * inverse[k * dim + axis];
    VALUE(more.trial_map + i) = sum;
    PluginCheck(!faces->has_piola_map || fabs(sum - (from == axis)) < 1e-13, PETSC_ERR_SUP,
                "a field has a Piola map, which PETSc takes from another point of the face.");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the Jacobians of `cells` as [cell][point][coordinate][axis]. */
static PetscErrorCode EvaluateJacobians(DM dm, PetscInt count, const PetscInt cells[], int dim,
                                        const PlexPoints *points, PetscReal jacobians[]) {
  PLUGIN_SCOPED_OBJECT PetscQuadrature quadrature = NULL;
  PLUGIN_SCOPED PetscReal *places = NULL, *weights = NULL;
  PLUGIN_SCOPED_OBJECT IS is = NULL;
  DMField coordinates;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(points->count * dim, &places));
  PetscCall(PetscCalloc1(points->count, &weights));
  PetscCall(PetscArraycpy(places, points->places, points->count * dim));
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, &quadrature));
  PetscCall(PetscQuadratureSetData(quadrature, dim, 1, points->count, places, weights));
  places = weights = NULL;
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, count, cells, PETSC_USE_POINTER, &is));
  PetscCall(DMGetCoordinateField(dm, &coordinates));
  PetscCall(DMFieldEvaluateFE(coordinates, is, quadrature, PETSC_REAL, NULL, jacobians, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the faces that are in one place of their cells' cones. */
static PetscErrorCode StoreSide(Faces *faces, int side) {
  const Integral *integral = faces->integral;
  const Sites *sites = &faces->sites;
  const int dim = faces->shape->dim, size = FacesGetLayout(integral).end - integral->layout.position;
  const PlexFace face = PlexShapeGetFace(faces->shape, faces->shape->cone[side]);
  PLUGIN_SCOPED_BY(PlexPointsDestroy) PlexPoints points = {0};
  PLUGIN_SCOPED PetscInt *cells = NULL;
  PLUGIN_SCOPED PetscReal *jacobians = NULL;
  PLUGIN_SCOPED int *numbers = NULL;
  PetscInt count = 0;
  Site site;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(sites->count, &cells));
  for (PetscInt item = 0; item < sites->count; item++) {
    PetscCall(SitesGet(sites, integral, item, 0, &site));
    if (site.face == side) cells[count++] = site.cell;
  }
  if (count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexPointsCreate(&faces->rule, faces->shape->cone[side], &points));
  PetscCall(PetscMalloc1(points.count, &numbers));
  PetscCall(MatchPoints(faces, side, &points, numbers));
  PetscCall(PetscMalloc1((size_t)count * (size_t)(points.count * dim * dim), &jacobians));
  PetscCall(EvaluateJacobians(integral->state->dm, count, cells, dim, &points, jacobians));
  const PetscReal *of_cell = jacobians;
  for (PetscInt item = 0; item < sites->count; item++) {
    if (sites->geometry->face[item][0] != side) continue;
    for (int q = 0; q < points.count; q++) {
      PetscCall(SitesGet(sites, integral, item, q, &site));
      const int p = numbers[site.point];
      const PetscReal *jacobian = of_cell + p * dim * dim;
      PetscCall(StorePoint(faces, &site, jacobian, points.weights[p] * MeasureFace(dim, &face, jacobian),
                           faces->data + (SumacSize)item * size * points.count + p));
    }
    of_cell += points.count * dim * dim;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckFaces(const Mesh *mesh, const Integral *integral) {
  PetscInt num_regions, depth;

  PetscFunctionBegin;
  PluginCheck(CompatKnowsFacePairing(), PETSC_ERR_SUP,
              "this PETSc is newer than Sumac, and may pair points otherwise.");
  PetscCall(DMGetNumDS(integral->state->dm, &num_regions));
  PluginCheck(num_regions == 1 && integral->fields[integral->num_fields - 1] == integral->num_fields - 1, PETSC_ERR_SUP,
              "the DM has several regions.");
  PetscCall(DMPlexGetDepth(integral->state->dm, &depth));
  PluginCheck(mesh->cells.num_cells == 0 || depth == integral->dim, PETSC_ERR_SUP,
              "the mesh is a curve or a surface, or has no faces.");
  PluginCheck(mesh->cells.shapes[0]->type != DM_POLYTOPE_TRI_PRISM, PETSC_ERR_SUP, "the cells are prisms.");
  if (integral->aux) {
    PetscInt aux_dim;

    PetscCall(DMGetDimension(integral->aux_dm, &aux_dim));
    PluginCheck(aux_dim == integral->dim, PETSC_ERR_SUP, "its auxiliary fields are on a mesh of the boundary.");
    PetscCall(PlexMeshCheckLayout(&mesh->cells, integral->aux_dm));
  }
  PetscCall(IntegralCheckAux(integral));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FacesDestroy(Faces *faces) {
  (void)SitesDestroy(&faces->sites);
  (void)PetscFree(faces->data);
}

PetscErrorCode FacesCreateData(const Integral *integral, const Mesh *mesh, PluginDevice *device, SumacReal **data) {
  PLUGIN_SCOPED_BY(FacesDestroy) Faces faces = {.integral = integral, .shape = mesh->cells.shapes[0]};
  PLUGIN_SCOPED_OBJECT IS items = NULL;
  PetscDS aux = NULL;

  PetscFunctionBegin;
  PetscCall(CheckFaces(mesh, integral));
  PetscCall(PlexRuleFromField(&mesh->cells, integral->state->dm, 0, 0, &faces.rule));
  PetscCall(IntegralGetItems(integral, &items));
  PetscCall(SitesCreate(integral, items, &faces.sites));
  PetscCall(CheckFaceElements(integral->ds, &faces));
  if (integral->aux) PetscCall(DMGetDS(integral->aux_dm, &aux));
  if (aux) PetscCall(CheckFaceElements(aux, &faces));
  const SumacSize length = (SumacSize)faces.sites.count * faces.sites.num_points *
                           (FacesGetLayout(integral).end - integral->layout.position);
  PetscCall(PetscMalloc1(length + 1, &faces.data));
  for (int side = 0; side < faces.shape->num_faces; side++) PetscCall(StoreSide(&faces, side));
  PluginCallCore(device, SumacDeviceAllocate(device->core, length + 1, data));
  PluginCallCore(device, SumacDeviceCopy(device->core, SUMAC_HOST_TO_DEVICE, length, faces.data, *data));
  PetscFunctionReturn(PETSC_SUCCESS);
}
