/* Assembles operators into a sparse matrix, on their device. The element offsets give the pattern. The element matrices
 * are computed a run at a time, and each row then adds those that reach it, in the order of the elements. */
#include "algebra/algebra.h"
#include "operator/operator.h"

/* The entries of a run's element matrices. They stay in the CPU's cache, and keep a GPU busy. */
enum { CPU_RUN_ENTRIES = 1 << 17, GPU_RUN_ENTRIES = 1 << 24 };

/* A lean plan has so many runs, unless they would be shorter than this. */
enum { LEAN_RUNS = 16, LEAN_RUN_ENTRIES = 1 << 18 };

typedef struct Run {
  struct Run *next;
  SumacOperator op;
  int number; /* Of the operator. */
  const SumacPart *part;
  SumacIndex begin, end, num_rows;
  int nodes[2];      /* Of an element, by SUMAC_X and SUMAC_Y. */
  SumacBuffer lists; /* The columns, sources, rows and starts of SumacSparseAssembleArguments. */
} Run;

struct SumacAssemblyData {
  SumacDevice device;
  Run *runs;
  SumacBuffer elements, places;
  SumacSparse left, wide, right, half; /* With constraints the result is left (wide right). */
};

typedef struct {
  SumacAssembly assembly;
  Run **link;
  int size;
  bool is_lean;
  SumacEntries blocks[2]; /* By SUMAC_X and SUMAC_Y: a row for each element so far, with the blocks of its nodes. */
  SumacIndex *places;     /* Of each block row among those of a run, plus 1. */
} Planner;

static void free_planner(Planner *planner) {
  SumacEntriesFree(&planner->blocks[SUMAC_X]);
  SumacEntriesFree(&planner->blocks[SUMAC_Y]);
  free(planner->places);
}

static SumacStatus list_blocks(const SumacPart *part, SumacRole role, int size, SumacEntries *blocks) {
  SumacDevice device = part->term->qfunction->device;
  SUMAC_SCOPED_OFFSETS offsets = {0};
  SUMAC_SCOPED SumacIndex *entries = NULL;
  SUMAC_TRY(sumac_host_offsets_create(part, role, &offsets));
  SUMAC_NEW(device, offsets.size, entries);
  const int nodes = offsets.size / size;
  bool are_whole = offsets.size % size == 0;
  for (SumacIndex place = 0; place < part->count; place++, blocks->rows.count++) {
    SumacIndex *to = blocks->indices + blocks->starts[blocks->rows.count];
    sumac_host_offsets_get(&offsets, place, entries);
    for (int n = 0; n < nodes; n++) {
      to[n] = entries[n] < 0 ? SUMAC_NO_OFFSET : entries[n] / size;
      for (int c = 0; c < size; c++) are_whole &= entries[c * nodes + n] == (to[n] < 0 ? to[n] : to[n] * size + c);
    }
    blocks->starts[blocks->rows.count + 1] = blocks->starts[blocks->rows.count] + nodes;
  }
  SUMAC_CHECK_ARGUMENT(are_whole, device, "the nodes of %s are not blocks of %d entries", part->term->qfunction->name,
                       size);
  return SUMAC_SUCCESS;
}

static SumacSize count_nodes(const Run *run, int side) { return (SumacSize)(run->end - run->begin) * run->nodes[side]; }

/* A counting sort of the run's nodes by their rows. */
static SumacStatus plan_run(Planner *planner, SumacIndex first_element, Run *run) {
  SumacDevice device = planner->assembly->device;
  const SumacEntries *x = &planner->blocks[SUMAC_X], *y = &planner->blocks[SUMAC_Y];
  const SumacIndex *blocks = y->indices + y->starts[first_element];
  const SumacSize num_columns = count_nodes(run, SUMAC_X), count = count_nodes(run, SUMAC_Y);
  SUMAC_SCOPED SumacIndex *lists = NULL;
  SUMAC_NEW(device, num_columns + 3 * count + 2, lists);
  memcpy(lists, x->indices + x->starts[first_element], (size_t)num_columns * sizeof *lists);
  SumacIndex *sources = lists + num_columns, *rows = sources + count, *places = planner->places;
  for (SumacSize i = 0; i < count; i++) {
    if (blocks[i] < 0 || places[blocks[i]] > 0) continue;
    rows[run->num_rows++] = blocks[i];
    places[blocks[i]] = run->num_rows;
  }
  SumacIndex *starts = rows + run->num_rows;
  for (SumacSize i = 0; i < count; i++)
    if (blocks[i] >= 0) starts[places[blocks[i]] + 1]++;
  for (SumacIndex row = 1; row < run->num_rows; row++) starts[row + 1] += starts[row];
  for (SumacSize i = 0; i < count; i++)
    if (blocks[i] >= 0) sources[starts[places[blocks[i]]]++] = (SumacIndex)i;
  for (SumacIndex row = 0; row < run->num_rows; row++) places[rows[row]] = 0;
  return sumac_buffer_upload(device, (starts + run->num_rows + 1 - lists) * (SumacSize)sizeof *lists, lists,
                             &run->lists);
}

