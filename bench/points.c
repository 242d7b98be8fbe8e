/* Times the mass operator at points, with even and with uneven counts, beside libCEED's where that was found.
 *
 *   points [cpu|cuda|hip] [points, 1e7] [points a cell, 64] [degree, 3] [libCEED's resource ...]
 *
 * The cells are hexahedra in a cube. Points lie at random in them, and each has a weight. */
#include <sumac.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#ifdef SUMAC_BENCH_HAS_LIBCEED
#include <ceed.h>
#endif

static SumacDevice device;

static void require(bool condition, const char *why) {
  if (condition) return;
  fprintf(stderr, "points: %s\n", why);
  exit(EXIT_FAILURE);
}

#define TRY(call) ((call) == SUMAC_SUCCESS ? (void)0 : require(false, SumacDeviceGetError(device)))

static void *allocate(SumacSize count, size_t size) {
  void *memory = calloc((size_t)count + 1, size);
  require(memory, "the host has no memory left");
  return memory;
}

static double now(void) {
  struct timespec time;
  TRY(SumacDeviceSynchronize(device));
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* The median of five batches of about 20 ms, after a first run that compiles. */
static double measure(void (*run)(void *), void *context) {
  enum { BATCHES = 5 };
  double times[BATCHES];
  run(context);
  double start = now();
  run(context);
  const int runs = 1 + (int)(0.02 / (now() - start));
  for (int batch = 0; batch < BATCHES; batch++) {
    start = now();
    for (int i = 0; i < runs; i++) run(context);
    times[batch] = (now() - start) / runs;
  }
  qsort(times, BATCHES, sizeof *times, compare);
  return times[BATCHES / 2];
}

typedef struct {
  int side, degree;
  SumacIndex num_cells, num_points, length;
  SumacIndex *nodes, *offsets; /* Of the field, and of the points. */
  double *places, *weights, *u;
} Problem;

/* Nodes are numbered through the whole cube, with the first coordinate fastest. */
static SumacIndex *number_nodes(int side, int degree) {
  const int n = degree + 1, row = side * degree + 1;
  SumacIndex *offsets = allocate((SumacSize)side * side * side * n * n * n, sizeof *offsets), *next = offsets;
  for (int cell = 0; cell < side * side * side; cell++)
    for (int k = 0; k < n * n * n; k++)
      *next++ = ((cell / side / side * degree + k / n / n) * row + cell / side % side * degree + k / n % n) * row +
                cell % side * degree + k % n;
  return offsets;
}

static Problem create_problem(double points, int each, int degree) {
  require(each >= 1 && points >= each && degree >= 1 && degree <= 16, "the sizes are out of range");
  const double side = round(cbrt(points / each));
  require(pow(side, 3) * fmax(each, pow(degree + 1, 3)) < 5e8, "the problem is too large");
  Problem p = {.side = (int)side, .degree = degree, .num_cells = (SumacIndex)pow(side, 3)};
  p.num_points = p.num_cells * each;
  p.length = (SumacIndex)pow(side * degree + 1, 3);
  p.nodes = number_nodes(p.side, degree);
  p.offsets = allocate(p.num_cells + 1, sizeof *p.offsets);
  p.places = allocate(3 * (SumacSize)p.num_points, sizeof(double));
  p.weights = allocate(p.num_points, sizeof(double));
  p.u = allocate(p.length, sizeof(double));
  for (SumacSize i = 0; i < 3 * (SumacSize)p.num_points; i++) p.places[i] = 2 * drand48() - 1;
  for (SumacIndex i = 0; i < p.num_points; i++) p.weights[i] = 0.5 + drand48();
  for (SumacIndex i = 0; i < p.length; i++) p.u[i] = drand48();
  return p;
}

typedef enum { EVEN, SCATTERED, CROWDS, ONE_CELL, NUM_SPREADS } Spread;
static const char *const spreads[NUM_SPREADS] = {"even", "log-normal", "1 or 10,000", "1, or all the rest"};

/* Every cell has one point, and the others are shared out. */
static void spread_points(Problem *p, Spread spread) {
  const SumacIndex spare = p->num_points - p->num_cells;
  const SumacIndex apart = spread == ONE_CELL || spare < 9999 ? p->num_cells : p->num_cells / (spare / 9999);
  double *shares = allocate(p->num_cells + 1, sizeof *shares);
  for (SumacIndex cell = 0; cell < p->num_cells; cell++) {
    const double normal = sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
    const bool is_crowded = apart < 2 || cell % apart == apart / 2;
    shares[cell + 1] = shares[cell] + (spread == EVEN ? 1 : spread == SCATTERED ? exp(2 * normal) : is_crowded);
  }
  for (SumacIndex cell = 0; cell <= p->num_cells; cell++)
    p->offsets[cell] = cell + (SumacIndex)round(spare * shares[cell] / shares[p->num_cells]);
  free(shares);
}

static SumacPoints create_points(const Problem *p) {
  const SumacSize row = p->side + 1, vertices = row * row * row;
  SumacIndex *corners = number_nodes(p->side, 1);
  double *x = allocate(3 * vertices, sizeof *x);
  SumacRestriction restriction;
  SumacGeometry geometry;
  SumacPoints points;
  SumacBasis basis;
  for (SumacSize v = 0; v < vertices; v++)
    for (SumacSize i = 0, rest = v; i < 3; i++, rest /= row) x[i * vertices + v] = (double)(rest % row);
  TRY(SumacRestrictionCreate(device, p->num_cells, 8, 3, vertices, 3 * vertices, corners, &restriction));
  TRY(SumacBasisCreateLagrange(device, 3, 1, SUMAC_GAUSS, 2, &basis));
  TRY(SumacGeometryCreate(restriction, basis, x, &geometry));
  TRY(SumacPointsCreate(geometry, &points));
  SumacGeometryDestroy(&geometry);
  SumacBasisDestroy(&basis);
  SumacRestrictionDestroy(&restriction);
  free(corners);
  free(x);
  return points;
}

typedef struct {
  SumacOperator op;
  SumacReal *x, *y;
} Run;

static void apply(void *context) {
  const Run *run = context;
  TRY(SumacOperatorApply(run->op, SUMAC_OVERWRITE, run->x, run->y));
}

static void apply_transpose(void *context) {
  const Run *run = context;
  TRY(SumacOperatorApplyTranspose(run->op, SUMAC_OVERWRITE, run->y, run->x));
}

/* The mass operator, or with `to_points` the interpolation. */
static Run create_run(const Problem *p, SumacPoints points, bool to_points) {
  const int n = p->degree + 1, rows = to_points ? p->num_points : p->length;
  SumacRestriction nodes, values;
  SumacQFunction mass;
  SumacBasis basis;
  SumacTerm term;
  Run run;
  TRY(SumacRestrictionCreate(device, p->num_cells, n * n * n, 1, 0, p->length, p->nodes, &nodes));
  TRY(SumacRestrictionCreateAtPoints(points, p->num_points, 1, true, &values));
  TRY(SumacBasisCreateLagrange(device, 3, p->degree, SUMAC_GAUSS, n, &basis));
  TRY(SumacQFunctionCreateFromGallery(device, "mass", &mass));
  TRY(SumacTermCreateAtPoints(points, mass, SUMAC_SYMMETRIC, &term));
  TRY(SumacTermAddInput(term, SUMAC_VALUE, nodes, basis));
  TRY(SumacTermAddOutput(term, SUMAC_VALUE, to_points ? values : nodes, to_points ? NULL : basis));
  TRY(SumacOperatorCreate(device, p->length, rows, &run.op));
  TRY(SumacOperatorAddTerm(run.op, term));
  TRY(SumacOperatorSetUp(run.op, SUMAC_PRODUCT));
  TRY(SumacDeviceAllocate(device, p->length, &run.x));
  TRY(SumacDeviceAllocate(device, rows, &run.y));
  TRY(SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, p->length, p->u, run.x));
  SumacTermDestroy(&term);
  SumacQFunctionDestroy(&mass);
  SumacBasisDestroy(&basis);
  SumacRestrictionDestroy(&values);
  SumacRestrictionDestroy(&nodes);
  return run;
}

