/* Cells with a negative det J. Reversing the first reference coordinate of some cells of a box changes no integral, so
 * each term must give what it gives on the box itself, which the other tests hold to dense matrices. */
#include "box.h"

#define TEXT(...) #__VA_ARGS__

typedef enum { CELLS, FACES, POINTS } Domain;

typedef struct {
  const char *name;
  int dim;
  Shape shape;
  int geometry_degree;
  const char *source; /* Of `f`, with the arguments of BEGIN. */
  SumacBuiltin builtin;
  Domain domain;
  bool tabulated;
  SumacMapping mapping;
} Case;

enum { NODES = 3, NUM_POINTS = 3 };

static bool is_mirrored(int cell) { return cell % 3 != 1; }

/* Reverses each line of `length` items, in the mirrored ones of the box's cells. */
static void reverse_lines(const Box *box, int lines, int length, size_t size, void *items) {
  char *line = items, spare[sizeof(double)];
  for (int k = 0; k < box->num_cells * lines; k++, line += (size_t)length * size) {
    for (size_t i = 0, j = (size_t)length - 1; is_mirrored(k / lines) && i < j; i++, j--) {
      memcpy(spare, line + i * size, size);
      memcpy(line + i * size, line + j * size, size);
      memcpy(line + j * size, spare, size);
    }
  }
}

static SumacBasis basis_of(const Case *c, const Rule *nodes, int width) {
  const Rule points = gauss_rule(NUM_POINTS);
  return c->tabulated ? make_tabulated_basis(c->dim, nodes, &points, width) : make_basis(c->dim, nodes, &points);
}

/* Mirrors the cells of the box if `mirrors`, and tells the geometry of them, except for the cell `concealed`. */
static SumacGeometry make_geometry(const Case *c, const Box *box, bool mirrors, bool signed_measure, int concealed) {
  const SumacSize nodes = power(box->nodes.count, box->dim), size = nodes * box->dim;
  bool *mirrored = host_array(box->num_cells, sizeof *mirrored);
  SumacBasis basis = basis_of(c, &box->nodes, 1);
  SumacRestriction restriction;
  SumacGeometry geometry;
  for (int cell = 0; cell < box->num_cells; cell++)
    mirrored[cell] = (mirrors && is_mirrored(cell)) != (cell == concealed);
  if (mirrors) reverse_lines(box, (int)size / box->nodes.count, box->nodes.count, sizeof(double), box->coordinates);
  OK(SumacRestrictionCreateStrided(device, box->num_cells, (int)nodes, box->dim, 1, nodes, size, size * box->num_cells,
                                   &restriction));
  OK(SumacGeometryCreateMirrored(restriction, basis, box->coordinates, mirrored, signed_measure, &geometry));
  SumacRestrictionDestroy(&restriction);
  SumacBasisDestroy(&basis);
  return geometry;
}

/* Each cell has one point, which is found from its position. */
static SumacPoints make_points(const Case *c, SumacGeometry geometry) {
  const Box clean = box_create(c->dim, 2, c->shape, c->geometry_degree);
  const SumacSize corners = power(clean.nodes.count, c->dim);
  double *reference = zeros((SumacSize)clean.num_cells * c->dim);
  SumacIndex *offsets = host_array(clean.num_cells + 1, sizeof *offsets);
  SumacPoints points;
  for (SumacIndex cell = 0; cell < clean.num_cells; cell++) {
    double position[3] = {0};
    bool inside;
    for (int k = 0; k < c->dim * corners; k++)
      position[k / corners] +=
          clean.coordinates[cell * corners * c->dim + k] *
          tensor_function(c->dim, &clean.nodes, (int)(k % corners), (double[]){0.6, -0.3, 0.2}, -1);
    OK(SumacGeometryLocate(geometry, cell, 1, position, reference + (SumacSize)cell * c->dim, &inside));
    EXPECT(inside);
    offsets[cell + 1] = cell + 1;
  }
  OK(SumacPointsCreate(geometry, &points));
  OK(SumacPointsSet(points, offsets, NULL, NULL, reference, NULL));
  return points;
}

static SumacTerm begin_term(const Case *c, const Box *box, SumacGeometry geometry, const char *source) {
  SumacQFunction qfunction = from_string(source, "f");
  SumacPoints points = c->domain == POINTS ? make_points(c, geometry) : NULL;
  const int count = box->num_cells * 2 * c->dim;
  SumacIndex *cells = host_array(count, sizeof *cells);
  int *faces = host_array(count, sizeof *faces);
  SumacTerm term;
  OK(points ? SumacTermCreateAtPoints(points, qfunction, SUMAC_NONLINEAR, &term)
            : SumacTermCreate(geometry, qfunction, SUMAC_NONLINEAR, &term));
  for (int i = 0; i < count; i++) cells[i] = i % box->num_cells, faces[i] = i / box->num_cells;
  if (c->domain == FACES) OK(SumacTermSetFaces(term, count, cells, faces));
  SumacPointsDestroy(&points);
  SumacQFunctionDestroy(&qfunction);
  SumacGeometryDestroy(&geometry);
  return term;
}

