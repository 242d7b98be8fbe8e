#include "basis/basis.h"

#include <math.h>

enum { MOST_NODES = 8192, MOST_WIDTH = 81, MOST_POINTS = 1 << 18, MOST_NUMBERS = 1 << 27 };

static SumacSize count_numbers(const SumacTabulation *t, SumacSize num_points) {
  return num_points * (1 + t->dim) * (1 + (SumacSize)t->width * t->num_nodes);
}

static SumacStatus fill_sheet(SumacDevice device, const SumacTabulation *t, const SumacTable *table,
                              SumacSheet *sheet) {
  SUMAC_CHECK_ARGUMENT(table && table->num_points > 0 && table->points && table->weights && table->values &&
                           table->gradients,
                       device, "a basis's table needs at least one point, and none of its arrays may be NULL");
  const SumacSize points = table->num_points, count = count_numbers(t, points), dim = t->dim;
  SUMAC_CHECK(points <= MOST_POINTS && count <= MOST_NUMBERS, device, SUMAC_ERROR_UNSUPPORTED,
              "a table of %d nodes at %d points is past the limit of %d points or of %d numbers", t->num_nodes,
              table->num_points, MOST_POINTS, MOST_NUMBERS);
  SUMAC_SCOPED SumacReal *numbers = NULL;
  SUMAC_NEW(device, count, numbers);
  memcpy(numbers, table->weights, (size_t)points * sizeof *numbers);
  memcpy(numbers + points, table->points, (size_t)(points * dim) * sizeof *numbers);
  SumacReal *const jets = numbers + points * (1 + dim);
  for (SumacSize i = 0; i < points * t->num_nodes * t->width; i++) {
    const SumacSize c = i % t->width, n = i / t->width % t->num_nodes, q = i / t->width / t->num_nodes;
    for (SumacSize jet = 0; jet <= dim; jet++)
      jets[((q * t->width + c) * (1 + dim) + jet) * t->num_nodes + n] =
          jet == 0 ? table->values[i] : table->gradients[i * dim + jet - 1];
  }
  for (SumacSize i = 0; i < count; i++)
    SUMAC_CHECK_ARGUMENT(isfinite(numbers[i]), device, "a basis's table holds a number that is not finite");
  *sheet = (SumacSheet){table->num_points, {0}, numbers, numbers + points, jets};
  numbers = NULL;
  return SUMAC_SUCCESS;
}

static SumacStatus fill_basis(SumacBasis basis, SumacTabulation sizes, const SumacTable *table) {
  SUMAC_NEW(basis->device, 1, basis->tabulation);
  *basis->tabulation = sizes;
  return fill_sheet(basis->device, basis->tabulation, table, &basis->tabulation->sheets[0]);
}

SumacStatus SumacBasisCreateTabulated(SumacDevice device, int dim, int num_nodes, int num_components,
                                      const SumacTable *table, SumacBasis *basis) {
  *basis = NULL;
  SUMAC_CHECK_ARGUMENT(dim >= 1 && dim <= 3, device, "a basis has 1 to 3 dimensions, not %d", dim);
  SUMAC_CHECK_ARGUMENT(num_nodes >= 1 && num_components >= 1, device,
                       "a basis needs at least one node and one component");
  SUMAC_CHECK(num_nodes <= MOST_NODES && num_components <= MOST_WIDTH, device, SUMAC_ERROR_UNSUPPORTED,
              "a basis of %d nodes and %d components is past the limit of %d and %d", num_nodes, num_components,
              MOST_NODES, MOST_WIDTH);
  SUMAC_NEW(device, 1, *basis);
  (*basis)->device = sumac_device_retain(device);
  (*basis)->dim = dim;
  const SumacStatus status = fill_basis(
      *basis, (SumacTabulation){.references = 1, .dim = dim, .num_nodes = num_nodes, .width = num_components}, table);
  if (status != SUMAC_SUCCESS) SumacBasisDestroy(basis);
  return status;
}

SumacStatus SumacBasisAddFace(SumacBasis basis, const SumacReal *normal, const SumacTable *table) {
  SumacTabulation *t = basis->tabulation;
  SUMAC_CHECK_ARGUMENT(t, basis->device, "a tensor basis has its faces already");
  SUMAC_CHECK(t->num_faces < SUMAC_MAX_FACES, basis->device, SUMAC_ERROR_UNSUPPORTED,
              "a basis is past the limit of %d faces", SUMAC_MAX_FACES);
  SumacReal length = 0;
  for (int d = 0; normal && d < t->dim; d++) length = hypot(length, normal[d]);
  SUMAC_CHECK_ARGUMENT(normal && fabs(length - 1) < 1e-12, basis->device,
                       "the normal of face %d has the length %g, not 1", t->num_faces, length);
  SumacSheet *sheet = &t->sheets[1 + t->num_faces];
  SUMAC_TRY(fill_sheet(basis->device, t, table, sheet));
  memcpy(sheet->normal, normal, (size_t)t->dim * sizeof *normal);
  t->num_faces++;
  return SUMAC_SUCCESS;
}

void sumac_tabulation_release(SumacTabulation **tabulation) {
  SumacTabulation *t = *tabulation;
  *tabulation = NULL;
  if (!t || --t->references > 0) return;
  for (int s = 0; s <= t->num_faces; s++) free(t->sheets[s].weights);
  free(t->in_modes);
  free(t);
}

bool sumac_tabulations_share_points(const SumacTabulation *a, const SumacTabulation *b, int face) {
  if (face >= a->num_faces || face >= b->num_faces) return false;
  const SumacSheet *s = sumac_sheet(a, face), *t = sumac_sheet(b, face);
  return s->num_points == t->num_points && sumac_numbers_equal(3, s->normal, t->normal) &&
         sumac_numbers_equal(s->num_points * (1 + a->dim), s->weights, t->weights);
}

bool sumac_tabulations_equal(const SumacTabulation *a, const SumacTabulation *b) {
  if (a == b || !a || !b) return a == b;
  bool equal = a->dim == b->dim && a->num_nodes == b->num_nodes && a->width == b->width && a->num_faces == b->num_faces;
  equal &= a->degree == b->degree && a->simplex_dim == b->simplex_dim;
  for (int s = 0; equal && s <= a->num_faces; s++) {
    const int points = a->sheets[s].num_points;
    equal = points == b->sheets[s].num_points && memcmp(a->sheets[s].weights, b->sheets[s].weights,
                                                        (size_t)count_numbers(a, points) * sizeof(SumacReal)) == 0;
  }
  return equal;
}
