#include "basis/basis.h"

#include <math.h>

static SumacStatus check_sizes(SumacDevice device, int dim, SumacSize num_nodes, int num_points) {
  SUMAC_CHECK_ARGUMENT(dim >= 1 && dim <= 3, device, "a basis has 1 to 3 dimensions, not %d", dim);
  SUMAC_CHECK_ARGUMENT(num_nodes >= 1 && num_points >= 1, device, "a basis needs at least one node and one point");
  SUMAC_CHECK(num_nodes <= SUMAC_MAX_NODES, device, SUMAC_ERROR_UNSUPPORTED,
              "a basis of degree %" PRId64 " is past the limit of %d", num_nodes - 1, SUMAC_MAX_NODES - 1);
  SUMAC_CHECK(num_points <= SUMAC_MAX_POINTS, device, SUMAC_ERROR_UNSUPPORTED,
              "a basis with %d points a direction is past the limit of %d", num_points, SUMAC_MAX_POINTS);
  return SUMAC_SUCCESS;
}

static SumacStatus take_samples(SumacDevice device, const char *what, int count, const SumacReal *from,
                                SumacSamples *samples) {
  SUMAC_CHECK_ARGUMENT(from, device, "a basis's %ss are NULL", what);
  samples->count = count;
  for (int i = 0; i < count; i++) {
    SUMAC_CHECK_ARGUMENT(isfinite(from[i]), device, "%s %d of a basis is not finite", what, i);
    samples->at[i] = from[i];
  }
  return SUMAC_SUCCESS;
}

SumacStatus SumacBasisCreateTensor(SumacDevice device, int dim, int num_nodes, const SumacReal *nodes, int num_points,
                                   const SumacReal *points, const SumacReal *weights, SumacBasis *basis) {
  struct SumacBasisData b = {.dim = dim};
  *basis = NULL;
  SUMAC_TRY(check_sizes(device, dim, num_nodes, num_points));
  SUMAC_TRY(take_samples(device, "node", num_nodes, nodes, &b.nodes));
  SUMAC_TRY(take_samples(device, "point", num_points, points, &b.points));
  SUMAC_TRY(take_samples(device, "weight", num_points, weights, &b.weights));
  for (int i = 0; i < num_nodes; i++)
    for (int j = 0; j < i; j++)
      SUMAC_CHECK_ARGUMENT(fabs(nodes[i] - nodes[j]) > 1e-12, device, "nodes %d and %d of a basis are both at %g", j, i,
                           nodes[i]);
  SUMAC_NEW(device, 1, *basis);
  b.device = sumac_device_retain(device);
  **basis = b;
  return SUMAC_SUCCESS;
}

SumacStatus SumacBasisCreateLagrange(SumacDevice device, int dim, int degree, SumacQuadrature quadrature,
                                     int num_points, SumacBasis *basis) {
  SumacSamples nodes = {.count = 1}, points, weights;
  *basis = NULL;
  SUMAC_TRY(check_sizes(device, dim, (SumacSize)degree + 1, num_points));
  SUMAC_CHECK_ARGUMENT(quadrature == SUMAC_GAUSS || (quadrature == SUMAC_GAUSS_LOBATTO && num_points > 1), device,
                       "a rule is Gauss, or Gauss-Lobatto with at least 2 points");
  if (degree > 0) sumac_quadrature(SUMAC_GAUSS_LOBATTO, degree + 1, &nodes, &weights);
  sumac_quadrature(quadrature, num_points, &points, &weights);
  return SumacBasisCreateTensor(device, dim, nodes.count, nodes.at, num_points, points.at, weights.at, basis);
}

void SumacBasisDestroy(SumacBasis *basis) {
  SumacBasis b = *basis;
  *basis = NULL;
  if (!b) return;
  sumac_buffer_free(b->device, &b->tables);
  sumac_buffer_free(b->device, &b->work);
  for (int i = 0; i < 2; i++) SumacOperatorDestroy(&b->at_points[i]);
  sumac_tabulation_release(&b->tabulation);
  SumacDeviceDestroy(&b->device);
  free(b);
}

SumacStatus SumacBasisSetMapping(SumacBasis basis, SumacMapping mapping) {
  SUMAC_CHECK_ARGUMENT((unsigned)mapping <= SUMAC_MAPPING_CONTRAVARIANT, basis->device, "%d is not a mapping",
                       (int)mapping);
  SUMAC_CHECK_ARGUMENT(mapping <= SUMAC_MAPPING_NONE || (basis->tabulation && basis->tabulation->width == basis->dim),
                       basis->device, "a Piola map needs a tabulated basis with as many components as dimensions");
  basis->mapping = mapping;
  return SUMAC_SUCCESS;
}
