/* The kernels keep apart the type that they compute in and that of their arrays, as kernels/interface.h says. */
#include "box.h"

#include <sys/stat.h>

typedef struct {
  const char *name;
  Shape shape;
  int geometry_degree;
  bool tabulated;
} Case;

static double *multiply(const Case *c, const double *x, SumacSize length) {
  const Box box = box_create(2, 3, c->shape, c->geometry_degree);
  const Rule nodes = chebyshev_nodes(3), points = gauss_rule(3);
  renew_device();
  Space space = space_create(box, 2, points.count, 1);
  if (c->tabulated) {
    SumacBasisDestroy(&space.basis);
    SumacGeometryDestroy(&space.geometry);
    space.basis = make_tabulated_basis(2, &nodes, &points, 1);
    space.geometry = box_geometry_with(&box, make_tabulated_basis(2, &box.nodes, &points, 1));
  }
  SumacQFunction q = from_string("SUMAC_QFUNCTION(f)(const SumacReal du[2], SumacReal v[1], const SumacReal x[2]) {"
                                 "  v[0] = du[0] * du[1] + x[0]; }",
                                 "f");
  SumacTerm term = space_term(&space, q, SUMAC_NONLINEAR, SUMAC_GRADIENT, SUMAC_VALUE);
  OK(SumacTermAddBuiltin(term, SUMAC_POSITION));
  SumacOperator op = operator_of(term, length, length);
  double *y = apply(op, length, x, length);
  SumacOperatorDestroy(&op);
  SumacQFunctionDestroy(&q);
  space_destroy(&space);
  return y;
}

static void float_arithmetic_on_double_arrays_loses_only_digits(const void *data) {
  enum { LENGTH = 7 * 7 };
  const double *x = randoms(LENGTH), *wanted = multiply(data, x, LENGTH);
  const char *compiler =
      write_file(temporary_folder(), "cc",
                 "#!/bin/sh\nexec cc -DSUMAC_COMPUTE_TYPE=float -Werror=incompatible-pointer-types \"$@\"\n");
  EXPECT(chmod(compiler, 0700) == 0);
  set_variable("SUMAC_CC", compiler);
  set_variable("SUMAC_CACHE_DIR", temporary_folder());
  const double *got = multiply(data, x, LENGTH);
  expect_close(__FILE__, __LINE__, LENGTH, got, wanted, 1e-4);
  EXPECT(!same_bits(LENGTH, got, wanted));
}

int main(int argc, char **argv) {
  static const Case cases[] = {{"float_with_recomputed_geometry", DISTORTED, 1, false},
                               {"float_with_stored_geometry", CURVED, 3, false},
                               {"float_with_tables", SHEARED, 1, true}};
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(cases); i++)
    run_case(cases[i].name, float_arithmetic_on_double_arrays_loses_only_digits, &cases[i]);
  return harness_finish();
}
