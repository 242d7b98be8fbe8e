#include "reference.h"

enum { MOST_VALUES = 64 };

typedef struct {
  const TermCase *c;
  Box box;
  Rule points, nodes[2];
  int num_items, points_an_item, sizes[2]; /* Of the inputs and of the outputs. */
  SumacIndex *cells, *offsets[2];
  int *faces;
  SumacSize length, owned;
  double *matrix;
} Problem;

typedef struct {
  double reference[3], x[3], normal[3], jacobian[3][3], inverse[3][3], det, measure;
} Point;

static int nodes_of(const Problem *p, int space) {
  return p->c->spaces[space].degree == AT_POINTS ? p->points_an_item : power(p->nodes[space].count, p->c->dim);
}

static int size_of(const TermCase *c, FieldCase field) {
  const int n = c->spaces[field.space].components, dim = c->dim + c->codim, sizes[] = {n, n * dim, 1, dim == 3 ? 3 : 1};
  return sizes[field.evaluation];
}

static double invert(double m[3][3], double inverse[3][3]) {
  double det = 0;
  for (int k = 0; k < 9; k++) {
    const int i = k / 3, j = k % 3;
    inverse[j][i] = m[(i + 1) % 3][(j + 1) % 3] * m[(i + 2) % 3][(j + 2) % 3] -
                    m[(i + 1) % 3][(j + 2) % 3] * m[(i + 2) % 3][(j + 1) % 3];
    if (i == 0) det += m[0][j] * inverse[j][0];
  }
  for (int k = 0; k < 9; k++) inverse[k / 3][k % 3] /= det;
  return det;
}

/* The inverse is that of the metric times the Jacobian's transpose, which serves embedded cells too. */
static Point locate(const Problem *p, int item, int q) {
  const int dim = p->c->dim, face = p->faces ? p->faces[item] : -1, corners = power(p->box.nodes.count, dim);
  const int size = p->box.space_dim * corners;
  Point point = {0};
  point.measure = tensor_point(dim, &p->points, face, q, point.reference);
  for (int k = 0; k < size; k++) {
    const double coordinate = p->box.coordinates[p->cells[item] * size + k];
    point.x[k / corners] += coordinate * tensor_function(dim, &p->box.nodes, k % corners, point.reference, -1);
    for (int d = 0; d < dim; d++)
      point.jacobian[d][k / corners] +=
          coordinate * tensor_function(dim, &p->box.nodes, k % corners, point.reference, d);
  }
  double metric[3][3], inverse[3][3];
  for (int d = 0; d < 3; d++)
    for (int e = 0; e < 3; e++) metric[d][e] = d < dim ? dot(3, point.jacobian[d], point.jacobian[e]) : d == e;
  point.det = sqrt(invert(metric, inverse));
  for (int k = 0; k < 27; k++)
    point.inverse[k / 9][k % 3] += inverse[k / 9][k / 3 % 3] * point.jacobian[k / 3 % 3][k % 3];
  point.measure *= point.det;
  if (face < 0) return point;
  const double *gradient = point.inverse[face / 2], length = sqrt(dot(3, gradient, gradient));
  for (int i = 0; i < 3; i++) point.normal[i] = point.reference[face / 2] * gradient[i] / length;
  point.measure *= length;
  return point;
}

/* The vector by which the functions of component c multiply their scalar function. */
static void direct(SpaceCase space, const Point *point, int c, double *e) {
  if (space.components > 3) { /* These are no vector in space, and have no map. */
    e[c] = 1;
    return;
  }
  for (int k = 0; k < space.components; k++) {
    const double part = space.is_vector ? vector_part(space.components, c, k) : c == k;
    for (int i = 0; i < 3; i++)
      e[i] += part * (space.mapping == SUMAC_MAPPING_COVARIANT       ? point->inverse[k][i]
                      : space.mapping == SUMAC_MAPPING_CONTRAVARIANT ? point->jacobian[k][i] / point->det
                                                                     : i == k);
  }
}

/* What a field's evaluation gives for the element's function number k. */
static void evaluate(const Problem *p, FieldCase field, const Point *point, int q, int k, double *values) {
  const SpaceCase space = p->c->spaces[field.space];
  const int dim = p->box.space_dim, node = k % nodes_of(p, field.space), c = k / nodes_of(p, field.space);
  const Rule *nodes = &p->nodes[field.space];
  if (space.degree == AT_POINTS) {
    values[c] = node == q;
    return;
  }
  double g[3] = {0}, e[MOST_VALUES] = {0};
  direct(space, point, c, e);
  for (int d = 0; d < p->c->dim; d++) {
    const double slope = tensor_function(p->c->dim, nodes, node, point->reference, d);
    for (int i = 0; i < dim; i++) g[i] += slope * (space.mapping == SUMAC_MAPPING_NONE ? d == i : point->inverse[d][i]);
  }
  for (int i = 0; field.evaluation == SUMAC_VALUE && i < space.components; i++)
    values[i] = e[i] * tensor_function(p->c->dim, nodes, node, point->reference, -1);
  for (int i = 0; field.evaluation == SUMAC_GRADIENT && i < space.components * dim; i++)
    values[i] = e[i / dim] * g[i % dim];
  if (field.evaluation == SUMAC_DIVERGENCE) values[0] = dot(3, g, e);
  if (field.evaluation != SUMAC_CURL) return;
  const double curl[3] = {g[1] * e[2] - g[2] * e[1], g[2] * e[0] - g[0] * e[2], g[0] * e[1] - g[1] * e[0]};
  memcpy(values, dim == 3 ? curl : curl + 2, (dim == 3 ? 3 : 1) * sizeof *curl);
}

