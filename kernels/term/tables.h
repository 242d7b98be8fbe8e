/* The stages of a tabulated term. Its points are taken in chunks of SUMAC_CHUNK:
 *
 *   gather  ->  nodes  ->  table  ->  jets, points, jets  ->  transposed table  ->  sums  ->  scatter
 *
 * Each contraction is cut into tasks whose sums fit in registers: SUMAC_POINT_BLOCK points, or a few nodes, of a few
 * components. A cell has SUMAC_WORKERS threads that share them out. Tables are only read, in their own order, so they
 * may have any size. */
#ifndef SUMAC_KERNELS_TERM_TABLES_H
#define SUMAC_KERNELS_TERM_TABLES_H

/* With SUMAC_IN_REGISTERS one thread takes a whole cell, in straight code that has the tables' numbers in it. */
#if SUMAC_IN_REGISTERS
#define SUMAC_ALONG_TABLE SUMAC_UNROLLED
#define SUMAC_TABLES(batch) sumac_numbers
#else
#define SUMAC_ALONG_TABLE SUMAC_ROLLED
#define SUMAC_TABLES(batch) ((const SumacStored *)__builtin_assume_aligned((batch)->launch->tables, 16))
#endif

#define SUMAC_EACH_SHARE(task, worker, count)                                                                          \
  SUMAC_ALONG_TABLE (turn, ((count) + SUMAC_WORKERS - 1) / SUMAC_WORKERS)                                              \
    for (int task = turn * SUMAC_WORKERS + (worker), once = 1; once && task < (count); once = 0)

enum { SUMAC_CHUNKS = (SUMAC_POINTS + SUMAC_CHUNK - 1) / SUMAC_CHUNK };

typedef struct {
  const SumacBatch *batch;
  SumacLane *sums;  /* [component][node], for one space after another. The batch's cube has the nodes likewise. */
  SumacLane *jets;  /* [jet][point of the chunk] */
  int first, count; /* Of the chunk's points. */
} SumacChunk;

SUMAC_INLINE SumacChunk sumac_chunk(const SumacBatch *batch, int number) {
  const int first = number * SUMAC_CHUNK;
  const SumacChunk chunk = {batch, batch->cube + SUMAC_SUMS_AT, batch->cube + SUMAC_JETS_AT, first,
                            number + 1 < SUMAC_CHUNKS ? SUMAC_CHUNK : SUMAC_POINTS - first};
  return chunk;
}

/* A table's rows at one point, which are the jets of one component of the restriction. */
SUMAC_INLINE int sumac_table_rows(SumacSpace space) { return space.jets.width * sumac_jets_of_component(space.jets); }

SUMAC_INLINE SumacLane *sumac_chunk_jet(const SumacChunk *chunk, SumacSpace space, int component, int row) {
  return chunk->jets + (space.jets.first_jet + component * sumac_table_rows(space) + row) * SUMAC_CHUNK;
}

SUMAC_INLINE void sumac_add_product(SumacReal number, SumacLane value, SumacLane *sum) {
  if (!SUMAC_IN_REGISTERS || number != 0) *sum += number * value;
}

/* Adds one node's part to the jets of some points, `sums[point][row][component]`. */
SUMAC_INLINE void sumac_evaluate_node(SumacSpace space, int points, const SumacReal *column, const SumacLane *node,
                                      SumacLane *sums) {
  SUMAC_UNROLLED (r, points * sumac_table_rows(space)) {
    SUMAC_UNROLLED (c, space.table.components)
      sumac_add_product(column[r * space.table.stride], node[c * space.nodes[1]],
                        &sums[r * space.table.components + c]);
  }
}

