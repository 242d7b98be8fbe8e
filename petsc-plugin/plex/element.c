/* Finds the one-dimensional factors of a PetscFE and its quadrature, and proves that they are its factors. */
#include "plex/plex.h"

#include <math.h>
#include <petscfe.h>

/* PETSc computes each node apart, so those of one grid line agree only to rounding. */
static const double same_coordinate = 1e-10;

static int Power(int base, int exponent) {
  int power = 1;

  while (exponent-- > 0) power *= base;
  return power;
}

static int FindOnLine(int size, const SumacReal line[], SumacReal x) {
  for (int i = 0; i < size; i++)
    if (fabs(line[i] - x) < same_coordinate) return i;
  return -1;
}

/* Keeps `line` rising and free of repeats. Returns false if it is full. */
static bool AddToLine(int capacity, int *size, SumacReal line[], SumacReal x) {
  if (FindOnLine(*size, line, x) >= 0) return true;
  if (*size == capacity) return false;
  int i = (*size)++;
  for (; i > 0 && line[i - 1] > x; i--) line[i] = line[i - 1];
  line[i] = x;
  return true;
}

/* Returns the point's number with the first coordinate fastest, or -1 if it is off the grid. */
static int FindOnGrid(int dim, int size, const SumacReal line[], const PetscReal point[]) {
  int number = 0;

  for (int d = dim - 1; d >= 0; d--) {
    const int i = FindOnLine(size, line, point[d]);
    if (i < 0) return -1;
    number = number * size + i;
  }
  return number;
}

PetscErrorCode PlexGetFE(DM dm, PetscInt field, PetscFE *fe) {
  PetscObject discretization;
  PetscInt num_fields;
  PetscClassId class_id;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(dm, &num_fields));
  PluginCheck(field >= 0 && field < num_fields, PETSC_ERR_ARG_OUTOFRANGE,
              "there is no field %d: the DM has %d. Add it by DMAddField().", (int)field, (int)num_fields);
  PetscCall(DMGetField(dm, field, NULL, &discretization));
  PetscCall(PetscObjectGetClassId(discretization, &class_id));
  PluginCheck(class_id == PETSCFE_CLASSID, PETSC_ERR_SUP,
              "field %d is no PetscFE. Finite volumes and bare sections are not supported.", (int)field);
  *fe = (PetscFE)discretization;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PlexRule PlexRuleOnNodes(const PlexElement *element) {
  PlexRule rule = {.size = element->line_size};

  for (int i = 0; i < rule.size; i++) {
    rule.points[i] = element->line[i];
    rule.weights[i] = 1;
  }
  return rule;
}

int PlexRuleCountPoints(const PlexRule *rule, int dim) { return Power(rule->size, dim); }

static bool FactorRule(int dim, PetscInt count, const PetscReal points[], const PetscReal weights[], PlexRule *rule) {
  double total = 0;

  for (PetscInt q = 0; q < count; q++) {
    if (!AddToLine(PLEX_MAX_POINTS, &rule->size, rule->points, points[q * dim])) return false;
    total += weights[q];
  }
  if (count == 0 || count != Power(rule->size, dim)) return false;
  const double others = pow(total, (dim - 1.0) / dim);
  for (PetscInt q = 0; q < count; q++)
    rule->weights[FindOnLine(rule->size, rule->points, points[q * dim])] += weights[q] / others;
  for (PetscInt q = 0; q < count; q++) {
    int number = FindOnGrid(dim, rule->size, rule->points, &points[q * dim]);
    double product = 1;

    if (number < 0) return false;
    for (int d = 0; d < dim; d++, number /= rule->size) product *= rule->weights[number % rule->size];
    if (fabs(product - weights[q]) > 1e-12 * total) return false;
  }
  return true;
}