/* The QFunction's values of one role, for the element's function number `k` of a space. */
static void evaluate_role(const Problem *p, char role, int space, int k, const Point *point, int q, double *values) {
  memset(values, 0, MOST_VALUES * sizeof *values);
  for (const FieldCase *field = p->c->fields; field->role; field++) {
    if (field->role != role) continue;
    if (field->space == space) evaluate(p, *field, point, q, k, values);
    values += size_of(p->c, *field);
  }
}

#define COEFFICIENT (1 + (i * 7 + j * 7 + SKEW * i) % 5 + 0.5 * x[(i + j) % DIM] + 0.25 * n[(i * j) % DIM])
#define TEXT(text) #text
#define EXPANDED_TEXT(text) TEXT(text)

static double coefficient(const TermCase *c, const Point *point, int i, int j) {
  const int SKEW = !c->symmetric, DIM = c->dim + c->codim;
  const double origin[3] = {0}, *x = c->uniform ? origin : point->x, *n = point->normal;
  return COEFFICIENT;
}

static bool is_negated(SpaceCase space, int value) { return space.is_vector && value % 5 < 2; }

static void add_point(Problem *p, int item, int q, double (*tests)[MOST_VALUES], SumacIndex *rows) {
  const Point point = locate(p, item, q);
  double coupling[MOST_VALUES][MOST_VALUES], trial[MOST_VALUES], flux[MOST_VALUES];
  for (int i = 0; i < p->sizes[1]; i++)
    for (int j = 0; j < p->sizes[0]; j++) coupling[i][j] = coefficient(p->c, &point, i, j);
  int count = 0;
  for (int pass = 0; pass < 2; pass++) {
    for (int s = 0; s < 2; s++) {
      const bool at_points = p->c->spaces[s].degree == AT_POINTS;
      const int size = p->c->spaces[s].components * nodes_of(p, s);
      for (int k = 0; k < size; k++) {
        const SumacIndex entry = p->offsets[s][(at_points ? item : p->cells[item]) * size + k];
        if (entry < 0) continue;
        evaluate_role(p, pass == 0 ? 'o' : 'i', s, k, &point, q, pass == 0 ? tests[count] : trial);
        for (int i = 0; is_negated(p->c->spaces[s], p->cells[item] * size + k) && i < MOST_VALUES; i++)
          (pass == 0 ? tests[count] : trial)[i] *= -1;
        for (int i = 0; pass == 0 && !at_points && i < p->sizes[1]; i++) tests[count][i] *= point.measure;
        if (pass == 0) rows[count++] = entry;
        for (int i = 0; pass == 1 && i < p->sizes[1]; i++) flux[i] = dot(p->sizes[0], coupling[i], trial);
        for (int r = 0; pass == 1 && r < count; r++)
          p->matrix[rows[r] * p->length + entry] += dot(p->sizes[1], tests[r], flux);
      }
    }
  }
}

static void choose_domain(Problem *p) {
  const int faces = p->c->faces ? 2 * p->c->dim : 1;
  p->cells = host_array((SumacSize)p->box.num_cells * faces, sizeof *p->cells);
  if (p->c->faces) p->faces = host_array((SumacSize)p->box.num_cells * faces, sizeof *p->faces);
  for (int k = 0; k < p->box.num_cells * faces; k++) {
    if (p->c->subset && k % 5 == 1) continue;
    if (p->faces) p->faces[p->num_items] = k % faces;
    p->cells[p->num_items++] = p->c->subset ? p->box.num_cells - 1 - k / faces : k / faces;
  }
}

