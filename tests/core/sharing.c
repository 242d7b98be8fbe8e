/* What terms and operators share through their restrictions and geometries, seen by the device's uploads and arrays.
 * Values are checked on the unit square, where u = 2x - 3y has the integrals below. */
#include "operator/operator.h"

#include "box.h"

static const double of_u_squared = 4.0 / 3, of_gradient_squared = 13, of_u_squared_at_x_0 = 3;

static struct {
  const SumacRuntime *real;
  SumacRuntime watching;
  SumacSize uploaded;
  int arrays;
  int countdown; /* The allocation or copy that brings it to 0 fails. */
} watch;

static bool strikes(void) { return watch.countdown > 0 && --watch.countdown == 0; }

void *__real_sumac_host_allocate(SumacDevice owner, SumacSize count, size_t size);
void *__wrap_sumac_host_allocate(SumacDevice owner, SumacSize count, size_t size);
void *__wrap_sumac_host_allocate(SumacDevice owner, SumacSize count, size_t size) {
  return strikes() ? NULL : __real_sumac_host_allocate(owner, count, size);
}

static SumacStatus watch_allocate(SumacDevice owner, size_t bytes, void **memory) {
  if (strikes()) return SUMAC_ERROR_MEMORY;
  watch.arrays++;
  return watch.real->allocate(owner, bytes, memory);
}

static void watch_free(SumacDevice owner, void *memory) {
  watch.arrays--;
  watch.real->free(owner, memory);
}

static SumacStatus watch_copy(SumacDevice owner, SumacDirection direction, size_t bytes, const void *from, void *to) {
  if (strikes()) return SUMAC_ERROR_MEMORY;
  if (direction == SUMAC_HOST_TO_DEVICE) watch.uploaded += (SumacSize)bytes;
  return watch.real->copy(owner, direction, bytes, from, to);
}

static void watch_device(void) {
  watch.real = device->runtime;
  watch.watching = *watch.real;
  watch.watching.allocate = watch_allocate;
  watch.watching.free = watch_free;
  watch.watching.copy = watch_copy;
  device->runtime = &watch.watching;
}

static SumacSize uploads_of_set_up(SumacOperator op, SumacAction action) {
  watch.uploaded = 0;
  OK(SumacOperatorSetUp(op, action));
  return watch.uploaded;
}

/* All that a part keeps for itself on the CPU: one byte for each batch. */
static SumacSize own_uploads(const Space *space) {
  return backend == SUMAC_BACKEND_CPU ? sumac_divide_up(space->box.num_cells, sumac_device_target(device)->lanes) : 0;
}

static SumacSize bytes_of(SumacOperator op) {
  SumacSize bytes;
  OK(SumacOperatorGetCost(op, NULL, &bytes));
  return bytes;
}

/* The entries are numbered against the cells, so that ghosts, which come last, change the order of the cells. */
static Space reversed_space(Box box, int degree, int num_points) {
  Space space = space_create(box, degree, num_points, 1);
  const int nodes = power(degree + 1, 2);
  for (int i = 0; i < box.num_cells * nodes; i++) space.offsets[i] = (SumacIndex)space.length - 1 - space.offsets[i];
  SumacRestrictionDestroy(&space.restriction);
  OK(SumacRestrictionCreate(device, box.num_cells, nodes, 1, 0, space.length, space.offsets, &space.restriction));
  return space;
}

static double *linear_field(const Space *space) {
  double *u = zeros(space->length);
  for (SumacSize i = 0; i < space->length; i++)
    u[space->length - 1 - i] = 2 * space->positions[2 * i] - 3 * space->positions[2 * i + 1];
  return u;
}

typedef enum { MASS = 1, DIFFUSION = 2, WALL = 4 } Terms;

