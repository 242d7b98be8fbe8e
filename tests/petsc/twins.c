/* Random sequences of operations, options and refills, on AIJ matrices and on their sumac twins.
 *
 * Options: -cases, -steps, -seed, and -trace to print each step. */
#include "twins.h"

#include <petsc/private/matimpl.h>

enum { MOST_TWINS = 5, NUM_SETS = 4 };

typedef struct {
  Twins twins;
  int number;                /* Unique in a case. */
  int whole, rows, columns;  /* The number of the twins that it is a block of, or 0, and its sets. */
  PetscObjectState patterns; /* Of its own and the whole's, when it was taken. */
  bool is_of_dm;
} Entry;

typedef struct {
  uint64_t random;
  DM dm;
  int count, numbers;
  Entry entries[MOST_TWINS];
  const char *step;
} Pool;

static int Draw(Pool *pool, int bound) {
  pool->random = pool->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return (int)((pool->random >> 33) % (uint64_t)bound);
}

static PetscScalar DrawFactor(Pool *pool) { return (Draw(pool, 2) ? 1 : -1) * (0.5 + Draw(pool, 100) / 99.0); }

static PetscErrorCode Remove(Pool *pool, Entry *entry) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&entry->twins.of[i]));
  *entry = pool->entries[--pool->count];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Add(Pool *pool, Entry entry) {
  PetscFunctionBeginUser;
  if (pool->count == MOST_TWINS) PetscCall(Remove(pool, &pool->entries[Draw(pool, MOST_TWINS)]));
  entry.number = ++pool->numbers;
  pool->entries[pool->count++] = entry;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sumac matrix is more lenient than AIJ about new entries. */
static PetscErrorCode AllowNewEntries(const Twins *twins) {
  PetscFunctionBeginUser;
  OnTwins(twins, MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Assemble(const Twins *twins) {
  PetscFunctionBeginUser;
  OnTwins(twins, MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  OnTwins(twins, MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refill(Pool *pool, Entry *entry) {
  Vec u;

  PetscFunctionBeginUser;
  (void)pool;
  if (!entry->is_of_dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AllowNewEntries(&entry->twins));
  PetscCall(CreateRandomFor(entry->twins.of[OURS], false, &u));
  OnTwins(&entry->twins, FillJacobian(pool->dm, u, A));
  PetscCall(VecDestroy(&u));
  entry->twins.size = 100;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(Pool *pool, Entry *unused) {
  Entry entry = {.twins.size = 100, .is_of_dm = true};

  PetscFunctionBeginUser;
  (void)unused;
  for (int i = 0; i < 2; i++)
    PetscCall(CreateMatrix(pool->dm, i == OURS ? MATSUMAC : MATAIJ, NULL, &entry.twins.of[i]));
  /* PETSc 3.18 leaks these when AIJ takes a new pattern. */
  OnTwins(&entry.twins, PetscFree(A->bsizes));
  for (int i = 0; i < 2; i++) entry.twins.of[i]->nblocks = 0;
  if (Draw(pool, 4) > 0) PetscCall(Refill(pool, &entry));
  PetscCall(Add(pool, entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Duplicate(Pool *pool, Entry *entry) {
  const MatDuplicateOption option = Draw(pool, 3) ? MAT_COPY_VALUES : MAT_DO_NOT_COPY_VALUES;
  Entry copy = {.twins = entry->twins, .is_of_dm = entry->is_of_dm};

  PetscFunctionBeginUser;
  OnTwins(&entry->twins, MatDuplicate(A, option, &copy.twins.of[i]));
  PetscCall(Add(pool, copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The even rows, the odd ones, the first two thirds on each rank, and rows of the first rank for all. */
static PetscErrorCode CreateSet(PetscLayout layout, int number, IS *set) {
  PetscMPIInt rank, size;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  const PetscInt share = layout->N / 2 / size;
  PetscCall(number < 2    ? ISCreateStride(PETSC_COMM_WORLD, layout->n / 2, layout->rstart + number, 2, set)
            : number == 2 ? ISCreateStride(PETSC_COMM_WORLD, layout->n * 2 / 3, layout->rstart, 1, set)
                          : ISCreateStride(PETSC_COMM_WORLD, share, rank * share, 1, set));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* AIJ reuses a block only if neither its pattern nor the whole's has changed. */
static PetscErrorCode SumPatterns(const Entry *whole, const Entry *block, PetscObjectState *sum) {
  PetscObjectId ids[2];
  MatInfo infos[2];

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    Mat A = (i ? whole : block)->twins.of[PETSCS];

    PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &infos[i]));
    PetscCall(PetscObjectGetId((PetscObject)A, &ids[i]));
  }
  const uint64_t counts = (uint64_t)(infos[0].nz_used + 1e5 * infos[1].nz_used);
  *sum = (PetscObjectState)(counts + ((uint64_t)ids[0] << 36) + ((uint64_t)ids[1] << 50));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Take(const Entry *whole, MatReuse reuse, Entry *block) {
  Mat model = whole->twins.of[PETSCS];
  IS rows, columns;

  PetscFunctionBeginUser;
  PetscCall(CreateSet(model->rmap, block->rows, &rows));
  PetscCall(CreateSet(model->cmap, block->columns, &columns));
  OnTwins(&whole->twins, MatCreateSubMatrix(A, rows, columns, reuse, &block->twins.of[i]));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscCall(SumPatterns(whole, block, &block->patterns));
  block->twins.size = whole->twins.size;
  block->twins.may_lack_zeros |= whole->twins.may_lack_zeros;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeBlock(Pool *pool, Entry *whole) {
  Entry block = {.whole = whole->number, .rows = Draw(pool, NUM_SETS), .columns = Draw(pool, NUM_SETS)};

  PetscFunctionBeginUser;
  if (PetscMin(whole->twins.of[OURS]->rmap->N, whole->twins.of[OURS]->cmap->N) < 40) PetscFunctionReturn(PETSC_SUCCESS);
  if (Draw(pool, 2)) block.columns = block.rows;
  PetscCall(Take(whole, MAT_INITIAL_MATRIX, &block));
  PetscCall(Add(pool, block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RetakeBlocks(Pool *pool, Entry *whole) {
  PetscObjectState patterns = 0;

  PetscFunctionBeginUser;
  for (Entry *block = pool->entries; block < pool->entries + pool->count; block++) {
    if (block->whole != whole->number) continue;
    PetscCall(SumPatterns(whole, block, &patterns));
    if (patterns == block->patterns) PetscCall(Take(whole, MAT_REUSE_MATRIX, block));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Scale(Pool *pool, Entry *entry) {
  const PetscScalar factor = Draw(pool, 8) ? DrawFactor(pool) : 0;
  const bool by_zeroing = Draw(pool, 8) == 0;

  PetscFunctionBeginUser;
  OnTwins(&entry->twins, by_zeroing ? MatZeroEntries(A) : MatScale(A, factor));
  entry->twins.size *= 1.5;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScaleSides(Pool *pool, Entry *entry) {
  const int sides = Draw(pool, 4);
  Vec left, right;

  PetscFunctionBeginUser;
  PetscCall(CreateRandomFor(entry->twins.of[OURS], true, &left));
  PetscCall(CreateRandomFor(entry->twins.of[OURS], false, &right));
  Vec chosen[4][2] = {
      {left, NULL}, {NULL, right}, {left, right}, {left, IsSquare(entry->twins.of[OURS]) ? left : NULL}};
  OnTwins(&entry->twins, MatDiagonalScale(A, chosen[sides][0], chosen[sides][1]));
  PetscCall(VecDestroy(&left));
  PetscCall(VecDestroy(&right));
  entry->twins.size *= 2;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChangeDiagonal(Pool *pool, Entry *entry) {
  const PetscScalar factor = DrawFactor(pool);
  const int way = Draw(pool, 4);
  Vec values, diagonal;
  PetscBool same;

  PetscFunctionBeginUser;
  if (!IsSquare(entry->twins.of[OURS])) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AllowNewEntries(&entry->twins));
  PetscCall(CreateRandomFor(entry->twins.of[OURS], true, &values));
  if (way == 3) PetscCall(VecScale(values, 1e-9));
  OnTwins(&entry->twins,
          way == 0 ? MatShift(A, factor) : MatDiagonalSet(A, values, way == 1 ? ADD_VALUES : INSERT_VALUES));
  PetscCall(VecDuplicate(values, &diagonal));
  PetscCall(MatGetDiagonal(entry->twins.of[OURS], diagonal));
  PetscCall(VecEqual(diagonal, values, &same));
  Expect(same || way < 2);
  PetscCall(VecDestroy(&values));
  PetscCall(VecDestroy(&diagonal));
  entry->twins.size += 10;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasWholeDiagonal(Mat A, bool *has) {
  PetscInt missing = 0, count;
  const PetscInt *columns;

  PetscFunctionBeginUser;
  for (PetscInt row = A->rmap->rstart; row < A->rmap->rend; row++) {
    PetscInt place;

    PetscCall(MatGetRow(A, row, &count, &columns, NULL));
    PetscCall(PetscFindInt(row, count, columns, &place));
    PetscCall(MatRestoreRow(A, row, &count, &columns, NULL));
    missing += place < 0;
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &missing, 1, MPIU_INT, MPI_SUM, PETSC_COMM_WORLD));
  *has = missing == 0 && IsSquare(A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroRows(Pool *pool, Entry *entry) {
  Mat ours = entry->twins.of[OURS];
  const PetscInt rows[] = {Draw(pool, (int)ours->rmap->N), Draw(pool, (int)ours->rmap->N), ours->rmap->rstart};
  PetscScalar value = Draw(pool, 3) ? DrawFactor(pool) : 0;
  bool columns = Draw(pool, 2), has_diagonal = false;
  Vec x = NULL, b[2] = {NULL, NULL};

  PetscFunctionBeginUser;
  PetscCall(AllowNewEntries(&entry->twins));
  PetscCall(HasWholeDiagonal(entry->twins.of[PETSCS], &has_diagonal));
  if (!has_diagonal) value = 0, columns = false;
  if (has_diagonal && Draw(pool, 2)) PetscCall(CreateRandomFor(ours, false, &x));
  for (int i = 0; i < 2 && x; i++) PetscCall(VecDuplicate(x, &b[i]));
  for (int i = 0; i < 2 && x; i++) PetscCall(VecSet(b[i], entry->twins.size));
  OnTwins(&entry->twins, (columns ? MatZeroRowsColumns : MatZeroRows)(A, 3, rows, value, x, b[i]));
  if (x) PetscCall(ExpectSameVectors("right-hand side", b[OURS], b[PETSCS]));
  PetscCall(VecDestroy(&x));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&b[i]));
  entry->twins.size += 10;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HaveOnePattern(Mat A, Mat B, bool *same) {
  MatInfo infos[3];
  Mat sum;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &sum));
  PetscCall(MatAXPY(sum, 1, B, DIFFERENT_NONZERO_PATTERN));
  for (int i = 0; i < 3; i++) PetscCall(MatGetInfo(i == 0 ? A : i == 1 ? B : sum, MAT_GLOBAL_SUM, &infos[i]));
  PetscCall(MatDestroy(&sum));
  *same = infos[0].nz_used == infos[2].nz_used && infos[1].nz_used == infos[2].nz_used;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The addend of ours may be AIJ. */
static PetscErrorCode Sum(Pool *pool, Entry *entry) {
  const Entry *other = &pool->entries[Draw(pool, pool->count)];
  Mat Y = entry->twins.of[PETSCS], X = other->twins.of[PETSCS];
  const int way = Draw(pool, 4), mixed = Draw(pool, 4) == 0;
  const PetscScalar factor = DrawFactor(pool);
  PetscBool fits[2];
  bool same = false;

  PetscFunctionBeginUser;
  PetscCall(PetscLayoutCompare(X->rmap, Y->rmap, &fits[0]));
  PetscCall(PetscLayoutCompare(X->cmap, Y->cmap, &fits[1]));
  if (!fits[0] || !fits[1] || X == Y) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(AllowNewEntries(&entry->twins));
  PetscCall(HaveOnePattern(X, Y, &same));
  const MatStructure structure = same && Draw(pool, 4) ? SAME_NONZERO_PATTERN : DIFFERENT_NONZERO_PATTERN;
  Mat addends[2] = {other->twins.of[mixed], X};
  OnTwins(&entry->twins, way == 0   ? MatCopy(addends[i], A, structure)
                         : way == 1 ? MatAYPX(A, factor, addends[i], structure)
                                    : MatAXPY(A, factor, addends[i], structure));
  /* AIJ forgets its options as it takes a new pattern, and PETSc assembles whenever it copies between two types. */
  if (structure != SAME_NONZERO_PATTERN) OnTwins(&entry->twins, MatSetOption(A, MAT_KEEP_NONZERO_PATTERN, PETSC_FALSE));
  PetscCall(PetscObjectTypeCompare((PetscObject)addends[OURS], MATSUMAC, &fits[0]));
  PetscCall(PetscObjectTypeCompare((PetscObject)entry->twins.of[OURS], MATSUMAC, &fits[1]));
  if (!fits[0] || !fits[1]) PetscCall(Assemble(&entry->twins));
  entry->twins.may_lack_zeros |= !same || other->twins.may_lack_zeros;
  entry->twins.size = 1.5 * (entry->twins.size + other->twins.size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetOption(Pool *pool, Entry *entry) {
  const PetscBool value = (PetscBool)Draw(pool, 2);
  const MatOption option = Draw(pool, 2) ? MAT_KEEP_NONZERO_PATTERN : Draw(pool, 2) ? MAT_SPD : MAT_SYMMETRIC;
  Mat petscs = entry->twins.of[PETSCS];
  PetscBool symmetric = PETSC_FALSE;
  Mat transpose;

  PetscFunctionBeginUser;
  if (option != MAT_KEEP_NONZERO_PATTERN && value) {
    if (!IsSquare(petscs)) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(MatTranspose(petscs, MAT_INITIAL_MATRIX, &transpose));
    PetscCall(MatMultEqual(petscs, transpose, 1, &symmetric));
    PetscCall(MatDestroy(&transpose));
    if (!symmetric) PetscFunctionReturn(PETSC_SUCCESS);
  }
  OnTwins(&entry->twins, MatSetOption(A, option, value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each insertion has options of its own, and may go to another rank. */
static PetscErrorCode SetValues(Pool *pool, Entry *entry) {
  Mat petscs = entry->twins.of[PETSCS];
  const InsertMode mode = Draw(pool, 2) ? ADD_VALUES : INSERT_VALUES;
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(AllowNewEntries(&entry->twins));
  for (int round = 0; round < 3; round++) {
    const bool is_local = petscs->rmap->mapping && Draw(pool, 2);
    const int rows = is_local ? 8 : (int)petscs->rmap->N, columns = is_local ? 8 : (int)petscs->cmap->N;
    const PetscInt is[] = {Draw(pool, rows / 2), rows - 1}, js[] = {0, 1 + Draw(pool, columns - 1)};
    const PetscScalar values[] = {1, 2, DrawFactor(pool), 4};
    const PetscBool by_rows = (PetscBool)Draw(pool, 2);

    OnTwins(&entry->twins, MatSetOption(A, MAT_ROW_ORIENTED, by_rows));
    if (rank == 0) OnTwins(&entry->twins, (is_local ? MatSetValuesLocal : MatSetValues)(A, 2, is, 2, js, values, mode));
  }
  OnTwins(&entry->twins, MatSetOption(A, MAT_ROW_ORIENTED, PETSC_TRUE));
  PetscCall(Assemble(&entry->twins));
  entry->twins.size += 20;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StoreValues(Pool *pool, Entry *entry) {
  PetscFunctionBeginUser;
  (void)pool;
  OnTwins(&entry->twins, MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
  OnTwins(&entry->twins, MatStoreValues(A));
  OnTwins(&entry->twins, MatZeroEntries(A));
  OnTwins(&entry->twins, MatRetrieveValues(A));
  /* AIJ has no room to store a larger pattern later. */
  PetscCall(ExpectSameRows(&entry->twins));
  PetscCall(Remove(pool, entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reassemble(Pool *pool, Entry *entry) {
  (void)pool;
  return Assemble(&entry->twins);
}

static PetscErrorCode Read(Pool *pool, Entry *entry) {
  return RunReader(Draw(pool, CountReaders()), &entry->twins, &pool->step);
}

static const struct {
  const char *name;
  PetscErrorCode (*run)(Pool *pool, Entry *entry);
  int weight;
} steps[] = {{"create", Create, 3},
             {"refill", Refill, 6},
             {"duplicate", Duplicate, 3},
             {"block", TakeBlock, 5},
             {"retake", RetakeBlocks, 8},
             {"scale", Scale, 2},
             {"scale sides", ScaleSides, 2},
             {"diagonal", ChangeDiagonal, 4},
             {"zero rows", ZeroRows, 4},
             {"sum", Sum, 12},
             {"option", SetOption, 4},
             {"set values", SetValues, 1},
             {"store", StoreValues, 1},
             {"assemble", Reassemble, 1},
             {"read", Read, 10}};

static PetscErrorCode RunStep(Pool *pool, PetscBool trace) {
  int total = 0, chosen = 0;

  PetscFunctionBeginUser;
  for (size_t s = 0; s < PETSC_STATIC_ARRAY_LENGTH(steps); s++) total += steps[s].weight;
  for (int left = pool->count ? Draw(pool, total) : 0; left >= steps[chosen].weight; chosen++)
    left -= steps[chosen].weight;
  Entry *entry = &pool->entries[Draw(pool, PetscMax(pool->count, 1))];
  pool->step = steps[chosen].name;
  if (trace && pool->count > 0)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s on %d, %s\n", pool->step, entry->number,
                          ((PetscObject)entry->twins.of[OURS])->type_name));
  PetscCall(steps[chosen].run(pool, entry));
  for (entry = pool->entries; entry < pool->entries + pool->count; entry++)
    PetscCall(ExpectAlikeOutside(&entry->twins));
  /* A matrix that has become `aijkokkos` is compared and dropped, since that type lacks some of AIJ's operations. */
  for (int k = pool->count - 1; k >= 0; k--) {
    entry = &pool->entries[k];
    if (!strstr(((PetscObject)entry->twins.of[OURS])->type_name, "kokkos")) continue;
    PetscCall(ExpectSameRows(&entry->twins));
    PetscCall(Remove(pool, entry));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunCase(Pool *pool, PetscInt num_steps, PetscBool trace, int *num_matrix_free) {
  PetscBool is_sumac;

  PetscFunctionBeginUser;
  for (PetscInt step = 0; step < num_steps; step++) PetscCall(RunStep(pool, trace));
  pool->step = "the last comparison";
  while (pool->count > 0) {
    PetscCall(PetscObjectTypeCompare((PetscObject)pool->entries->twins.of[OURS], MATSUMAC, &is_sumac));
    *num_matrix_free += is_sumac;
    PetscCall(ExpectSameRows(&pool->entries->twins));
    PetscCall(Remove(pool, pool->entries));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RandomOperations(void) {
  PetscInt num_cases = 12, num_steps = 40, first = 1;
  PetscBool trace = PETSC_FALSE;
  int num_matrix_free = 0;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cases", &num_cases, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-steps", &num_steps, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-seed", &first, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-trace", &trace, NULL));
  PetscCall(CreateSpecies((Species){.degree = 2, .diffusivity = 1, .drift = 2}, &dm));
  for (PetscInt seed = first; seed < first + num_cases; seed++) {
    Pool pool = {.random = (uint64_t)seed * UINT64_C(0x9E3779B97F4A7C15), .dm = dm};
    const PetscErrorCode code = RunCase(&pool, num_steps, trace, &num_matrix_free);

    if (code) PetscCall(PetscErrorPrintf("That was \"%s\" with -seed %d.\n", pool.step, (int)seed));
    PetscCall(code);
  }
  Expect(num_matrix_free > num_cases || num_cases < 10);
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test twin_tests[] = {{"random_operations_match_aij", RandomOperations}, {NULL, NULL}};
