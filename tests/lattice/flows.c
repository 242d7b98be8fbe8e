/* The gallery against closed forms. */
#include "fixture.h"

static void run_steps(Fixture *fixture, int steps, SumacLatticeKernel kernel, SumacLatticeCells cells) {
  for (int step = 0; step < steps; step++) {
    OK(SumacLatticeStream(fixture->lattice));
    OK(SumacLatticeKernelApply(kernel, cells, 0, NULL));
  }
}

static double total(int length, const double *values) {
  long double sum = 0;
  for (int k = 0; k < length; k++) sum += values[k];
  return (double)sum;
}

/* In a box with walls, one periodic axis and cells that bounce back. */
static void mass_is_conserved(const void *data) {
  Fixture fixture = open_fixture(*(const SumacLatticeDescription *)data);
  const bool is_float = fixture.box->type == SUMAC_LATTICE_FLOAT;
  int *solid = host_array(fixture.count, sizeof *solid);
  for (int cell = 0; cell < fixture.count; cell += 11) solid[cell] = 1;
  SumacLatticeKernel kernel = is_float ? gallery_kernel(&fixture, "bgk", 1, &(double){0.55})
                                       : gallery_kernel(&fixture, "forced_trt", 5, (double[]){0.6, 0.25, 1e-4, 0, 0});
  const double *start = stir(&fixture);
  run_steps(&fixture, 1001, kernel, cells_of_kind(&fixture, solid, 0));
  OK(SumacLatticeStream(fixture.lattice));
  const double *end = populations(&fixture), change = total(fixture.length, end) / total(fixture.length, start) - 1;
  printf("change of mass %.1e\n", change);
  EXPECT(!same_bits(fixture.length, start, end) && fabs(change) < (is_float ? 2e-6 : 1e-14));
  close_fixture(&fixture);
}

static void expect_second_order(double coarse, double fine) {
  const double order = log2(coarse / fine);
  printf("errors %.3e and %.3e, order %.2f\n", coarse, fine, order);
  EXPECT(order > 1.9 && order < 2.1);
}

typedef struct {
  const char *set, *collision;
  int axes[2]; /* Of the flow's plane. */
} Plane;

static SumacLatticeDescription box_of(const Plane *plane, int length, int height) {
  SumacLatticeDescription box = {{plane->set}, {1, 1, 1}, {true, true, true}};
  box.size[plane->axes[0]] = length;
  box.size[plane->axes[1]] = height;
  return box;
}

/* With a fixed τ, the speed falls with the cell's width and the number of steps rises with its inverse square. */
static double taylor_green_error(const Plane *plane, int n) {
  const double tau = 0.8, speed = 0.64 / n, k = 2 * M_PI / n;
  const int steps = n * n / 8, a = plane->axes[0], b = plane->axes[1];
  Fixture fixture = open_fixture(box_of(plane, n, n));
  const int count = fixture.count, dim = fixture.box->set.dim;
  double *flow = zeros(4 * count);
  for (int cell = 0, x[3]; cell < count; cell++) {
    plain_locate(fixture.box, cell, x);
    flow[cell] = 1 - 0.75 * speed * speed * (cos(2 * k * x[a]) + cos(2 * k * x[b]));
    flow[(1 + a) * count + cell] = -speed * cos(k * x[a]) * sin(k * x[b]);
    flow[(1 + b) * count + cell] = speed * sin(k * x[a]) * cos(k * x[b]);
  }
  set_flow(&fixture, flow);
  CLOSE((1 + dim) * count, get_flow(&fixture, NULL), flow);
  const int num_parameters = strcmp(plane->collision, "trt") == 0 ? 2 : 1;
  run_steps(&fixture, steps, gallery_kernel(&fixture, plane->collision, num_parameters, (double[]){tau, 0.25}), NULL);

  const double decay = exp(-2 * (tau - 0.5) / 3 * k * k * steps), *u = flow + count;
  double *error = get_flow(&fixture, NULL) + count;
  for (int i = 0; i < dim * count; i++) error[i] = error[i] / decay - u[i];
  close_fixture(&fixture);
  return sqrt(dot(dim * count, error, error) / dot(dim * count, u, u));
}

static void taylor_green_decays_at_second_order(const void *plane) {
  expect_second_order(taylor_green_error(plane, 16), taylor_green_error(plane, 32));
}

/* The largest error, relative to the peak, between the box's own walls. */
static double poiseuille_error(const Plane *plane, int height, double tau, double magic) {
  SumacLatticeDescription box = box_of(plane, 2, height);
  box.periodic[plane->axes[1]] = false;
  Fixture fixture = open_fixture(box);
  const double viscosity = (tau - 0.5) / 3, peak = 0.1 / height;
  double parameters[5] = {tau, magic}, *force = parameters + (magic > 0 ? 2 : 1), error = 0;
  force[plane->axes[0]] = 8 * viscosity * peak / height / height;
  SumacLatticeKernel kernel = gallery_kernel(&fixture, plane->collision, magic > 0 ? 5 : 4, parameters);
  run_steps(&fixture, (int)(3 * height * height / viscosity), kernel, NULL);
  const double *u = get_flow(&fixture, force) + (1 + plane->axes[0]) * fixture.count;
  for (int cell = 0, x[3]; cell < fixture.count; cell++) {
    plain_locate(fixture.box, cell, x);
    const double y = (x[plane->axes[1]] + 0.5) / height, miss = fabs(u[cell] / peak - 4 * y * (1 - y));
    if (!(miss <= error)) error = miss;
  }
  close_fixture(&fixture);
  return error;
}

static void poiseuille_converges_at_second_order(const void *plane) {
  expect_second_order(poiseuille_error(plane, 8, 1.2, 0), poiseuille_error(plane, 16, 1.2, 0));
}

