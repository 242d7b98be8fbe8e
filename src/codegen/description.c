#include "codegen/description.h"

/* A cell is gathered along y and its lines of points run along z. Threads that lie side by side in x then meet
 * neighbouring nodes, and neighbouring points of stored data. */
SumacFrame sumac_frame(int dim, int face, bool flip) {
  const int first = face != SUMAC_NONE ? face / 2 : dim == 3 ? 1 : 0;
  return (SumacFrame){.dim = dim,
                      .face = face,
                      .coordinate = {first, first == 0 ? 1 : 0, first == 2 ? 1 : 2},
                      .flipped = flip && face != SUMAC_NONE && face % 2 == 1};
}

static bool is_derivative(SumacFieldKind kind) {
  return kind == SUMAC_FIELD_GRADIENT || kind == SUMAC_FIELD_DIVERGENCE || kind == SUMAC_FIELD_CURL;
}

bool sumac_term_takes(const SumacTermDescription *term, SumacFieldKind kind) {
  for (int f = 0; f < term->call.num_arguments; f++)
    if (term->fields[f].kind == kind) return true;
  return false;
}

bool sumac_faces_look_alike(const SumacTermDescription *term) {
  for (int f = 0; f < term->call.num_arguments; f++) {
    const SumacFieldDescription *field = &term->fields[f];
    if (!sumac_samples_symmetric(&field->nodes) || (is_derivative(field->kind) && !field->mapped)) return false;
  }
  return true;
}

static bool is_normal(const SumacKernelDescription *kernel, int axis) {
  return kernel->face != SUMAC_NONE && sumac_direction(kernel->term->call.dim, axis) == 0;
}

static bool is_absent(const SumacKernelDescription *kernel, int axis) {
  return sumac_direction(kernel->term->call.dim, axis) == SUMAC_NONE;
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
  return count == 0 || is_absent(kernel, axis) ? sumac_axis_points(kernel, axis).count : count;
}

int sumac_count_points(const SumacKernelDescription *kernel) {
  return sumac_power(kernel->term->points.count, kernel->term->call.dim - (kernel->face != SUMAC_NONE));
}

int sumac_count_nodes(const SumacKernelDescription *kernel, int space) {
  const int count = kernel->term->fields[space].nodes.count;
  return count == 0 ? sumac_count_points(kernel) : sumac_power(count, kernel->term->call.dim);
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

int sumac_count_jets_before(const SumacTermDescription *term, SumacRole role, int space) {
  int count = 0;
  for (int s = 0; s < space; s++) {
    const SumacFieldDescription *field = &term->fields[s];
    if (sumac_is_space(term, s, role))
      count += field->components * (field->values + field->derivatives * term->call.dim);
  }
  return count;
}

int sumac_count_jets(const SumacTermDescription *term, SumacRole role) {
  return sumac_count_jets_before(term, role, term->call.num_arguments);
}

bool sumac_needs_jacobian(const SumacKernelDescription *kernel) {
  for (int f = 0; f < kernel->term->call.num_arguments; f++)
    if (is_derivative(kernel->term->fields[f].kind) && kernel->term->fields[f].mapped) return true;
  return kernel->face != SUMAC_NONE;
}

int sumac_count_geometry_numbers(const SumacKernelDescription *kernel) {
  const int dim = kernel->term->call.dim;
  switch (kernel->geometry) {
  case SUMAC_GEOMETRY_AFFINE: return dim * (dim + 1);
  case SUMAC_GEOMETRY_MULTILINEAR: return dim * sumac_power(2, dim);
  case SUMAC_GEOMETRY_QUADRATIC: return dim * sumac_power(3, dim);
  default:
    return sumac_count_points(kernel) * ((sumac_needs_jacobian(kernel) ? dim * dim : 1) +
                                         dim * sumac_term_takes(kernel->term, SUMAC_FIELD_POSITION));
  }
}

bool sumac_scales_once(const SumacKernelDescription *kernel) {
  for (int f = 0; f < kernel->term->call.num_arguments; f++) {
    const SumacFieldDescription *field = &kernel->term->fields[f];
    const SumacRole role = sumac_role(kernel->term, f);
    const bool has_factor = is_derivative(field->kind) && field->mapped;
    if (field->kind == SUMAC_FIELD_SKIPPED) continue;
    if (role == SUMAC_ROLE_STORED_OUTPUT || has_factor != (role != SUMAC_ROLE_PASSIVE)) return false;
  }
  return kernel->term->linearity != SUMAC_NONLINEAR;
}
