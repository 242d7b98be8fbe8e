/* Blocks of a sumac matrix, as fieldsplit takes them.
 *
 * A block has the whole's recipes, between spaces with fewer entries. It shares their values, which a refill changes in
 * place, so it follows all changes of the whole. The caller's matrix has it as a summand, and keeps its own changes. */
#include "mat/mat.h"

static const char block_key[] = "SumacBlock";

typedef struct {
  IS indices[2];  /* By side. */
  bool is_local;  /* Each rank names entries of its own, and none twice. */
  bool is_square; /* The two are the same, */
  bool overlaps;  /* or have some in common. */
  PetscObjectState state;
  uint64_t signature;
  Derivation derivation;
} Block;

static PetscErrorCode DestroyBlock(CompatContents contents) {
  Block *block = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(DerivationReset(&block->derivation));
  PetscCall(ISDestroy(&block->indices[SIDE_X]));
  PetscCall(ISDestroy(&block->indices[SIDE_Y]));
  PetscCall(PetscFree(block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Classify(Mat A, Block *block) {
  bool faults[2] = {false, false}; /* Not local, and overlapping. */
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
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, faults, 2, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)A)));
  PetscCall(ISEqualUnsorted(block->indices[SIDE_X], block->indices[SIDE_Y], &same));
  block->is_local = !faults[0];
  block->is_square = same;
  block->overlaps = faults[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Select(Space *whole, IS chosen, Space **part) {
  PetscFunctionBegin;
  PetscCall(SpaceCreateCopy(whole, part));
  PetscCall(SpaceKeepEntries(*part, chosen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Rebuild(Block *block, Mat flat) {
  Space *wholes[2], **spaces = block->derivation.spaces;

  PetscFunctionBegin;
  block->signature = 0;
  PetscCall(DerivationReset(&block->derivation));
  PetscCall(DerivationAllocate(&block->derivation, flat));
  PetscCall(MatSumacGetSpaces(flat, wholes));
  if (!wholes[SIDE_X]) PetscFunctionReturn(PETSC_SUCCESS);
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *x = wholes[SIDE_X];
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *y = wholes[SIDE_Y];
  PetscCall(Select(x, block->indices[SIDE_X], &spaces[SIDE_X]));
  if (block->is_square && x == y) {
    spaces[SIDE_Y] = spaces[SIDE_X];
    spaces[SIDE_Y]->references++;
  } else {
    PetscCall(Select(y, block->indices[SIDE_Y], &spaces[SIDE_Y]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeBlock(void *context, Mat entries, Mat *part) {
  const Block *block = context;

  return MatCreateSubMatrix(entries, block->indices[SIDE_Y], block->indices[SIDE_X], MAT_INITIAL_MATRIX, part);
}

static PetscErrorCode FillWithEntries(Block *block, Mat entries, Mat inner) {
  Summand summand = {.scale = 1};

  PetscFunctionBegin;
  PetscCall(TakeBlock(block, entries, &summand.other));
  PetscCall(MatSumacZero(inner));
  PetscCall(MatSumacAppendCopy(inner, summand));
  PetscCall(MatDestroy(&summand.other));
  PetscCall(PluginIncreaseState((PetscObject)inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fill(Block *block, Mat whole, Mat flat, Mat inner) {
  const char *obstacle = NULL;
  Mat_Sumac *from, *to;
  uint64_t signature;
  Recipe *recipe;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(flat, &from));
  PetscCall(MatShellGetContext(inner, &to));
  PetscCall(MatSumacSign(flat, &signature));
  PetscCall(MatSumacGetRecipe(flat, &recipe));
  if (block->is_local && signature != block->signature) PetscCall(Rebuild(block, flat));
  block->signature = signature;
  if (recipe && !block->derivation.spaces[SIDE_X])
    obstacle = "a block is taken of a sum of matrices of unlike DMs, or of an interpolation";
  if (from->diagonal && block->overlaps && !block->is_square) obstacle = "a block cuts across a shifted diagonal";
  if (!block->is_local) obstacle = "a block moves rows between ranks, or repeats them";
  if (obstacle) {
    PetscCall(MatSumacGetEntries(whole, obstacle, &whole));
    PetscCall(FillWithEntries(block, whole, inner));
  } else {
    PetscCall(DerivationFill(&block->derivation, flat, TakeBlock, block, inner));
    if (block->is_square)
      PetscCall(MatSumacInject(inner, SIDE_Y, block->indices[SIDE_Y], from->diagonal, &to->diagonal));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The whole may have become aij since the block was taken. */
static PetscErrorCode Follow(Summand *summand) {
  PetscBool is_sumac;
  Block *block;
  Mat flat;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)summand->other, block_key, (void **)&block));
  PetscCall(PetscObjectTypeCompare((PetscObject)summand->whole, MATSUMAC, &is_sumac));
  if (is_sumac) PetscCall(MatSumacCatchUp(summand->whole));
  PetscCall(PluginGetState((PetscObject)summand->whole, &summand->whole_state));
  if (block->state == summand->whole_state) PetscFunctionReturn(PETSC_SUCCESS);
  if (is_sumac) {
    PetscCall(MatSumacFlatten(summand->whole, &flat));
    const PetscErrorCode code = Fill(block, summand->whole, flat, summand->other);
    PetscCall(MatDestroy(&flat));
    PetscCall(code);
  } else {
    PetscCall(FillWithEntries(block, summand->whole, summand->other));
  }
  block->state = summand->whole_state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacCatchUp(Mat A) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  for (Summand *summand = sumac->summands; summand < sumac->summands + sumac->num_summands; summand++) {
    const PetscObjectState before = summand->whole_state;

    if (summand->whole) PetscCall(Follow(summand));
    if (summand->whole_state != before) PetscCall(PluginIncreaseState((PetscObject)A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacFlatten(Mat A, Mat *flat) {
  PLUGIN_SCOPED_OBJECT Mat sum = NULL;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(MatSumacCatchUp(A));
  PetscCall(MatSumacCreateZero(A, &sum));
  for (const Summand *summand = sumac->summands; summand < sumac->summands + sumac->num_summands; summand++) {
    PLUGIN_SCOPED_OBJECT Mat part = NULL;

    if (summand->whole) {
      PetscCall(MatDuplicate(summand->other, MAT_COPY_VALUES, &part));
      PetscCall(MatDiagonalScale(part, summand->left, summand->right));
      PetscCall(MatAXPY(sum, summand->scale, part, DIFFERENT_NONZERO_PATTERN));
    } else {
      PetscCall(MatSumacAppendCopy(sum, *summand));
    }
  }
  if (sumac->diagonal) PetscCall(MatDiagonalSet(sum, sumac->diagonal, ADD_VALUES));
  *flat = sum;
  sum = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateInner(Mat A, const IS indices[2], Mat *inner) {
  PetscInt lengths[2], block_sizes[2];
  Block *block;

  PetscFunctionBegin;
  for (Side side = SIDE_X; side <= SIDE_Y; side++) {
    PetscCall(ISGetLocalSize(indices[side], &lengths[side]));
    PetscCall(ISGetBlockSize(indices[side], &block_sizes[side]));
  }
  PetscCall(MatSumacCreateBeside(A, lengths, block_sizes, inner));
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)A), 1, &block));
  block->state = -1;
  PetscCall(PluginAttach((PetscObject)*inner, block_key, block, DestroyBlock));
  for (Side side = SIDE_X; side <= SIDE_Y; side++) PetscCall(ISDuplicate(indices[side], &block->indices[side]));
  PetscCall(Classify(A, block));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a reference to the block that `old` holds, if that is the same one. */
static PetscErrorCode FindInner(Mat A, const IS indices[2], Mat old, Mat *inner) {
  PetscBool same[2];
  Mat_Sumac *sumac;
  Block *block;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(old, &sumac));
  if (sumac->num_summands == 0 || sumac->summands->whole != A) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginGetAttached((PetscObject)sumac->summands->other, block_key, (void **)&block));
  for (Side side = SIDE_X; side <= SIDE_Y; side++)
    PetscCall(ISEqualUnsorted(indices[side], block->indices[side], &same[side]));
  if (same[SIDE_X] && same[SIDE_Y]) *inner = sumac->summands->other;
  PetscCall(PetscObjectReference((PetscObject)*inner));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCreateSubMatrix_Sumac(Mat A, IS rows, IS columns, MatReuse reuse, Mat *block) {
  const IS indices[2] = {[SIDE_X] = columns, [SIDE_Y] = rows};
  PLUGIN_SCOPED_OBJECT Mat created = NULL;
  PLUGIN_SCOPED_OBJECT Mat inner = NULL;

  PetscFunctionBegin;
  if (reuse == MAT_REUSE_MATRIX) PetscCall(FindInner(A, indices, *block, &inner));
  if (!inner) PetscCall(CreateInner(A, indices, &inner));
  Summand summand = {.whole = A, .other = inner, .scale = 1};
  PetscCall(Follow(&summand));
  if (reuse == MAT_INITIAL_MATRIX) PetscCall(MatDuplicate(inner, MAT_DO_NOT_COPY_VALUES, &created));
  Mat outer = created ? created : *block;
  PetscCall(MatSumacZero(outer));
  PetscCall(MatSumacAppendCopy(outer, summand));
  PetscCall(MatAssemblyBegin(outer, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(outer, MAT_FINAL_ASSEMBLY));
  *block = outer;
  created = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
