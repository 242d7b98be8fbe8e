/* A lattice's kernel on the CPU: a SIMD lane for each cell.
 *
 * The QFunction is called in one place and always for all lanes, so a cell gets the same instructions, and the same
 * bits, wherever it lies in a row, a set or a rank's part. Where a vector's slots are not side by side, or not all of
 * its lanes count, the QFunction works on a copy. Copies take whole vectors, which the padding allows. */

#define SUMAC_VECTOR_BYTES (SUMAC_LANES * sizeof(SumacReal))
#define SUMAC_WIDTH ((int)(SUMAC_VECTOR_BYTES / sizeof(SumacPopulation)))
#define SUMAC_ALL_LANES ((1U << SUMAC_WIDTH) - 1)

#ifdef __clang__
#define SUMAC_EACH_CELL(l)                                                                                             \
  SUMAC_PRAGMA(clang loop vectorize(assume_safety) vectorize_width(SUMAC_WIDTH) unroll(disable))                       \
  for (int l = 0; l < SUMAC_WIDTH; l++)
#else
#define SUMAC_EACH_CELL(l) SUMAC_PRAGMA(GCC ivdep) SUMAC_ROLLED (l, SUMAC_WIDTH)
#endif

typedef SumacPopulation SumacVector __attribute__((vector_size(SUMAC_VECTOR_BYTES), aligned(sizeof(SumacPopulation))));
typedef __typeof__((SumacVector){0} < (SumacVector){0}) SumacFlags;

/* Vectors that follow one another in a row. */
typedef struct {
  int first; /* The cell of lane 0, which may lie before the row. */
  int at[3];
  int num_vectors;
  unsigned mask;                   /* Of the lanes that count. There is one vector unless all do. */
  SumacPopulation *slots[SUMAC_Q]; /* From lane 0 on. */
} SumacRun;

#define SUMAC_DECLARE_LANES(n, Type, size, ...) Type sumac_##n[size][SUMAC_WIDTH];
typedef struct {
  SUMAC_ALL_ARRAYS(SUMAC_DECLARE_LANES)
} SumacLanes;

/* Idle lanes repeat a cell, so that the QFunction never sees numbers that no cell has. */
SUMAC_INLINE int sumac_busy_lane(unsigned mask, int l) {
  return mask == SUMAC_ALL_LANES || mask >> l & 1 ? l : __builtin_ctz(mask);
}

#define SUMAC_EACH_VALUE(size)                                                                                         \
  for (int k = 0; k < size; k++)                                                                                       \
    for (int l = 0; l < SUMAC_WIDTH; l++)
#define SUMAC_LOAD(n, Type, size, ...)                                                                                 \
  SUMAC_EACH_VALUE(size)                                                                                               \
  lanes.sumac_##n[k][l] = SUMAC_ARRAY_ENTRY(n, const Type, first + sumac_busy_lane(mask, l), k, __VA_ARGS__);
#define SUMAC_LOCATE(n, Type, size, ...)                                                                               \
  SUMAC_EACH_VALUE(size)                                                                                               \
  lanes.sumac_##n[k][l] = a->storage.origin[k] + (run->at[k] + (k == 0 ? done + sumac_busy_lane(mask, l) : 0));
#define SUMAC_STORE(n, Type, size, ...)                                                                                \
  SUMAC_EACH_VALUE(size)                                                                                               \
  if (mask == SUMAC_ALL_LANES || mask >> l & 1)                                                                        \
    SUMAC_ARRAY_ENTRY(n, Type, first + l, k, __VA_ARGS__) = lanes.sumac_##n[k][l];
#define SUMAC_ADD(n, Type, size, ...)                                                                                  \
  SUMAC_EACH_VALUE(size) sums->sumac_##n[k][l] += mask >> l & 1 ? lanes.sumac_##n[k][l] : 0;
#define SUMAC_FINISH(n, Type, size, ...)                                                                               \
  SUMAC_EACH_VALUE(size)((Type *)a->arrays[n])[k] = (l > 0 ? ((Type *)a->arrays[n])[k] : 0) + sums.sumac_##n[k][l];

#define SUMAC_TAKE(n, Type, size, ...)                                                                                 \
  SUMAC_UNROLLED (k, size) own.sumac_##n[k] = lanes.sumac_##n[k][l];
