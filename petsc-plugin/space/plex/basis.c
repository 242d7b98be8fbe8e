/* An element's functions at points, and the core's basis of them. */
#include "space/plex/plex.h"

#include <petscblaslapack.h>
#include <sumac/private/traps.h>

double PlexElementEvaluate(const PlexElement *element, int node, const PetscReal point[], int by) {
  const SumacReal *line = element->line;
  double product = 1;

  for (int d = 0; d < element->shape->dim; d++, node /= element->line_size) {
    const int i = node % element->line_size;
    double value = 1, slope = 0;

    for (int j = 0; j < element->line_size; j++) {
      if (j == i) continue;
      slope = (slope * (point[d] - line[j]) + value) / (line[i] - line[j]);
      value *= (point[d] - line[j]) / (line[i] - line[j]);
    }
    product *= d == by ? slope : value;
  }
  return product;
}

PetscErrorCode PlexElementGetNodes(const PlexElement *element, PetscReal **nodes) {
  const int dim = element->shape->dim;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(element->num_nodes * dim, nodes));
  if (element->nodes) PetscCall(PetscArraycpy(*nodes, element->nodes, element->num_nodes * dim));
  for (int node = 0; element->line_size > 0 && node < element->num_nodes; node++)
    for (int d = 0, rest = node; d < dim; d++, rest /= element->line_size)
      (*nodes)[node * dim + d] = element->line[rest % element->line_size];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the functions of the first component from PETSc's table of derivatives of order `k`. */
static void ExtractTable(const PlexElement *element, PetscTabulation table, int k, PetscReal to[]) {
  const size_t each = k == 0 ? 1 : (size_t)element->shape->dim, size = each * (size_t)element->width;

  for (size_t q = 0; q < (size_t)table->Np; q++)
    for (size_t i = 0; i < (size_t)table->Nb; i++)
      if (element->slots[i] < element->num_nodes)
        memcpy(to + (q * (size_t)element->num_nodes + (size_t)element->slots[i]) * size,
               table->T[k] + (q * (size_t)table->Nb + i) * (size_t)table->Nc * each, size * sizeof *to);
}

