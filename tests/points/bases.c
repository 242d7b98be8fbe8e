/* Restrictions and bases at points, applied alone, and the search for reference coordinates. */
#include "cloud.h"

static const int counts[] = {3, 0, 1, 40, 0, 17, 2, 1, 5, 9};

static void expect_restriction(const Cloud *cloud, SumacPoints points, int components, bool interlaced) {
  const SumacSize capacity = cloud->num_points + 2, length = capacity * components;
  const SumacSize size = (SumacSize)cloud->num_slots * components;
  double *array = randoms(length), *values = randoms(size), *gathered = zeros(size), *sums = zeros(length);
  double *padded = to_host(size, poisoned(size)), *result = poisoned(size);
  SumacRestriction restriction;
  EACH_POINT (cell, slot, cloud) {
    for (SumacSize c = 0, k = slot * components; c < components; c++, k++) {
      const SumacSize entry = interlaced ? cloud->numbers[slot] * components + c : c * capacity + cloud->numbers[slot];
      gathered[k] = array[entry];
      sums[entry] += padded[k] = values[k];
    }
  }
  OK(SumacRestrictionCreateAtPoints(points, (SumacIndex)capacity, components, interlaced, &restriction));
  EXPECT(SumacRestrictionGetElementLength(restriction) == size);
  OK(SumacRestrictionApply(restriction, to_device(length, array), result));
  EXPECT(same_bits(size, to_host(size, result), gathered));
  for (int deterministic = 0; deterministic < 2; deterministic++) {
    result = poisoned(length);
    SumacRestrictionSetDeterministic(restriction, deterministic);
    OK(SumacRestrictionApplyTranspose(restriction, SUMAC_OVERWRITE, to_device(size, padded), result));
    CLOSE(length, to_host(length, result), sums);
  }
  EXPECT(same_bits(length, to_host(length, result), sums));
  SumacRestrictionDestroy(&restriction);
}

static void restriction_sums_shared_points_and_no_padding(void) {
  Mesh mesh = mesh_create((Element){SUMAC_CELL_BOX, 2, 1}, 2, COUNT(counts));
  Cloud cloud = cloud_create(&mesh, counts);
  EACH_POINT (cell, slot, &cloud) cloud.numbers[slot] %= 23;
  SumacPoints points = cloud_points(&cloud, &mesh);
  expect_restriction(&cloud, points, 1, true);
  expect_restriction(&cloud, points, 5, true);
  expect_restriction(&cloud, points, 3, false);
  SumacPointsDestroy(&points);
  SumacGeometryDestroy(&mesh.geometry);
}

/* One of full degree for each `seed`, or with `by` >= 0 its derivative. */
static double polynomial(Element e, int seed, const double *x, int by) {
  const int across = e.cell == SUMAC_CELL_BOX ? 1 : e.cell == SUMAC_CELL_PRISM ? 2 : e.dim;
  double product = 1;
  for (int first = 0, end = across; first < e.dim; first = end++) {
    double sum = 0.9, rate = 0;
    for (int d = first; d < end; d++) sum += 0.1 * sin(seed + d + 1) * x[d];
    if (by >= first && by < end) rate = 0.1 * sin(seed + by + 1);
    product *= rate != 0 ? rate * e.degree * pow(sum, e.degree - 1) : pow(sum, e.degree);
  }
  return product;
}

typedef struct {
  const char *name;
  Element element;
  int space_dim, components;
  SumacEvaluation evaluation;
} Case;

static void reproduces_polynomials_and_has_an_adjoint(const void *data) {
  const Case *test = data;
  const Element e = test->element;
  const int nodes = element_count_nodes(e), each = test->evaluation == SUMAC_GRADIENT ? e.dim : 1, n = test->components;
  Mesh mesh = mesh_create((Element){e.cell, e.dim, 1}, test->space_dim, COUNT(counts));
  const Cloud cloud = cloud_create(&mesh, counts);
  const SumacSize length = (SumacSize)mesh.num_cells * n * nodes, size = (SumacSize)cloud.num_slots * n * each;
  double *u = zeros(length), *wanted = zeros(size), *v = randoms(size), *padded = to_host(size, poisoned(size));
  for (int k = 0; k < length; k++) {
    double place[3];
    element_node(e, k % nodes, place);
    u[k] = polynomial(e, k / nodes, place, -1);
  }
  EACH_POINT (cell, slot, &cloud) {
    for (int k = 0; k < n * each; k++) {
      wanted[slot * n * each + k] = polynomial(e, (int)cell * n + k / each, cloud.places + slot * e.dim,
                                               test->evaluation == SUMAC_GRADIENT ? k % each : -1);
      padded[slot * n * each + k] = v[slot * n * each + k];
    }
  }

  SumacPoints points = cloud_points(&cloud, &mesh);
  SumacBasis basis = element_basis(e, true);
  double *at_slots = poisoned(size), *at_nodes = poisoned(length);
  OK(SumacBasisApplyAtPoints(basis, points, test->evaluation, SUMAC_OVERWRITE, n, to_device(length, u), at_slots));
  CLOSE(size, to_host(size, at_slots), wanted);
  for (SumacMode mode = SUMAC_OVERWRITE; mode <= SUMAC_ADD; mode++)
    OK(SumacBasisApplyTransposeAtPoints(basis, points, test->evaluation, mode, n, to_device(size, padded), at_nodes));
  u = randoms(length);
  OK(SumacBasisApplyAtPoints(basis, points, test->evaluation, SUMAC_OVERWRITE, n, to_device(length, u), at_slots));
  NEAR(dot(length, u, to_host(length, at_nodes)), 2 * dot(size, v, to_host(size, at_slots)));
  SumacBasisDestroy(&basis);
  SumacPointsDestroy(&points);
  SumacGeometryDestroy(&mesh.geometry);
}

