/* Moves between numbers and lanes, written so that the CPU's compiler keeps them in registers. */
#ifndef SUMAC_KERNELS_TERM_LANES_H
#define SUMAC_KERNELS_TERM_LANES_H

#if SUMAC_LANES == 1
#define SUMAC_FOR_LANES(X) X(0)
#elif SUMAC_LANES == 2
#define SUMAC_FOR_LANES(X) X(0), X(1)
#elif SUMAC_LANES == 4
#define SUMAC_FOR_LANES(X) X(0), X(1), X(2), X(3)
#else
#define SUMAC_FOR_LANES(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7)
#endif

SUMAC_INLINE SumacLane sumac_lanes_pack(const SumacReal *values) {
#define SUMAC_PACKED(l) values[l]
  const SumacLane lanes = {SUMAC_FOR_LANES(SUMAC_PACKED)};
  return lanes;
}

SUMAC_INLINE SumacLane sumac_lanes_gather(const SumacStored *array, const int *offsets) {
#define SUMAC_GATHERED(l) (SumacReal) array[offsets[l]]
  const SumacLane lanes = {SUMAC_FOR_LANES(SUMAC_GATHERED)};
  return lanes;
}

/* One lane after another, since two may have the same offset. */
SUMAC_INLINE void sumac_lanes_add_to(SumacStored *array, const int *offsets, SumacLane lanes) {
  SUMAC_UNROLLED (l, SUMAC_LANES) array[offsets[l]] += SUMAC_LANE(lanes, l);
}

SUMAC_INLINE SumacLane sumac_lanes_sqrt(SumacLane lanes) {
  SumacLane roots;
  SUMAC_EACH_LANE (l) SUMAC_LANE(roots, l) = sqrt(SUMAC_LANE(lanes, l));
  return roots;
}

SUMAC_INLINE SumacLane sumac_lanes_sign(SumacLane lanes) {
  SumacLane signs;
  SUMAC_EACH_LANE (l) SUMAC_LANE(signs, l) = copysign((SumacReal)1, SUMAC_LANE(lanes, l));
  return signs;
}

#endif