#define SUMAC_CLEAR(n, Type, size, ...)                                                                                \
  SUMAC_UNROLLED (k, size) own.sumac_##n[k] = 0;
#define SUMAC_GIVE(n, Type, size, ...)                                                                                 \
  SUMAC_UNROLLED (k, size) lanes.sumac_##n[k][l] = own.sumac_##n[k];

/* Out of line, so that the compiler makes one version of it. */
__attribute__((noinline, flatten)) static void sumac_compute(const SumacLatticeLaunch *restrict launch,
                                                             const SumacRun *restrict run, SumacLanes *restrict sums) {
  const SumacLatticeArguments *a = &launch->arguments;
  const unsigned mask = run->mask;
  const SumacPopulation *from[SUMAC_Q];
  SUMAC_EACH_DIRECTION (i) from[i] = run->slots[a->is_written ? SUMAC_OPPOSITE(i) : i];
  for (long long done = 0; done < run->num_vectors * SUMAC_WIDTH; done += SUMAC_WIDTH) {
    const long long first = run->first + done;
    SumacLanes lanes;
    SUMAC_INPUTS(SUMAC_LOAD)
    SUMAC_POSITIONS(SUMAC_LOCATE)
    SUMAC_EACH_CELL(l) {
      SumacCell own;
      SUMAC_EACH_DIRECTION (i) own.sumac_f[i] = from[i][done + l];
      SUMAC_INPUTS(SUMAC_TAKE)
      SUMAC_POSITIONS(SUMAC_TAKE)
      SUMAC_OUTPUTS(SUMAC_CLEAR)
      SUMAC_SUMS(SUMAC_CLEAR)
      sumac_call_on_cell(launch->parameters, &own);
      if (SUMAC_IS_OPERATOR)
        SUMAC_EACH_DIRECTION (i) run->slots[i][done + l] = own.sumac_f[SUMAC_OPPOSITE(i)];
      SUMAC_OUTPUTS(SUMAC_GIVE)
      SUMAC_SUMS(SUMAC_GIVE)
    }
    SUMAC_OUTPUTS(SUMAC_STORE)
    SUMAC_SUMS(SUMAC_ADD)
  }
}

/* The lanes of `mask` come from `chosen`. */
SUMAC_INLINE SumacVector sumac_blend(unsigned mask, SumacVector chosen, SumacVector others) {
  SumacFlags bits;
  SUMAC_UNROLLED (l, SUMAC_WIDTH) bits[l] = 1 << l;
  const SumacFlags flags = (bits & (int)mask) != 0;
  return (SumacVector)((flags & (SumacFlags)chosen) | (~flags & (SumacFlags)others));
}

SUMAC_INLINE SumacVector sumac_repeat(SumacPopulation value) { return value - (SumacVector){0}; }

/* For each direction, the arrays that a row's cells find their slots in. */
typedef struct {
  int begin, end;
  bool is_inner; /* Away from the other axes' edges, where all rows have the same arrays. */
  SumacPopulation *inside[SUMAC_Q];
  SumacPopulation *beyond[SUMAC_Q]; /* For populations that come from beyond an end of the row. */
} SumacRow;

SUMAC_INLINE void sumac_find_row(const SumacLatticeArguments *a, int cell, int at[3], SumacRow *row) {
  const SumacLatticeStorage *s = &a->storage;
  sumac_locate_cell(s, cell, at);
  row->begin = cell - at[0];
  row->end = row->begin + s->size[0];
  bool is_inner = true;
  for (int d = 1; d < SUMAC_DIM; d++)
    is_inner &= !s->is_shifted || (at[d] >= SUMAC_REACH && at[d] < s->size[d] - SUMAC_REACH);
  if (is_inner && row->is_inner) return;
  row->is_inner = is_inner;
  SUMAC_ROLLED (i, SUMAC_Q) {
    const int end[3] = {SUMAC_VELOCITY(i, 0) > 0 ? 0 : s->size[0] - 1, at[1], at[2]};
    row->inside[i] = sumac_array_of(a, i, at, 1);
    row->beyond[i] = sumac_array_of(a, i, end, 0);
  }
}

