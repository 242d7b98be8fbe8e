/* Those of AIJ's operations that have no matrix-free form. One that reads runs on the exposed matrix. One that writes
 * makes the matrix AIJ for good. A sumac matrix has each just where AIJ has it, on one rank or on several. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

#define NEEDS_ENTRIES(name) #name "() needs entries"

/* Each makes the sumac matrix A an AIJ matrix, for the rest of the call or for good. */
#define READS(name) ExposureBegin(A, NEEDS_ENTRIES(name), false, &exposure)
#define READS_ALONE(name) ExposureBegin(A, NEEDS_ENTRIES(name), true, &exposure)
#define WRITES(name) MatSumacFallBack(A, #name "() changes its entries")
#define COLORS(name) MatSumacFallBack(A, "it is found by coloring")
#define DISCARDS(name) MatSumacFallBackEmpty(A, "it is filled entry by entry", &options)

#define LIST(...) __VA_ARGS__

// clang-format off
/* X(what it does to A, its public name, its slot, the parameters after A, their names) */
#define OPERATIONS(X)                                                                                                  \
  X(READS_ALONE, MatGetRow, getrow, (, PetscInt i, PetscInt *n, PetscInt *j[], PetscScalar *v[]), (, i, n, j, v))      \
  X(READS_ALONE, MatRestoreRow, restorerow, (, PetscInt i, PetscInt *n, PetscInt *j[], PetscScalar *v[]),              \
    (, i, n, j, v))                                                                                                    \
  X(READS_ALONE, MatGetValues, getvalues,                                                                              \
    (, PetscInt m, const PetscInt i[], PetscInt n, const PetscInt j[], PetscScalar v[]), (, m, i, n, j, v))            \
  X(READS_ALONE, MatGetGhosts, getghosts, (, PetscInt *n, const PetscInt *ghosts[]), (, n, ghosts))                    \
  X(READS_ALONE, MatGetRowIJ, getrowij, IJ_PARAMETERS, IJ_NAMES)                                                       \
  X(READS_ALONE, MatRestoreRowIJ, restorerowij, IJ_PARAMETERS, IJ_NAMES)                                               \
  X(READS_ALONE, MatGetColumnIJ, getcolumnij, IJ_PARAMETERS, IJ_NAMES)                                                 \
  X(READS_ALONE, MatRestoreColumnIJ, restorecolumnij, IJ_PARAMETERS, IJ_NAMES)                                         \
  X(READS_ALONE, MatInvertVariableBlockDiagonal, invertvariableblockdiagonal,                                          \
    (, PetscInt n, const PetscInt *sizes, PetscScalar *v), (, n, sizes, v))                                            \
  X(READS, MatSOR, sor,                                                                                                \
    (, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its, PetscInt local_its, Vec x),             \
    (, b, omega, type, shift, its, local_its, x))                                                                      \
  X(READS, MatMultDiagonalBlock, multdiagonalblock, (, Vec x, Vec y), (, x, y))                                        \
  X(READS, MatNorm, norm, (, NormType type, PetscReal *norm), (, type, norm))                                          \
  X(READS, MatGetColumnReductions, getcolumnreductions, (, PetscInt type, PetscReal *results), (, type, results))      \
  X(READS, MatGetRowMax, getrowmax, (, Vec v, PetscInt j[]), (, v, j))                                                 \
  X(READS, MatGetRowMin, getrowmin, (, Vec v, PetscInt j[]), (, v, j))                                                 \
  X(READS, MatGetRowMaxAbs, getrowmaxabs, (, Vec v, PetscInt j[]), (, v, j))                                           \
  X(READS, MatGetRowMinAbs, getrowminabs, (, Vec v, PetscInt j[]), (, v, j))                                           \
  X(READS, MatIsSymmetric, issymmetric, (, PetscReal tolerance, PetscBool *is), (, tolerance, is))                     \
  X(READS, MatIsHermitian, ishermitian, (, PetscReal tolerance, PetscBool *is), (, tolerance, is))                     \
  X(READS, MatIsStructurallySymmetric, isstructurallysymmetric, (, PetscBool *is), (, is))                             \
  X(READS, MatFindZeroDiagonals, findzerodiagonals, (, IS *rows), (, rows))                                            \
  X(READS, MatFindNonzeroRows, findnonzerorows, (, IS *rows), (, rows))                                                \
  X(READS, MatFindOffBlockDiagonalEntries, findoffblockdiagonalentries, (, IS *rows), (, rows))                        \
  X(READS, MatCreateSubMatrices, createsubmatrices,                                                                    \
    (, PetscInt n, const IS i[], const IS j[], MatReuse reuse, Mat *blocks[]), (, n, i, j, reuse, blocks))             \
  X(READS, MatCreateSubMatricesMPI, createsubmatricesmpi,                                                              \
    (, PetscInt n, const IS i[], const IS j[], MatReuse reuse, Mat *blocks[]), (, n, i, j, reuse, blocks))             \
  X(READS, MatIncreaseOverlap, increaseoverlap, (, PetscInt n, IS sets[], PetscInt overlap), (, n, sets, overlap))     \
  X(READS, MatGetMultiProcBlock, getmultiprocblock, (, MPI_Comm comm, MatReuse reuse, Mat *B), (, comm, reuse, B))     \
  X(READS, MatGetSeqNonzeroStructure, getseqnonzerostructure, (, Mat *B), (, B))                                       \
  X(READS, MatPermute, permute, (, IS rows, IS columns, Mat *B), (, rows, columns, B))                                 \
  X(READS, MatTransposeSymbolic, transposesymbolic, (, Mat *B), (, B))                                                 \
  X(READS, MatTransposeColoringCreate, transposecoloringcreate, (, ISColoring colors, MatTransposeColoring coloring),  \
    (, colors, coloring))                                                                                              \
  X(WRITES, MatSetRandom, setrandom, (, PetscRandom random), (, random))                                               \
  X(WRITES, MatLUFactor, lufactor, (, IS rows, IS columns, const MatFactorInfo *info), (, rows, columns, info))        \
  X(WRITES, MatILUFactor, ilufactor, (, IS rows, IS columns, const MatFactorInfo *info), (, rows, columns, info))      \
  X(COLORS, MatFDColoringCreate, fdcoloringcreate, (, ISColoring colors, MatFDColoring coloring),                      \
    (, colors, coloring))                                                                                              \
  X(DISCARDS, MatLoad, load, (, PetscViewer viewer), (, viewer))                                                       \
  COMPAT_MAT_OPERATIONS(X)

