/* A block whose cells are a patch sums their shared nodes itself. Its threads put their results in a stage in shared
 * memory, where those of each entry lie side by side. Only sums on the patch's surface then go to the scratch array. */
#ifndef SUMAC_KERNELS_TERM_PATCH_H
#define SUMAC_KERNELS_TERM_PATCH_H

typedef struct {
  const SumacPatchSum *sums;
  int count;
} SumacPatch;

SUMAC_INLINE SumacPatch sumac_block_patch(const SumacBlock *block, SumacSpace space) {
  const int *patches = block->first.slots->at[space.jets.slot].patches;
  const int *own = patches + (unsigned)block->first.index / SUMAC_BLOCK_CELLS;
  const int first = sumac_load_once(own), end = sumac_load_once(own + 1);
  const SumacPatch patch = {(const SumacPatchSum *)patches + first, end - first};
  return patch;
}

SUMAC_INLINE void sumac_prefetch_patch(const SumacBlock *block, SumacSpace space) {
  const SumacPatch patch = sumac_block_patch(block, space);
  for (int at = threadIdx.x * 16; at < patch.count; at += SUMAC_THREADS * 16) sumac_prefetch(patch.sums + at);
}

/* A thread's loads for several sums are in flight together. */
SUMAC_INLINE void sumac_sum_patch(const SumacBlock *block, SumacSpace space) {
  enum { AT_ONCE = 4 };
  const SumacLaunch *launch = block->first.launch;
  const SumacPatch patch = sumac_block_patch(block, space);
  __syncthreads();
  for (int first = threadIdx.x; first < patch.count; first += AT_ONCE * SUMAC_THREADS) {
    SumacPatchSum sums[AT_ONCE];
    SumacStored before[AT_ONCE];
    SUMAC_UNROLLED (j, AT_ONCE) sums[j] = patch.sums[min(first + j * SUMAC_THREADS, patch.count - 1)];
    SUMAC_UNROLLED (j, AT_ONCE)
      before[j] = sumac_load_if(launch->add && sums[j].place < launch->out_owned, launch->out + sums[j].place);
    SUMAC_UNROLLED (j, AT_ONCE) {
      if (first + j * SUMAC_THREADS >= patch.count) break;
      const SumacReal *values = block->stage + sums[j].first;
      SumacReal sum = values[0];
      SUMAC_ROLLED (k, sums[j].count - 1) sum += values[k + 1];
      sumac_add_to_node(launch, false, sums[j].place, 0, before[j] + sum);
    }
  }
}

#endif