SUMAC_INLINE void sumac_evaluate_block(const SumacChunk *chunk, SumacSpace space, int component, int place,
                                       int points) {
  const int rows = sumac_table_rows(space), components = space.table.components, nodes = space.nodes[1];
  const SumacReal *table =
      SUMAC_TABLES(chunk->batch) + space.table.at + (chunk->first + place) * rows * space.table.stride;
  const SumacLane *u = chunk->batch->cube + sumac_node_value(space, component, 0);
  SumacLane sums[SUMAC_MOST_SUMS];
  SUMAC_UNROLLED (i, points * rows * components) sums[i] = SUMAC_EMPTY_SUM;
  SUMAC_ALONG_TABLE (pair, nodes / 2)
    SUMAC_UNROLLED (k, 2) sumac_evaluate_node(space, points, table + 2 * pair + k, u + 2 * pair + k, sums);
  if (nodes % 2 == 1) sumac_evaluate_node(space, points, table + nodes - 1, u + nodes - 1, sums);
  SUMAC_UNROLLED (i, points * rows * components)
    sumac_chunk_jet(chunk, space, component + i % components, i / components % rows)[place + i / components / rows] =
        sums[i];
}

/* From a space's nodes to its jets. Only the last of all blocks of points can be short. */
SUMAC_INLINE void sumac_evaluate(const SumacChunk *chunk, SumacSpace space, int worker) {
  enum { BLOCKS = (SUMAC_CHUNK + SUMAC_POINT_BLOCK - 1) / SUMAC_POINT_BLOCK, REST = SUMAC_POINTS % SUMAC_POINT_BLOCK };
  if (space.table.at < 0) {
    SUMAC_EACH_SHARE (task, worker, space.jets.components * SUMAC_CHUNK) {
      const int c = task / SUMAC_CHUNK, q = task % SUMAC_CHUNK;
      if (q < chunk->count)
        sumac_chunk_jet(chunk, space, c, 0)[q] = chunk->batch->cube[sumac_node_value(space, c, chunk->first + q)];
    }
    return;
  }
  SUMAC_EACH_SHARE (task, worker, sumac_node_components(space) / space.table.components * BLOCKS) {
    const int component = task / BLOCKS * space.table.components, place = task % BLOCKS * SUMAC_POINT_BLOCK;
    if (place + SUMAC_POINT_BLOCK <= chunk->count)
      sumac_evaluate_block(chunk, space, component, place, SUMAC_POINT_BLOCK);
    else if (REST > 0 && place < chunk->count)
      sumac_evaluate_block(chunk, space, component, place, REST);
  }
}

/* For a diagonal, the row of the trial functions' jet in this pass and round. If they lack it, the jets are zero. */
SUMAC_INLINE const SumacReal *sumac_trial_row(const SumacChunk *chunk, SumacSpace trial, int point) {
  const int pass = chunk->batch->launch->pass, round = chunk->batch->column;
  const int jet = pass >= 0 && pass < SUMAC_CELL_DIM && trial.jets.derivatives ? trial.jets.values + pass : 0;
  const int row = round < trial.jets.width ? round * sumac_jets_of_component(trial.jets) + jet : 0;
  return SUMAC_TABLES(chunk->batch) + trial.table.at + (point * sumac_table_rows(trial) + row) * trial.table.stride;
}

/* Whether the sums hold anything yet. */
SUMAC_INLINE bool sumac_chunk_adds(const SumacChunk *chunk) {
  return chunk->first > 0 || (SUMAC_ROUNDS_OF_DIAGONAL > 1 && chunk->batch->column > 0);
}

SUMAC_INLINE void sumac_integrate_block(const SumacChunk *chunk, SumacSpace space, SumacSpace trial, int component,
                                        int first_node, int nodes) {
  const int rows = sumac_table_rows(space), components = space.table.components, stride = space.table.stride;
  const SumacReal *table = SUMAC_TABLES(chunk->batch) + space.table.at + chunk->first * rows * stride + first_node;
  SumacLane *const v = chunk->sums + sumac_node_value(space, component, first_node);
  SumacLane sums[SUMAC_MOST_SUMS];
  SUMAC_UNROLLED (i, nodes * components)
    sums[i] = sumac_chunk_adds(chunk) ? v[i % components * space.nodes[1] + i / components] : SUMAC_EMPTY_SUM;
  SUMAC_ALONG_TABLE (q, chunk->count) {
    SUMAC_UNROLLED (r, rows) {
      SUMAC_UNROLLED (i, nodes * components) {
        SumacReal number = table[(q * rows + r) * stride + i / components];
        if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL)
          number *= sumac_trial_row(chunk, trial, chunk->first + q)[first_node + i / components];
        sumac_add_product(number, sumac_chunk_jet(chunk, space, component + i % components, r)[q], &sums[i]);
      }
    }
  }
  SUMAC_UNROLLED (i, nodes * components) v[i % components * space.nodes[1] + i / components] = sums[i];
}

