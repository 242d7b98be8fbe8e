#include "codegen/tables.h"

/* A cell is gathered along y and its lines of points run along z. Threads that lie side by side in x then meet
 * neighbouring nodes, and neighbouring points of stored data. */
SumacFrame sumac_frame(const SumacTermDescription *term, int face, bool flip) {
  const int dim = term->cell_dim;
  if (term->rule || term->at_points) return sumac_plain_frame(dim, face);
  const int first = face != SUMAC_NONE ? face / 2 : dim == 3 ? 1 : 0;
  return (SumacFrame){.dim = dim,
                      .face = face,
                      .coordinate = {first, first == 0 ? 1 : 0, first == 2 ? 1 : 2},
                      .flipped = flip && face != SUMAC_NONE && face % 2 == 1};
}

static bool is_derivative(SumacFieldKind kind) {
  return kind == SUMAC_FIELD_GRADIENT || kind == SUMAC_FIELD_DIVERGENCE || kind == SUMAC_FIELD_CURL;
}

static bool is_mapped_derivative(const SumacFieldDescription *field) {
  return is_derivative(field->kind) && field->mapping != SUMAC_MAPPING_NONE;
}

static bool has_piola_map(const SumacFieldDescription *field) { return field->mapping > SUMAC_MAPPING_NONE; }

bool sumac_have_same_basis(const SumacFieldDescription *a, const SumacFieldDescription *b) {
  return sumac_samples_equal(&a->nodes, &b->nodes) && sumac_tabulations_equal(a->tabulation, b->tabulation);
}

bool sumac_term_takes(const SumacTermDescription *term, SumacFieldKind kind) {
  for (int f = 0; f < term->call.num_arguments; f++)
    if (term->fields[f].kind == kind) return true;
  return false;
}

bool sumac_faces_look_alike(const SumacTermDescription *term) {
  for (int f = 0; f < term->call.num_arguments; f++) {
    const SumacFieldDescription *field = &term->fields[f];
    if (!sumac_samples_symmetric(&field->nodes) || is_derivative(field->kind) != is_mapped_derivative(field))
      return false;
  }
  return !term->rule;
}

static bool is_normal(const SumacKernelDescription *kernel, int axis) {
  return kernel->face != SUMAC_NONE && sumac_direction(kernel->term->cell_dim, axis) == 0;
}

static bool is_absent(const SumacKernelDescription *kernel, int axis) {
  return sumac_direction(kernel->term->cell_dim, axis) == SUMAC_NONE;
}

SumacSamples sumac_axis_points(const SumacKernelDescription *kernel, int axis) {
  if (is_normal(kernel, axis)) return (SumacSamples){1, {kernel->face % 2 == 0 ? -1 : 1}};
  return is_absent(kernel, axis) ? (SumacSamples){1, {0}} : kernel->term->points;
}

SumacSamples sumac_axis_weights(const SumacKernelDescription *kernel, int axis) {
  return is_normal(kernel, axis) || is_absent(kernel, axis) ? (SumacSamples){1, {1}} : kernel->term->weights;
}

int sumac_axis_nodes(const SumacKernelDescription *kernel, int space, int axis) {
  const int count = kernel->term->fields[space].nodes.count;
  if (kernel->tables) return axis == 1 ? sumac_count_nodes(kernel, space) : 1;
  return count == 0 || is_absent(kernel, axis) ? sumac_axis_points(kernel, axis).count : count;
}

int sumac_count_term_points(const SumacTermDescription *term, int face) {
  if (term->rule) return sumac_sheet(term->rule, face)->num_points;
  return sumac_power(term->points.count, term->cell_dim - (face != SUMAC_NONE));
}

int sumac_count_points(const SumacKernelDescription *kernel) {
  return kernel->tables ? kernel->tables->num_points : sumac_count_term_points(kernel->term, kernel->face);
}

int sumac_count_nodes(const SumacKernelDescription *kernel, int space) {
  const SumacFieldDescription *field = &kernel->term->fields[space];
  if (!sumac_has_basis(field)) return sumac_count_points(kernel);
  return field->tabulation ? field->tabulation->num_nodes : sumac_power(field->nodes.count, kernel->term->cell_dim);
}

int sumac_count_dofs_before(const SumacKernelDescription *kernel, SumacRole role, int space) {
  int count = 0;
  for (int s = 0; s < space; s++)
    if (sumac_is_space(kernel->term, s, role))
      count += kernel->term->fields[s].components * sumac_count_nodes(kernel, s);
  return count;
}

int sumac_count_dofs(const SumacKernelDescription *kernel, SumacRole role) {
  return sumac_count_dofs_before(kernel, role, kernel->term->call.num_arguments);
}

SumacRole sumac_role_read(SumacKernelKind kind) {
  if (kind == SUMAC_KERNEL_DIAGONAL || kind == SUMAC_KERNEL_CHECK) return SUMAC_NUM_ROLES;
  return kind == SUMAC_KERNEL_TRANSPOSE ? SUMAC_ROLE_OUTPUT : SUMAC_ROLE_INPUT;
}

SumacRole sumac_role_written(SumacKernelKind kind) {
  if (kind == SUMAC_KERNEL_CHECK) return SUMAC_NUM_ROLES;
  return kind == SUMAC_KERNEL_TRANSPOSE ? SUMAC_ROLE_INPUT : SUMAC_ROLE_OUTPUT;
}

