/* The comparisons of a sumac matrix with its AIJ twin. */
#include "twins.h"

#include <petsc/private/matimpl.h>
#include <string.h>

static const double rounding = 1e-11;

bool IsSquare(Mat A) {
  PetscBool congruent;

  PetscCallAbort(PETSC_COMM_WORLD, MatHasCongruentLayouts(A, &congruent));
  return congruent;
}

PetscErrorCode CreateRandomFor(Mat A, bool rows, Vec *x) {
  static double seed;
  PetscInt start, end;
  PetscScalar *values;

  PetscFunctionBeginUser;
  seed++;
  PetscCall(MatCreateVecs(A, rows ? NULL : x, rows ? x : NULL));
  PetscCall(VecGetOwnershipRange(*x, &start, &end));
  PetscCall(VecGetArrayWrite(*x, &values));
  for (PetscInt i = start; i < end; i++) values[i - start] = 1 + 0.4 * sin(seed + 1000 * sin((double)i + seed));
  PetscCall(VecRestoreArrayWrite(*x, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Destroys the vectors. */
static PetscErrorCode ExpectClose(Vec results[2], PetscReal size) {
  PetscReal error;

  PetscFunctionBeginUser;
  PetscCall(VecAXPY(results[OURS], -1, results[PETSCS]));
  PetscCall(VecNorm(results[OURS], NORM_2, &error));
  PetscCheck(error <= rounding * size, PETSC_COMM_SELF, PETSC_ERR_PLIB, "a result is off by %g of %g", error, size);
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&results[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSameProducts(const Twins *twins) {
  Vec x, y[2];

  PetscFunctionBeginUser;
  for (int transposed = 0; transposed < 2; transposed++) {
    PetscCall(CreateRandomFor(twins->of[OURS], transposed, &x));
    for (int i = 0; i < 2; i++) PetscCall(CreateRandomFor(twins->of[OURS], !transposed, &y[i]));
    OnTwins(twins, transposed ? MatMultTranspose(A, x, y[i]) : MatMult(A, x, y[i]));
    PetscCall(ExpectClose(y, twins->size));
    PetscCall(VecDestroy(&x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSameMap(ISLocalToGlobalMapping ours, ISLocalToGlobalMapping petscs) {
  const PetscInt local[] = {0, 3, 7};
  PetscInt global[2][3];

  PetscFunctionBeginUser;
  Expect(!ours == !petscs);
  for (int i = 0; i < 2 && ours; i++) PetscCall(ISLocalToGlobalMappingApply(i ? petscs : ours, 3, local, global[i]));
  Expect(!ours || memcmp(global[0], global[1], sizeof global[0]) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectAlikeOutside(const Twins *twins) {
  Mat A = twins->of[OURS], B = twins->of[PETSCS];
  PetscInt blocks[2][2];
  DM dms[2];

  PetscFunctionBeginUser;
  Expect(A->rmap->n == B->rmap->n && A->cmap->n == B->cmap->n && A->assembled && B->assembled);
  for (int i = 0; i < 2; i++) PetscCall(MatGetBlockSizes(twins->of[i], &blocks[i][0], &blocks[i][1]));
  Expect(blocks[0][0] == blocks[1][0] && blocks[0][1] == blocks[1][1]);
  for (int i = 0; i < 2; i++) PetscCall(MatGetDM(twins->of[i], &dms[i]));
  /* A sum makes PETSc 3.18's AIJ forget it. */
  Expect(dms[OURS] == dms[PETSCS] || !dms[PETSCS]);
  PetscCall(ExpectSameMap(A->rmap->mapping, B->rmap->mapping));
  PetscCall(ExpectSameMap(A->cmap->mapping, B->cmap->mapping));
  PetscCheck(A->symmetric == B->symmetric && A->spd == B->spd, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "the flags symmetric and spd are %d and %d, but on AIJ %d and %d", A->symmetric, A->spd, B->symmetric,
             B->spd);
  PetscCall(ExpectSameProducts(twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectSameRows(const Twins *twins) {
  const PetscScalar *values[2];
  const PetscInt *columns[2];
  PetscInt counts[2];

  PetscFunctionBeginUser;
  OnTwins(twins, MatGetRowUpperTriangular(A));
  for (PetscInt row = twins->of[OURS]->rmap->rstart; row < twins->of[OURS]->rmap->rend; row++) {
    OnTwins(twins, MatGetRow(A, row, &counts[i], &columns[i], &values[i]));
    PetscCheck(counts[OURS] == counts[PETSCS] || twins->may_lack_zeros, PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "row %d has %d entries, not %d", (int)row, (int)counts[OURS], (int)counts[PETSCS]);
    for (PetscInt at[2] = {0, 0}; at[0] < counts[0] || at[1] < counts[1];) {
      const PetscInt next[2] = {at[0] < counts[0] ? columns[0][at[0]] : PETSC_MAX_INT,
                                at[1] < counts[1] ? columns[1][at[1]] : PETSC_MAX_INT};
      const PetscScalar ours = next[0] <= next[1] ? values[0][at[0]++] : 0;
      const PetscScalar petscs = next[1] <= next[0] ? values[1][at[1]++] : 0;

      Expect((next[0] == next[1] || twins->may_lack_zeros) && fabs(ours - petscs) <= rounding * twins->size);
    }
    OnTwins(twins, MatRestoreRow(A, row, &counts[i], &columns[i], &values[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares two results, and destroys them. */
static PetscErrorCode ExpectSameResults(Mat results[2], PetscReal size) {
  PetscFunctionBeginUser;
  PetscCall(ExpectSameProducts(&(Twins){{results[OURS], results[PETSCS]}, size, false}));
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&results[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Norms(const Twins *twins) {
  const NormType types[] = {NORM_1, NORM_FROBENIUS, NORM_INFINITY};
  PetscReal norms[2];
  MatInfo infos[2];

  PetscFunctionBeginUser;
  for (int t = 0; t < 3; t++) {
    OnTwins(twins, MatNorm(A, types[t], &norms[i]));
    Expect(fabs(norms[OURS] - norms[PETSCS]) <= rounding * twins->size);
  }
  OnTwins(twins, MatGetInfo(A, MAT_GLOBAL_SUM, &infos[i]));
  Expect(infos[OURS].nz_used == infos[PETSCS].nz_used || twins->may_lack_zeros);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RowsAndDiagonal(const Twins *twins) {
  Vec results[2];

  PetscFunctionBeginUser;
  for (int round = 0; round < (IsSquare(twins->of[OURS]) ? 3 : 2); round++) {
    for (int i = 0; i < 2; i++) PetscCall(CreateRandomFor(twins->of[OURS], true, &results[i]));
    OnTwins(twins, round == 0   ? MatGetRowMaxAbs(A, results[i], NULL)
                   : round == 1 ? MatGetRowSum(A, results[i])
                                : MatGetDiagonal(A, results[i]));
    PetscCall(ExpectClose(results, twins->size));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transposes(const Twins *twins) {
  Mat results[2];
  PetscBool is;

  PetscFunctionBeginUser;
  OnTwins(twins, MatTranspose(A, MAT_INITIAL_MATRIX, &results[i]));
  for (int i = 0; i < 2 && IsSquare(twins->of[OURS]); i++) {
    PetscCall(MatIsTranspose(twins->of[i], results[i], 0, &is));
    Expect(is || twins->may_lack_zeros || i == PETSCS);
  }
  OnTwins(twins, MatScale(A, -1));
  OnTwins(twins, MatTranspose(A, MAT_REUSE_MATRIX, &results[i]));
  PetscCall(ExpectSameResults(results, twins->size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Products(const Twins *twins) {
  const PetscReal size = twins->size * twins->size;
  Mat results[2], other;

  PetscFunctionBeginUser;
  PetscCall(MatTranspose(twins->of[PETSCS], MAT_INITIAL_MATRIX, &other));
  for (int type = 0; type < (IsSquare(other) ? 4 : 3); type++) {
    for (MatReuse reuse = MAT_INITIAL_MATRIX; reuse <= MAT_REUSE_MATRIX; reuse++) {
      OnTwins(twins, MatScale(A, -1));
      OnTwins(twins, type == 0   ? MatMatMult(A, other, reuse, PETSC_DEFAULT, &results[i])
                     : type == 1 ? MatMatMult(other, A, reuse, PETSC_DEFAULT, &results[i])
                     : type == 2 ? MatTransposeMatMult(A, A, reuse, PETSC_DEFAULT, &results[i])
                                 : MatPtAP(A, other, reuse, PETSC_DEFAULT, &results[i]));
    }
    PetscCall(ExpectSameResults(results, type == 3 ? size * twins->size : size));
  }
  PetscCall(MatDestroy(&other));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conversions(const Twins *twins) {
  const MatType types[] = {MATAIJ, MATDENSE};
  Mat results[2];

  PetscFunctionBeginUser;
  for (int t = 0; t < 2; t++) {
    OnTwins(twins, MatConvert(A, types[t], MAT_INITIAL_MATRIX, &results[i]));
    PetscCall(ExpectSameResults(results, twins->size));
  }
  for (MatStructure structure = DIFFERENT_NONZERO_PATTERN; structure <= SAME_NONZERO_PATTERN; structure++) {
    for (int i = 0; i < 2; i++) PetscCall(MatDuplicate(twins->of[PETSCS], MAT_COPY_VALUES, &results[i]));
    for (int i = 0; i < 2; i++) PetscCall(MatSetOption(results[i], MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
    OnTwins(twins, MatCopy(A, results[i], structure));
    OnTwins(twins, MatAXPY(results[i], 2, A, structure));
    PetscCall(ExpectSameResults(results, twins->size));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Overlaps(const Twins *twins) {
  PetscInt sizes[2];
  Mat *blocks[2];
  IS sets[2];

  PetscFunctionBeginUser;
  if (!IsSquare(twins->of[OURS])) PetscFunctionReturn(PETSC_SUCCESS);
  OnTwins(twins, ISCreateStride(PETSC_COMM_SELF, A->rmap->n / 2, A->rmap->rstart, 1, &sets[i]));
  OnTwins(twins, MatIncreaseOverlap(A, 1, &sets[i], 1));
  for (int i = 0; i < 2; i++) PetscCall(ISGetLocalSize(sets[i], &sizes[i]));
  Expect(sizes[OURS] == sizes[PETSCS] || twins->may_lack_zeros);
  PetscCall(ISSort(sets[PETSCS]));
  OnTwins(twins, MatCreateSubMatrices(A, 1, &sets[PETSCS], &sets[PETSCS], MAT_INITIAL_MATRIX, &blocks[i]));
  OnTwins(twins, MatScale(A, -1));
  OnTwins(twins, MatCreateSubMatrices(A, 1, &sets[PETSCS], &sets[PETSCS], MAT_REUSE_MATRIX, &blocks[i]));
  PetscCall(ExpectSameProducts(&(Twins){{*blocks[OURS], *blocks[PETSCS]}, twins->size, false}));
  for (int i = 0; i < 2; i++) {
    PetscCall(MatDestroySubMatrices(1, &blocks[i]));
    PetscCall(ISDestroy(&sets[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DiagonalBlocks(const Twins *twins) {
  PetscReal norms[2];
  Mat block;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(MatGetDiagonalBlock(twins->of[i], &block));
    PetscCall(MatNorm(block, NORM_FROBENIUS, &norms[i]));
  }
  Expect(fabs(norms[OURS] - norms[PETSCS]) <= rounding * twins->size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Destroys the sets. */
static PetscErrorCode ExpectSameSets(IS sets[2], const Twins *twins) {
  PetscBool same;

  PetscFunctionBeginUser;
  PetscCall(ISEqualUnsorted(sets[OURS], sets[PETSCS], &same));
  Expect(same || twins->may_lack_zeros);
  for (int i = 0; i < 2; i++) PetscCall(ISDestroy(&sets[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Graphs(const Twins *twins) {
  IS rows[2], columns[2];

  PetscFunctionBeginUser;
  if (!IsSquare(twins->of[OURS])) PetscFunctionReturn(PETSC_SUCCESS);
  /* The nodes that AIJ orders depend on when it last looked for equal rows. */
  OnTwins(twins, MatGetOrdering(A, MATORDERINGNATURAL, &rows[i], &columns[i]));
  PetscCall(ExpectSameSets(rows, twins));
  PetscCall(ExpectSameSets(columns, twins));
  /* PETSc 3.22 marks an unset block size by -1, and then computes with that. */
  if (PETSC_VERSION_MINOR == 22 && twins->of[PETSCS]->rmap->bs < 0) PetscFunctionReturn(PETSC_SUCCESS);
  OnTwins(twins, MatFindOffBlockDiagonalEntries(A, &rows[i]));
  PetscCall(ExpectSameSets(rows, twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const struct {
  const char *name;
  PetscErrorCode (*run)(const Twins *twins);
} readers[] = {{"rows", ExpectSameRows},   {"norms", Norms},       {"row sums", RowsAndDiagonal},
               {"transposes", Transposes}, {"products", Products}, {"conversions", Conversions},
               {"overlaps", Overlaps},     {"graphs", Graphs},     {"diagonal blocks", DiagonalBlocks}};

int CountReaders(void) { return (int)PETSC_STATIC_ARRAY_LENGTH(readers); }

PetscErrorCode RunReader(int number, const Twins *twins, const char **name) {
  *name = readers[number].name;
  return readers[number].run(twins);
}