static void add_term(SumacOperator op, const Space *space, Terms which) {
  const SumacEvaluation evaluation = which == DIFFUSION ? SUMAC_GRADIENT : SUMAC_VALUE;
  const int side = space->box.cells_a_side;
  SumacQFunction qfunction = from_gallery(which == DIFFUSION ? "diffusion" : "mass");
  SumacTerm term = space_term(space, qfunction, SUMAC_LINEAR, evaluation, evaluation);
  SumacIndex *cells = host_array(side, sizeof *cells);
  for (int i = 0; i < side; i++) cells[i] = i * side;
  if (which == WALL) OK(SumacTermSetFaces(term, side, cells, host_array(side, sizeof(int))));
  OK(SumacOperatorAddTerm(op, term));
  SumacTermDestroy(&term);
  SumacQFunctionDestroy(&qfunction);
}

static SumacOperator operator_with(const Space *space, unsigned terms, SumacSize ghosts) {
  SumacOperator op;
  OK(SumacOperatorCreate(device, space->length, space->length, &op));
  OK(SumacOperatorSetGhosts(op, ghosts, ghosts));
  for (Terms which = MASS; which <= WALL; which *= 2)
    if (terms & which) add_term(op, space, which);
  return op;
}

/* The ghosts of x are NaN except in their own phase. */
static void run_phase(SumacOperator op, SumacAction action, SumacPhase phase, SumacMode mode, const double *x,
                      double *y) {
  const SumacExtent extent = op->extents[SUMAC_X];
  const double *ghosts = phase == SUMAC_PHASE_GHOSTS ? x + extent.owned : poisoned(extent.length - extent.owned);
  OK(SumacOperatorApplyPhase(op, action, phase, mode, x, ghosts, y, y + extent.owned));
}

static double *run_action(SumacOperator op, SumacAction action, SumacMode mode, const double *x) {
  const SumacSize n = op->extents[SUMAC_X].length;
  double *in = to_device(n, x), *out = mode == SUMAC_ADD ? to_device(n, x) : poisoned(n);
  for (SumacPhase phase = 0; phase <= SUMAC_PHASE_AFTER_GHOSTS; phase++) run_phase(op, action, phase, mode, in, out);
  return to_host(n, out);
}

static void expect_energy(SumacOperator op, const Space *space, double wanted) {
  const double *u = linear_field(space), got = dot(space->length, u, run_action(op, SUMAC_PRODUCT, SUMAC_OVERWRITE, u));
  expect_close(__FILE__, __LINE__, 1, &got, &wanted, 1e-10);
}

static void a_second_operator_builds_nothing_and_outlives_the_first(void) {
  watch_device();
  for (int survivor = 0; survivor < 2; survivor++) {
    Space space = reversed_space(box_create(2, 9, STRAIGHT, 1), 2, 4);
    SumacOperator ops[2] = {operator_with(&space, DIFFUSION, 30), operator_with(&space, MASS, 30)};
    EXPECT(uploads_of_set_up(ops[0], SUMAC_PRODUCT) >
           81 * (9 * (SumacSize)sizeof(SumacIndex) + 6 * (SumacSize)sizeof(double)));
    const SumacSize alone = bytes_of(ops[0]);
    EXPECT(uploads_of_set_up(ops[1], SUMAC_PRODUCT) == own_uploads(&space));
    EXPECT(uploads_of_set_up(ops[1], SUMAC_TRANSPOSE) == 0);
    space_destroy(&space);
    expect_energy(ops[0], &space, of_gradient_squared);
    expect_energy(ops[1], &space, of_u_squared);
    EXPECT(bytes_of(ops[0]) == alone);

    const double *x = randoms(space.length), *before = run_action(ops[survivor], SUMAC_PRODUCT, SUMAC_OVERWRITE, x);
    SumacOperatorDestroy(&ops[!survivor]);
    EXPECT_RESULT(same_bits(space.length, run_action(ops[survivor], SUMAC_PRODUCT, SUMAC_OVERWRITE, x), before));
    SumacOperatorDestroy(&ops[survivor]);
  }
}