/* The lanes whose population i comes from beyond an end of the row. */
SUMAC_INLINE unsigned sumac_lanes_beyond(const SumacRow *row, const SumacRun *run, int i) {
  const int velocity = SUMAC_VELOCITY(i, 0), limit = (velocity > 0 ? row->begin : row->end) + velocity - run->first;
  const unsigned below = limit <= 0 ? 0 : limit >= SUMAC_WIDTH ? SUMAC_ALL_LANES : (1U << limit) - 1;
  return row->beyond[i] == row->inside[i] ? 0 : run->mask & (velocity > 0 ? below : ~below);
}

SUMAC_INLINE SumacVector sumac_gather(const SumacRow *row, const SumacRun *run, int i, unsigned beyond) {
  const SumacPopulation *inside = row->inside[i] + run->first, *others = beyond ? row->beyond[i] + run->first : inside;
  const int lowest = __builtin_ctz(run->mask);
  const SumacVector values = sumac_blend(beyond, *(const SumacVector *)others, *(const SumacVector *)inside);
  return sumac_blend(run->mask, values, sumac_repeat((beyond >> lowest & 1 ? others : inside)[lowest]));
}

SUMAC_INLINE void sumac_scatter(unsigned mask, SumacVector values, SumacPopulation *slots) {
  if (mask) *(SumacVector *)slots = sumac_blend(mask, values, *(const SumacVector *)slots);
}

SUMAC_INLINE void sumac_run(const SumacLatticeLaunch *launch, const SumacRow *row, bool is_plain, SumacRun *run,
                            SumacLanes *sums) {
  SumacVector copies[SUMAC_Q] __attribute__((aligned(SUMAC_VECTOR_BYTES)));
  unsigned beyond[SUMAC_Q];
  unsigned long long copied = 0;
  for (int i = 0; i < SUMAC_Q; i++) run->slots[i] = row->inside[i] + run->first;
  if (!is_plain)
    SUMAC_ROLLED (i, SUMAC_Q) {
      beyond[i] = sumac_lanes_beyond(row, run, i);
      if (!beyond[i] && run->mask == SUMAC_ALL_LANES) continue;
      copies[i] = sumac_gather(row, run, i, beyond[i]);
      run->slots[i] = (SumacPopulation *)&copies[i];
      copied |= 1ULL << i;
    }
  sumac_compute(launch, run, sums);
  for (; SUMAC_IS_OPERATOR && copied; copied &= copied - 1) {
    const int i = __builtin_ctzll(copied);
    sumac_scatter(run->mask & ~beyond[i], copies[i], row->inside[i] + run->first);
    sumac_scatter(beyond[i], copies[i], row->beyond[i] + run->first);
  }
}

/* How many vectors from the run's first on have only lanes that count and slots that are side by side. */
SUMAC_INLINE int sumac_count_plain(const SumacRow *row, int first, unsigned left, int margin) {
  const int counting = __builtin_ctzll(~(unsigned long long)left), room = row->end - margin - first;
  return first < row->begin + margin || room < 0 ? 0 : (counting < room ? counting : room) / SUMAC_WIDTH;
}

SUMAC_KERNEL(sumac_lattice, SumacLatticeLaunch, launch) {
  const SumacLatticeArguments *a = &launch.arguments;
  SumacLanes sums = {};
  SumacRow row = {0};
  SumacRun run;
  for (int number = 0; number < a->num_tiles; number++) {
    const SumacTile tile = sumac_get_tile(a, number);
    for (unsigned left = tile.mask; left;) {
      const int bit = __builtin_ctz(left), skipped = bit / SUMAC_WIDTH * SUMAC_WIDTH;
      run.first = tile.index * SUMAC_TILE + skipped;
      if (run.first + bit - skipped >= row.end) sumac_find_row(a, run.first + bit - skipped, run.at, &row);
      const int plain = sumac_count_plain(&row, run.first, left >> skipped, a->storage.is_shifted ? SUMAC_REACH : 0);
      const int room = row.end - run.first;
      run.at[0] = run.first - row.begin;
      run.num_vectors = plain > 0 ? plain : 1;
      run.mask = left >> skipped & (room < SUMAC_WIDTH ? (1U << room) - 1 : SUMAC_ALL_LANES);
      left &= ~(unsigned)((plain > 0 ? (1ULL << plain * SUMAC_WIDTH) - 1 : run.mask) << skipped);
      sumac_run(&launch, &row, plain > 0, &run, &sums);
    }
  }
  SUMAC_SUMS(SUMAC_FINISH)
}