PetscErrorCode PlexRuleFromField(DM dm, PetscInt field, PlexRule *rule) {
  PetscInt dim, mesh_dim, num_components, count;
  const PetscReal *points, *weights;
  PetscQuadrature quadrature;
  PetscFE fe;

  PetscFunctionBegin;
  *rule = (PlexRule){0};
  PetscCall(DMGetDimension(dm, &mesh_dim));
  PetscCall(PlexGetFE(dm, field, &fe));
  PetscCall(PetscFEGetQuadrature(fe, &quadrature));
  PluginCheck(quadrature, PETSC_ERR_ARG_WRONGSTATE, "field %d has no quadrature.", (int)field);
  PetscCall(PetscQuadratureGetData(quadrature, &dim, &num_components, &count, &points, &weights));
  PluginCheck(dim == mesh_dim && num_components == 1 && FactorRule((int)dim, count, points, weights, rule),
              PETSC_ERR_SUP,
              "the quadrature of field %d is no tensor product of one rule with at most %d points, and others are not "
              "supported yet.",
              (int)field, PLEX_MAX_POINTS);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the point and the component whose value a functional takes. The point is NULL if it does anything else. */
static PetscErrorCode GetNode(PetscDualSpace space, PetscInt i, const PetscReal **point, int *component) {
  PetscInt num_components, count, num_used = 0;
  PetscQuadrature functional;
  const PetscReal *weights;

  PetscFunctionBegin;
  PetscCall(PetscDualSpaceGetFunctional(space, i, &functional));
  PetscCall(PetscQuadratureGetData(functional, NULL, &num_components, &count, point, &weights));
  for (int c = 0; count == 1 && c < num_components; c++) {
    if (weights[c] == 0) continue;
    *component = c;
    num_used++;
  }
  if (num_used != 1) *point = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindSlots(PetscDualSpace space, const char name[], PlexElement *element, bool *found) {
  const PetscReal *point;
  PetscInt size;
  int component = 0;

  PetscFunctionBegin;
  *found = false;
  PetscCall(PetscDualSpaceGetDimension(space, &size));
  for (PetscInt i = 0; i < size; i++) {
    PetscCall(GetNode(space, i, &point, &component));
    if (!point) PetscFunctionReturn(PETSC_SUCCESS);
    PluginCheck(AddToLine(PLEX_MAX_NODES, &element->line_size, element->line, point[0]), PETSC_ERR_SUP,
                "the element of %s has more than %d nodes a direction, which is not supported.", name, PLEX_MAX_NODES);
  }
  element->num_nodes = Power(element->line_size, element->dim);
  if (size == 0 || size != (PetscInt)element->num_nodes * element->num_components) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(size, &element->slots));
  for (PetscInt i = 0; i < size; i++) {
    PetscCall(GetNode(space, i, &point, &component));
    const int node = point ? FindOnGrid(element->dim, element->line_size, element->line, point) : -1;
    if (node < 0) PetscFunctionReturn(PETSC_SUCCESS);
    element->slots[i] = component * element->num_nodes + node;
  }
  *found = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

double PlexElementEvaluate(const PlexElement *element, int node, const PetscReal point[]) {
  const SumacReal *line = element->line;
  double value = 1;

  for (int d = 0; d < element->dim; d++, node /= element->line_size) {
    const int i = node % element->line_size;
    for (int j = 0; j < element->line_size; j++)
      if (j != i) value *= (point[d] - line[j]) / (line[i] - line[j]);
  }
  return value;
}

/* Nodes on a grid do not make the space a tensor product, so the functions are compared at points off the grid. */
static PetscErrorCode CompareFunctions(PetscFE fe, const PlexElement *element, bool *same) {
  static const PetscReal samples[] = {0.137, -0.562, 0.781, -0.913, 0.349, -0.274, 0.658, 0.926, -0.805};
  const int num_samples = 3, num_components = element->num_components, size = element->num_nodes * num_components;
  PetscTabulation table;

  PetscFunctionBegin;
  PetscCall(PetscFECreateTabulation(fe, 1, num_samples, samples, 0, &table));
  const PetscReal *value = table->T[0], *point = samples;
  *same = true;
  for (int s = 0; s < num_samples; s++, point += element->dim) {
    for (int i = 0; i < size; i++) {
      const double lagrange = PlexElementEvaluate(element, element->slots[i] % element->num_nodes, point);
      for (int c = 0; c < num_components; c++, value++) {
        const double expected = c == element->slots[i] / element->num_nodes ? lagrange : 0;
        if (!(fabs(*value - expected) <= 1e-8 * (1 + fabs(expected)))) *same = false;
      }
    }
  }
  PetscCall(PetscTabulationDestroy(&table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementCreate(PetscFE fe, int dim, const char name[], PlexElement *element) {
  PetscInt element_dim, num_components, form_degree;
  PetscDualSpace space;
  bool is_tensor;

  PetscFunctionBegin;
  PetscCall(PetscFEGetSpatialDimension(fe, &element_dim));
  PluginCheck(element_dim == dim, PETSC_ERR_SUP, "the element of %s has dimension %d, but the mesh has %d.", name,
              (int)element_dim, dim);
  PetscCall(PetscFEGetDualSpace(fe, &space));
  PetscCall(PetscDualSpaceGetDeRahm(space, &form_degree));
  PluginCheck(form_degree == 0, PETSC_ERR_SUP,
              "the element of %s has a Piola map, as in H(div) and H(curl), which is not supported yet.", name);
  PetscCall(PetscFEGetNumComponents(fe, &num_components));
  element->dim = dim;
  element->num_components = (int)num_components;
  PetscCall(FindSlots(space, name, element, &is_tensor));
  if (is_tensor) PetscCall(CompareFunctions(fe, element, &is_tensor));
  PluginCheck(is_tensor, PETSC_ERR_SUP,
              "the element of %s is no tensor-product Lagrange element, and others are not supported yet.", name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementCreateLobatto(int dim, int num_components, int degree, PlexElement *element) {
  PetscReal weights[PLEX_MAX_NODES];

  PetscFunctionBegin;
  *element = (PlexElement){
      .dim = dim, .num_components = num_components, .num_nodes = Power(degree + 1, dim), .line_size = degree + 1};
  PetscCall(
      PetscDTGaussLobattoLegendreQuadrature(degree + 1, PETSCGAUSSLOBATTOLEGENDRE_VIA_NEWTON, element->line, weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementDestroy(PlexElement *element) {
  PetscFunctionBegin;
  PetscCall(PetscFree(element->slots));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexElementCreateBasis(const PlexElement *element, const PlexRule *rule, PluginDevice *device,
                                      SumacBasis *basis) {
  PetscFunctionBegin;
  PluginCallCore(device, SumacBasisCreateTensor(device->core, element->dim, element->line_size, element->line,
                                                rule->size, rule->points, rule->weights, basis));
  PetscFunctionReturn(PETSC_SUCCESS);
}
