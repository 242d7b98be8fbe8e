/* Quadratures on the cell and on its faces. */
#include "space/plex/grid.h"
#include "space/plex/plex.h"

static bool FactorRule(int dim, PetscInt count, const PetscReal points[], const PetscReal weights[], PlexRule *rule) {
  double total = 0;

  for (PetscInt q = 0; q < count; q++) {
    if (!GridAddToLine(PLEX_MAX_POINTS, &rule->size, rule->points, points[q * dim])) return false;
    total += weights[q];
  }
  if (count != PetscPowInt(rule->size, dim)) return false;
  const double others = pow(total, (dim - 1.0) / dim);
  for (PetscInt q = 0; q < count; q++)
    rule->weights[GridFindOnLine(rule->size, rule->points, points[q * dim])] += weights[q] / others;
  for (PetscInt q = 0; q < count; q++) {
    int number = GridFind(dim, rule->size, rule->points, &points[q * dim]);
    double product = 1;

    if (number < 0) return false;
    for (int d = 0; d < dim; d++, number /= rule->size) product *= rule->weights[number % rule->size];
    if (fabs(product - weights[q]) > 1e-12 * total) return false;
  }
  return true;
}

PetscErrorCode PlexRuleFromQuadrature(const PlexShape *shape, PetscQuadrature cell, PetscQuadrature face,
                                      PlexRule *rule) {
  PetscInt dim, num_components, count;
  const PetscReal *points, *weights;

  PetscFunctionBegin;
  PetscCall(PetscQuadratureGetData(cell, &dim, &num_components, &count, &points, &weights));
  PluginCheck(dim == shape->dim && num_components == 1 && count > 0, PETSC_ERR_SUP,
              "a quadrature needs the mesh's dimension, one component and some points, but has %d, %d and %d.",
              (int)dim, (int)num_components, (int)count);
  *rule = (PlexRule){.shape = shape};
  if (shape->is_box && FactorRule(shape->dim, count, points, weights, rule)) PetscFunctionReturn(PETSC_SUCCESS);
  *rule = (PlexRule){.shape = shape, .num_points = (int)count, .cell = cell};
  if (!face || shape->dim == 1 || shape->type == DM_POLYTOPE_TRI_PRISM) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscQuadratureGetData(face, &dim, &num_components, &count, NULL, NULL));
  if (dim != shape->dim - 1 || num_components != 1 || count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  rule->face = face;
  rule->num_face_points = (int)count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexRuleFromField(const PlexMesh *mesh, DM dm, PetscInt field, int shape, PlexRule *rule) {
  PetscQuadrature cell, face;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexMeshGetFE(mesh, dm, field, shape, &fe));
  PetscCall(PetscFEGetQuadrature(fe, &cell));
  PetscCall(PetscFEGetFaceQuadrature(fe, &face));
  PluginCheck(cell, PETSC_ERR_ARG_WRONGSTATE, "field %d has no quadrature.", (int)field);
  PetscCall(PlexRuleFromQuadrature(mesh->shapes[shape], cell, face, rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PlexRule PlexRuleOnNodes(const PlexElement *element) {
  PlexRule rule = {.shape = element->shape, .size = element->line_size};

  for (int i = 0; i < rule.size; i++) {
    rule.points[i] = element->line[i];
    rule.weights[i] = 1;
  }
  return rule;
}

/* Faces that have no rule of their own take Gauss points, as many a direction as the cell has. */
static int CountPointsOnLine(const PlexRule *rule) {
  return rule->size > 0 ? rule->size : (int)ceil(pow(rule->num_points, 1.0 / rule->shape->dim) - 1e-9);
}

int PlexRuleCountPoints(const PlexRule *rule, bool on_face) {
  if (on_face ? rule->face : rule->cell) return on_face ? rule->num_face_points : rule->num_points;
  return (int)PetscPowInt(CountPointsOnLine(rule), rule->shape->dim - on_face);
}

static PetscErrorCode CopyPoints(PetscQuadrature quadrature, int dim, PlexPoints *points) {
  const PetscReal *places, *weights;

  PetscFunctionBegin;
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &places, &weights));
  PetscCall(PetscArraycpy(points->places, places, points->count * dim));
  PetscCall(PetscArraycpy(points->weights, weights, points->count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In the `dim` coordinates of the cell or of the face itself. */
static PetscErrorCode ListPoints(const PlexRule *rule, int face, int dim, PlexPoints *points) {
  PetscQuadrature quadrature = face < 0 ? rule->cell : rule->face;

  PetscFunctionBegin;
  if (quadrature) {
    PetscCall(CopyPoints(quadrature, dim, points));
  } else if (rule->size == 0 && dim > 0) {
    const bool is_triangle = PlexShapeGetFaceType(rule->shape, face) == DM_POLYTOPE_TRIANGLE;

    PetscCall((is_triangle ? PetscDTStroudConicalQuadrature
                           : PetscDTGaussTensorQuadrature)(dim, 1, CountPointsOnLine(rule), -1, 1, &quadrature));
    PetscCall(CopyPoints(quadrature, dim, points));
    PetscCall(PetscQuadratureDestroy(&quadrature));
  } else {
    for (int q = 0; q < points->count; q++) {
      points->weights[q] = 1;
      for (int d = 0, rest = q; d < dim; d++, rest /= rule->size) {
        points->places[q * dim + d] = rule->points[rest % rule->size];
        points->weights[q] *= rule->weights[rest % rule->size];
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexPointsCreate(const PlexRule *rule, int face, PlexPoints *points) {
  const int dim = rule->shape->dim;

  PetscFunctionBegin;
  points->count = PlexRuleCountPoints(rule, face >= 0);
  PetscCall(PetscMalloc2(points->count * dim, &points->places, points->count, &points->weights));
  PetscCall(ListPoints(rule, face, dim - (face >= 0), points));
  if (face < 0) PetscFunctionReturn(PETSC_SUCCESS);
  const PlexFace f = PlexShapeGetFace(rule->shape, face);
  for (int q = points->count - 1; q >= 0; q--) {
    PetscReal own[2] = {0};

    for (int k = 0; k < dim - 1; k++) own[k] = points->places[q * (dim - 1) + k];
    for (int d = 0; d < dim; d++)
      points->places[q * dim + d] = f.centre[d] + own[0] * f.axes[0][d] + own[1] * f.axes[1][d];
    points->weights[q] *= f.scale;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexPointsDestroy(PlexPoints *points) {
  PetscFunctionBegin;
  PetscCall(PetscFree2(points->places, points->weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void MixNumbers(uint64_t *hash, PetscInt count, const PetscReal numbers[]) {
  PluginMix(hash, count);
  for (int64_t i = 0, bits; i < count; i++) {
    memcpy(&bits, &numbers[i], sizeof bits);
    PluginMix(hash, bits);
  }
}

PetscErrorCode PlexMixRule(uint64_t *hash, const PlexRule *rule) {
  const PetscQuadrature quadratures[] = {rule->cell, rule->face};

  PetscFunctionBegin;
  MixNumbers(hash, rule->size, rule->points);
  MixNumbers(hash, rule->size, rule->weights);
  for (int i = 0; i < 2; i++) {
    const PetscReal *points = NULL, *weights = NULL;
    PetscInt dim = 0, count = 0;

    if (quadratures[i]) PetscCall(PetscQuadratureGetData(quadratures[i], &dim, NULL, &count, &points, &weights));
    MixNumbers(hash, count * dim, points);
    MixNumbers(hash, count, weights);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexRulesAgree(const PlexRule *a, const PlexRule *b, bool *agree) {
  PLUGIN_SCOPED_BY(PlexPointsDestroy) PlexPoints p = {0};
  PLUGIN_SCOPED_BY(PlexPointsDestroy) PlexPoints q = {0};

  PetscFunctionBegin;
  *agree = a->shape == b->shape && a->size == b->size && a->num_points == b->num_points;
  if (!*agree) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexPointsCreate(a, -1, &p));
  PetscCall(PlexPointsCreate(b, -1, &q));
  for (int i = 0; i < p.count * a->shape->dim; i++)
    *agree &= fabs(p.places[i] - q.places[i]) + fabs(p.weights[i % p.count] - q.weights[i % p.count]) <= 1e-13;
  PetscFunctionReturn(PETSC_SUCCESS);
}