static void two_terms_share_offsets_and_factors_and_add_up(void) {
  watch_device();
  Space space = reversed_space(box_create(2, 9, STRAIGHT, 1), 2, 4);
  const SumacSize n = space.length, ghosts = 30;
  SumacOperator mass = operator_with(&space, MASS, ghosts), diffusion = operator_with(&space, DIFFUSION, ghosts);
  SumacOperator both = operator_with(&space, MASS | DIFFUSION, ghosts);
  OK(SumacOperatorSetUp(diffusion, SUMAC_PRODUCT));
  watch.uploaded = 0;
  EXPECT(bytes_of(both) == bytes_of(mass) + own_uploads(&space)); /* Neither has planned its sum yet. */
  EXPECT(watch.uploaded == 3 * own_uploads(&space));
  SumacOperator again = operator_with(&space, MASS | DIFFUSION, ghosts);
  OK(SumacOperatorSetUp(again, SUMAC_PRODUCT));
  EXPECT(uploads_of_set_up(both, SUMAC_PRODUCT) == 0);
  SumacOperatorDestroy(&again);
  expect_energy(both, &space, of_u_squared + of_gradient_squared);
  for (SumacAction action = SUMAC_PRODUCT; action <= SUMAC_DIAGONAL; action++) {
    for (SumacMode mode = SUMAC_OVERWRITE; mode <= SUMAC_ADD; mode++) {
      const double *x = randoms(n), *first = run_action(mass, action, SUMAC_OVERWRITE, x);
      double *wanted = run_action(diffusion, action, mode, x);
      for (SumacSize i = 0; i < n; i++) wanted[i] += first[i];
      CLOSE(n, run_action(both, action, mode, x), wanted);
    }
  }
  SumacOperatorDestroy(&mass);
  SumacOperatorDestroy(&diffusion);
  SumacOperatorDestroy(&both);
  space_destroy(&space);
}

static void operators_may_take_turns_phase_by_phase(void) {
  Space space = reversed_space(box_create(2, 9, STRAIGHT, 1), 2, 4);
  const SumacSize n = space.length;
  const double *u = linear_field(&space), *x = to_device(n, u);
  SumacOperator ops[2] = {operator_with(&space, MASS, 30), operator_with(&space, DIFFUSION, 30)};
  double *y[2] = {poisoned(n), poisoned(n)};
  for (SumacPhase phase = 0; phase <= SUMAC_PHASE_AFTER_GHOSTS; phase++)
    for (int k = 0; k < 2; k++) run_phase(ops[k], SUMAC_PRODUCT, phase, SUMAC_OVERWRITE, x, y[k]);
  for (int k = 0; k < 2; k++) {
    NEAR(dot(n, u, to_host(n, y[k])), k == 0 ? of_u_squared : of_gradient_squared);
    SumacOperatorDestroy(&ops[k]);
  }
  space_destroy(&space);
}

/* The fine level has ghosts in two rows of cells, and the coarse one in a few cells of the first. */
static void levels_with_other_ghosts_share_the_factors(void) {
  const Box box = box_create(2, 9, STRAIGHT, 1);
  for (int coarse_first = 0; coarse_first < 2; coarse_first++) {
    Space fine = reversed_space(box, 2, 4), coarse = reversed_space(box, 1, 4);
    SumacGeometryDestroy(&coarse.geometry);
    coarse.geometry = sumac_geometry_retain(fine.geometry);
    SumacOperator ops[3] = {operator_with(&coarse, DIFFUSION, 3), operator_with(&fine, DIFFUSION, 3 * 19),
                            operator_with(&coarse, DIFFUSION, 3)};
    for (int k = !coarse_first; k < 3; k++) OK(SumacOperatorSetUp(ops[k], SUMAC_PRODUCT));
    for (int k = 0; k < 3; k++) expect_energy(ops[k], k == 1 ? &fine : &coarse, of_gradient_squared);
    EXPECT(ops[2]->parts->factors == ops[1]->parts->factors);
    EXPECT((ops[0]->parts->factors == ops[1]->parts->factors) == !coarse_first);
    for (int k = 0; k < 3; k++) SumacOperatorDestroy(&ops[k]);
    space_destroy(&fine);
    space_destroy(&coarse);
  }
}

