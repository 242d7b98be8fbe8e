/* The inverse of a cell's map. */
#include "points/points.h"

#include <math.h>

typedef struct {
  SumacModes modes;
  int dim, orientation;
  const SumacReal *numbers;
} Map;

/* Brings a point back into the reference cell, or a little beyond it. Further out a map need not be one to one. */
static void confine(const SumacModes *modes, SumacReal *point) {
  const SumacReal margin = 0.05;
  SumacReal across = 0;
  for (int d = 0; d < modes->dim; d++) {
    point[d] = SUMAC_MIN(SUMAC_MAX(point[d], -1 - margin), 1 + margin);
    if (d < modes->simplex_dim) across += point[d] + 1;
  }
  for (int d = 0; d < modes->simplex_dim && across > 2 + margin; d++)
    point[d] = (point[d] + 1) * (2 + margin) / across - 1;
}

/* Gives Newton's step. Its entries past the cell's dimension are the distance from an embedded cell. */
static bool find_step(const Map *map, const SumacReal *position, const SumacReal *point, SumacReal step[3]) {
  const SumacReal *origin = map->numbers + (SumacSize)map->dim * map->modes.count;
  SumacJacobian jacobian = {map->modes.dim, map->dim, {{0}}}, inverse;
  SumacReal jets[3][4];
  sumac_modes_evaluate(&map->modes, point, map->dim, map->numbers, jets);
  for (int d = 0; d < map->modes.dim; d++)
    for (int i = 0; i < map->dim; i++) jacobian.at[d][i] = jets[i][1 + d];
  if (!sumac_invert(jacobian, map->orientation, &inverse)) return false;
  for (int d = 0; d < map->dim; d++)
    for (int i = 0; i < map->dim; i++) step[d] += inverse.at[d][i] * (position[i] - origin[i] - jets[i][0]);
  return true;
}

static bool converges(const Map *map, const SumacReal *position, SumacReal *point) {
  enum { MOST_STEPS = 30 };
  for (int turn = 0; turn < MOST_STEPS; turn++) {
    SumacReal step[3] = {0}, before[3], length = 0, moved = 0;
    if (!find_step(map, position, point, step)) return false;
    for (int d = 0; d < map->modes.dim; d++) {
      before[d] = point[d];
      point[d] += step[d];
      length += fabs(step[d]);
    }
    if (length < 1e-9) {
      for (int d = map->modes.dim; d < 3; d++) length += fabs(step[d]);
      return length <= SUMAC_OVERSHOOT && sumac_modes_overshoot(&map->modes, point) <= SUMAC_OVERSHOOT;
    }
    if (!isfinite(length)) return false;
    confine(&map->modes, point);
    for (int d = 0; d < map->modes.dim; d++) moved += fabs(point[d] - before[d]);
    if (moved < 1e-3 * length) return false;
  }
  return false;
}

/* From the centre, and in a cell that is bent too much for that, from near each vertex. */
static bool locate(const Map *map, const SumacReal *position, SumacReal *point) {
  const SumacModes *modes = &map->modes;
  for (int vertex = SUMAC_NONE; vertex < 1 << modes->dim; vertex++) {
    for (int d = 0; d < modes->dim; d++) {
      const SumacReal centre = d < modes->simplex_dim ? -1 + 2.0 / (modes->simplex_dim + 1) : 0;
      point[d] = vertex == SUMAC_NONE ? centre : 0.3 * centre + 0.7 * ((vertex >> d & 1) * 2 - 1);
    }
    if (sumac_modes_overshoot(modes, point) < 0 && converges(map, position, point)) return true;
  }
  return false;
}

SumacStatus SumacGeometryLocate(SumacGeometry geometry, SumacIndex cell, SumacIndex num_points,
                                const SumacReal *positions, SumacReal *reference, bool *inside) {
  SumacDevice device = geometry->device;
  SUMAC_CHECK_ARGUMENT(cell >= 0 && cell < geometry->restriction->num_elements &&
                           sumac_geometry_has_cell(geometry, cell),
                       device, "the geometry has no cell %d to locate points in", cell);
  SUMAC_CHECK_ARGUMENT(num_points == 0 || (num_points > 0 && positions && reference && inside), device,
                       "to locate %d points, none of their arrays may be NULL", num_points);
  Map map = {.dim = geometry->dim, .orientation = sumac_cell_orientation(geometry, cell)};
  SUMAC_TRY(sumac_geometry_modes(geometry, &map.modes));
  const int size = map.dim * (map.modes.count + 1);
  SUMAC_SCOPED SumacReal *numbers = NULL;
  SUMAC_NEW(device, size + geometry->restriction->num_nodes, numbers);
  sumac_cell_in_modes(geometry, &map.modes, cell, numbers + size, numbers);
  map.numbers = numbers;
  for (SumacSize p = 0; p < num_points; p++)
    inside[p] = locate(&map, positions + p * map.dim, reference + p * map.modes.dim);
  return SUMAC_SUCCESS;
}