bool sumac_uses_space(const SumacKernelDescription *kernel, int space) {
  const SumacTermDescription *term = kernel->term;
  return sumac_is_space(term, space, SUMAC_ROLE_PASSIVE) ||
         sumac_is_space(term, space, sumac_role_read(kernel->kind)) || sumac_writes_space(kernel, space);
}

int sumac_count_jets_before(const SumacTermDescription *term, SumacRole role, int space) {
  int count = 0;
  for (int s = 0; s < space; s++) {
    const SumacFieldDescription *field = &term->fields[s];
    if (sumac_is_space(term, s, role))
      count += field->components * field->width * (field->values + field->derivatives * term->cell_dim);
  }
  return count;
}

int sumac_count_jets(const SumacTermDescription *term, SumacRole role) {
  return sumac_count_jets_before(term, role, term->call.num_arguments);
}

int sumac_count_held_jets(const SumacKernelDescription *kernel) {
  const SumacTermDescription *term = kernel->term;
  const int read = sumac_count_jets(term, SUMAC_ROLE_PASSIVE) + sumac_count_jets(term, sumac_role_read(kernel->kind));
  return SUMAC_MAX(read, sumac_count_jets(term, sumac_role_written(kernel->kind)));
}

static bool measures_cell(const SumacTermDescription *term) {
  return sumac_term_takes(term, SUMAC_FIELD_CELL_SIZE) || sumac_term_takes(term, SUMAC_FIELD_METRIC);
}

bool sumac_needs_jacobian(const SumacKernelDescription *kernel) {
  const SumacTermDescription *term = kernel->term;
  for (int f = 0; f < term->call.num_arguments; f++)
    if (is_mapped_derivative(&term->fields[f]) || has_piola_map(&term->fields[f])) return true;
  return kernel->face != SUMAC_NONE || sumac_term_takes(term, SUMAC_FIELD_JACOBIAN) || measures_cell(term) ||
         (term->rule && kernel->geometry == SUMAC_GEOMETRY_AFFINE && sumac_term_takes(term, SUMAC_FIELD_POSITION));
}

static bool depends_on_orientation(const SumacTermDescription *term) {
  for (int f = 0; f < term->call.num_arguments; f++)
    if (is_derivative(term->fields[f].kind) || term->fields[f].own_mapping > SUMAC_MAPPING_NONE) return true;
  return false;
}

/* A term at points has a cell's whole map, or nothing. See kernels/points/stages.h. */
static int count_numbers_of_map(const SumacKernelDescription *kernel) {
  const SumacTermDescription *term = kernel->term;
  const bool is_needed = sumac_needs_jacobian(kernel) || sumac_term_takes(term, SUMAC_FIELD_POSITION) ||
                         sumac_term_takes(term, SUMAC_FIELD_DETERMINANT) ||
                         (term->undoes_mirrors && depends_on_orientation(term));
  const int size = term->rule ? term->rule->degree + 1 : term->geometry_nodes.count;
  return is_needed ? term->call.dim * (sumac_power(size, term->cell_dim) + 1) : 0;
}

int sumac_count_geometry_numbers(const SumacKernelDescription *kernel) {
  const int dim = kernel->term->call.dim, cell_dim = kernel->term->cell_dim;
  if (kernel->term->at_points) return count_numbers_of_map(kernel);
  const int at_a_point =
      (sumac_needs_jacobian(kernel) ? cell_dim * dim : 1) + dim * sumac_term_takes(kernel->term, SUMAC_FIELD_POSITION);
  switch (kernel->geometry) {
  case SUMAC_GEOMETRY_AFFINE: return kernel->tables ? at_a_point : dim * (cell_dim + 1);
  case SUMAC_GEOMETRY_MULTILINEAR: return dim * sumac_power(2, cell_dim);
  case SUMAC_GEOMETRY_QUADRATIC:
    return kernel->term->rule ? at_a_point + dim * cell_dim * (cell_dim + 1) / 2 : dim * sumac_power(3, cell_dim);
  default: return sumac_count_points(kernel) * at_a_point;
  }
}

/* Tables and stored geometry would cost more to convert than floats save. Passive inputs other than stored ones would
 * pass through floats, whose range and digits they may not fit. */
bool sumac_takes_single(const SumacKernelDescription *kernel) {
  const SumacTermDescription *term = kernel->term;
  for (int f = 0; f < term->call.num_arguments; f++)
    if (sumac_role(term, f) <= SUMAC_ROLE_OUTPUT
            ? !sumac_has_basis(&term->fields[f])
            : sumac_role(term, f) != SUMAC_ROLE_PASSIVE || term->fields[f].kind != SUMAC_FIELD_STORED)
      return false;
  return term->linearity != SUMAC_NONLINEAR && !term->call.is_libceeds && !term->rule && !term->at_points &&
         kernel->face == SUMAC_NONE && kernel->geometry != SUMAC_GEOMETRY_STORED;
}

bool sumac_scales_once(const SumacKernelDescription *kernel) {
  for (int f = 0; f < kernel->term->call.num_arguments; f++) {
    const SumacFieldDescription *field = &kernel->term->fields[f];
    const SumacRole role = sumac_role(kernel->term, f);
    const bool has_factor = is_mapped_derivative(field);
    if (field->kind == SUMAC_FIELD_SKIPPED) continue;
    if (role == SUMAC_ROLE_STORED_OUTPUT || has_piola_map(field) || has_factor != (role != SUMAC_ROLE_PASSIVE))
      return false;
  }
  return kernel->term->linearity != SUMAC_NONLINEAR && !measures_cell(kernel->term) && !kernel->term->has_outside;
}