static void destroy_run(Run *run) {
  SumacOperatorDestroy(&run->op);
  SumacDeviceFree(device, &run->x);
  SumacDeviceFree(device, &run->y);
}

static void report(const Problem *p, const char *what, const char *counts, double seconds) {
  printf("%-28s %-20s %9.3f ms %8.3f Gpoints/s", what, counts, 1e3 * seconds, 1e-9 * p->num_points / seconds);
}

#ifdef SUMAC_BENCH_HAS_LIBCEED
#define TRY_CEED(call) require((call) == CEED_ERROR_SUCCESS, "a call of libCEED failed")

typedef struct {
  CeedOperator op;
  CeedVector x, y;
} Peer;

static void apply_peer(void *context) {
  const Peer *peer = context;
  TRY_CEED(CeedOperatorApply(peer->op, peer->x, peer->y, CEED_REQUEST_IMMEDIATE));
}

static CeedVector create_vector(Ceed ceed, CeedSize length, double *values) {
  CeedVector vector;
  TRY_CEED(CeedVectorCreate(ceed, length, &vector));
  TRY_CEED(CeedVectorSetArray(vector, CEED_MEM_HOST, CEED_COPY_VALUES, values));
  return vector;
}

/* It pads each cell to the largest count, so it is timed with even counts only. `wanted` is Sumac's product. */
static void time_libceed(const Problem *p, const char *resource, const double *wanted, double own_seconds) {
  const int n = p->degree + 1, first = p->num_cells + 1;
  CeedInt *indices = allocate((SumacSize)first + p->num_points, sizeof *indices);
  CeedElemRestriction nodes, at_points[2];
  CeedQFunction mass;
  CeedBasis basis;
  Ceed ceed;
  for (int i = 0; i < first + p->num_points; i++) indices[i] = i < first ? first + p->offsets[i] : i - first;
  TRY_CEED(CeedInit(resource, &ceed));
  TRY_CEED(CeedElemRestrictionCreate(ceed, p->num_cells, n * n * n, 1, 1, p->length, CEED_MEM_HOST, CEED_COPY_VALUES,
                                     p->nodes, &nodes));
  for (int i = 0, size = 1; i < 2; i++, size = 3)
    TRY_CEED(CeedElemRestrictionCreateAtPoints(ceed, p->num_cells, p->num_points, size, (CeedSize)size * p->num_points,
                                               CEED_MEM_HOST, CEED_COPY_VALUES, indices, &at_points[i]));
  CeedVector weights = create_vector(ceed, p->num_points, p->weights);
  CeedVector places = create_vector(ceed, 3 * (CeedSize)p->num_points, p->places);
  Peer peer = {NULL, create_vector(ceed, p->length, p->u), create_vector(ceed, p->length, p->u)};
  TRY_CEED(CeedBasisCreateTensorH1Lagrange(ceed, 3, 1, n, n, CEED_GAUSS, &basis));
  TRY_CEED(CeedQFunctionCreateInteriorByName(ceed, "MassApply", &mass));
  TRY_CEED(CeedOperatorCreateAtPoints(ceed, mass, CEED_QFUNCTION_NONE, CEED_QFUNCTION_NONE, &peer.op));
  TRY_CEED(CeedOperatorSetField(peer.op, "u", nodes, basis, CEED_VECTOR_ACTIVE));
  TRY_CEED(CeedOperatorSetField(peer.op, "qdata", at_points[0], CEED_BASIS_NONE, weights));
  TRY_CEED(CeedOperatorSetField(peer.op, "v", nodes, basis, CEED_VECTOR_ACTIVE));
  TRY_CEED(CeedOperatorAtPointsSetPoints(peer.op, at_points[1], places));

  const double seconds = measure(apply_peer, &peer), *y;
  double error = 0, norm = 0;
  TRY_CEED(CeedVectorGetArrayRead(peer.y, CEED_MEM_HOST, &y));
  for (SumacIndex i = 0; i < p->length; i++) error += pow(y[i] - wanted[i], 2), norm += pow(wanted[i], 2);
  TRY_CEED(CeedVectorRestoreArrayRead(peer.y, &y));
  report(p, resource, spreads[EVEN], seconds);
  printf("   Sumac is %.2f times as fast, and differs by %.1e\n", seconds / own_seconds, sqrt(error / norm));
  require(sqrt(error / norm) < 1e-12, "libCEED's product is not Sumac's");

  TRY_CEED(CeedOperatorDestroy(&peer.op) | CeedQFunctionDestroy(&mass) | CeedBasisDestroy(&basis));
  TRY_CEED(CeedVectorDestroy(&peer.x) | CeedVectorDestroy(&peer.y));
  TRY_CEED(CeedVectorDestroy(&weights) | CeedVectorDestroy(&places) | CeedElemRestrictionDestroy(&nodes));
  TRY_CEED(CeedElemRestrictionDestroy(&at_points[0]) | CeedElemRestrictionDestroy(&at_points[1]));
  TRY_CEED(CeedDestroy(&ceed));
  free(indices);
}
#else
static void time_libceed(const Problem *p, const char *resource, const double *wanted, double own_seconds) {
  (void)p, (void)resource, (void)wanted, (void)own_seconds;
  require(false, "libCEED was not found when this was built");
}
#endif