static void number_space(Problem *p, int s) {
  const SpaceCase space = p->c->spaces[s];
  if (space.components == 0) return;
  p->nodes[s] = chebyshev_nodes(space.degree + 1);
  if (p->c->lopsided) p->nodes[s] = lopsided(p->nodes[s]);
  const int count = (space.degree == AT_POINTS ? p->num_items : p->box.num_cells) * space.components * nodes_of(p, s);
  if (space.degree == AT_POINTS)
    p->offsets[s] = host_array(count, sizeof(SumacIndex));
  else
    p->offsets[s] = box_offsets(&p->box, space.degree + 1, space.components, &p->length);
  for (int k = 0; k < count; k++) {
    if (space.degree == AT_POINTS) p->offsets[s][k] = (SumacIndex)p->length++;
    if (p->c->essential && p->offsets[s][k] % 7 == 3) p->offsets[s][k] = SUMAC_NO_OFFSET;
  }
}

static Problem pose(const TermCase *c) {
  Problem p = {.c = c, .points = c->collocated ? chebyshev_nodes(c->num_points) : gauss_rule(c->num_points)};
  if (c->lopsided) p.points = lopsided(p.points);
  p.box = box_embed(c->dim, c->dim + c->codim, c->cells_a_side, c->shape, c->geometry_degree ? c->geometry_degree : 1);
  p.points_an_item = power(c->num_points, c->dim - c->faces);
  choose_domain(&p);
  for (int s = 0; s < 2; s++) number_space(&p, s);
  for (const FieldCase *field = c->fields; field->role; field++) p.sizes[field->role == 'o'] += size_of(c, *field);
  p.owned = c->ghosts ? p.length - p.length / 5 : p.length;
  p.matrix = zeros(p.length * p.length);
  double(*tests)[MOST_VALUES] = host_array(p.length, sizeof *tests);
  SumacIndex *rows = host_array(p.length, sizeof *rows);
  for (int item = 0; item < p.num_items; item++)
    for (int q = 0; q < p.points_an_item; q++) add_point(&p, item, q, tests, rows);
  return p;
}

static SumacQFunction make_qfunction(const Problem *p) {
  const TermCase *c = p->c;
  char *source = host_array(8192, 1);
  FILE *out = fmemopen(source, 8192, "w");
  fprintf(out, "enum { SKEW = %d, DIM = SUMAC_DIM };\nSUMAC_QFUNCTION(coupling)(", !c->symmetric);
  for (int f = 0; c->fields[f].role; f++)
    fprintf(out, "%sSumacReal f%d[SUMAC_SIZE(%d)], ", c->fields[f].role == 'i' ? "const " : "", f, f);
  fprintf(out, "const SumacReal x[DIM]%s",
          c->faces ? ", const SumacReal n[DIM]) {\n" : ") {\nconst double n[3] = {0};\n");
  for (int f = 0, i = 0; c->fields[f].role; f++) {
    for (int g = 0, j = 0; c->fields[f].role == 'o' && c->fields[g].role; g++) {
      if (c->fields[g].role != 'i') continue;
      fprintf(out, "for (int i = %d; i < %d; i++) for (int j = %d; j < %d; j++) f%d[i - %d] += %s * f%d[j - %d];\n", i,
              i + size_of(c, c->fields[f]), j, j + size_of(c, c->fields[g]), f, i, EXPANDED_TEXT(COEFFICIENT), g, j);
      j += size_of(c, c->fields[g]);
    }
    if (c->fields[f].role == 'o') i += size_of(c, c->fields[f]);
  }
  fputs("}\n", out);
  fclose(out);
  SumacQFunction qfunction;
  OK(SumacQFunctionCreateFromString(device, source, "coupling", &qfunction));
  return qfunction;
}

static SumacBasis basis_of(const Problem *p, const Rule *nodes, int width) {
  return p->c->tabulated ? make_tabulated_basis(p->c->dim, nodes, &p->points, width)
                         : make_basis(p->c->dim, nodes, &p->points);
}

static SumacRestriction restriction_of(const Problem *p, int s) {
  const SpaceCase space = p->c->spaces[s];
  const int elements = space.degree == AT_POINTS ? p->num_items : p->box.num_cells,
            size = nodes_of(p, s) * space.components;
  bool *negated = host_array((SumacSize)elements * size, sizeof *negated);
  SumacRestriction restriction;
  for (int i = 0; i < elements * size; i++) negated[i] = is_negated(space, i);
  OK(space.is_vector
         ? SumacRestrictionCreateSigned(device, elements, size, p->length, p->offsets[s], negated, &restriction)
         : SumacRestrictionCreateByComponent(device, elements, nodes_of(p, s), space.components, p->length,
                                             p->offsets[s], &restriction));
  return restriction;
}

