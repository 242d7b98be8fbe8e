/* Velocity sets. */
#include "lattice/lattice.h"

#include <math.h>

/* A named set has the velocities of the unit cube whose squared length has a weight. */
static const struct {
  const char *name;
  int dim;
  SumacReal weights[4];
} named[] = {{"D2Q9", 2, {4.0 / 9, 1.0 / 9, 1.0 / 36}},
             {"D3Q19", 3, {1.0 / 3, 1.0 / 18, 1.0 / 36}},
             {"D3Q27", 3, {8.0 / 27, 2.0 / 27, 1.0 / 54, 1.0 / 216}}};

/* The directions rise with x fastest, from (-1, -1, -1) on. */
static SumacStatus read_named(SumacDevice device, const char *name, SumacVelocities *set) {
  for (size_t n = 0; n < sizeof named / sizeof *named; n++) {
    if (strcmp(name, named[n].name) != 0) continue;
    set->dim = named[n].dim;
    for (int k = 0; k < sumac_power(3, set->dim); k++) {
      const int c[3] = {k % 3 - 1, k / 3 % 3 - 1, set->dim == 3 ? k / 9 - 1 : 0};
      const SumacReal weight = named[n].weights[c[0] * c[0] + c[1] * c[1] + c[2] * c[2]];
      if (weight == 0) continue;
      memcpy(set->velocities[set->count], c, sizeof c);
      set->weights[set->count++] = weight;
    }
    return SUMAC_SUCCESS;
  }
  return SUMAC_ERROR(device, SUMAC_ERROR_ARGUMENT,
                     "there is no velocity set '%s'. Name D2Q9, D3Q19 or D3Q27, or give the velocities", name);
}

static SumacStatus read_own(SumacDevice device, const SumacVelocitySet *given, SumacVelocities *set) {
  SUMAC_CHECK_ARGUMENT(given->dim >= 1 && given->dim <= 3, device, "a velocity set has 1 to 3 dimensions, not %d",
                       given->dim);
  SUMAC_CHECK_ARGUMENT(given->num_directions > 0, device, "a velocity set cannot have %d directions",
                       given->num_directions);
  SUMAC_CHECK(given->num_directions <= SUMAC_MAX_DIRECTIONS, device, SUMAC_ERROR_UNSUPPORTED,
              "a velocity set of %d directions is past the limit of %d", given->num_directions, SUMAC_MAX_DIRECTIONS);
  set->dim = given->dim;
  set->count = given->num_directions;
  for (int i = 0; i < set->count; i++) {
    set->weights[i] = given->weights ? given->weights[i] : 0;
    SUMAC_CHECK_ARGUMENT(isfinite(set->weights[i]), device, "direction %d has the weight %g", i, set->weights[i]);
    for (int d = 0; d < set->dim; d++) {
      const int c = set->velocities[i][d] = given->velocities[i * set->dim + d];
      SUMAC_CHECK(c >= -SUMAC_MAX_SPEED && c <= SUMAC_MAX_SPEED, device, SUMAC_ERROR_UNSUPPORTED,
                  "direction %d moves by %d cells, which is past the limit of %d", i, c, SUMAC_MAX_SPEED);
    }
  }
  return SUMAC_SUCCESS;
}

static int find_direction(const SumacVelocities *set, int sign, const int c[3]) {
  for (int i = 0; i < set->count; i++) {
    const int *other = set->velocities[i];
    if (other[0] == sign * c[0] && other[1] == sign * c[1] && other[2] == sign * c[2]) return i;
  }
  return -1;
}

SumacStatus sumac_velocities_read(SumacDevice device, const SumacVelocitySet *given, SumacVelocities *set) {
  SUMAC_CHECK_ARGUMENT(given->name || given->velocities, device, "the velocity set has neither a name nor velocities");
  SUMAC_TRY(given->velocities ? read_own(device, given, set) : read_named(device, given->name, set));
  if (given->name)
    snprintf(set->name, sizeof set->name, "%s", given->name);
  else
    snprintf(set->name, sizeof set->name, "D%dQ%d", set->dim, set->count);
  for (int i = 0; i < set->count; i++) {
    const int *c = set->velocities[i];
    SUMAC_CHECK_ARGUMENT(find_direction(set, 1, c) == i, device,
                         "directions %d and %d of the set %s have the same velocity", find_direction(set, 1, c), i,
                         set->name);
    set->opposites[i] = find_direction(set, -1, c);
    SUMAC_CHECK(set->opposites[i] >= 0, device, SUMAC_ERROR_UNSUPPORTED,
                "direction %d of the set %s, (%d, %d, %d), has no opposite, and streaming in place needs its slot", i,
                set->name, c[0], c[1], c[2]);
    for (int d = 0; d < set->dim; d++) {
      set->packed[i * set->dim + d] = c[d];
      set->reach = SUMAC_MAX(set->reach, abs(c[d]));
    }
  }
  return SUMAC_SUCCESS;
}

static SumacReal moment(const SumacVelocities *set, const int powers[3]) {
  SumacReal sum = 0;
  for (int i = 0; i < set->count; i++) {
    const int *c = set->velocities[i];
    sum += set->weights[i] * sumac_power(c[0], powers[0]) * sumac_power(c[1], powers[1]) * sumac_power(c[2], powers[2]);
  }
  return sum;
}

SumacReal sumac_velocities_sound_speed_squared(const SumacVelocities *set) {
  const SumacReal sum = moment(set, (int[]){2, 0, 0});
  return fabs(sum - 1.0 / 3) < 1e-15 ? 1.0 / 3 : sum;
}

int sumac_velocities_first_wrong_order(const SumacVelocities *set) {
  const SumacReal variance = sumac_velocities_sound_speed_squared(set);
  const SumacReal gaussian[5] = {1, 0, variance, 0, 3 * variance * variance};
  int first = variance > 0 ? 5 : 2;
  for (int k = 0; k < sumac_power(5, set->dim); k++) {
    const int powers[3] = {k % 5, k / 5 % 5, k / 25}, order = powers[0] + powers[1] + powers[2];
    const SumacReal wanted = gaussian[powers[0]] * gaussian[powers[1]] * gaussian[powers[2]];
    if (order < first && fabs(moment(set, powers) - wanted) > 1e-12 * fmax(1, wanted)) first = order;
  }
  return first;
}