/* Adds a space's jets to its sums. `trial` is its partner in a diagonal, or itself. */
SUMAC_INLINE void sumac_integrate(const SumacChunk *chunk, SumacSpace space, SumacSpace trial, int worker) {
  if (space.table.at < 0) {
    SUMAC_EACH_SHARE (task, worker, space.jets.components * SUMAC_CHUNK) {
      const int c = task / SUMAC_CHUNK, q = task % SUMAC_CHUNK;
      if (q < chunk->count && (SUMAC_ROUNDS_OF_DIAGONAL == 1 || chunk->batch->column == 0))
        chunk->sums[sumac_node_value(space, c, chunk->first + q)] = sumac_chunk_jet(chunk, space, c, 0)[q];
    }
    return;
  }
  const int size = space.table.nodes, blocks = (space.nodes[1] + size - 1) / size, rest = space.nodes[1] % size;
  SUMAC_EACH_SHARE (task, worker, sumac_node_components(space) / space.table.components * blocks) {
    const int component = task / blocks * space.table.components, block = task % blocks;
    if (rest == 0 || block + 1 < blocks)
      sumac_integrate_block(chunk, space, trial, component, block * size, size);
    else
      sumac_integrate_block(chunk, space, trial, component, (blocks - 1) * size, rest);
  }
}

/* The geometry at a point but for its weight. An affine cell has the numbers of its first point alone. */
SUMAC_INLINE void sumac_table_geometry(const SumacBatch *batch, int point, SumacPointGeometry *g) {
  const bool is_stored = SUMAC_GEOMETRY == SUMAC_GEOMETRY_STORED;
  sumac_load_geometry(batch->geometry + is_stored * point, is_stored ? SUMAC_POINTS : 1, g);
  const SumacReal *tables = SUMAC_TABLES(batch);
  const SumacReal normal[3] = {tables[0], tables[1], tables[2]};
  sumac_orient(normal, g);
}

/* A quadratic cell has the numbers of its first point, and then its second derivatives as [coordinate][d][e <= d]. */
SUMAC_INLINE void sumac_bend(const SumacBatch *batch, const SumacReal *place, SumacPointGeometry *g) {
  enum {
    FIRST = SUMAC_DIM * (SUMAC_CELL_DIM + SUMAC_NEEDS_POSITION),
    PAIRS = SUMAC_CELL_DIM * (SUMAC_CELL_DIM + 1) / 2
  };
  const SumacReal no_normal[3] = {0};
  SUMAC_UNROLLED (i, SUMAC_DIM) {
    SUMAC_UNROLLED (d, SUMAC_CELL_DIM) {
      const SumacLane at_first = g->jacobian[d][i];
      SUMAC_UNROLLED (e, SUMAC_CELL_DIM) {
        const int pair = e <= d ? d * (d + 1) / 2 + e : e * (e + 1) / 2 + d;
        g->jacobian[d][i] += place[e] * sumac_load_lanes(batch->geometry + FIRST + i * PAIRS + pair);
      }
      if (SUMAC_NEEDS_POSITION) g->position[i] += (place[d] / 2) * (at_first + g->jacobian[d][i]);
    }
  }
  sumac_invert(g);
  sumac_orient(no_normal, g);
}

