#include "box.h"

Rule gauss_rule(int count) {
  Rule rule = {.count = count};
  for (int i = 0; i < count; i++) {
    double x = -cos(M_PI * (4 * i + 3) / (4 * count + 2)), slope = 1;
    for (int step = 0; step < 20; step++) {
      double p = 1, before = 0;
      slope = 0;
      for (int k = 1; k <= count; k++) {
        const double next = ((2 * k - 1) * x * p - (k - 1) * before) / k;
        slope = k * p + x * slope;
        before = p;
        p = next;
      }
      x -= p / slope;
    }
    rule.at[i] = x;
    rule.weights[i] = 2 / ((1 - x * x) * slope * slope);
  }
  return rule;
}

Rule chebyshev_nodes(int count) {
  Rule rule = {.count = count, .weights = {2}};
  for (int i = 0; i < count && count > 1; i++) {
    rule.at[i] = -cos(M_PI * i / (count - 1));
    rule.weights[i] = 2.0 / count;
  }
  return rule;
}

Rule lopsided(Rule rule) {
  for (int i = 0; i < rule.count; i++) {
    rule.at[i] += 0.1 * (1 - rule.at[i] * rule.at[i]);
    rule.weights[i] *= 1 + 0.1 * i;
  }
  return rule;
}

double lagrange(const Rule *nodes, int node, double x, bool derivative) {
  double sum = 0;
  for (int left_out = 0; left_out < nodes->count; left_out++) {
    if (derivative == (left_out == node)) continue;
    double product = 1;
    for (int m = 0; m < nodes->count; m++)
      if (m != node) product *= (m == left_out ? 1 : x - nodes->at[m]) / (nodes->at[node] - nodes->at[m]);
    sum += product;
  }
  return sum;
}

static double deform(const Box *box, Shape shape, const double p[3], int i) {
  const double sheared = p[i] + 0.3 * p[(i + 1) % 3] + 0.1 * p[(i + 2) % 3] + i;
  const double wave = sin(2.5 * p[0] + i) * cos(2 * p[1] - i) * cos(1.5 * p[2] + 0.3 * i);
  double bubble = 1;
  for (int d = 0; d < box->dim; d++) bubble *= fmax(0, 4 * p[d] * (0.5 - p[d]));
  switch (shape) {
  case STRAIGHT: return p[i];
  case SHEARED: return sheared;
  case CURVED_INSIDE: return p[i] + 0.3 * bubble * wave;
  default: return sheared + 0.1 * wave;
  }
}

static int digit(int number, int base, int place) { return number / power(base, place) % base; }

Box box_create(int dim, int cells_a_side, Shape shape, int degree) {
  return box_embed(dim, dim, cells_a_side, shape, degree);
}

Box box_embed(int dim, int space_dim, int cells_a_side, Shape shape, int degree) {
  Box box = {dim, cells_a_side, power(cells_a_side, dim), chebyshev_nodes(degree + 1), NULL, space_dim};
  const int nodes = power(degree + 1, dim);
  EXPECT(shape != DISTORTED || degree == 1);
  double *x = box.coordinates = zeros((SumacSize)box.num_cells * space_dim * nodes);
  for (int cell = 0; cell < box.num_cells; cell++) {
    for (int k = 0; k < space_dim * nodes; k++) {
      double p[3] = {0};
      for (int d = 0; d < dim; d++)
        p[d] = (digit(cell, cells_a_side, d) + (box.nodes.at[digit(k % nodes, degree + 1, d)] + 1) / 2) / cells_a_side;
      *x++ = deform(&box, shape, p, k / nodes);
    }
  }
  return box;
}

SumacBasis make_basis(int dim, const Rule *nodes, const Rule *points) {
  SumacBasis basis;
  OK(SumacBasisCreateTensor(device, dim, nodes->count, nodes->at, points->count, points->at, points->weights, &basis));
  return basis;
}

double tensor_function(int dim, const Rule *nodes, int node, const double *reference, int by) {
  double product = 1;
  for (int d = 0; d < dim; d++, node /= nodes->count)
    product *= lagrange(nodes, node % nodes->count, reference[d], d == by);
  return product;
}

double tensor_point(int dim, const Rule *points, int face, int q, double *reference) {
  double weight = 1;
  for (int d = 0; d < dim; d++) {
    const bool is_normal = face >= 0 && d == face / 2;
    reference[d] = is_normal ? 2 * (face % 2) - 1 : points->at[q % points->count];
    if (is_normal) continue;
    weight *= points->weights[q % points->count];
    q /= points->count;
  }
  return weight;
}

double vector_part(int width, int c, int k) { return c == k ? 1 : k == (c + 1) % width ? 0.3 : 0; }