static SumacOperator make_operator(const Problem *p, bool deterministic) {
  const TermCase *c = p->c;
  SumacGeometry geometry = box_geometry_with(&p->box, basis_of(p, &p->box.nodes, 1));
  SumacQFunction qfunction = make_qfunction(p);
  SumacTerm term;
  OK(SumacTermCreate(geometry, qfunction, c->symmetric ? SUMAC_SYMMETRIC : SUMAC_LINEAR, &term));
  if (c->faces)
    OK(SumacTermSetFaces(term, p->num_items, p->cells, p->faces));
  else if (c->subset)
    OK(SumacTermSetCells(term, p->num_items, p->cells));
  for (const FieldCase *field = c->fields; field->role; field++) {
    const SpaceCase space = c->spaces[field->space];
    SumacBasis basis =
        space.degree == AT_POINTS ? NULL : basis_of(p, &p->nodes[field->space], space.is_vector ? space.components : 1);
    SumacRestriction restriction = restriction_of(p, field->space);
    if (basis) OK(SumacBasisSetMapping(basis, space.mapping));
    OK((field->role == 'i' ? SumacTermAddInput : SumacTermAddOutput)(term, field->evaluation, restriction, basis));
    SumacRestrictionDestroy(&restriction);
    SumacBasisDestroy(&basis);
  }
  OK(c->uniform ? SumacTermSkipArgument(term, c->dim + c->codim, false) : SumacTermAddBuiltin(term, SUMAC_POSITION));
  if (c->faces) OK(SumacTermAddBuiltin(term, SUMAC_NORMAL));
  SumacGeometryDestroy(&geometry);
  SumacQFunctionDestroy(&qfunction);
  SumacOperator op = operator_of(term, p->length, p->length);
  OK(SumacOperatorSetGhosts(op, p->length - p->owned, p->length - p->owned));
  OK(SumacOperatorSetDeterministic(op, deterministic));
  return op;
}

/* The ghosts of x are NaN except in their own phase, and those of y are read as soon as that is over. */
static void check_action(const Problem *p, SumacOperator op, SumacAction action, SumacMode mode) {
  const SumacSize n = p->length, ghosts = n - p->owned;
  const double *x = randoms(n), *before = randoms(n);
  double *wanted = zeros(n), *got = zeros(n), largest = 0;
  for (SumacSize i = 0; i < n; i++) {
    for (SumacSize j = 0; j < n; j++)
      wanted[i] += action == SUMAC_DIAGONAL  ? (i == j) * p->matrix[i * n + j]
                   : action == SUMAC_PRODUCT ? p->matrix[i * n + j] * x[j]
                                             : p->matrix[j * n + i] * x[j];
    largest = fmax(largest, fabs(wanted[i]));
    if (mode == SUMAC_ADD && i < p->owned) wanted[i] += before[i];
  }
  const double *in = to_device(p->owned, x), *in_ghosts = to_device(ghosts, x + p->owned), *absent = poisoned(ghosts);
  double *out = mode == SUMAC_ADD ? to_device(p->owned, before) : poisoned(p->owned), *out_ghosts = poisoned(ghosts);
  for (SumacPhase phase = SUMAC_PHASE_BEFORE_GHOSTS; phase <= SUMAC_PHASE_AFTER_GHOSTS; phase++) {
    const bool with_ghosts = phase == SUMAC_PHASE_GHOSTS;
    OK(SumacOperatorApplyPhase(op, action, phase, mode, in, with_ghosts ? in_ghosts : absent, out, out_ghosts));
    if (with_ghosts) OK(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, ghosts, out_ghosts, got + p->owned));
  }
  OK(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, p->owned, out, got));
  if (largest > 0)
    CLOSE(n, got, wanted);
  else
    EXPECT_RESULT(action == SUMAC_DIAGONAL && memcmp(got, wanted, (size_t)n * sizeof *got) == 0);
}

static int add_element(void *problem, int num_rows, const SumacIndex *rows, int num_columns, const SumacIndex *columns,
                       const SumacReal *values) {
  const Problem *p = problem;
  for (int i = 0; i < num_rows; i++)
    for (int j = 0; j < num_columns; j++)
      if (rows[i] >= 0 && columns[j] >= 0) p->matrix[rows[i] * p->length + columns[j]] += values[i * num_columns + j];
  return 0;
}

void term_matches_dense_matrix(const void *term_case) {
  const Problem p = pose(term_case);
  for (int deterministic = backend == SUMAC_BACKEND_CPU; deterministic < 2; deterministic++) {
    SumacOperator op = make_operator(&p, deterministic);
    for (SumacAction action = SUMAC_PRODUCT; action <= SUMAC_DIAGONAL; action++)
      for (SumacMode mode = SUMAC_OVERWRITE; mode <= SUMAC_ADD; mode++) check_action(&p, op, action, mode);
    if (deterministic) {
      Problem assembled = {.length = p.length, .matrix = zeros(p.length * p.length)};
      char *description;
      OK(SumacOperatorAssemble(op, add_element, &assembled));
      CLOSE(p.length * p.length, assembled.matrix, p.matrix);
      OK(SumacOperatorDescribe(op, &description));
      EXPECT(!p.c->described || strstr(description, p.c->described));
      free(description);
    }
    SumacOperatorDestroy(&op);
  }
}