/* `affine` is the geometry at the first point. */
SUMAC_INLINE void sumac_run_point(const SumacChunk *chunk, const SumacPointGeometry *affine, int q) {
  const SumacReal *tables = SUMAC_TABLES(chunk->batch);
  SumacLane in[SUMAC_ROOM(SUMAC_READ_JETS)], out[SUMAC_ROOM(SUMAC_WRITTEN_JETS)];
  SumacPoint point;
  point.batch = chunk->batch;
  point.index = chunk->first + q;
  if (SUMAC_GEOMETRY == SUMAC_GEOMETRY_STORED) {
    sumac_table_geometry(chunk->batch, point.index, &point.geometry);
  } else if (SUMAC_GEOMETRY == SUMAC_GEOMETRY_QUADRATIC) {
    point.geometry = *affine;
    sumac_bend(chunk->batch, tables + SUMAC_PLACES_AT + point.index * SUMAC_CELL_DIM, &point.geometry);
  } else {
    point.geometry = *affine;
    SUMAC_UNROLLED (i, SUMAC_NEEDS_POSITION * SUMAC_DIM)
      SUMAC_UNROLLED (d, SUMAC_CELL_DIM)
        point.geometry.position[i] +=
            tables[SUMAC_PLACES_AT + point.index * SUMAC_CELL_DIM + d] * affine->jacobian[d][i];
  }
  sumac_weigh(SUMAC_IS_CONDENSED ? 1 : tables[SUMAC_WEIGHTS_AT + point.index], &point.geometry);
  if (SUMAC_HAS_OUTSIDE) {
    const SumacBatch other = sumac_batch_outside(chunk->batch);
    sumac_table_geometry(&other, point.index, &point.outside);
    sumac_weigh_outside(&point.geometry, &point.outside);
  }
  SUMAC_UNROLLED (j, SUMAC_READ_JETS) in[j] = chunk->jets[j * SUMAC_CHUNK + q];
  sumac_apply_physics(&point, in, out);
  SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) chunk->jets[j * SUMAC_CHUNK + q] = out[j];
}

SUMAC_INLINE void sumac_evaluate_all(const SumacChunk *chunk, int worker) {
#define SUMAC_EVALUATE(space) sumac_evaluate(chunk, space, worker);
  SUMAC_READ_SPACES(SUMAC_EVALUATE)
}

SUMAC_INLINE void sumac_integrate_all(const SumacChunk *chunk, int worker) {
#define SUMAC_INTEGRATE(space, trial) sumac_integrate(chunk, space, trial, worker);
  SUMAC_WRITTEN_PAIRS(SUMAC_INTEGRATE)
}

/* All stages between the gather and the scatter, where a cell has one worker. */
SUMAC_INLINE void sumac_run_cell(const SumacBatch *cell) {
  enum { OWN_SUMS = SUMAC_IN_REGISTERS && SUMAC_CHUNKS > 1 ? SUMAC_WRITTEN_VALUES : 0 };
  SumacLane sums[SUMAC_ROOM(OWN_SUMS)], jets[SUMAC_ROOM(SUMAC_IN_REGISTERS * SUMAC_JETS * SUMAC_CHUNK)];
  SumacBatch batch = *cell;
  SumacPointGeometry affine;
  sumac_table_geometry(&batch, 0, &affine);
  SUMAC_ALONG_TABLE (step, SUMAC_ROUNDS_OF_DIAGONAL * SUMAC_CHUNKS) {
    if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL) batch.column = step / SUMAC_CHUNKS;
    SumacChunk chunk = sumac_chunk(&batch, step % SUMAC_CHUNKS);
    if (SUMAC_IN_REGISTERS) chunk.jets = jets;
    if (OWN_SUMS > 0) chunk.sums = sums;
    sumac_evaluate_all(&chunk, 0);
    SUMAC_ALONG_TABLE (q, chunk.count) sumac_run_point(&chunk, &affine, q);
    sumac_integrate_all(&chunk, 0);
  }
  SUMAC_UNROLLED (i, OWN_SUMS) batch.cube[SUMAC_SUMS_AT + i] = sums[i];
}

#endif