/* Applies the case's term to a fixed vector. */
static double *evaluate(const Case *c, const char *source, bool mirrors, bool signed_measure, SumacSize *length) {
  const Box box = box_create(c->dim, 2, c->shape, c->geometry_degree);
  const Rule nodes = chebyshev_nodes(NODES);
  const int width = c->mapping > SUMAC_MAPPING_NONE ? c->dim : 1, size = width * power(NODES, c->dim);
  SumacTerm term = begin_term(c, &box, make_geometry(c, &box, mirrors, signed_measure, -1), source);
  SumacBasis basis = basis_of(c, &nodes, width);
  SumacRestriction restriction;
  *length = 0;
  SumacIndex *offsets = box_offsets(&box, NODES, width, length);
  if (mirrors) reverse_lines(&box, size / NODES, NODES, sizeof *offsets, offsets);
  OK(SumacRestrictionCreate(device, box.num_cells, size, 1, 1, *length, offsets, &restriction));
  OK(SumacBasisSetMapping(basis, c->mapping));
  OK(SumacTermAddBuiltin(term, c->builtin));
  for (int i = 0; i < 4; i++)
    OK((i < 2 ? SumacTermAddInput : SumacTermAddOutput)(term, i % 2 ? SUMAC_GRADIENT : SUMAC_VALUE, restriction,
                                                        basis));
  OK(SumacTermAddBuiltin(term, SUMAC_WEIGHT));
  SumacRestrictionDestroy(&restriction);
  SumacBasisDestroy(&basis);
  SumacOperator op = operator_of(term, *length, *length);
  double *x = zeros(*length);
  for (SumacSize i = 0; i < *length; i++) x[i] = sin((double)(i * i));
  double *y = apply(op, *length, x, *length);
  SumacOperatorDestroy(&op);
  return y;
}

// clang-format off
/* The case's built-in field, the values and the gradient, what tests with those, and the weight. */
#define BEGIN \
  "SUMAC_QFUNCTION(f)(const SumacReal b[SUMAC_SIZE(0)], const SumacReal u[SUMAC_SIZE(1)], " \
  "const SumacReal du[SUMAC_SIZE(2)], SumacReal v[SUMAC_SIZE(3)], SumacReal dv[SUMAC_SIZE(4)], const SumacReal w[1])"

/* Every input reaches some output with no symmetry to hide a sign. */
static const char mix[] = BEGIN TEXT({
  SumacReal sum = u[0];
  for (int i = 0; i < SUMAC_SIZE(0); i++) sum += (1 + i) * b[i];
  for (int i = 0; i < SUMAC_SIZE(2); i++) sum += (2 + i) * du[i];
  v[0] = sum;
  for (int i = 0; i < SUMAC_SIZE(4); i++) dv[i] = (3 + i) * sum;
});

/* The area of a face in 3D along an axis, which no choice of its tangents changes unless they turn the other way. */
static const char cross[] = BEGIN TEXT({ v[0] = u[0] * (b[1] * b[5] - b[2] * b[4]); });

static const char volume[] = BEGIN TEXT({ v[0] = 1; });

static const Case cases[] = {
  {"segments", 1, DISTORTED, 1, mix, SUMAC_DETERMINANT},
  {"multilinear_hexahedra", 3, DISTORTED, 1, mix, SUMAC_JACOBIAN},
  {"stored_quadrilaterals", 2, CURVED, 3, mix, SUMAC_DETERMINANT},
  {"reference_derivatives", 3, SHEARED, 1, mix, SUMAC_JACOBIAN, .mapping = SUMAC_MAPPING_NONE},
  {"tabulated_cells", 2, SHEARED, 1, mix, SUMAC_DETERMINANT, .tabulated = true, .mapping = SUMAC_MAPPING_NONE},
  {"normals_point_outward", 2, CURVED, 2, mix, SUMAC_NORMAL, FACES},
  {"tabulated_normals_point_outward", 2, CURVED, 2, mix, SUMAC_NORMAL, FACES, true},
  {"tangents_turn_about_the_outward_normal", 3, DISTORTED, 1, cross, SUMAC_JACOBIAN, FACES},
  {"points_are_found_and_measured", 2, CURVED, 2, mix, SUMAC_DETERMINANT, POINTS},
  {"reference_derivatives_at_points", 2, DISTORTED, 1, mix, SUMAC_WEIGHT, POINTS, .mapping = SUMAC_MAPPING_NONE},
};
// clang-format on