#define IJ_PARAMETERS                                                                                                  \
  (, PetscInt shift, PetscBool symmetric, PetscBool by_inodes, PetscInt *n, const PetscInt *i[], const PetscInt *j[],  \
   PetscBool *done)
#define IJ_NAMES (, shift, symmetric, by_inodes, n, i, j, done)

/* The same for those that AIJ composes by their names. */
#define METHODS(X)                                                                                                     \
  X(DISCARDS, MatSeqAIJSetPreallocation, (, PetscInt count, const PetscInt counts[]), (, count, counts))               \
  X(DISCARDS, MatMPIAIJSetPreallocation, (, PetscInt d, const PetscInt ds[], PetscInt o, const PetscInt os[]),         \
    (, d, ds, o, os))                                                                                                  \
  X(DISCARDS, MatSeqAIJSetPreallocationCSR, (, const PetscInt i[], const PetscInt j[], const PetscScalar v[]),         \
    (, i, j, v))                                                                                                       \
  X(DISCARDS, MatMPIAIJSetPreallocationCSR, (, const PetscInt i[], const PetscInt j[], const PetscScalar v[]),         \
    (, i, j, v))                                                                                                       \
  X(DISCARDS, MatSetPreallocationCOO, (, PetscCount count, PetscInt i[], PetscInt j[]), (, count, i, j))               \
  X(WRITES, MatResetPreallocation, (), ())                                                                             \
  X(WRITES, MatStoreValues, (), ())                                                                                    \
  X(WRITES, MatDiagonalScaleLocal, (, Vec scaling), (, scaling))                                                       \
  X(READS, MatReorderForNonzeroDiagonal, (, PetscReal least, IS rows, IS columns), (, least, rows, columns))           \
  X(READS, MatInodeAdjustForInodes, (, IS *rows, IS *columns), (, rows, columns))                                      \
  X(READS, MatInodeGetInodeSizes, (, PetscInt *n, PetscInt *sizes[], PetscInt *limit), (, n, sizes, limit))
// clang-format on

/* A preallocation forgets the options, so they are set again behind it. */
#define DEFINE(kind, name, parameters, call)                                                                           \
  static PetscErrorCode name##_Sumac(Mat A LIST parameters) {                                                          \
    PLUGIN_SCOPED_BY(LogDestroy) Log options = {0};                                                                    \
    MAT_SUMAC_EXPOSURE(exposure);                                                                                      \
                                                                                                                       \
    PetscFunctionBegin;                                                                                                \
    PetscCall(kind(name));                                                                                             \
    PetscCall(call);                                                                                                   \
    PetscCall(LogReplay(&options, A));                                                                                 \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  }
