#include "codegen/tables.h"

#include <math.h>

enum { NORMAL_ROOM = 4 };

/* The spaces' tables side by side, with a row for each point. Spaces that have the same table share their columns. */
typedef struct {
  int rows, first_column[SUMAC_MAX_FIELDS];
  SumacSize columns;
  SumacReal *at;
} Matrix;

static bool has_table(const SumacTermDescription *term, int space) {
  return term->fields[space].space == space && term->fields[space].tabulation;
}

static int first_with_same_table(const SumacTermDescription *term, int space) {
  const SumacFieldDescription *own = &term->fields[space];
  for (int s = 0; s < space; s++) {
    const SumacFieldDescription *other = &term->fields[s];
    if (has_table(term, s) && other->values == own->values && other->derivatives == own->derivatives &&
        sumac_tabulations_equal(other->tabulation, own->tabulation))
      return s;
  }
  return space;
}

static int count_columns(const SumacTermDescription *term, int space) {
  if (!has_table(term, space) || first_with_same_table(term, space) != space) return 0;
  return sumac_table_rows(term, space) * sumac_table_stride(term->fields[space].tabulation->num_nodes);
}

static void copy_point(const SumacFieldDescription *field, int face, int point, SumacReal *to) {
  const SumacTabulation *t = field->tabulation;
  for (int c = 0; c < t->width; c++) {
    for (int jet = !field->values; jet <= field->derivatives * t->dim; jet++, to += sumac_table_stride(t->num_nodes))
      memcpy(to, sumac_sheet_row(t, face, point, c, jet), (size_t)t->num_nodes * sizeof *to);
  }
}

/* Whether the term multiplies the jets by one and the same matrix at all points of a cell. */
static bool is_uniform(const SumacKernelDescription *kernel) {
  const SumacTermDescription *term = kernel->term;
  for (int f = 0; f < term->call.num_arguments; f++) {
    const SumacFieldDescription *field = &term->fields[f];
    const bool varies = field->kind <= SUMAC_FIELD_POSITION;
    if (sumac_role(term, f) <= SUMAC_ROLE_OUTPUT ? !field->tabulation : varies) return false;
  }
  return term->linearity != SUMAC_NONLINEAR && !term->call.is_libceeds && kernel->geometry == SUMAC_GEOMETRY_AFFINE;
}

static SumacSize find_longest_column(const Matrix *m, SumacReal *squares) {
  memset(squares, 0, (size_t)m->columns * sizeof *squares);
  for (const SumacReal *row = m->at; row < m->at + m->rows * m->columns; row += m->columns)
    for (SumacSize j = 0; j < m->columns; j++) squares[j] += row[j] * row[j];
  SumacSize longest = 0;
  for (SumacSize j = 0; j < m->columns; j++)
    if (squares[j] > squares[longest]) longest = j;
  return longest;
}

/* Takes the direction of one column out of all, and gives what each had of it. */
static void eliminate(Matrix *m, SumacSize pivot, SumacReal length, SumacReal *shares) {
  SumacReal *const end = m->at + m->rows * m->columns;
  for (const SumacReal *row = m->at; row < end; row += m->columns) {
    const SumacReal direction = row[pivot] / length;
    for (SumacSize j = 0; j < m->columns; j++) shares[j] += direction * row[j];
  }
  for (SumacReal *row = m->at; row < end; row += m->columns) {
    const SumacReal direction = row[pivot] / length;
    for (SumacSize j = 0; j < m->columns; j++) row[j] -= direction * shares[j];
    row[pivot] = 0;
  }
}

/* A uniform term depends on the tables T only through Tᵀ W T. With √W T = Q R that is Rᵀ R, so the rows of R can stand
 * for the points, with weight 1. There are as many as the jets have dimensions: for a gradient of degree 4 on a
 * tetrahedron, 20. What is left below the threshold changes the product only by its square. */
