/* The diagonal blocks of a sumac matrix, as an AIJ matrix that has nothing else.
 *
 * Where each block lies within one node, the diagonal's kernel gives them a column at a time. Larger ones, such as all
 * the values of a face, are picked from the element matrices. */
#include "mat/mat.h"

typedef struct {
  Mat matrix, lent; /* The second is a copy, of the type that suits the vectors. */
  PetscObjectState state;
  uint64_t signature;
  PetscInt length, first;
  PetscInt *starts;     /* Of each own entry's block, and then the length. */
  PetscInt *components; /* Of each own entry, or NULL if some block is more than one node. */
  PetscInt num_components;
} PointBlocks;

static PetscErrorCode ResetPointBlocks(PointBlocks *blocks) {
  PetscFunctionBegin;
  PetscCall(MatDestroy(&blocks->matrix));
  PetscCall(MatDestroy(&blocks->lent));
  PetscCall(PetscFree(blocks->starts));
  PetscCall(PetscFree(blocks->components));
  *blocks = (PointBlocks){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyPointBlocks(CompatContents contents) {
  PointBlocks *blocks = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(ResetPointBlocks(blocks));
  PetscCall(PetscFree(blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscInt FindEnd(const PointBlocks *blocks, PetscInt start) {
  PetscInt end = start + 1;

  while (blocks->starts[end] == start) end++;
  return end;
}

static PetscErrorCode FindStarts(Mat A, bool variable, PointBlocks *blocks) {
  const PetscInt *sizes = NULL;
  PetscInt count = 0, size;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(A, &blocks->length, NULL));
  PetscCall(MatGetOwnershipRange(A, &blocks->first, NULL));
  PetscCall(MatGetBlockSize(A, &size));
  if (variable) PetscCall(MatGetVariableBlockSizes(A, &count, &sizes));
  PluginCheck(!variable || count > 0 || blocks->length == 0, PETSC_ERR_ARG_WRONGSTATE,
              "the matrix has no variable block sizes. Call MatSetVariableBlockSizes(), or use pbjacobi.");
  PetscCall(PetscMalloc1(blocks->length + 1, &blocks->starts));
  for (PetscInt start = 0; start < blocks->length; start += size) {
    if (sizes) size = *sizes++;
    for (PetscInt i = 0; i < size; i++) blocks->starts[start + i] = start;
  }
  blocks->starts[blocks->length] = blocks->length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A node is known by the largest of its entries. */
static PetscErrorCode LabelEntries(const PlexField *sealed, PointBlocks *blocks, PetscInt nodes[]) {
  const SumacSize size = sealed->element.num_components, step = sealed->element.num_nodes;
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};

  PetscFunctionBegin;
  PetscCall(PlexFieldCopy(sealed, &field));
  for (SumacSize i = 0; i < field.num_cells * step; i++) {
    const SumacIndex *offsets = &field.offsets[i / step * size * step + i % step];
    SumacIndex largest = SUMAC_NO_OFFSET;

    for (SumacSize c = 0; c < size; c++) largest = PetscMax(largest, offsets[c * step]);
    for (SumacSize c = 0; c < size; c++) {
      const SumacIndex entry = offsets[c * step];

      if (entry < 0 || entry >= blocks->length) continue;
      nodes[entry] = largest;
      blocks->components[entry] = (PetscInt)c;
    }
  }
  blocks->num_components = PetscMax(blocks->num_components, (PetscInt)size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindComponents(Mat A, PointBlocks *blocks) {
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  PLUGIN_SCOPED PetscInt *nodes = NULL;
  PetscMPIInt culprit;
  Space *spaces[2];

  PetscFunctionBegin;
  PetscCall(MatSumacGetSpaces(A, spaces));
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *x = spaces[SIDE_X];
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *y = spaces[SIDE_Y];
  if (!x || x != y) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocAgreed(comm, blocks->length + 1, &nodes));
  PetscCall(PluginCallocAgreed(comm, blocks->length + 1, &blocks->components));
  for (PetscInt i = 0; i < blocks->length; i++) nodes[i] = -1;
  for (int f = 0; f < x->num_fields; f++) PluginCallAgreed(comm, LabelEntries(&x->fields[f], blocks, nodes));
  bool is_nodal = true;
  for (PetscInt i = 0; i < blocks->length; i++) is_nodal &= nodes[i] >= 0 && nodes[i] == nodes[blocks->starts[i]];
  PetscCall(PluginFindRank(comm, !is_nodal, &culprit));
  if (culprit >= 0) PetscCall(PetscFree(blocks->components));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives B all blocks, with the values of `entries`, or with zeros if that is NULL. */
static PetscErrorCode SetBlocks(const PointBlocks *blocks, Mat entries, Mat B) {
  PetscFunctionBegin;
  for (PetscInt i = 0; i < blocks->length; i++) {
    const PetscInt row = blocks->first + i, start = blocks->starts[i];

    for (PetscInt j = start; blocks->starts[j] == start; j++) {
      PetscScalar value = 0;

      if (entries) PetscCall(MatGetValue(entries, row, blocks->first + j, &value));
      PetscCall(MatSetValue(B, row, blocks->first + j, value, INSERT_VALUES));
    }
  }
  PetscCall(MatAssemblyBegin(B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(B, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBlockDiagonal(Mat A, PointBlocks *blocks) {
  PetscInt *widths;

  PetscFunctionBegin;
  PetscCall(MatSumacCreateLike(A, MATAIJ, &blocks->matrix));
  PetscCall(PetscMalloc1(blocks->length + 1, &widths));
  for (PetscInt i = 0; i < blocks->length; i++)
    widths[i] = blocks->starts[i] == i ? FindEnd(blocks, i) - i : widths[i - 1];
  PetscCall(MatSeqAIJSetPreallocation(blocks->matrix, 0, widths));
  PetscCall(MatMPIAIJSetPreallocation(blocks->matrix, 0, widths, 0, NULL));
  PetscCall(PetscFree(widths));
  PetscCall(SetBlocks(blocks, NULL, blocks->matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillByColumns(const PointBlocks *blocks, Operator *op, Vec column, Mat B) {
  const PetscScalar *values;

  PetscFunctionBegin;
  for (int c = 0; c < blocks->num_components; c++) {
    SumacOperatorSetDiagonalComponent(op->core, c);
    const PetscErrorCode code = OperatorApply(op, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL, column);
    SumacOperatorSetDiagonalComponent(op->core, -1);
    PetscCall(code);
    PetscCall(VecGetArrayRead(column, &values));
    for (PetscInt j = 0; j < blocks->length; j++)
      for (PetscInt i = blocks->starts[j]; blocks->components[j] == c && blocks->starts[i] == blocks->starts[j]; i++)
        PetscCall(MatSetValue(B, blocks->first + i, blocks->first + j, values[i], INSERT_VALUES));
    PetscCall(VecRestoreArrayRead(column, &values));
  }
  PetscCall(MatAssemblyBegin(B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(B, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillFromElements(const PointBlocks *blocks, Operator *op, Mat B) {
  const Space *space = op->y.space;
  PetscInt *numbers;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(SpaceCountWithGhosts(space) + 1, &numbers));
  for (PetscInt i = 0; i < blocks->length; i++) numbers[i] = blocks->first + blocks->starts[i];
  PetscCall(ExchangeSpread(space->exchange, numbers));
  const PetscErrorCode code = OperatorAssembleBlocks(op, numbers, B);
  PetscCall(PetscFree(numbers));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSummand(Mat A, const Summand *summand, PointBlocks *blocks, Mat part) {
  Vec column;

  PetscFunctionBegin;
  PetscCall(FormValuesLoad(summand->values));
  if (blocks->components && OperatorIsPlain(summand->op)) {
    PetscCall(MatSumacGetWork(A, SIDE_Y, 0, &column));
    PetscCall(FillByColumns(blocks, summand->op, column, part));
  } else {
    PetscCall(FillFromElements(blocks, summand->op, part));
  }
  PetscCall(MatDiagonalScale(part, summand->left, summand->right));
  PetscCall(MatAXPY(blocks->matrix, summand->scale, part, SAME_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillFromParts(Mat A, PointBlocks *blocks) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  PLUGIN_SCOPED_OBJECT Mat part = NULL;

  PetscFunctionBegin;
  PetscCall(SetBlocks(blocks, MatSumacGetAssembled(sumac), blocks->matrix));
  PetscCall(MatDuplicate(blocks->matrix, MAT_DO_NOT_COPY_VALUES, &part));
  PetscCall(MatSumacHide(part));
  for (int k = 0; k < sumac->num_summands; k++) PetscCall(AddSummand(A, &sumac->summands[k], blocks, part));
  if (sumac->diagonal) PetscCall(MatDiagonalSet(blocks->matrix, sumac->diagonal, ADD_VALUES));
  if (sumac->exact_diagonal) PetscCall(MatDiagonalSet(blocks->matrix, sumac->exact_diagonal, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewPointBlocks(Mat A, bool variable, PointBlocks *blocks) {
  uint64_t signature = MatSumacHashOperators(A);
  const PetscInt *sizes;
  Mat entries;
  PetscInt count, size;
  PetscMPIInt changed;
  Mat_Sumac *sumac;
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(MatGetBlockSize(A, &size));
  PluginMix(&signature, size);
  PetscCall(MatGetVariableBlockSizes(A, &count, &sizes));
  for (PetscInt i = 0; variable && i < count; i++) PluginMix(&signature, sizes[i]);
  PetscCall(PluginFindRank(PetscObjectComm((PetscObject)A), signature != blocks->signature, &changed));
  if (changed >= 0) {
    PetscCall(ResetPointBlocks(blocks));
    PluginCallAgreed(PetscObjectComm((PetscObject)A), FindStarts(A, variable, blocks));
    PetscCall(FindComponents(A, blocks));
    PetscCall(CreateBlockDiagonal(A, blocks));
    blocks->signature = signature;
  }
  if (MatSumacHasDiagonalKernel(A)) {
    PetscCall(FillFromParts(A, blocks));
  } else {
    PetscCall(MatSumacGetEntries(A, FOR_ANY_USE, "point blocks are taken of a matrix with unlike rows and columns",
                                 &entries));
    PetscCall(SetBlocks(blocks, entries, blocks->matrix));
  }
  /* Each renewal lends a new matrix, since PETSc 3.25 never forgets the inverses that one keeps. */
  PetscCall(MatGetVecType(A, &type));
  PetscCall(MatDestroy(&blocks->lent));
  PetscCall(MatConvert(blocks->matrix, PluginIsPlainVecType(type) ? MATSAME : PluginAijTypeFor(type),
                       MAT_INITIAL_MATRIX, &blocks->lent));
  if (variable) PetscCall(MatSetVariableBlockSizes(blocks->lent, count, (PetscInt *)sizes));
  PetscCall(PluginGetState((PetscObject)A, &blocks->state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetPointBlocks(Mat A, bool variable, Mat *matrix) {
  const char *key = variable ? "SumacVariablePointBlocks" : "SumacPointBlocks";
  PetscInt sizes[2] = {0, 0};
  PetscObjectState state;
  PointBlocks *blocks;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, key, (void **)&blocks));
  if (!blocks) {
    PetscCall(PluginCallocSmall(1, &blocks));
    PetscCall(PluginAttach((PetscObject)A, key, blocks, DestroyPointBlocks));
  }
  PetscCall(PluginGetState((PetscObject)A, &state));
  PetscCall(MatGetBlockSize(A, &sizes[0]));
  if (blocks->lent) PetscCall(MatGetBlockSize(blocks->lent, &sizes[1]));
  if (sizes[0] != sizes[1] || blocks->state != state) PetscCall(RenewPointBlocks(A, variable, blocks));
  *matrix = blocks->lent;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatInvertBlockDiagonal_Sumac(Mat A, const PetscScalar **values) {
  PetscFunctionBegin;
  PetscCall(MatSumacGetPointBlocks(A, false, &A));
  PetscCall(MatInvertBlockDiagonal(A, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}
