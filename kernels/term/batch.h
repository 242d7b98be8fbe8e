/* What a thread knows of the cell, or the CPU of the cells, in hand. */
#ifndef SUMAC_KERNELS_TERM_BATCH_H
#define SUMAC_KERNELS_TERM_BATCH_H

typedef struct {
  SumacSlot at[SUMAC_ROOM(SUMAC_NUM_SLOTS)];
} SumacSlots;

typedef struct {
  const SumacLaunch *launch;
  const SumacSlots *slots;
  const SumacParameters *parameters;
  int index;  /* Of the batch. */
  int column; /* Of the element matrix. In a diagonal, the component of vector-valued trial functions. */
  const SumacGeometryLane *geometry; /* The batch's own numbers. */
  SumacLane *cube, *plane;           /* Work arrays. A tabulated term has all of its own in the first. */
} SumacBatch;

/* The same batch, with the geometry of its faces' second cells. */
SUMAC_INLINE SumacBatch sumac_batch_outside(const SumacBatch *batch) {
  SumacBatch outside = *batch;
  outside.geometry =
      (const SumacGeometryLane *)batch->launch->outside + (long long)batch->index * SUMAC_GEOMETRY_NUMBERS;
  return outside;
}

/* Lanes past the end repeat the last item, so that they compute on sound numbers. Their results are dropped. */
SUMAC_INLINE int sumac_lanes_in_use(const SumacBatch *batch) {
  const int left = batch->launch->end - batch->index * SUMAC_LANES;
  return SUMAC_LANES == 1 || left > SUMAC_LANES ? SUMAC_LANES : left;
}

SUMAC_INLINE int sumac_jets_of_component(SumacJets jets) { return jets.values + jets.derivatives * SUMAC_CELL_DIM; }

SUMAC_INLINE int sumac_value_jet(SumacJets jets, int component) {
  return jets.first_jet + component * sumac_jets_of_component(jets);
}

SUMAC_INLINE int sumac_derivative_jet(SumacJets jets, int component, int direction) {
  return sumac_value_jet(jets, component) + jets.values + direction;
}

#endif