#define DEFINE_OPERATION(kind, name, slot, parameters, names) DEFINE(kind, name, parameters, A->ops->slot(A LIST names))
#define DEFINE_METHOD(kind, name, parameters, names) DEFINE(kind, name, parameters, name(A LIST names))

OPERATIONS(DEFINE_OPERATION)
METHODS(DEFINE_METHOD)

/* PETSc's own loops over rows begin with this on all ranks, those with no rows too. */
static PetscErrorCode MatGetRowUpperTriangular_Sumac(Mat A) {
  return MatSumacUpdateEntries(A, FOR_ANY_USE, NEEDS_ENTRIES(MatGetRow), true);
}

static PetscErrorCode MatGetDiagonalBlock_Sumac(Mat A, Mat *block) {
  Entries *entries = MatSumacGetCopy(A, FOR_ANY_USE);

  PetscFunctionBegin;
  PetscCall(MatSumacUpdateEntries(A, FOR_ANY_USE, NEEDS_ENTRIES(MatGetDiagonalBlock), true));
  PetscCall(MatGetDiagonalBlock(entries->matrix, block));
  entries->block_is_lent = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetUnfactored_Sumac(Mat A) {
  Entries *entries = MatSumacGetCopy(A, FOR_ANY_USE);

  entries->is_current = false;
  return entries->matrix ? MatSetUnfactored(entries->matrix) : PETSC_SUCCESS;
}

static PetscErrorCode MatSetBlockSizes_Sumac(Mat A, PetscInt row_size, PetscInt column_size) {
  const Entries *copies = MatSumacGetData(A)->copies;

  PetscFunctionBegin;
  for (int use = 0; use < NUM_USES; use++)
    if (copies[use].matrix) PetscCall(MatSetBlockSizes(copies[use].matrix, row_size, column_size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatEqual_Sumac(Mat A, Mat B, PetscBool *equal) {
  MAT_SUMAC_EXPOSURE(of_A);
  MAT_SUMAC_EXPOSURE(of_B);

  PetscFunctionBegin;
  PetscCall(ExposureBegin(A, NEEDS_ENTRIES(MatEqual), false, &of_A));
  PetscCall(ExposureBegin(B, NEEDS_ENTRIES(MatEqual), false, &of_B));
  PetscCall(MatEqual(A, B, equal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc compares two matrices only if both have the same routine for it. So a transpose gets this one too, and gives it
 * up for the length of a call. */
static PetscErrorCode MatIsTranspose_Sumac(Mat A, Mat B, PetscReal tolerance, PetscBool *is) {
  PLUGIN_SCOPED_OBJECT Mat model = NULL;
  PetscErrorCode (*compare)(Mat, Mat, PetscReal, PetscBool *);
  MAT_SUMAC_EXPOSURE(of_A);
  MAT_SUMAC_EXPOSURE(of_B);

  PetscFunctionBegin;
  PetscCall(ExposureBegin(A, NEEDS_ENTRIES(MatIsTranspose), false, &of_A));
  PetscCall(ExposureBegin(B, NEEDS_ENTRIES(MatIsTranspose), false, &of_B));
  PetscCall(MatSumacCreateLike(A, MATAIJ, &model));
  PetscCall(PetscObjectQueryFunction((PetscObject)model, "MatIsTranspose_C", &compare));
  PetscCall(compare(A, B, tolerance, is));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatTranspose_Sumac(Mat A, MatReuse reuse, Mat *B) {
  MAT_SUMAC_EXPOSURE(exposure);

  PetscFunctionBegin;
  PetscCall(reuse == MAT_INPLACE_MATRIX ? WRITES(MatTranspose) : READS(MatTranspose));
  /* Its check of the pattern goes by the state that the caller has seen. */
  const PetscObjectState own = A->nonzerostate;
  if (reuse == MAT_REUSE_MATRIX) A->nonzerostate = exposure.hidden->nonzerostate;
  const PetscErrorCode code = A->ops->transpose(A, reuse, B);
  if (reuse == MAT_REUSE_MATRIX) A->nonzerostate = own;
  PetscCall(code);
  if (reuse == MAT_INITIAL_MATRIX)
    PetscCall(PetscObjectComposeFunction((PetscObject)*B, "MatIsTranspose_C", MatIsTranspose_Sumac));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCreateMPIMatConcatenateSeqMat_Sumac(MPI_Comm comm, Mat A, PetscInt n, MatReuse reuse, Mat *B) {
  MAT_SUMAC_EXPOSURE(exposure);

  PetscFunctionBegin;
  PetscCall(READS(MatCreateMPIMatConcatenateSeqMat));
  PetscCall(MatCreateMPIMatConcatenateSeqMat(comm, A, n, reuse, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertEntries(Mat A, EntriesUse use, MatType type, MatReuse reuse, Mat *B) {
  MAT_SUMAC_EXPOSURE(exposure);

  PetscFunctionBegin;
  PetscCall(ExposureBeginFor(A, use, NULL, false, &exposure));
  PetscCall(MatConvert(A, type, reuse, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A conversion is asked for, so it is not announced, and leaves no copy behind. */
static PetscErrorCode MatConvert_Sumac(Mat A, MatType type, MatReuse reuse, Mat *B) {
  const EntriesUse use = PluginIsGpuMatType(type) || strcmp(type, MATHYPRE) == 0 ? FOR_GPU : FOR_ANY_USE;
  const bool had_copy = MatSumacGetCopy(A, use)->matrix;

  PetscFunctionBegin;
  if (strcmp(type, MATSUMAC) == 0 || strcmp(type, MATSAME) == 0)
    PetscFunctionReturn(MatCopy(A, *B, SAME_NONZERO_PATTERN));
  if (strcmp(type, MATIS) == 0 && reuse != MAT_INPLACE_MATRIX && MatSumacHasSubdomains(A)) {
    if (reuse == MAT_INITIAL_MATRIX) *B = NULL;
    PetscFunctionReturn(MatSumacConvertToSubdomains(A, B));
  }
  if (reuse == MAT_INPLACE_MATRIX) {
    PetscCall(MatSumacFallBack(A, NULL));
    PetscFunctionReturn(MatConvert(A, type, reuse, B));
  }
  PetscCall(ConvertEntries(A, use, type, reuse, B));
  PetscCall(MatSumacCopyProperties(A, *B));
  if (!had_copy) PetscCall(EntriesDrop(MatSumacGetCopy(A, use)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define NAME_METHOD(kind, name, ...) {#name "_C", (void (*)(void))name##_Sumac},
static const struct {
  const char *name;
  void (*function)(void);
} methods[] = {METHODS(NAME_METHOD)
                   NAME_METHOD(, MatIsTranspose, ){"MatIsHermitianTranspose_C", (void (*)(void))MatIsTranspose_Sumac}};

static const char product_method[] = "MatProductSetFromOptions_anytype_C";

PetscErrorCode MatSumacSetEntryOperations(Mat A) {
  PLUGIN_SCOPED_OBJECT Mat model = NULL;
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &size));
  PetscCall(MatCreate(PETSC_COMM_SELF, &model));
  PetscCall(MatSetType(model, size == 1 ? MATSEQAIJ : MATMPIAIJ));
#define INSTALL(kind, name, slot, ...)                                                                                 \
  if (model->ops->slot) A->ops->slot = name##_Sumac;
  OPERATIONS(INSTALL)
  INSTALL(, MatGetDiagonalBlock, getdiagonalblock, )
  INSTALL(, MatSetUnfactored, setunfactored, )
  INSTALL(, MatEqual, equal, )
  INSTALL(, MatTranspose, transpose, )
  INSTALL(, MatCreateMPIMatConcatenateSeqMat, creatempimatconcatenateseqmat, )
  A->ops->getrowuppertriangular = MatGetRowUpperTriangular_Sumac;
  A->ops->setblocksizes = MatSetBlockSizes_Sumac;
  A->ops->convert = MatConvert_Sumac;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(methods); i++) {
    void (*own)(void);

    PetscCall(PetscObjectQueryFunction((PetscObject)model, methods[i].name, &own));
    if (own) PetscCall(PetscObjectComposeFunction((PetscObject)A, methods[i].name, methods[i].function));
  }
  PetscCall(PetscObjectComposeFunction((PetscObject)A, product_method, MatProductSetFromOptions_Sumac));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacRemoveEntryOperations(Mat A) {
  PetscFunctionBegin;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(methods); i++)
    PetscCall(PetscObjectComposeFunction((PetscObject)A, methods[i].name, NULL));
  PetscCall(PetscObjectComposeFunction((PetscObject)A, product_method, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
