#include "cloud.h"

static int simplex_dim(Element e) { return e.cell == SUMAC_CELL_BOX ? 0 : e.cell == SUMAC_CELL_PRISM ? 2 : e.dim; }

/* Gives a node's steps in each direction, or with a number past the last node returns how many there are. */
static int find_steps(Element e, int node, int steps[3]) {
  int count = 0;
  for (int m = 0; m < power(e.degree + 1, e.dim); m++) {
    int sum = 0;
    for (int d = 0; d < e.dim; d++) {
      steps[d] = m / power(e.degree + 1, d) % (e.degree + 1);
      if (d < simplex_dim(e)) sum += steps[d];
    }
    if (sum <= e.degree && count++ == node) break;
  }
  return count;
}

int element_count_nodes(Element e) { return find_steps(e, -1, (int[3]){0}); }

void element_node(Element e, int node, double *place) {
  const Rule line = chebyshev_nodes(e.degree + 1);
  int steps[3] = {0};
  find_steps(e, node, steps);
  for (int d = 0; d < e.dim; d++) place[d] = d < simplex_dim(e) ? -1 + 2.0 * steps[d] / e.degree : line.at[steps[d]];
}

/* Multiplies a value and its derivative by a factor whose own derivative is `rate`. */
static void multiply(double factor, double rate, double product[2]) {
  product[1] = product[1] * factor + product[0] * rate;
  product[0] *= factor;
}

double element_function(Element e, int node, const double *place, int by) {
  const Rule line = chebyshev_nodes(e.degree + 1);
  const int across = simplex_dim(e);
  double product[2] = {1, 0}, last = e.degree;
  int steps[3] = {0}, left = e.degree;
  find_steps(e, node, steps);
  for (int d = 0; d < across; d++) {
    const double own = e.degree * (place[d] + 1) / 2;
    for (int m = 0; m < steps[d]; m++) multiply((own - m) / (m + 1), (d == by) * e.degree / 2.0 / (m + 1), product);
    last -= own;
    left -= steps[d];
  }
  for (int m = 0; m < left && across > 0; m++)
    multiply((last - m) / (m + 1), by < across ? -e.degree / 2.0 / (m + 1) : 0, product);
  for (int d = across; d < e.dim; d++)
    multiply(lagrange(&line, steps[d], place[d], false), d == by ? lagrange(&line, steps[d], place[d], true) : 0,
             product);
  return product[by >= 0];
}

void element_random_place(Element e, double *place) {
  static unsigned short state[3] = {1, 2, 3};
  for (double sum = 3; sum > 2;) {
    sum = 0;
    for (int d = 0; d < e.dim; d++) {
      place[d] = 2 * erand48(state) - 1;
      if (d < simplex_dim(e)) sum += place[d] + 1;
    }
  }
}

int element_evaluate(void *element, int num_points, const SumacReal *points, SumacReal *values) {
  const Element e = *(const Element *)element;
  const int nodes = element_count_nodes(e);
  for (SumacSize i = 0; i < (SumacSize)num_points * nodes; i++)
    values[i] = element_function(e, (int)(i % nodes), points + i / nodes * e.dim, -1);
  return 0;
}

SumacBasis element_basis(Element e, bool with_polynomials) {
  const Rule nodes = chebyshev_nodes(e.degree + 1), rule = gauss_rule(2);
  if (e.cell == SUMAC_CELL_BOX) return make_basis(e.dim, &nodes, &rule);
  const int count = element_count_nodes(e);
  const double place[3] = {-0.61, -0.37, -0.83}, weight = 1;
  double *values = zeros(count), *gradients = zeros((SumacSize)count * e.dim);
  SumacBasis basis;
  element_evaluate(&e, 1, place, values);
  for (int i = 0; i < count * e.dim; i++) gradients[i] = element_function(e, i / e.dim, place, i % e.dim);
  OK(SumacBasisCreateTabulated(device, e.dim, count, 1, &(SumacTable){1, place, &weight, values, gradients}, &basis));
  if (with_polynomials) OK(SumacBasisSetPolynomials(basis, e.cell, e.degree, element_evaluate, &e));
  return basis;
}

Mesh mesh_create(Element map, int space_dim, int num_cells) {
  const int nodes = element_count_nodes(map), size = space_dim * nodes;
  Mesh mesh = {map, num_cells, space_dim, zeros((SumacSize)num_cells * size), NULL};
  for (int k = 0; k < num_cells * size; k++) {
    const int cell = k / size, i = k % size / nodes;
    double p[3] = {0};
    element_node(map, k % nodes, p);
    mesh.coordinates[k] = 2 * cell * (i == 0) + p[i] + 0.2 * p[(i + 1) % 3] +
                          0.2 * sin(p[0] + cell + i) * cos(p[1] - i) * cos(0.7 * p[2] + 0.3 * i);
  }
  SumacRestriction restriction;
  SumacBasis basis = element_basis(map, true);
  OK(SumacRestrictionCreateStrided(device, num_cells, nodes, space_dim, 1, nodes, size, (SumacSize)size * num_cells,
                                   &restriction));
  OK(SumacGeometryCreate(restriction, basis, mesh.coordinates, &mesh.geometry));
  SumacRestrictionDestroy(&restriction);
  SumacBasisDestroy(&basis);
  return mesh;
}