/* Places just outside the reference cell are mapped too, and must not be taken for inside. */
static void expect_inverse(Element map, int space_dim) {
  enum { PLACES = 50, CELL = 2 };
  Mesh mesh = mesh_create(map, space_dim, CELL + 1);
  const SumacSize dim = map.dim;
  double *places = zeros(PLACES * dim), *found = zeros(PLACES * dim), *positions = zeros((SumacSize)PLACES * space_dim);
  bool inside[PLACES];
  for (int outside = 0; outside < 2; outside++) {
    for (SumacSize p = 0; p < PLACES; p++) {
      element_random_place(map, places + p * dim);
      if (p < element_count_nodes(map)) element_node(map, (int)p, places + p * dim);
      if (outside) places[p * dim + p % dim] = p % 2 ? -1.00001 : 1.2;
      mesh_map(&mesh, CELL, places + p * dim, -1, positions + p * space_dim);
    }
    if (outside) positions[0] = NAN;
    OK(SumacGeometryLocate(mesh.geometry, CELL, PLACES, positions, found, inside));
    for (int p = 0; p < PLACES; p++) EXPECT(inside[p] == !outside);
    if (!outside) CLOSE(PLACES * dim, found, places);
  }
  SumacGeometryDestroy(&mesh.geometry);
}

static void locating_inverts_distorted_and_curved_cells(void) {
  for (int degree = 1; degree <= 4; degree++) {
    for (int dim = 1; dim <= 3; dim++) expect_inverse((Element){SUMAC_CELL_BOX, dim, degree}, dim);
    for (int dim = 2; dim <= 3; dim++) expect_inverse((Element){SUMAC_CELL_SIMPLEX, dim, degree}, dim);
    expect_inverse((Element){SUMAC_CELL_PRISM, 3, degree}, 3);
    expect_inverse((Element){SUMAC_CELL_BOX, 1, degree}, 3);
    expect_inverse((Element){SUMAC_CELL_SIMPLEX, 2, degree}, 3);
  }
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"basis_on_segments_of_degree_16", {SUMAC_CELL_BOX, 1, 16}, 1, 2, SUMAC_VALUE},
      {"basis_on_embedded_quadrilaterals", {SUMAC_CELL_BOX, 2, 3}, 3, 2, SUMAC_GRADIENT},
      {"basis_on_hexahedra_of_degree_7", {SUMAC_CELL_BOX, 3, 7}, 3, 1, SUMAC_GRADIENT},
      {"basis_on_triangles", {SUMAC_CELL_SIMPLEX, 2, 4}, 2, 3, SUMAC_GRADIENT},
      {"basis_on_tetrahedra_of_degree_6", {SUMAC_CELL_SIMPLEX, 3, 6}, 3, 1, SUMAC_VALUE},
      {"basis_on_prisms", {SUMAC_CELL_PRISM, 3, 2}, 3, 1, SUMAC_GRADIENT},
  };
  harness_start(argc, argv);
  RUN(restriction_sums_shared_points_and_no_padding);
  RUN(locating_inverts_distorted_and_curved_cells);
  for (int i = 0; i < COUNT(cases); i++) run_case(cases[i].name, reproduces_polynomials_and_has_an_adjoint, &cases[i]);
  /* Its work arrays do not fit in a GPU's shared memory. */
  const Case large = {"basis_with_15_components", {SUMAC_CELL_BOX, 3, 9}, 3, 15, SUMAC_VALUE};
  if (backend != SUMAC_BACKEND_CPU) run_case(large.name, reproduces_polynomials_and_has_an_adjoint, &large);
  return harness_finish();
}
