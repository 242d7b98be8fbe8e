#include "products.h"

Product bake_off_problem(int number, int degree, int cells_a_side, Shape shape) {
  return (Product){number == 1 ? "mass" : "diffusion", degree, number == 5 ? 0 : degree + 2, cells_a_side, shape};
}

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
  const Box box = box_create(3, product.cells_a_side, product.shape, product.shape == CURVED ? 3 : 1);
  Space space = {.geometry = geometry_of(product, &box), .basis = basis_of(product, product.degree)};
  const SumacIndex *offsets = box_offsets(&box, product.degree + 1, 1, &space.length);
  OK(SumacRestrictionCreate(device, box.num_cells, power(product.degree + 1, 3), 1, 1, space.length, offsets,
                            &space.restriction));
  SumacQFunction qfunction = from_gallery(product.qfunction);
  SumacTerm term = space_term(&space, qfunction, SUMAC_SYMMETRIC, evaluation, evaluation);
  *length = space.length;
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
  SumacOperator op = operator_of(term, *length, *length);
  OK(SumacOperatorSetDeterministic(op, !product.atomic));
  return op;
}