static SumacStatus plan_part(Planner *planner, SumacOperator op, int number, const SumacPart *part) {
  SumacAssembly assembly = planner->assembly;
  const SumacTarget *target = sumac_device_target(op->device);
  const int columns = sumac_count_dofs(&part->description, SUMAC_ROLE_INPUT);
  const int rows = sumac_count_dofs(&part->description, SUMAC_ROLE_OUTPUT);
  const SumacSize entries = (SumacSize)rows * columns;
  SumacSize most = sumac_target_is_gpu(target) ? GPU_RUN_ENTRIES : CPU_RUN_ENTRIES;
  if (planner->is_lean) most = SUMAC_MIN(most, SUMAC_MAX(LEAN_RUN_ENTRIES, entries * part->count / LEAN_RUNS));
  const SumacIndex first_element = planner->blocks[SUMAC_X].rows.count;
  if (entries == 0) return SUMAC_SUCCESS;
  SUMAC_TRY(list_blocks(part, SUMAC_ROLE_INPUT, planner->size, &planner->blocks[SUMAC_X]));
  SUMAC_TRY(list_blocks(part, SUMAC_ROLE_OUTPUT, planner->size, &planner->blocks[SUMAC_Y]));
  const SumacSize length = SUMAC_MIN(sumac_divide_up(most, entries * target->lanes) * target->lanes, part->count);
  SUMAC_TRY(sumac_buffer_reserve(op->device, length * entries * (SumacSize)sizeof(SumacReal), &assembly->elements));
  for (SumacSize begin = 0; begin < part->count; begin += length) {
    SUMAC_NEW(op->device, 1, *planner->link);
    Run *run = *planner->link;
    *run = (Run){.op = op,
                 .number = number,
                 .part = part,
                 .begin = (SumacIndex)begin,
                 .end = (SumacIndex)SUMAC_MIN(begin + length, part->count),
                 .nodes = {[SUMAC_X] = columns / planner->size, [SUMAC_Y] = rows / planner->size}};
    planner->link = &run->next;
    SUMAC_TRY(plan_run(planner, first_element + run->begin, run));
  }
  return SUMAC_SUCCESS;
}

/* Each of the first `diagonal` blocks of the diagonal counts as one more element. */
static SumacStatus begin_blocks(int num_operators, const SumacOperator operators[], SumacRole role, int size,
                                SumacIndex diagonal, SumacEntries *blocks) {
  SumacDevice device = operators[0]->device;
  const SumacExtent extent = operators[0]->extents[role];
  SumacSize elements = diagonal, nodes = diagonal;
  for (int k = 0; k < num_operators; k++) {
    const SumacExtent own = operators[k]->extents[role];
    SUMAC_CHECK_ARGUMENT(operators[k]->device == device && own.length == extent.length && own.owned == extent.owned &&
                             own.length % size == 0 && own.owned % size == 0,
                         device, "operators that are assembled together need one device, and the same whole blocks");
    SUMAC_TRY(sumac_operator_fix(operators[k]));
    for (const SumacPart *part = operators[k]->parts; part; part = part->next) {
      elements += part->count;
      nodes += (SumacSize)part->count * (sumac_count_dofs(&part->description, role) / size);
    }
  }
  SUMAC_CHECK(elements < INT32_MAX, device, SUMAC_ERROR_UNSUPPORTED,
              "an assembly is past the limit of 2147483647 elements and rows together. Use more ranks");
  *blocks = (SumacEntries){.rows.count = diagonal,
                           .columns = {(SumacIndex)(extent.length / size), (SumacIndex)(extent.owned / size), size}};
  SUMAC_NEW(device, elements + 1, blocks->starts);
  SUMAC_NEW(device, nodes, blocks->indices);
  for (SumacIndex i = 0; i < diagonal; i++) blocks->starts[i + 1] = 1 + (blocks->indices[i] = i);
  return SUMAC_SUCCESS;
}

/* The transpose's pattern is made first, since transposing puts the indices in order. */
static SumacStatus create_matrix(Planner *planner, SumacSparse *matrix) {
  SumacDevice device = planner->assembly->device;
  SUMAC_SCOPED_ENTRIES elements = {0};
  SUMAC_SCOPED_ENTRIES transpose = {0};
  SUMAC_SCOPED_ENTRIES pattern = {0};
  SUMAC_TRY(sumac_pattern_transpose(device, &planner->blocks[SUMAC_X], &elements));
  SUMAC_TRY(sumac_pattern_multiply(device, &elements, &planner->blocks[SUMAC_Y], &transpose));
  SUMAC_TRY(sumac_pattern_transpose(device, &transpose, &pattern));
  SumacEntriesFree(&transpose);
  return SumacSparseCreate(device, &pattern, matrix);
}