/* Stored factors are values at the points, and a term with no derivative has only the determinants. */
static void stored_factors_follow_the_term_and_its_points(void) {
  const Rule nodes = chebyshev_nodes(4), other_points = lopsided(gauss_rule(6));
  Space space = reversed_space(box_create(2, 4, CURVED_INSIDE, 3), 3, 6), apart = reversed_space(space.box, 3, 6);
  const double *x = randoms(space.length);
  SumacOperator mass = operator_with(&space, MASS, 0), diffusion = operator_with(&space, DIFFUSION, 0);
  SumacOperator again = operator_with(&space, DIFFUSION, 0);
  expect_energy(mass, &space, of_u_squared);
  expect_energy(diffusion, &space, of_gradient_squared);
  expect_energy(again, &space, of_gradient_squared);
  EXPECT(again->parts->factors == diffusion->parts->factors && mass->parts->factors != diffusion->parts->factors);

  SumacOperator at_others[2];
  for (int k = 0; k < 2; k++) {
    Space *own = k == 0 ? &space : &apart;
    SumacBasisDestroy(&own->basis);
    own->basis = make_basis(2, &nodes, &other_points);
    at_others[k] = operator_with(own, MASS, 0);
  }
  EXPECT_RESULT(same_bits(space.length, run_action(at_others[0], SUMAC_PRODUCT, SUMAC_OVERWRITE, x),
                          run_action(at_others[1], SUMAC_PRODUCT, SUMAC_OVERWRITE, x)));
  for (int k = 0; k < 2; k++) SumacOperatorDestroy(&at_others[k]);
  SumacOperatorDestroy(&mass);
  SumacOperatorDestroy(&diffusion);
  SumacOperatorDestroy(&again);
  space_destroy(&space);
  space_destroy(&apart);
}

static void expect_offsets(const Space *space, SumacSize count) {
  double *local = randoms(space->length), *wanted = zeros(count), *got = poisoned(count);
  for (SumacSize i = 0; i < count; i++) wanted[i] = space->offsets[i] < 0 ? 0 : local[space->offsets[i]];
  OK(SumacRestrictionApply(space->restriction, to_device(space->length, local), got));
  CLOSE(count, to_host(count, got), wanted);
}

/* The cells are of two kinds, some take ghosts, and the first is absent. In 3D a kernel takes nodes in another order.
 */
static void packed_offsets_replace_those_on_the_host(void) {
  for (int dim = 2; dim <= 3; dim++) {
    Space space = space_create(box_create(dim, dim == 2 ? 40 : 3, CURVED_INSIDE, 2), 1, 3, 2);
    const int cells = space.box.num_cells, nodes = power(2, dim), count = cells * 2 * nodes;
    SumacIndex *domain = host_array(cells, sizeof *domain);
    for (int i = 0; i < cells; i++) domain[i] = cells - 1 - i;
    for (int i = 0; i < count; i++)
      if (i < 2 * nodes || space.offsets[i] % 7 == 3) space.offsets[i] = SUMAC_NO_OFFSET;
    SumacRestrictionDestroy(&space.restriction);
    OK(SumacRestrictionCreateByComponent(device, cells, nodes, 2, space.length, space.offsets, &space.restriction));
    SumacQFunction mass = from_gallery("mass");
    for (int left_out = 2; left_out > 0; left_out--) {
      SumacTerm term = space_term(&space, mass, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE);
      OK(SumacTermSetCells(term, cells - left_out, domain));
      SumacOperator op = operator_of(term, space.length, space.length);
      OK(SumacOperatorSetGhosts(op, 9, 9));
      EXPECT(bytes_of(op) > 0 && (dim == 3 || op->parts->next));
      SumacOperatorDestroy(&op);
      EXPECT(!space.restriction->offsets == (left_out == 1));
    }
    expect_offsets(&space, count);
    SumacQFunctionDestroy(&mass);
    space_destroy(&space);
  }
}

