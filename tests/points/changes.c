/* Points that move, come and go, and crowd into one cell. */
#include "cloud.h"

/* A throng gives its nodes so many contributions that a GPU folds them, twice for the deposit. */
enum { CELLS = 200, CROWD = 10000, THRONG = 70001, CAPACITY = THRONG + CELLS };

typedef struct {
  Mesh mesh;
  Field field;
  SumacPoints points;
  SumacRestriction values;
  SumacOperator mass, deposit;
} Problem;

static Problem problem_create(void) {
  Problem p = {.mesh = mesh_create((Element){SUMAC_CELL_BOX, 3, 1}, 3, CELLS)};
  p.field = field_create(&p.mesh, 3, 1);
  OK(SumacPointsCreate(p.mesh.geometry, &p.points));
  OK(SumacRestrictionCreateAtPoints(p.points, CAPACITY, 1, true, &p.values));
  p.mass = mass_at(p.points, &p.field, NULL, 0);
  p.deposit = mass_at(p.points, &p.field, p.values, CAPACITY);
  return p;
}

static void problem_destroy(Problem *p) {
  SumacOperatorDestroy(&p->mass);
  SumacOperatorDestroy(&p->deposit);
  SumacRestrictionDestroy(&p->values);
  SumacPointsDestroy(&p->points);
  field_destroy(&p->field);
  SumacGeometryDestroy(&p->mesh.geometry);
}

/* Every cell has `each` points, but one in the middle. */
static Cloud set_points(const Problem *p, int each, int in_the_middle) {
  int counts[CELLS];
  for (int cell = 0; cell < CELLS; cell++) counts[cell] = cell == CELLS / 2 ? in_the_middle : each;
  const Cloud cloud = cloud_create(&p->mesh, counts);
  OK(cloud_set(&cloud, p->points));
  return cloud;
}

/* Entries that belong to no point hold NaN. */
static void expect_plain_sums(const Problem *p, const Cloud *cloud) {
  const SumacSize length = p->field.length;
  const Rule line = chebyshev_nodes(4);
  double *u = randoms(length), *values = randoms(CAPACITY), *product = zeros(length), *deposit = zeros(length);
  double total = 0, deposited = 0;
  for (int i = 0; i < CAPACITY; i++) values[i] = i < cloud->num_points ? 2 + values[i] : NAN;
  EACH_POINT (cell, slot, cloud) {
    const SumacIndex *offsets = p->field.offsets + 64 * cell;
    double functions[64], at_point = 0;
    for (int n = 0; n < 64; n++) {
      functions[n] = tensor_function(3, &line, n, cloud->places + 3 * slot, -1);
      at_point += functions[n] * u[offsets[n]];
    }
    for (int n = 0; n < 64; n++) {
      product[offsets[n]] += cloud->weights[slot] * functions[n] * at_point;
      deposit[offsets[n]] += cloud->weights[slot] * functions[n] * values[cloud->numbers[slot]];
    }
    total += cloud->weights[slot] * values[cloud->numbers[slot]];
  }
  CLOSE(length, apply(p->mass, length, u, length), product);
  const double *first = apply(p->deposit, CAPACITY, values, length);
  CLOSE(length, first, deposit);
  for (SumacSize i = 0; i < length; i++) deposited += first[i];
  NEAR(deposited, total);
  for (int run = 0; run < 5; run++)
    EXPECT_RESULT(same_bits(length, apply(p->deposit, CAPACITY, values, length), first));
}

static void expect_zeros(const Problem *p) {
  const SumacSize length = p->field.length;
  EXPECT_RESULT(same_bits(length, apply(p->mass, length, randoms(length), length), zeros(length)));
  EXPECT_RESULT(same_bits(length, apply(p->deposit, CAPACITY, randoms(CAPACITY), length), zeros(length)));
}

static void operators_follow_the_points_and_compile_nothing(void) {
  static const int counts[][2] = {
      {1, CROWD}, {7, 0}, {7, 0}, {1, THRONG}, {0, 1}}; /* The third only moves the points. */
  Problem p = problem_create();
  expect_zeros(&p);
  const SumacSize compiled = kernel_bytes();
  for (int i = 0; i < COUNT(counts); i++) {
    const Cloud cloud = set_points(&p, counts[i][0], counts[i][1]);
    expect_plain_sums(&p, &cloud);
    EXPECT(SumacRestrictionGetElementLength(p.values) == cloud.num_slots);
  }
  set_points(&p, 0, 0);
  expect_zeros(&p);
  EXPECT(kernel_bytes() == compiled);
  problem_destroy(&p);
}

static void cost_follows_the_points_and_not_the_largest_count(void) {
  enum { EACH = (CROWD + CELLS) / CELLS };
  Problem p = problem_create();
  SumacSize bytes[2][2];
  double flops[2][2];
  for (int uneven = 0; uneven < 2; uneven++) {
    set_points(&p, uneven ? 1 : EACH, uneven ? CROWD + 1 : EACH);
    for (int i = 0; i < 2; i++) {
      OK(SumacOperatorSetUp(i == 0 ? p.mass : p.deposit, SUMAC_PRODUCT));
      OK(SumacOperatorGetCost(i == 0 ? p.mass : p.deposit, &flops[uneven][i], &bytes[uneven][i]));
    }
  }
  for (int i = 0; i < 2; i++) EXPECT(bytes[1][i] < 2 * bytes[0][i] && flops[1][i] == flops[0][i] && flops[0][i] > 0);
  problem_destroy(&p);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(operators_follow_the_points_and_compile_nothing);
  RUN(cost_follows_the_points_and_not_the_largest_count);
  return harness_finish();
}
