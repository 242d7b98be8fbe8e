/* Polynomials at any point. src/basis/modes.h says what modes and factors are. A line is the modes that differ only in
 * the first direction. */
#ifndef SUMAC_KERNELS_POINTS_MODES_H
#define SUMAC_KERNELS_POINTS_MODES_H

#if SUMAC_UNROLLS_MODES
#define SUMAC_ACROSS_MODES SUMAC_UNROLLED
#else
#define SUMAC_ACROSS_MODES SUMAC_ROLLED
#endif

typedef struct {
  SumacLane value[SUMAC_CELL_DIM][SUMAC_MOST_FACTORS], slope[SUMAC_CELL_DIM][SUMAC_MOST_FACTORS];
} SumacFactors;

SUMAC_INLINE int sumac_factors_on(SumacModeUse modes, int direction) {
  return direction < SUMAC_CELL_DIM ? modes.size : 1;
}

SUMAC_INLINE int sumac_mode_lines(SumacModeUse modes) {
  return sumac_factors_on(modes, 1) * sumac_factors_on(modes, 2);
}

SUMAC_INLINE int sumac_count_modes(SumacModeUse modes) { return modes.size * sumac_mode_lines(modes); }

/* How many modes of a line are used. That may be less than none. */
SUMAC_INLINE int sumac_line_length(SumacModeUse modes, int j, int k) {
  return modes.size - (modes.simplex_dim > 1 ? j : 0) - (modes.simplex_dim > 2 ? k : 0);
}

SUMAC_INLINE bool sumac_uses_mode(SumacModeUse modes, int mode) {
  const int line = mode / modes.size;
  return mode % modes.size < sumac_line_length(modes, line % modes.size, line / modes.size);
}

/* A factor is the product of the distances from the roots before it, and for Lagrange's from those after it too. */
SUMAC_INLINE void sumac_find_factors(SumacModeUse modes, const SumacLane *place, SumacFactors *f) {
  SUMAC_UNROLLED (d, SUMAC_CELL_DIM) {
    const SumacReal *roots = sumac_numbers + modes.numbers_at + 2 * d * modes.size, *scales = roots + modes.size;
    SumacLane value = sumac_splat(1), slope = sumac_splat(0);
    SUMAC_UNROLLED (i, modes.size) {
      f->value[d][i] = scales[i] * value;
      f->slope[d][i] = scales[i] * slope;
      slope = i == 0 ? value : slope * (place[d] - roots[i]) + value;
      value *= place[d] - roots[i];
    }
    if (d < modes.simplex_dim) continue;
    value = place[d] - roots[modes.size - 1];
    slope = sumac_splat(1);
    SUMAC_UNROLLED (back, modes.size - 1) {
      const int i = modes.size - 2 - back;
      f->slope[d][i] = i == 0 ? f->value[d][i] * slope : f->slope[d][i] * value + f->value[d][i] * slope;
      f->value[d][i] *= value;
      slope = slope * (place[d] - roots[i]) + value;
      value *= place[d] - roots[i];
    }
  }
}

SUMAC_INLINE SumacLane sumac_factor(const SumacFactors *f, int direction, int i, bool slope) {
  const int d = direction % SUMAC_CELL_DIM;
  return direction >= SUMAC_CELL_DIM ? sumac_splat(!slope) : slope ? f->slope[d][i] : f->value[d][i];
}

/* Gives the value and the three derivatives, one direction after another. Those that are not used cost nothing.
 * The coefficients are SumacStoredLanes if they `are_stored`, as the geometry's are, and otherwise SumacLanes. */
SUMAC_INLINE void sumac_evaluate_modes(SumacModeUse modes, const SumacFactors *f, const void *coefficients,
                                       bool are_stored, SumacLane jets[4]) {
  SUMAC_UNROLLED (jet, 4) jets[jet] = SUMAC_EMPTY_SUM;
  SUMAC_ACROSS_MODES (k, sumac_factors_on(modes, 2)) {
    SumacLane plane[3] = {SUMAC_EMPTY_SUM, SUMAC_EMPTY_SUM, SUMAC_EMPTY_SUM};
    SUMAC_ACROSS_MODES (j, sumac_factors_on(modes, 1)) {
      const int line = (k * sumac_factors_on(modes, 1) + j) * modes.size;
      SumacLane value = SUMAC_EMPTY_SUM, slope = SUMAC_EMPTY_SUM;
      if (sumac_line_length(modes, j, k) <= 0) continue;
      SUMAC_UNROLLED (i, modes.size) {
        if (i >= sumac_line_length(modes, j, k)) continue;
        const SumacLane coefficient = are_stored ? sumac_load_lanes((const SumacStoredLane *)coefficients + line + i)
                                                 : ((const SumacLane *)coefficients + line)[i];
        value += coefficient * f->value[0][i];
        slope += coefficient * f->slope[0][i];
      }
      SUMAC_UNROLLED (jet, 3) plane[jet] += (jet == 1 ? slope : value) * sumac_factor(f, 1, j, jet == 2);
    }
    SUMAC_UNROLLED (jet, 4) jets[jet] += plane[jet % 3] * sumac_factor(f, 2, k, jet == 3);
  }
}

SUMAC_INLINE void sumac_record_factors(SumacModeUse modes, bool with_slopes, const SumacLane *place,
                                       SumacLane *record) {
  SumacFactors f;
  if (modes.size == 0) return;
  sumac_find_factors(modes, place, &f);
  SUMAC_UNROLLED (row, (1 + with_slopes) * SUMAC_CELL_DIM)
    SUMAC_UNROLLED (i, modes.size)
      record[modes.factors_at + row * modes.size + i] =
          sumac_factor(&f, row % SUMAC_CELL_DIM, i, row >= SUMAC_CELL_DIM);
}

SUMAC_INLINE SumacLane sumac_recorded(SumacModeUse modes, const SumacLane *record, int direction, int i, bool slope) {
  if (direction >= SUMAC_CELL_DIM) return sumac_splat(!slope);
  return record[modes.factors_at + (slope * SUMAC_CELL_DIM + direction) * modes.size + i];
}

/* A mode at a recorded point, or with `by` >= 0 its derivative in that direction. */
SUMAC_INLINE SumacLane sumac_recorded_mode(SumacModeUse modes, const SumacLane *record, int mode, int by) {
  return sumac_recorded(modes, record, 0, mode % modes.size, by == 0) *
         sumac_recorded(modes, record, 1, mode / modes.size % modes.size, by == 1) *
         sumac_recorded(modes, record, 2, mode / modes.size / modes.size, by == 2);
}

#endif
