#include "geometry/factors.h"

/* A cell's polynomial is the same for all kernels. Only what is sampled at points depends on the term. */
static SumacHash hash_factors(const SumacKernelDescription *kernel, SumacCellList list) {
  const SumacTermDescription *term = kernel->term;
  const bool is_sampled = sumac_numbers_are_sampled(kernel);
  const int form[] = {list.count,
                      term->at_points,
                      kernel->geometry,
                      sumac_count_geometry_numbers(kernel),
                      list.faces ? sumac_faces_look_alike(term) : SUMAC_NONE,
                      is_sampled && sumac_needs_jacobian(kernel),
                      is_sampled && sumac_term_takes(term, SUMAC_FIELD_POSITION)};
  SumacHash hash = sumac_hash(sumac_hash_string(SUMAC_HASH_SEED, "factors"), form, sizeof form);
  if (is_sampled) hash = sumac_hash(hash, term->points.at, (size_t)term->points.count * sizeof *term->points.at);
  if (list.faces) hash = sumac_hash(hash, list.faces, (size_t)list.count * sizeof *list.faces);
  return sumac_hash(hash, list.cells, (size_t)list.count * sizeof *list.cells);
}

SumacStatus sumac_factors_get(SumacGeometry geometry, SumacSampler *sampler, const SumacKernelDescription *kernel,
                              SumacCellList list, SumacSharedBuffer **factors) {
  const SumacHash key = hash_factors(kernel, list);
  *factors = sumac_shared_find(geometry->buffers, key);
  if (*factors) return SUMAC_SUCCESS;

  const int lanes = sumac_device_target(geometry->device)->lanes;
  const SumacSize padded = sumac_divide_up(list.count, lanes) * lanes, size = sumac_count_geometry_numbers(kernel);
  const bool alike = sumac_faces_look_alike(kernel->term);
  SumacModes modes;
  SUMAC_SCOPED SumacReal *all = NULL;
  SUMAC_SCOPED SumacReal *map = NULL; /* Of one cell, followed by room for its nodes. */
  SUMAC_NEW(geometry->device, padded * size, all);
  if (kernel->term->at_points) {
    SUMAC_TRY(sumac_geometry_modes(geometry, &modes));
    SUMAC_NEW(geometry->device, size + geometry->restriction->num_nodes, map);
  }
  for (SumacSize i = 0; i < padded && size > 0; i++) {
    const SumacSize place = SUMAC_MIN(i, list.count - 1);
    SumacReal *numbers = all + i / lanes * size * lanes + i % lanes;
    if (lanes == 1 && i > 0 && !list.faces && sumac_cells_coincide(geometry, list.cells[i], list.cells[i - 1])) {
      memcpy(numbers, numbers - size, (size_t)size * sizeof *numbers);
    } else if (map) {
      sumac_cell_in_modes(geometry, &modes, list.cells[place], map + size, map);
      for (SumacSize k = 0; k < size; k++) numbers[k * lanes] = map[k];
    } else {
      const SumacFrame frame = sumac_frame(kernel->term, list.faces ? list.faces[place] : SUMAC_NONE, alike);
      sumac_cell_numbers(sampler, kernel, list.cells[place], frame, lanes, numbers);
    }
  }
  return sumac_shared_buffer_upload(geometry->device, padded * size * (SumacSize)sizeof *all, all, &geometry->buffers,
                                    key, factors);
}
