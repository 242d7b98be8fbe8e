/* Blocks of a sumac matrix, as fieldsplit takes them.
 *
 * A block has the whole's frozen forms, between spaces with fewer entries, and shares the values of the whole's last
 * fill. It keeps its operators, so MAT_REUSE_MATRIX builds nothing. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

/* Marks a block for as long as it lives, whatever its type becomes. */
static const char block_key[] = "SumacBlock";

struct Block {
  IS indices[2];  /* By side. */
  bool is_local;  /* Each rank names entries of its own, and none twice. */
  bool is_square; /* The two are the same, */
  bool overlaps;  /* or have some in common. */
  uint64_t signature;
  Derivation derivation;
};

PetscErrorCode BlockDestroy(Block **handle) {
  Block *block = *handle;

  PetscFunctionBegin;
  if (!block) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DerivationReset(&block->derivation));
  PetscCall(ISDestroy(&block->indices[SIDE_X]));
  PetscCall(ISDestroy(&block->indices[SIDE_Y]));
  PetscCall(PetscFree(*handle));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ClassifyIndices(Mat A, Block *block) {
  int faults[2] = {false, false}; /* Not local, and overlapping. */
  PetscLayout layouts[2];
  unsigned char *marks;
  PetscBool same;

  PetscFunctionBegin;
  PetscCall(MatGetLayouts(A, &layouts[SIDE_Y], &layouts[SIDE_X]));
  PetscCall(
      PluginCallocAgreed(PetscObjectComm((PetscObject)A), PetscMax(layouts[SIDE_X]->n, layouts[SIDE_Y]->n), &marks));
  for (Side side = SIDE_X; side <= SIDE_Y; side++) {
    const PetscInt *indices;
    PetscInt count;

    PetscCall(ISGetLocalSize(block->indices[side], &count));
    PetscCall(ISGetIndices(block->indices[side], &indices));
    for (PetscInt i = 0; i < count && !faults[0]; i++) {
      const PetscInt own = indices[i] - layouts[side]->rstart;

      faults[0] = own < 0 || own >= layouts[side]->n || marks[own] == 1 + side;
      if (faults[0]) break;
      faults[1] |= marks[own] != 0;
      marks[own] = (unsigned char)(1 + side);
    }
    PetscCall(ISRestoreIndices(block->indices[side], &indices));
  }
  PetscCall(PetscFree(marks));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, faults, 2, MPI_INT, MPI_LOR, PetscObjectComm((PetscObject)A)));
  PetscCall(ISEqualUnsorted(block->indices[SIDE_X], block->indices[SIDE_Y], &same));
  block->is_local = !faults[0];
  block->is_square = same;
  block->overlaps = faults[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SelectEntries(Space *whole, IS chosen, Space **part) {
  PetscFunctionBegin;
  PetscCall(SpaceCreateCopy(whole, part));
  PetscCall(SpaceKeepEntries(*part, chosen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells whether each of the rank's entries of a new space belongs to some cell. */
static PetscErrorCode IsCovered(const Space *space, bool *covered) {
  PLUGIN_SCOPED bool *is_in_cell = NULL;

  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(space->comm, SpaceCountWithGhosts(space) + 1, &is_in_cell));
  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++)
    for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++)
      if (field->offsets[i] >= 0) is_in_cell[field->offsets[i]] = true;
  *covered = !memchr(is_in_cell, false, (size_t)space->length);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindSpans(Derivation *derivation, const bool covered[2]) {
  PetscMPIInt gap;

  PetscFunctionBegin;
  for (int k = 0; k < MAT_SUMAC_MOST_SUMMANDS && derivation->ops[k]; k++) {
    const Operator *op = derivation->ops[k];

    PetscCall(PluginFindRank(op->comm, !op->couples_all || !covered[SIDE_X] || !covered[SIDE_Y], &gap));
    derivation->spans_pattern[k] = gap < 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The block is left with no spaces if the whole has none. */
static PetscErrorCode RebuildBlock(Block *block, Mat whole) {
  Space *wholes[2], **spaces = block->derivation.spaces;
  bool covered[2] = {false, false};

  PetscFunctionBegin;
  block->signature = 0;
  PetscCall(DerivationReset(&block->derivation));
  block->derivation.is_block = true;
  PetscCall(MatSumacGetSpaces(whole, wholes));
  if (!wholes[SIDE_X]) PetscFunctionReturn(PETSC_SUCCESS);
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *x = wholes[SIDE_X];
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *y = wholes[SIDE_Y];
  PetscCall(SelectEntries(x, block->indices[SIDE_X], &spaces[SIDE_X]));
  if (block->is_square && x == y) {
    spaces[SIDE_Y] = SpaceRetain(spaces[SIDE_X]);
  } else {
    PetscCall(SelectEntries(y, block->indices[SIDE_Y], &spaces[SIDE_Y]));
  }
  for (Side side = SIDE_X; side <= SIDE_Y; side++) PetscCall(IsCovered(spaces[side], &covered[side]));
  PetscCall(DerivationCreateOperators(&block->derivation, whole));
  PetscCall(FindSpans(&block->derivation, covered));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddBlockOfAij(const Block *block, Mat aij, bool is_within, Mat target) {
  PLUGIN_SCOPED_OBJECT Mat part = NULL;

  PetscFunctionBegin;
  PetscCall(MatCreateSubMatrix(aij, block->indices[SIDE_Y], block->indices[SIDE_X], MAT_INITIAL_MATRIX, &part));
  PetscCall(MatSumacAddAssembled(target, 1, part, is_within));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Off the diagonal, a row that has kept only its diagonal has nothing. */
static PetscErrorCode TakeKeptRows(const Block *block, Vec whole, Mat target) {
  Vec *kept = &MatSumacGetData(target)->kept_rows;
  PetscScalar *marks;

  PetscFunctionBegin;
  PetscCall(MatSumacInject(target, SIDE_Y, block->indices[SIDE_Y], whole, kept));
  MatSumacChangePattern(target);
  PetscCall(VecGetArray(*kept, &marks));
  for (PetscInt i = 0; i < target->rmap->n && !block->is_square; i++)
    if (marks[i] == ROW_ONLY_DIAGONAL) marks[i] = ROW_DROPPED;
  PetscCall(VecRestoreArray(*kept, &marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeParts(Block *block, Mat whole, Mat target) {
  const Mat_Sumac *from = MatSumacGetData(whole);
  Mat_Sumac *to = MatSumacGetData(target);

  PetscFunctionBegin;
  PetscCall(MatSumacSetPatternOfBlock(target, from->pattern, block->indices, block->is_square));
  PetscCall(DerivationAddSummands(&block->derivation, whole, target));
  if (from->assembled) PetscCall(AddBlockOfAij(block, from->assembled, from->assembled_is_within, target));
  to->assembled_is_zero = !MatSumacGetAssembled(from);
  if (from->kept_rows) PetscCall(TakeKeptRows(block, from->kept_rows, target));
  if (!block->is_square) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacInject(target, SIDE_Y, block->indices[SIDE_Y], from->diagonal, &to->diagonal));
  PetscCall(MatSumacInject(target, SIDE_Y, block->indices[SIDE_Y], from->exact_diagonal, &to->exact_diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeEntries(const Block *block, Mat whole, const char why[], Mat target) {
  MAT_SUMAC_EXPOSURE(exposure);

  PetscFunctionBegin;
  PetscCall(MatSumacSetPattern(target, NULL));
  PetscCall(ExposureBegin(whole, why, false, &exposure));
  PetscCall(AddBlockOfAij(block, whole, false, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns why the block must be taken from the whole's entries, or NULL. */
static const char *FindObstacleToBlock(const Block *block, const Mat_Sumac *whole) {
  if (!block->is_local) return "a block moves rows between ranks, or repeats them";
  if ((whole->diagonal || whole->kept_rows) && block->overlaps && !block->is_square)
    return "a block cuts across a changed diagonal";
  if (whole->num_summands > 0 && !block->derivation.spaces[SIDE_X])
    return "a block is taken of a sum of matrices of unlike DMs, or of an interpolation";
  return NULL;
}

/* Gives `target` the record of these indices, unless it has it already. */
static PetscErrorCode SetIndices(Mat whole, const IS indices[2], Mat target) {
  Block **block = &MatSumacGetData(target)->block;
  PLUGIN_SCOPED_BY(BlockDestroy) Block *fresh = NULL;
  PetscBool same[2] = {PETSC_FALSE, PETSC_FALSE};

  PetscFunctionBegin;
  for (Side side = SIDE_X; *block && side <= SIDE_Y; side++)
    PetscCall(ISEqualUnsorted(indices[side], (*block)->indices[side], &same[side]));
  if (same[SIDE_X] && same[SIDE_Y]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, &fresh));
  for (Side side = SIDE_X; side <= SIDE_Y; side++) PetscCall(ISDuplicate(indices[side], &fresh->indices[side]));
  PetscCall(ClassifyIndices(whole, fresh));
  PetscCall(BlockDestroy(block));
  *block = fresh;
  fresh = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The whole may be AIJ by now. */
static PetscErrorCode FillBlock(Mat whole, const IS indices[2], Mat target) {
  const char *obstacle = "";
  Mat_Sumac *from, *to = MatSumacGetData(target);

  PetscFunctionBegin;
  PetscCall(SetIndices(whole, indices, target));
  Block *block = to->block;
  PetscCall(MatSumacBeginFill(target));
  if (MatIsSumac(whole)) {
    const uint64_t signature = MatSumacHashOperators(whole);

    PetscCall(MatSumacGetFilled(whole, &from));
    if (block->is_local && signature != block->signature) PetscCall(RebuildBlock(block, whole));
    block->signature = signature;
    obstacle = FindObstacleToBlock(block, from);
  }
  PetscCall(obstacle ? TakeEntries(block, whole, obstacle, target) : TakeParts(block, whole, target));
  to->is_spoiled = false;
  PetscCall(MatSumacEndChange(target));
  PetscCall(MatSumacAssemble(target, MatIsSumac(whole) && block->is_square && MatSumacIsInferredSymmetric(whole)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBlock(Mat A, const IS indices[2], Mat *block) {
  PLUGIN_SCOPED_OBJECT Mat created = NULL;
  PetscInt lengths[2], block_sizes[2];

  PetscFunctionBegin;
  for (Side side = SIDE_X; side <= SIDE_Y; side++) {
    PetscCall(ISGetLocalSize(indices[side], &lengths[side]));
    PetscCall(ISGetBlockSize(indices[side], &block_sizes[side]));
  }
  PetscCall(MatSumacCreateBeside(A, lengths, block_sizes, &created));
  PetscCall(PetscObjectCompose((PetscObject)created, block_key, (PetscObject)indices[SIDE_Y]));
  PetscCall(FillBlock(A, indices, created));
  *block = created;
  created = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCreateSubMatrix_Sumac(Mat A, IS rows, IS columns, MatReuse reuse, Mat *block) {
  const IS indices[2] = {[SIDE_X] = columns, [SIDE_Y] = rows};
  PLUGIN_SCOPED_OBJECT Mat fresh = NULL;
  Mat entries;

  PetscFunctionBegin;
  MatSumacGetData(A)->gave_block = true;
  if (reuse == MAT_INITIAL_MATRIX) PetscFunctionReturn(CreateBlock(A, indices, block));
  if (MatIsSumac(*block)) PetscFunctionReturn(FillBlock(A, indices, *block));
  PetscCall(CreateBlock(A, indices, &fresh));
  PetscCall(MatSumacGetEntries(fresh, FOR_ANY_USE, NULL, &entries));
  PetscCall(AijReplaceValues(entries, *block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* That of MPIAIJ. On one rank AIJ has none, and PETSc uses MatCreateSubMatrices(). */
static PetscErrorCode (*create_block_of_mpiaij)(Mat, IS, IS, MatReuse, Mat *);

static PetscErrorCode RefillOldBlock(Mat A, IS rows, IS columns, Mat block) {
  PLUGIN_SCOPED_OBJECT Mat fresh = NULL;

  PetscFunctionBegin;
  if (MatIsSumac(block)) PetscFunctionReturn(FillBlock(A, (IS[]){[SIDE_X] = columns, [SIDE_Y] = rows}, block));
  PetscCall(MatCreateSubMatrix(A, rows, columns, MAT_INITIAL_MATRIX, &fresh));
  PetscCall(AijReplaceValues(fresh, block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* AIJ reuses only blocks that it has made itself. */
static PetscErrorCode MatCreateSubMatrix_FormerSumac(Mat A, IS rows, IS columns, MatReuse reuse, Mat *block) {
  PetscObject mark = NULL;
  PetscBool is_parallel;

  PetscFunctionBegin;
  PetscCall(PetscObjectBaseTypeCompare((PetscObject)A, MATMPIAIJ, &is_parallel));
  if (reuse == MAT_REUSE_MATRIX) PetscCall(PetscObjectQuery((PetscObject)*block, block_key, &mark));
  A->ops->createsubmatrix = is_parallel ? create_block_of_mpiaij : NULL;
  const PetscErrorCode code =
      mark ? RefillOldBlock(A, rows, columns, *block) : MatCreateSubMatrix(A, rows, columns, reuse, block);
  A->ops->createsubmatrix = MatCreateSubMatrix_FormerSumac;
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacServeOldBlocks(Mat A) {
  if (A->ops->createsubmatrix) create_block_of_mpiaij = A->ops->createsubmatrix;
  A->ops->createsubmatrix = MatCreateSubMatrix_FormerSumac;
  return PETSC_SUCCESS;
}