SumacStatus SumacAssemblyCreate(int num_operators, const SumacOperator operators[], int size, bool with_diagonal,
                                bool is_lean, SumacAssembly *assembly, SumacSparse *matrix) {
  SumacDevice device = operators[0]->device;
  const SumacExtent *extents = operators[0]->extents;
  const SumacIndex diagonal =
      with_diagonal ? (SumacIndex)(SUMAC_MIN(extents[SUMAC_X].owned, extents[SUMAC_Y].owned) / size) : 0;
  SUMAC_NEW(device, 1, *assembly);
  (*assembly)->device = sumac_device_retain(device);
  __attribute__((cleanup(free_planner)))
  Planner planner = {.assembly = *assembly, .link = &(*assembly)->runs, .size = size, .is_lean = is_lean};
  for (SumacRole role = SUMAC_ROLE_INPUT; role <= SUMAC_ROLE_OUTPUT; role++)
    SUMAC_TRY(begin_blocks(num_operators, operators, role, size, diagonal, &planner.blocks[role]));
  SUMAC_NEW(device, planner.blocks[SUMAC_Y].columns.count, planner.places);
  if (!sumac_target_is_gpu(sumac_device_target(device)))
    SUMAC_TRY(sumac_buffer_reserve(device, planner.blocks[SUMAC_X].columns.count * (SumacSize)sizeof(int),
                                   &(*assembly)->places));
  for (int k = 0; k < num_operators; k++)
    for (const SumacPart *part = operators[k]->parts; part; part = part->next)
      SUMAC_TRY(plan_part(&planner, operators[k], k, part));
  return create_matrix(&planner, matrix);
}

static SumacStatus apply_constraints(SumacAssembly assembly, SumacSparse *matrix) {
  SUMAC_TRY(SumacSparseMultiply(assembly->wide, assembly->right, &assembly->half));
  return SumacSparseMultiply(assembly->left, assembly->half, matrix);
}

SumacStatus SumacAssemblyConstrain(SumacAssembly assembly, SumacSparse of_rows, SumacSparse of_columns,
                                   SumacSparse *matrix) {
  assembly->wide = *matrix;
  assembly->right = SumacSparseRetain(of_columns);
  *matrix = NULL;
  SUMAC_TRY(sumac_device_zero(assembly->device, SumacSparseCount(assembly->wide), assembly->wide->values.data));
  SUMAC_TRY(SumacSparseTranspose(of_rows, &assembly->left));
  return apply_constraints(assembly, matrix);
}

void SumacAssemblyDestroy(SumacAssembly *assembly) {
  SumacAssembly a = *assembly;
  *assembly = NULL;
  if (!a) return;
  while (a->runs) {
    Run *run = a->runs;
    a->runs = run->next;
    sumac_buffer_free(a->device, &run->lists);
    free(run);
  }
  for (int i = 0; i < 4; i++) SumacSparseDestroy((SumacSparse *[]){&a->left, &a->wide, &a->right, &a->half}[i]);
  sumac_buffer_free(a->device, &a->elements);
  sumac_buffer_free(a->device, &a->places);
  SumacDeviceDestroy(&a->device);
  free(a);
}

static SumacStatus assemble_run(SumacAssembly assembly, const Run *run, SumacReal scale, SumacSparse matrix) {
  const SumacIndex *columns = run->lists.data, *sources = columns + count_nodes(run, SUMAC_X);
  const SumacIndex *rows = sources + count_nodes(run, SUMAC_Y);
  SumacSparseAssembleArguments arguments = {.matrix = sumac_sparse_view(matrix),
                                            .elements = assembly->elements.data,
                                            .rows = rows,
                                            .starts = rows + run->num_rows,
                                            .sources = sources,
                                            .columns = columns,
                                            .places = assembly->places.data,
                                            .scale = scale,
                                            .count = run->num_rows,
                                            .row_nodes = run->nodes[SUMAC_Y],
                                            .column_nodes = run->nodes[SUMAC_X]};
  SUMAC_TRY(SumacOperatorSetUp(run->op, SUMAC_ASSEMBLY));
  SUMAC_TRY(sumac_operator_check_arrays(run->op, false));
  SUMAC_TRY(sumac_kernel_launch(run->op, run->part, SUMAC_KERNEL_MATRIX,
                                (SumacLaunch){.out = assembly->elements.data, .begin = run->begin, .end = run->end}));
  return sumac_algebra_run(assembly->device, "sumac_sparse_assemble", arguments.count * matrix->rows.size, &arguments);
}

SumacStatus SumacAssemblyRun(SumacAssembly assembly, int number, SumacReal scale, SumacMode mode, SumacSparse matrix) {
  SumacSparse sum = assembly->wide ? assembly->wide : matrix;
  if (mode == SUMAC_OVERWRITE) SUMAC_TRY(sumac_device_zero(assembly->device, SumacSparseCount(sum), sum->values.data));
  for (const Run *run = assembly->runs; run; run = run->next)
    if (run->number == number) SUMAC_TRY(assemble_run(assembly, run, scale, sum));
  return assembly->wide ? apply_constraints(assembly, &matrix) : SUMAC_SUCCESS;
}
