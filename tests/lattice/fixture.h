/* What the tests of the core's lattices share. All that a fixture makes lasts until it is closed. */
#ifndef SUMAC_TESTS_LATTICE_FIXTURE_H
#define SUMAC_TESTS_LATTICE_FIXTURE_H

#include "../core/harness.h"
#include "physics.h"
#include "plain.h"

typedef struct {
  SumacLattice lattice;
  const SumacLatticeDescription *box;
  int count, length; /* Of cells, and of populations. */
  int num_kernels, num_sets;
  SumacLatticeKernel kernels[16];
  SumacLatticeCells sets[16];
} Fixture;

static const SumacLatticeArray position = {.use = SUMAC_LATTICE_POSITION};

Fixture open_fixture(SumacLatticeDescription description);
void close_fixture(Fixture *fixture);

SumacLatticeKernel own_kernel(Fixture *fixture, SumacLatticeKind kind, const char *name);
SumacLatticeKernel string_kernel(Fixture *fixture, SumacLatticeKind kind, const char *source, const char *name);
SumacLatticeKernel gallery_kernel(Fixture *fixture, const char *name, int num_parameters, const SumacReal *parameters);

/* The cells whose `kinds` is `kind`, from a list in falling order that names some twice. */
SumacLatticeCells cells_of_kind(Fixture *fixture, const int *kinds, int kind);

/* Sets populations within a tenth of the weights, or around zero where there are none, and returns them. */
double *stir(Fixture *fixture);
double *populations(Fixture *fixture);

/* Each has the density and then the velocity, as [value][cell]. `force` may be NULL. */
void set_flow(Fixture *fixture, const double *flow);
double *get_flow(Fixture *fixture, const double force[3]);

/* Each runs the tests of its file. */
void run_streaming_tests(void), run_kernel_tests(void), run_flow_tests(void), run_bad_input_tests(void),
    run_compiler_tests(void);

#endif