void mesh_map(const Mesh *mesh, int cell, const double *place, int by, double *x) {
  const int nodes = element_count_nodes(mesh->map);
  for (int i = 0; i < mesh->space_dim; i++) x[i] = 0;
  for (int n = 0; n < nodes; n++) {
    const double function = element_function(mesh->map, n, place, by);
    for (int i = 0; i < mesh->space_dim; i++)
      x[i] += function * mesh->coordinates[(cell * mesh->space_dim + i) * nodes + n];
  }
}

Cloud cloud_create(const Mesh *mesh, const int *counts) {
  const SumacSize dim = mesh->map.dim;
  Cloud c = {.num_cells = mesh->num_cells,
             .offsets = host_array(mesh->num_cells + 1, sizeof(SumacIndex)),
             .counts = host_array(mesh->num_cells, sizeof(SumacIndex))};
  c.offsets[0] = 0;
  for (int cell = 0; cell < c.num_cells; cell++) {
    c.num_points += c.counts[cell] = counts[cell];
    c.num_slots = c.offsets[cell + 1] = c.offsets[cell] + counts[cell] + cell % 3;
  }
  c.numbers = host_array(c.num_slots + 1, sizeof(SumacIndex));
  c.places = zeros(c.num_slots * dim + 1);
  c.weights = zeros(c.num_slots + 1);
  for (SumacSize i = 0; i < c.num_slots * dim; i++) {
    c.places[i] = c.weights[i / dim] = NAN;
    c.numbers[i / dim] = i / dim % 2 ? INT32_MAX : -7;
  }
  int number = c.num_points;
  EACH_POINT (cell, slot, &c) {
    element_random_place(mesh->map, c.places + slot * dim);
    c.numbers[slot] = --number;
    c.weights[slot] = 1.5 + sin((double)slot);
  }
  return c;
}

SumacStatus cloud_set(const Cloud *c, SumacPoints points) {
  return SumacPointsSet(points, c->offsets, c->counts, c->numbers, c->places, c->weights);
}

SumacPoints cloud_points(const Cloud *cloud, const Mesh *mesh) {
  SumacPoints points;
  OK(SumacPointsCreate(mesh->geometry, &points));
  OK(cloud_set(cloud, points));
  return points;
}

Field field_create(const Mesh *mesh, int degree, int components) {
  Field f = {.element = {mesh->map.cell, mesh->map.dim, degree}, .components = components};
  const int nodes = f.num_nodes = element_count_nodes(f.element), step = (nodes + 1) / 2;
  f.length = (SumacSize)((mesh->num_cells - 1) * step + nodes) * components;
  f.offsets = host_array((SumacSize)mesh->num_cells * nodes, sizeof(SumacIndex));
  for (int k = 0; k < mesh->num_cells * nodes; k++) f.offsets[k] = (k / nodes * step + k % nodes) * components;
  OK(SumacRestrictionCreate(device, mesh->num_cells, nodes, components, 1, f.length, f.offsets, &f.restriction));
  f.basis = element_basis(f.element, true);
  return f;
}

void field_destroy(Field *field) {
  SumacRestrictionDestroy(&field->restriction);
  SumacBasisDestroy(&field->basis);
}

SumacOperator mass_at(SumacPoints points, const Field *field, SumacRestriction values, SumacSize length) {
  SumacQFunction mass = from_gallery("mass");
  SumacTerm term;
  OK(SumacTermCreateAtPoints(points, mass, SUMAC_SYMMETRIC, &term));
  OK(SumacTermAddInput(term, SUMAC_VALUE, values ? values : field->restriction, values ? NULL : field->basis));
  OK(SumacTermAddOutput(term, SUMAC_VALUE, field->restriction, field->basis));
  SumacQFunctionDestroy(&mass);
  return operator_of(term, values ? length : field->length, field->length);
}

typedef struct {
  double *entries;
  SumacSize num_columns;
} Dense;

static int add_element(void *context, int num_rows, const SumacIndex *rows, int num_columns, const SumacIndex *columns,
                       const SumacReal *values) {
  const Dense *dense = context;
  for (int i = 0; i < num_rows; i++)
    for (int j = 0; j < num_columns; j++)
      if (rows[i] >= 0 && columns[j] >= 0)
        dense->entries[rows[i] * dense->num_columns + columns[j]] += values[i * num_columns + j];
  return 0;
}

double *assemble(SumacOperator op, SumacSize num_rows, SumacSize num_columns) {
  Dense dense = {zeros(num_rows * num_columns), num_columns};
  OK(SumacOperatorAssemble(op, add_element, &dense));
  return dense.entries;
}
