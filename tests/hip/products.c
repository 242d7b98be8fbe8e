#include "products.h"

static SumacBasis basis_of(Product product, int degree) {
  SumacBasis basis;
  OK(SumacBasisCreateLagrange(device, 3, degree, product.points ? SUMAC_GAUSS : SUMAC_GAUSS_LOBATTO,
                              product.points ? product.points : product.degree + 1, &basis));
  return basis;
}

static SumacGeometry geometry_of(Product product, const Box *box) {
  const SumacSize nodes = power(box->nodes.count, 3);
  SumacBasis basis = basis_of(product, box->nodes.count - 1);
  SumacRestriction corners;
  SumacGeometry geometry;
  OK(SumacRestrictionCreateStrided(device, box->num_cells, (int)nodes, 3, 1, nodes, 3 * nodes,
                                   3 * nodes * box->num_cells, &corners));
  OK(SumacGeometryCreate(corners, basis, box->coordinates, &geometry));
  SumacBasisDestroy(&basis);
  SumacRestrictionDestroy(&corners);
  return geometry;
}

SumacOperator product_create(Product product, SumacSize *length) {
  const SumacEvaluation evaluation = strcmp(product.qfunction, "mass") == 0 ? SUMAC_VALUE : SUMAC_GRADIENT;
  const Box box = box_create(3, product.cells_a_side, DISTORTED, 1);
  Space space = {.geometry = geometry_of(product, &box), .basis = basis_of(product, product.degree)};
  const SumacIndex *offsets = box_offsets(&box, product.degree + 1, 1, &space.length);
  OK(SumacRestrictionCreate(device, box.num_cells, power(product.degree + 1, 3), 1, 1, space.length, offsets,
                            &space.restriction));
  SumacQFunction qfunction = from_gallery(product.qfunction);
  SumacTerm term = space_term(&space, qfunction, SUMAC_SYMMETRIC, evaluation, evaluation);
  *length = space.length;
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
  return operator_of(term, *length, *length);
}

DryLaunch launch_of(SumacOperator op, SumacSize length) {
  OK(SumacOperatorSetUp(op, SUMAC_PRODUCT));
  dry.term_launch = (DryLaunch){0};
  apply(op, length, randoms(length), length);
  SumacOperatorDestroy(&op);
  EXPECT(dry.term_launch.blocks > 0);
  return dry.term_launch;
}