PetscErrorCode PlexElementTabulate(const PlexElement *element, int count, const PetscReal points[], PetscReal **values,
                                   PetscReal **gradients) {
  const SumacSize dim = element->shape->dim, size = (SumacSize)count * element->num_nodes * element->width;
  PetscTabulation table;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(size, values));
  if (gradients) PetscCall(PetscMalloc1(size * dim, gradients));
  for (SumacSize i = 0; element->line_size > 0 && i < size; i++) {
    const PetscReal *point = &points[i / element->num_nodes * dim];
    const int node = (int)(i % element->num_nodes);

    (*values)[i] = PlexElementEvaluate(element, node, point, -1);
    for (int d = 0; gradients && d < dim; d++) (*gradients)[i * dim + d] = PlexElementEvaluate(element, node, point, d);
  }
  if (element->line_size > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFECreateTabulation(element->fe, 1, count, points, gradients ? 1 : 0, &table));
  ExtractTable(element, table, 0, *values);
  if (gradients) ExtractTable(element, table, 1, *gradients);
  PetscCall(PetscTabulationDestroy(&table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Creates the basis from the cell's points, or adds a face to it. */
static PetscErrorCode AddTable(const PlexElement *element, const PlexRule *rule, int face, PluginDevice *device,
                               SumacBasis *basis) {
  PLUGIN_SCOPED_BY(PlexPointsDestroy) PlexPoints points = {0};
  PLUGIN_SCOPED PetscReal *values = NULL;
  PLUGIN_SCOPED PetscReal *gradients = NULL;

  PetscFunctionBegin;
  PetscCall(PlexPointsCreate(rule, face, &points));
  PetscCall(PlexElementTabulate(element, points.count, points.places, &values, &gradients));
  const SumacTable table = {points.count, points.places, points.weights, values, gradients};
  const SumacStatus status = face < 0
                                 ? SumacBasisCreateTabulated(device->core, element->shape->dim, element->num_nodes,
                                                             element->width, &table, basis)
                                 : SumacBasisAddFace(*basis, PlexShapeGetFace(element->shape, face).normal, &table);
  PluginCallCore(device, status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EvaluateElement(const PlexElement *element, int count, const PetscReal points[],
                                      PetscReal values[]) {
  PetscReal *own;

  PetscFunctionBegin;
  PetscCall(PlexElementTabulate(element, count, points, &own, NULL));
  PetscCall(PetscArraycpy(values, own, (size_t)count * element->num_nodes * element->width));
  PetscCall(PetscFree(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int EvaluateForCore(void *element, int count, const SumacReal *points, SumacReal *values) {
  return (int)EvaluateElement(element, count, points, values);
}

/* The table is at a few points of no pattern, inside every reference cell. An element's degree is that of the complete
 * polynomials in it, and one such as Raviart and Thomas's has some of the next degree too. */
static PetscErrorCode CreateBasisAnywhere(const PlexElement *element, PluginDevice *device, SumacBasis *basis) {
  static const PetscReal places[] = {-0.237, -0.562, -0.681, -0.813, -0.349, -0.374}, weights[] = {1, 1};
  const PlexShape *shape = element->shape;
  const SumacCell cell = shape->is_box                          ? SUMAC_CELL_BOX
                         : shape->type == DM_POLYTOPE_TRI_PRISM ? SUMAC_CELL_PRISM
                                                                : SUMAC_CELL_SIMPLEX;
  PetscReal *values, *gradients;

  PetscFunctionBegin;
  if (element->line_size > 0) {
    PluginCallCore(device, SumacBasisCreateTensor(device->core, shape->dim, element->line_size, element->line, 1,
                                                  places, weights, basis));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PlexElementTabulate(element, 2, places, &values, &gradients));
  SumacStatus status = SumacBasisCreateTabulated(device->core, shape->dim, element->num_nodes, element->width,
                                                 &(SumacTable){2, places, weights, values, gradients}, basis);
  PetscCall(PetscFree(values));
  PetscCall(PetscFree(gradients));
  PluginCallCore(device, status);
  status = SumacBasisSetPolynomials(*basis, cell, element->degree, EvaluateForCore, (void *)element);
  if (status == SUMAC_ERROR_ARGUMENT)
    status = SumacBasisSetPolynomials(*basis, cell, element->degree + 1, EvaluateForCore, (void *)element);
  PluginCallCore(device, status);
  PluginCallCore(device, SumacBasisSetMapping(*basis, element->mapping));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementCreateBasis(const PlexElement *element, const PlexRule *rule, PlexBasisKind kind,
                                      PluginDevice *device, SumacBasis *basis) {
  PetscFunctionBegin;
  if (kind == PLEX_ANYWHERE) {
    PetscCall(CreateBasisAnywhere(element, device, basis));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (kind == PLEX_TENSOR) {
    PluginCallCore(device, SumacBasisCreateTensor(device->core, element->shape->dim, element->line_size, element->line,
                                                  rule->size, rule->points, rule->weights, basis));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (int face = -1; face < (kind == PLEX_TABULATED_WITH_FACES ? element->shape->num_faces : 0); face++)
    PetscCall(AddTable(element, rule, face, device, basis));
  PluginCallCore(device, SumacBasisSetMapping(*basis, element->mapping));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multiplies `values[point][node]` by the inverse of their mass matrix. */
static PetscErrorCode MakeDual(int num_points, int num_nodes, const PetscReal weights[], PetscReal values[]) {
  PetscBLASInt size = num_nodes, count = num_points, info = 0;
  PLUGIN_SCOPED PetscScalar *mass = NULL;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1((size_t)size * size, &mass));
  for (SumacSize q = 0; q < count; q++)
    for (SumacSize k = 0; k < (SumacSize)size * size; k++)
      mass[k] += weights[q] * values[q * size + k / size] * values[q * size + k % size];
  SUMAC_HOLD_TRAPS(true);
  LAPACKpotrf_("U", &size, mass, &size, &info);
  if (info == 0) LAPACKpotrs_("U", &size, &count, mass, &size, values, &size, &info);
  PluginCheck(info == 0 && num_points >= num_nodes, PETSC_ERR_ARG_WRONG,
              "the mass matrix is singular, since its quadrature has too few points for the element.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementCreateDualBasis(const PlexElement *element, const PlexRule *rule, PluginDevice *device,
                                          SumacBasis *basis) {
  PLUGIN_SCOPED_BY(PlexPointsDestroy) PlexPoints points = {0};
  PLUGIN_SCOPED PetscReal *values = NULL;
  PLUGIN_SCOPED PetscReal *gradients = NULL;

  PetscFunctionBegin;
  PetscCall(PlexPointsCreate(rule, -1, &points));
  PetscCall(PlexElementTabulate(element, points.count, points.places, &values, &gradients));
  PetscCall(MakeDual(points.count, element->num_nodes, points.weights, values));
  PluginCallCore(device, SumacBasisCreateTabulated(
                             device->core, element->shape->dim, element->num_nodes, 1,
                             &(SumacTable){points.count, points.places, points.weights, values, gradients}, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementTabulateDualLine(const PlexElement *element, const PlexRule *rule, SumacReal values[]) {
  PlexElement line = *element;

  line.shape = PlexGetBox(1);
  for (int k = 0; k < rule->size * line.line_size; k++)
    values[k] = PlexElementEvaluate(&line, k % line.line_size, &rule->points[k / line.line_size], -1);
  return MakeDual(rule->size, line.line_size, rule->weights, values);
}