SumacBasis make_tabulated_basis(int dim, const Rule *nodes, const Rule *points, int width) {
  const int scalars = power(nodes->count, dim), size = scalars * width * width;
  SumacBasis basis = NULL;
  for (int face = -1; face < 2 * dim; face++) {
    const SumacSize count = power(points->count, dim - (face >= 0));
    double *places = zeros(count * dim), *weights = zeros(count), normal[3] = {0};
    double *values = zeros(count * size), *gradients = zeros(count * size * dim);
    for (SumacSize i = 0; i < count * size; i++) {
      const int q = (int)(i / size), function = (int)(i % size / width);
      const double part = vector_part(width, function / scalars, (int)(i % width));
      double *place = places + (ptrdiff_t)q * dim;
      weights[q] = tensor_point(dim, points, face, q, place);
      values[i] = part * tensor_function(dim, nodes, function % scalars, place, -1);
      for (int d = 0; d < dim; d++)
        gradients[i * dim + d] = part * tensor_function(dim, nodes, function % scalars, place, d);
    }
    const SumacTable table = {(int)count, places, weights, values, gradients};
    if (face >= 0) normal[face / 2] = 2 * (face % 2) - 1;
    OK(face < 0 ? SumacBasisCreateTabulated(device, dim, scalars * width, width, &table, &basis)
                : SumacBasisAddFace(basis, normal, &table));
  }
  return basis;
}

SumacGeometry box_geometry(const Box *box, const Rule *points) {
  return box_geometry_with(box, make_basis(box->dim, &box->nodes, points));
}

SumacGeometry box_geometry_with(const Box *box, SumacBasis basis) {
  const SumacSize nodes = power(box->nodes.count, box->dim), size = nodes * box->space_dim;
  SumacRestriction restriction;
  SumacGeometry geometry;
  OK(SumacRestrictionCreateStrided(device, box->num_cells, (int)nodes, box->space_dim, 1, nodes, size,
                                   size * box->num_cells, &restriction));
  OK(SumacGeometryCreate(restriction, basis, box->coordinates, &geometry));
  SumacRestrictionDestroy(&restriction);
  SumacBasisDestroy(&basis);
  return geometry;
}

SumacIndex *box_offsets(const Box *box, int nodes_a_side, int components, SumacSize *length) {
  const int nodes = power(nodes_a_side, box->dim), step = nodes_a_side > 1 ? nodes_a_side - 1 : 1;
  const int side = (box->cells_a_side - 1) * step + nodes_a_side;
  SumacIndex *offsets = host_array((SumacSize)box->num_cells * components * nodes, sizeof *offsets), *to = offsets;
  for (int cell = 0; cell < box->num_cells; cell++) {
    for (int k = 0; k < components * nodes; k++) {
      int node = 0;
      for (int d = box->dim - 1; d >= 0; d--)
        node = node * side + digit(cell, box->cells_a_side, d) * step + digit(k % nodes, nodes_a_side, d);
      *to++ = (SumacIndex)*length + node * components + k / nodes;
    }
  }
  *length += (SumacSize)power(side, box->dim) * components;
  return offsets;
}

Space space_create(Box box, int degree, int num_points, int components) {
  const Rule nodes = chebyshev_nodes(degree + 1), points = gauss_rule(num_points);
  const int size = power(degree + 1, box.dim), corners = power(box.nodes.count, box.dim);
  Space space = {.box = box, .geometry = box_geometry(&box, &points), .basis = make_basis(box.dim, &nodes, &points)};
  space.offsets = box_offsets(&box, degree + 1, components, &space.length);
  OK(SumacRestrictionCreateByComponent(device, box.num_cells, size, components, space.length, space.offsets,
                                       &space.restriction));
  double *shapes = zeros((SumacSize)size * corners);
  for (int k = 0; k < size * corners; k++) {
    shapes[k] = 1;
    for (int d = 0; d < box.dim; d++)
      shapes[k] *= lagrange(&box.nodes, digit(k % corners, box.nodes.count, d),
                            nodes.at[digit(k / corners, degree + 1, d)], false);
  }
  space.positions = zeros(space.length / components * box.dim);
  for (SumacSize cell = 0; cell < box.num_cells; cell++)
    for (SumacSize n = 0; n < size; n++)
      for (int i = 0; i < box.dim; i++)
        space.positions[space.offsets[cell * components * size + n] / components * box.dim + i] =
            dot(corners, shapes + n * corners, box.coordinates + (cell * box.dim + i) * corners);
  return space;
}

void space_destroy(Space *space) {
  SumacGeometryDestroy(&space->geometry);
  SumacRestrictionDestroy(&space->restriction);
  SumacBasisDestroy(&space->basis);
}

SumacTerm space_term(const Space *space, SumacQFunction qfunction, SumacLinearity linearity, SumacEvaluation input,
                     SumacEvaluation output) {
  SumacTerm term;
  OK(SumacTermCreate(space->geometry, qfunction, linearity, &term));
  OK(SumacTermAddInput(term, input, space->restriction, space->basis));
  OK(SumacTermAddOutput(term, output, space->restriction, space->basis));
  return term;
}

SumacOperator operator_of(SumacTerm term, SumacSize x_length, SumacSize y_length) {
  SumacOperator op;
  OK(SumacOperatorCreate(device, x_length, y_length, &op));
  OK(SumacOperatorAddTerm(op, term));
  SumacTermDestroy(&term);
  return op;
}

double *apply(SumacOperator op, SumacSize x_length, const double *x, SumacSize y_length) {
  double *y = poisoned(y_length);
  OK(SumacOperatorApply(op, SUMAC_OVERWRITE, x ? to_device(x_length, x) : NULL, y));
  return to_host(y_length, y);
}