static void a_later_term_or_geometry_gets_the_offsets_back(void) {
  Space space = reversed_space(box_create(2, 9, STRAIGHT, 1), 2, 4);
  SumacOperator mass = operator_with(&space, MASS, 0), wall = operator_with(&space, WALL, 0);
  expect_energy(mass, &space, of_u_squared);
  expect_energy(wall, &space, of_u_squared_at_x_0);
  EXPECT(!space.restriction->offsets);
  SumacOperatorDestroy(&mass);
  SumacOperatorDestroy(&wall);
  space_destroy(&space);

  space = space_create(space.box, 2, 4, 2);
  double *ones = zeros(space.length);
  for (SumacSize i = 0; i < space.length; i++) ones[i] = 1;
  for (int round = 0; round < 2; round++) {
    mass = operator_with(&space, MASS, 0);
    NEAR(dot(space.length, ones, run_action(mass, SUMAC_PRODUCT, SUMAC_OVERWRITE, ones)), 2);
    EXPECT(!space.restriction->offsets == (round == 0));
    SumacOperatorDestroy(&mass);
    SumacGeometryDestroy(&space.geometry);
    OK(SumacGeometryCreate(space.restriction, space.basis, space.positions, &space.geometry));
  }
  space_destroy(&space);
}

/* Each allocation and copy of the second operator's set-up fails in turn. The first has packed the offsets. */
static void a_failed_set_up_harms_no_operator_and_leaves_nothing(void) {
  const Box box = box_create(2, 4, STRAIGHT, 1);
  Space model = reversed_space(box, 2, 4);
  SumacOperator compiled = operator_with(&model, MASS | DIFFUSION | WALL, 0); /* It keeps the kernels loaded. */
  int occasion = 0;
  watch_device();
  OK(SumacOperatorSetUp(compiled, SUMAC_PRODUCT));
  for (bool failed = true; failed;) {
    int held = watch.arrays;
    Space space = reversed_space(box, 2, 4);
    SumacOperator first = operator_with(&space, MASS, 0), second = operator_with(&space, MASS | DIFFUSION | WALL, 10);
    OK(SumacOperatorSetUp(first, SUMAC_PRODUCT));
    watch.countdown = ++occasion;
    const SumacStatus status = SumacOperatorSetUp(second, SUMAC_PRODUCT);
    failed = watch.countdown == 0;
    watch.countdown = 0;
    EXPECT(status == SUMAC_SUCCESS || (failed && status == SUMAC_ERROR_MEMORY));
    OK(SumacOperatorSetUp(second, SUMAC_PRODUCT));

    held -= watch.arrays; /* The harness frees its arrays later. */
    expect_energy(first, &space, of_u_squared);
    expect_energy(second, &space, of_u_squared + of_gradient_squared + of_u_squared_at_x_0);
    held += watch.arrays;
    SumacOperatorDestroy(&first);
    SumacOperatorDestroy(&second);
    space_destroy(&space);
    EXPECT(watch.arrays == held);
  }
  EXPECT(occasion > 40);
  SumacOperatorDestroy(&compiled);
  space_destroy(&model);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(a_second_operator_builds_nothing_and_outlives_the_first);
  RUN(two_terms_share_offsets_and_factors_and_add_up);
  RUN(operators_may_take_turns_phase_by_phase);
  RUN(levels_with_other_ghosts_share_the_factors);
  RUN(stored_factors_follow_the_term_and_its_points);
  RUN(packed_offsets_replace_those_on_the_host);
  RUN(a_later_term_or_geometry_gets_the_offsets_back);
  RUN(a_failed_set_up_harms_no_operator_and_leaves_nothing);
  return harness_finish();
}