static SumacStatus condense(SumacDevice device, const SumacReal *weights, Matrix *m, bool *is_condensed) {
  const SumacReal threshold = 1e-9;
  const SumacSize size = m->rows * m->columns;
  for (int q = 0; q < m->rows; q++)
    if (weights[q] < 0) return SUMAC_SUCCESS;
  SUMAC_SCOPED SumacReal *rest = NULL;
  SUMAC_SCOPED SumacReal *r = NULL;
  SUMAC_SCOPED SumacReal *squares = NULL;
  SUMAC_NEW(device, size, rest);
  SUMAC_NEW(device, size, r);
  SUMAC_NEW(device, m->columns, squares);
  for (SumacSize i = 0; i < size; i++) rest[i] = sqrt(weights[i / m->columns]) * m->at[i];
  Matrix left = {.rows = m->rows, .columns = m->columns, .at = rest};
  SumacReal longest = 0;
  for (int rank = 0; rank < m->rows; rank++) {
    const SumacSize pivot = find_longest_column(&left, squares);
    const SumacReal length = sqrt(squares[pivot]);
    longest = fmax(longest, length);
    if (length <= threshold * longest) {
      *is_condensed = true;
      m->rows = SUMAC_MAX(rank, 1);
      memcpy(m->at, r, (size_t)size * sizeof *r);
      break;
    }
    eliminate(&left, pivot, length, r + rank * m->columns);
  }
  return SUMAC_SUCCESS;
}

static void fill_tables(const SumacKernelDescription *kernel, const Matrix *m, SumacTables *tables) {
  const SumacTermDescription *term = kernel->term;
  const SumacSheet *sheet = sumac_sheet(term->rule, kernel->face);
  const int dim = term->cell_dim, first = tables->places_at + sumac_table_stride(m->rows * dim);
  memcpy(tables->numbers, sheet->normal, sizeof sheet->normal);
  for (int q = 0; q < m->rows; q++)
    tables->numbers[tables->weights_at + q] = tables->is_condensed ? 1 : sheet->weights[q];
  for (int i = 0; i < m->rows * dim; i++)
    tables->numbers[tables->places_at + i] = sheet->points[i] - sheet->points[i % dim];
  for (int s = 0; s < term->call.num_arguments; s++) {
    const SumacSize columns = count_columns(term, s);
    tables->at[s] = has_table(term, s) ? first + m->rows * m->first_column[first_with_same_table(term, s)] : SUMAC_NONE;
    for (SumacSize q = 0; q < m->rows && columns > 0; q++)
      memcpy(tables->numbers + tables->at[s] + q * columns, m->at + q * m->columns + m->first_column[s],
             (size_t)columns * sizeof *m->at);
  }
}

SumacStatus sumac_tables_create(SumacDevice device, const SumacKernelDescription *kernel, SumacTables **tables) {
  const SumacTermDescription *term = kernel->term;
  const SumacSheet *sheet = sumac_sheet(term->rule, kernel->face);
  Matrix m = {.rows = sheet->num_points};
  for (int s = 0; s < term->call.num_arguments; s++) {
    m.first_column[s] = (int)m.columns;
    m.columns += count_columns(term, s);
  }
  SUMAC_CHECK(m.rows * m.columns <= INT32_MAX / 2, device, SUMAC_ERROR_UNSUPPORTED,
              "the tables of the term %s are past the limit of %d numbers", term->call.name, INT32_MAX / 2);
  SUMAC_SCOPED SumacReal *numbers = NULL;
  SUMAC_NEW(device, m.rows * m.columns, numbers);
  m.at = numbers;
  for (int s = 0; s < term->call.num_arguments; s++)
    for (int q = 0; q < m.rows && count_columns(term, s) > 0; q++)
      copy_point(&term->fields[s], kernel->face, q, m.at + q * m.columns + m.first_column[s]);
  bool is_condensed = false;
  if (is_uniform(kernel) && m.columns > 0) SUMAC_TRY(condense(device, sheet->weights, &m, &is_condensed));

  const int places_at = NORMAL_ROOM + sumac_table_stride(m.rows);
  const SumacSize length = places_at + sumac_table_stride(m.rows * term->cell_dim) + m.rows * m.columns;
  *tables = sumac_host_allocate(device, 1, sizeof **tables + (size_t)length * sizeof(SumacReal));
  if (!*tables) return SUMAC_ERROR_MEMORY;
  **tables = (SumacTables){m.rows, is_condensed, NORMAL_ROOM, places_at, {0}, length};
  fill_tables(kernel, &m, *tables);
  return SUMAC_SUCCESS;
}