static void gives_the_result_of_the_clean_box(const void *data) {
  const Case *c = data;
  SumacSize length;
  const double *wanted = evaluate(c, c->source, false, false, &length);
  CLOSE(length, evaluate(c, c->source, true, false, &length), wanted);
}

// clang-format off
/* Both add the divergence or the curl to the first component, and test with the values. libCEED's form applies the Piola
 * map by itself, and takes det J for positive. */
static const char physical[] = BEGIN TEXT({
  v[0] = u[0] + (IS_CURL ? du[2] - du[1] : du[0] + du[3]);
  v[1] = u[1];
});

static const char libceeds[] = TEXT(
  CEED_QFUNCTION(f)(void *context, CeedInt Q, const CeedScalar *const *in, CeedScalar *const *out) {
    const CeedScalar *J = in[0], *u = in[1], *du = in[2], det = J[0] * J[3] - J[1] * J[2];
    const CeedScalar x[2] = {IS_CURL ? J[3] : J[0], IS_CURL ? -J[1] : J[2]}, y[2] = {IS_CURL ? -J[2] : J[1], IS_CURL ? J[0] : J[3]};
    const CeedScalar v[2] = {x[0] * u[0] + x[1] * u[1] + (IS_CURL ? du[1] - du[2] : du[0] + du[3]), y[0] * u[0] + y[1] * u[1]};
    for (int e = 0; e < 2; e++) out[0][e] = in[3][0] * (x[e] * v[0] + y[e] * v[1]) / det;
    return 0;
  });
// clang-format on

static void libceeds_form_applies_a_piola_map(const void *mapping) {
  const Case c = {.dim = 2, SHEARED, 1, .builtin = SUMAC_JACOBIAN, .tabulated = true, *(const SumacMapping *)mapping};
  const char *head = printed("enum { IS_CURL = %d };\n", c.mapping == SUMAC_MAPPING_COVARIANT);
  SumacSize length;
  const double *wanted = evaluate(&c, printed("%s%s", head, physical), true, false, &length);
  CLOSE(length, evaluate(&c, printed("%s%s", head, libceeds), true, false, &length), wanted);
}

/* Three of the unit square's four cells are mirrored. */
static void a_signed_measure_counts_mirrored_cells_as_negative(void) {
  const Case c = {.dim = 2, STRAIGHT, 1};
  for (int is_signed = 0; is_signed < 2; is_signed++) {
    SumacSize length;
    const double *y = evaluate(&c, volume, true, is_signed, &length);
    double sum = 0;
    for (SumacSize i = 0; i < length; i++) sum += y[i];
    NEAR(sum, is_signed ? -0.5 : 1);
  }
}

static void a_cell_of_the_other_sign_is_named(void) {
  for (int k = 0; k < 4; k++) {
    const Case c = {.dim = 2, DISTORTED, 1, .tabulated = k / 2};
    const Box box = box_create(c.dim, 2, c.shape, c.geometry_degree);
    SumacTerm term =
        begin_term(&c, &box, make_geometry(&c, &box, true, false, k % 2), "SUMAC_QFUNCTION(f)(SumacReal v[1]) {}");
    Space space = space_create(box_create(2, 2, STRAIGHT, 1), NODES - 1, NUM_POINTS, 1);
    const Rule nodes = chebyshev_nodes(NODES);
    SumacBasis basis = basis_of(&c, &nodes, 1);
    OK(SumacTermAddOutput(term, SUMAC_VALUE, space.restriction, basis));
    SumacOperator op = operator_of(term, 0, space.length);
    FAILS(SumacOperatorSetUp(op, SUMAC_PRODUCT), SUMAC_ERROR_ARGUMENT, printed("cell %d is inverted", k % 2));
    SumacOperatorDestroy(&op);
    SumacBasisDestroy(&basis);
    space_destroy(&space);
  }
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(cases); i++) run_case(cases[i].name, gives_the_result_of_the_clean_box, &cases[i]);
  run_case("libceeds_form_applies_the_covariant_map", libceeds_form_applies_a_piola_map,
           &(SumacMapping){SUMAC_MAPPING_COVARIANT});
  run_case("libceeds_form_applies_the_contravariant_map", libceeds_form_applies_a_piola_map,
           &(SumacMapping){SUMAC_MAPPING_CONTRAVARIANT});
  RUN(a_signed_measure_counts_mirrored_cells_as_negative);
  RUN(a_cell_of_the_other_sign_is_named);
  return harness_finish();
}
