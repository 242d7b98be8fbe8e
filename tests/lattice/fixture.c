#include "fixture.h"

Fixture open_fixture(SumacLatticeDescription description) {
  Fixture fixture = {0};
  OK(SumacLatticeCreate(device, &description, &fixture.lattice));
  fixture.box = SumacLatticeGetDescription(fixture.lattice);
  fixture.count = plain_count_cells(fixture.box);
  fixture.length = fixture.count * fixture.box->set.num_directions;
  return fixture;
}

/* The lattice goes first, since the others must keep it alive. */
void close_fixture(Fixture *fixture) {
  SumacLatticeDestroy(&fixture->lattice);
  for (int k = 0; k < fixture->num_kernels; k++) SumacLatticeKernelDestroy(&fixture->kernels[k]);
  for (int k = 0; k < fixture->num_sets; k++) SumacLatticeCellsDestroy(&fixture->sets[k]);
}

static SumacLatticeKernel *next_kernel(Fixture *fixture) {
  EXPECT(fixture->num_kernels < COUNT(fixture->kernels));
  return &fixture->kernels[fixture->num_kernels++];
}

SumacLatticeKernel own_kernel(Fixture *fixture, SumacLatticeKind kind, const char *name) {
  SumacLatticeKernel *kernel = next_kernel(fixture);
  OK(SumacLatticeKernelCreateFromFile(fixture->lattice, kind, SUMAC_QFUNCTION_FILE(mix), name, kernel));
  return *kernel;
}

SumacLatticeKernel string_kernel(Fixture *fixture, SumacLatticeKind kind, const char *source, const char *name) {
  SumacLatticeKernel *kernel = next_kernel(fixture);
  OK(SumacLatticeKernelCreateFromString(fixture->lattice, kind, source, name, kernel));
  return *kernel;
}

SumacLatticeKernel gallery_kernel(Fixture *fixture, const char *name, int num_parameters, const SumacReal *parameters) {
  const SumacLatticeKind kind = strcmp(name, "moments") == 0 ? SUMAC_LATTICE_FUNCTOR : SUMAC_LATTICE_OPERATOR;
  SumacLatticeKernel *kernel = next_kernel(fixture);
  OK(SumacLatticeKernelCreateFromGallery(fixture->lattice, kind, name, kernel));
  if (parameters) OK(SumacLatticeKernelSetParameters(*kernel, (size_t)num_parameters * sizeof *parameters, parameters));
  return *kernel;
}

SumacLatticeCells cells_of_kind(Fixture *fixture, const int *kinds, int kind) {
  SumacIndex *list = host_array(2 * fixture->count, sizeof *list), count = 0;
  for (int cell = fixture->count - 1; cell >= 0; cell--)
    for (int k = 0; kinds[cell] == kind && k <= (cell % 5 == 0); k++) list[count++] = cell;
  EXPECT(fixture->num_sets < COUNT(fixture->sets));
  OK(SumacLatticeCellsCreate(fixture->lattice, count, list, &fixture->sets[fixture->num_sets]));
  return fixture->sets[fixture->num_sets++];
}

double *stir(Fixture *fixture) {
  double *f = randoms(fixture->length);
  for (int k = 0; k < fixture->length; k++) {
    const double weight = fixture->box->set.weights[k / fixture->count];
    if (weight != 0) f[k] = weight * (1 + f[k] / 10);
    if (fixture->box->type == SUMAC_LATTICE_FLOAT) f[k] = (float)f[k];
  }
  OK(SumacLatticeSetPopulations(fixture->lattice, f));
  return f;
}

double *populations(Fixture *fixture) {
  double *f = zeros(fixture->length);
  OK(SumacLatticeGetPopulations(fixture->lattice, f));
  return f;
}

static void apply_to_flow(Fixture *fixture, SumacLatticeKernel kernel, SumacLatticeUse use, double *flow) {
  const SumacLatticeArray arrays[] = {{use, 1, flow}, {use, fixture->box->set.dim, flow + fixture->count}};
  OK(SumacLatticeKernelApply(kernel, NULL, 2, arrays));
}

void set_flow(Fixture *fixture, const double *flow) {
  apply_to_flow(fixture, gallery_kernel(fixture, "equilibrium", 0, NULL), SUMAC_LATTICE_INPUT,
                to_device((1 + fixture->box->set.dim) * fixture->count, flow));
}

double *get_flow(Fixture *fixture, const double force[3]) {
  const int length = (1 + fixture->box->set.dim) * fixture->count;
  double *flow = poisoned(length);
  apply_to_flow(fixture, gallery_kernel(fixture, "moments", 3, force), SUMAC_LATTICE_OUTPUT, flow);
  return to_host(length, flow);
}