static void poiseuille_is_exact_with_the_magic_number(void) {
  const Plane plane = {"D2Q9", "forced_trt", {1, 0}};
  EXPECT(poiseuille_error(&plane, 7, 1.7, 3.0 / 16) < 1e-10);
  EXPECT(poiseuille_error(&plane, 7, 1.7, 1.0 / 4) > 1e-3);
}

/* From rest, a uniform force has given the fluid n F by the end of step n, and the velocity is that of the step's
 * middle. */
static void forced_velocity_is_the_same_before_and_after_a_collision(void) {
  const double parameters[] = {0.8, 1e-3, -2e-3, 0}, *force = parameters + 1, wanted[] = {1, 2.5e-3, -5e-3};
  Fixture fixture = open_fixture((SumacLatticeDescription){{"D2Q9"}, {1, 1}, {true, true}});
  SumacLatticeKernel kernel = gallery_kernel(&fixture, "forced_bgk", 4, parameters);
  run_steps(&fixture, 2, kernel, NULL);
  OK(SumacLatticeStream(fixture.lattice));
  CLOSE(3, get_flow(&fixture, force), wanted);
  OK(SumacLatticeKernelApply(kernel, NULL, 0, NULL));
  CLOSE(3, get_flow(&fixture, force), wanted);
  close_fixture(&fixture);
}

/* The walls are half way between their cells and the fluid's. The one at rest feels the stress ν U / H. */
static void couette_flow_is_linear_and_drags_its_wall(void) {
  enum { LENGTH = 3, HEIGHT = 6, COUNT = LENGTH * (HEIGHT + 2) };
  const double tau = 0.9, speed = 0.02;
  Fixture fixture = open_fixture((SumacLatticeDescription){{"D2Q9"}, {LENGTH, HEIGHT + 2}, {true, false}});
  int kinds[COUNT];
  for (int cell = 0; cell < COUNT; cell++) kinds[cell] = cell < LENGTH ? 1 : cell >= COUNT - LENGTH ? 2 : 0;
  SumacLatticeKernel kernels[] = {gallery_kernel(&fixture, "bgk", 1, &tau),
                                  gallery_kernel(&fixture, "bounce_back", 0, NULL),
                                  gallery_kernel(&fixture, "moving_wall", 3, (double[]){speed, 0, 0})};
  for (int kind = 0; kind < 3; kind++) cells_of_kind(&fixture, kinds, kind);
  for (int step = 0; step < 2000; step++) {
    OK(SumacLatticeStream(fixture.lattice));
    for (int kind = 0; kind < 3; kind++) OK(SumacLatticeKernelApply(kernels[kind], fixture.sets[kind], 0, NULL));
  }
  const double *u = get_flow(&fixture, NULL) + COUNT;
  for (int y = 1; y <= HEIGHT; y++) EXPECT(fabs(u[y * LENGTH] - speed * (y - 0.5) / HEIGHT) < 1e-12);
  const SumacLatticeArray force = {SUMAC_LATTICE_SUM, 2, poisoned(2)};
  OK(SumacLatticeKernelApply(own_kernel(&fixture, SUMAC_LATTICE_FUNCTOR, "drag"), fixture.sets[1], 1, &force));
  EXPECT(fabs(to_host(2, force.values)[0] / LENGTH - (tau - 0.5) / 3 * speed / HEIGHT) < 1e-12);
  close_fixture(&fixture);
}

/* Five velocities on a line, with a sound speed of 1: the gallery must take that from the weights. */
static void own_set_has_its_own_sound_speed(void) {
  enum { N = 200 };
  const SumacVelocitySet set = {"wide", 1, 5, (int[]){-2, -1, 0, 1, 2},
                                (double[]){1.0 / 12, 1.0 / 6, 0.5, 1.0 / 6, 1.0 / 12}};
  Fixture fixture = open_fixture((SumacLatticeDescription){set, {N}, {true}});
  double flow[2 * N];
  for (int x = 0; x < N; x++) flow[x] = 1 + (flow[N + x] = 1e-6 * sin(2 * M_PI * x / N));
  set_flow(&fixture, flow);
  run_steps(&fixture, N / 4, gallery_kernel(&fixture, "bgk", 1, &(double){0.51}), NULL);
  const double *u = get_flow(&fixture, NULL) + N;
  for (int x = 0; x < N; x++) EXPECT(fabs(u[(x + N / 4) % N] - flow[N + x]) < 1e-8);
  close_fixture(&fixture);
}

void run_flow_tests(void) {
#define CASE(test, name, ...) run_case(#test "/" name, test, &__VA_ARGS__)
  CASE(mass_is_conserved, "D2Q9 double", (SumacLatticeDescription){{"D2Q9"}, {17, 9}, {true}});
  CASE(mass_is_conserved, "D3Q19 float",
       (SumacLatticeDescription){{"D3Q19"}, {9, 8, 7}, {true}, .type = SUMAC_LATTICE_FLOAT});
  CASE(taylor_green_decays_at_second_order, "D2Q9 bgk", (Plane){"D2Q9", "bgk", {0, 1}});
  CASE(taylor_green_decays_at_second_order, "D3Q27 trt", (Plane){"D3Q27", "trt", {2, 0}});
  CASE(poiseuille_converges_at_second_order, "D2Q9", (Plane){"D2Q9", "forced_bgk", {0, 1}});
  CASE(poiseuille_converges_at_second_order, "D3Q19", (Plane){"D3Q19", "forced_bgk", {1, 2}});
  RUN(poiseuille_is_exact_with_the_magic_number);
  RUN(forced_velocity_is_the_same_before_and_after_a_collision);
  RUN(couette_flow_is_linear_and_drags_its_wall);
  RUN(own_set_has_its_own_sound_speed);
}