int main(int argc, char **argv) {
  static const char *const backends[] = {"cpu", "cuda", "hip"};
  SumacBackend backend = SUMAC_BACKEND_CPU;
  while (argc > 1 && backend <= SUMAC_BACKEND_HIP && strcmp(argv[1], backends[backend]) != 0) backend++;
  require(backend <= SUMAC_BACKEND_HIP,
          "the arguments are [cpu|cuda|hip] [points] [points a cell] [degree] [resources]");
  setvbuf(stdout, NULL, _IOLBF, 0);
  TRY(SumacDeviceCreate(backend, 0, &device));
  Problem p =
      create_problem(argc > 2 ? atof(argv[2]) : 1e7, argc > 3 ? atoi(argv[3]) : 64, argc > 4 ? atoi(argv[4]) : 3);
  SumacPoints points = create_points(&p);
  Run mass = create_run(&p, points, false), transfer = create_run(&p, points, true);
  double *product = allocate(p.length, sizeof *product), even_seconds = 0;
  printf("%s: %d points, %d cells, degree %d\n", SumacDeviceGetName(device), p.num_points, p.num_cells, p.degree);
  for (Spread spread = EVEN; spread < NUM_SPREADS; spread++) {
    spread_points(&p, spread);
    const double start = now();
    TRY(SumacPointsSet(points, p.offsets, NULL, NULL, p.places, p.weights));
    TRY(SumacOperatorSetUp(mass.op, SUMAC_PRODUCT));
    const double setting = now() - start, seconds = measure(apply, &mass);
    if (spread == EVEN) even_seconds = seconds;
    report(&p, "mass", spreads[spread], seconds);
    printf("   %.2f of the even rate; set up in %.2f s\n", even_seconds / seconds, setting);
    if (spread == EVEN) TRY(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, p.length, mass.y, product));
    for (int i = 5; i < argc && spread == EVEN; i++) time_libceed(&p, argv[i], product, seconds);
    for (int transposed = 0; transposed < 2; transposed++) {
      report(&p, transposed ? "deposit" : "interpolation", spreads[spread],
             measure(transposed ? apply_transpose : apply, &transfer));
      printf("\n");
    }
  }
  destroy_run(&mass);
  destroy_run(&transfer);
  SumacPointsDestroy(&points);
  SumacDeviceDestroy(&device);
  void *arrays[] = {product, p.nodes, p.offsets, p.places, p.weights, p.u};
  for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
  return EXIT_SUCCESS;
}
