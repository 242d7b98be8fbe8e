/* Positions and determinants at points of a cell. */
#include "project/host_mesh.h"

/* Rows are summed so many at a time, which the compiler keeps in vector registers. */
enum { BLOCK = 4 };

/* Each coordinate has its own weights, since PETSc's table may differ between them in the last bit. */
static void SortTable(PetscTabulation table, bool with_derivatives, Placer *placer) {
  const PlexElement *element = &placer->coordinates->element;
  const size_t dim = (size_t)element->shape->dim, num_points = (size_t)placer->num_tabulated;
  int counts[3] = {0};

  for (int i = 0; i < table->Nb; i++) {
    const int c = element->slots[i] / element->num_nodes, term = c * element->num_nodes + counts[c]++;
    PetscReal *weights = &placer->weights[(size_t)term * (size_t)placer->num_rows];

    placer->slots[term] = element->slots[i];
    for (size_t q = 0; q < num_points; q++) {
      const size_t at = (q * (size_t)table->Nb + (size_t)i) * (size_t)table->Nc + (size_t)c;

      weights[q] = table->T[0][at];
      for (size_t d = 0; with_derivatives && d < dim; d++)
        weights[num_points + q * dim + d] = table->T[1][at * dim + d];
    }
  }
}

PetscErrorCode PlacerCreate(const PlexField *coordinates, const PetscScalar values[], Rounding rounding, int count,
                            const PetscReal points[], bool with_determinants, Placer *placer) {
  const PlexElement *element = &coordinates->element;
  const int dim = element->shape->dim, space_dim = element->num_components;
  const bool with_derivatives = with_determinants || rounding.is_affine;
  const int num_tabulated = rounding.is_affine ? 1 : count, used = num_tabulated * (with_derivatives ? 1 + dim : 1);
  PLUGIN_SCOPED_BY(PetscTabulationDestroy) PetscTabulation table = NULL;

  PetscFunctionBegin;
  *placer = (Placer){.coordinates = coordinates,
                     .values = values,
                     .rounding = rounding,
                     .count = count,
                     .num_tabulated = num_tabulated,
                     .num_rows = (used + BLOCK - 1) / BLOCK * BLOCK};
  PetscCall(PetscMalloc1(PlexFieldCellSize(coordinates), &placer->slots));
  PetscCall(PetscCalloc5(PlexFieldCellSize(coordinates) * placer->num_rows, &placer->weights, count * dim,
                         &placer->steps, PlexFieldCellSize(coordinates), &placer->terms, space_dim * placer->num_rows,
                         &placer->sums, count * space_dim + FUNCTION_SLACK, &placer->positions));
  for (int i = 0; i < count * dim; i++) placer->steps[i] = points[i] - rounding.origin[i % dim];
  PetscCall(
      PetscFECreateTabulation(element->fe, 1, num_tabulated, rounding.is_affine ? rounding.origin : points, 1, &table));
  SortTable(table, with_derivatives, placer);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlacerDestroy(Placer *placer) {
  PetscFunctionBegin;
  PetscCall(PetscFree(placer->slots));
  PetscCall(PetscFree5(placer->weights, placer->steps, placer->terms, placer->sums, placer->positions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The product has a statement of its own, so that no compiler fuses it unasked. */
static inline double MultiplyAdd(bool is_fused, double a, double b, double sum) {
  const double product = a * b;

  return is_fused ? fma(a, b, sum) : sum + product;
}

static inline void SumRows(bool is_fused, int num_terms, int num_rows, const PetscReal weights[],
                           const PetscReal terms[], PetscReal sums[]) {
  for (int row = 0; row < num_rows; row += BLOCK) {
    double block[BLOCK] = {0};

    for (int n = 0; n < num_terms; n++)
      for (int k = 0; k < BLOCK; k++)
        block[k] = MultiplyAdd(is_fused, weights[n * num_rows + row + k], terms[n], block[k]);
    for (int k = 0; k < BLOCK; k++) sums[row + k] = block[k];
  }
}

static void SumAllRows(const Placer *placer) {
  const int num_terms = placer->coordinates->element.num_nodes, num_rows = placer->num_rows;

  for (int c = 0; c < placer->coordinates->element.num_components; c++) {
    const PetscReal *weights = &placer->weights[(size_t)c * (size_t)num_terms * (size_t)num_rows];

    if (placer->rounding.is_fused)
      SumRows(true, num_terms, num_rows, weights, &placer->terms[c * num_terms], &placer->sums[c * num_rows]);
    else
      SumRows(false, num_terms, num_rows, weights, &placer->terms[c * num_terms], &placer->sums[c * num_rows]);
  }
}

void PlacerEnter(const Placer *placer, PetscInt cell) {
  const SumacSize size = PlexFieldCellSize(placer->coordinates);
  const SumacIndex *offsets = &placer->coordinates->offsets[cell * size];

  for (SumacSize i = 0; i < size; i++) placer->terms[i] = placer->values[offsets[placer->slots[i]]];
  if (placer->rounding.is_affine) SumAllRows(placer);
}

static inline void PlacePoint(bool is_fused, const Placer *placer, int point) {
  const PlexElement *element = &placer->coordinates->element;
  const int dim = element->shape->dim, space_dim = element->num_components, num_rows = placer->num_rows;
  const PetscReal *weights = &placer->weights[point], *terms = placer->terms;

  for (int c = 0; c < space_dim; c++) {
    double sum = 0;

    if (placer->rounding.is_affine) {
      sum = placer->sums[c * num_rows];
      for (int d = 0; d < dim; d++)
        sum = MultiplyAdd(is_fused, placer->sums[c * num_rows + 1 + d], placer->steps[point * dim + d], sum);
    } else {
      for (int n = 0; n < element->num_nodes; n++, weights += num_rows)
        sum = MultiplyAdd(is_fused, *weights, *terms++, sum);
    }
    placer->positions[point * space_dim + c] = sum;
  }
}

const PetscReal *PlacerPlace(const Placer *placer, int point) {
  if (placer->rounding.is_fused)
    PlacePoint(true, placer, point);
  else
    PlacePoint(false, placer, point);
  return &placer->positions[point * placer->coordinates->element.num_components];
}

void PlacerVisit(const Placer *placer, PetscInt cell) {
  const int space_dim = placer->coordinates->element.num_components;

  PlacerEnter(placer, cell);
  if (placer->rounding.is_affine) {
    for (int q = 0; q < placer->count; q++) (void)PlacerPlace(placer, q);
    return;
  }
  SumAllRows(placer);
  for (int c = 0; c < space_dim; c++)
    for (int q = 0; q < placer->count; q++)
      placer->positions[q * space_dim + c] = placer->sums[c * placer->num_rows + q];
}

PetscReal PlacerGetDeterminant(const Placer *placer, int point) {
  const int dim = placer->coordinates->element.shape->dim;
  const PetscReal *x = &placer->sums[placer->num_tabulated + point * dim];

  if (dim == 1) return x[0];
  const PetscReal *y = x + placer->num_rows;
  if (dim == 2) return x[0] * y[1] - x[1] * y[0];
  const PetscReal *z = y + placer->num_rows;
  return x[0] * (y[1] * z[2] - y[2] * z[1]) + x[1] * (y[2] * z[0] - y[0] * z[2]) + x[2] * (y[0] * z[1] - y[1] * z[0]);
}
