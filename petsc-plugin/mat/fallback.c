/* A sumac matrix that is filled entry by entry, or cannot be matrix-free, becomes an AIJ matrix in place.
 *
 * MatSetValues() is not collective and a change of type is, so values wait in a log until the assembly begins. */
#include "mat/mat.h"

struct Insertion {
  Insertion *next;
  PetscInt num_rows, num_columns, *indices;
  InsertMode mode;
  bool has_values;
  PetscScalar values[];
};

static const char entry_by_entry[] = "it is filled entry by entry";

PetscErrorCode MatSumacAnnounce(Mat A, const char what[], const char why[]) {
  const PluginOptions *options;
  const char *prefix;

  PetscFunctionBegin;
  PetscCall(MatSumacGetOptions(A, &options));
  /* PETSc gives a DM's type to interpolations and mass matrices, but does not have them read their options. */
  PetscBool strict = options->strict;
  PetscCall(MatGetOptionsPrefix(A, &prefix));
  PetscCall(PetscOptionsGetBool(NULL, prefix, "-mat_sumac_strict", &strict, NULL));
  PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)A), strict, what, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetValues_Sumac(Mat A, PetscInt num_rows, const PetscInt rows[], PetscInt num_columns,
                                         const PetscInt columns[], const PetscScalar values[], InsertMode mode) {
  const size_t count = values ? (size_t)num_rows * (size_t)num_columns : 0;
  Insertion *added;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(
      PetscMalloc(sizeof *added + count * sizeof *values + (size_t)(num_rows + num_columns) * sizeof *rows, &added));
  *added = (Insertion){NULL, num_rows, num_columns, (PetscInt *)(added->values + count), mode, values != NULL};
  PetscCall(PetscArraycpy(added->values, values, count));
  PetscCall(PetscArraycpy(added->indices, rows, num_rows));
  PetscCall(PetscArraycpy(added->indices + num_rows, columns, num_columns));
  *(sumac->log.first ? &sumac->log.last->next : &sumac->log.first) = added;
  sumac->log.last = added;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetOption_Sumac(Mat A, MatOption option, PetscBool value) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  sumac->log.is_set[option - MAT_OPTION_MIN] = true;
  sumac->log.values[option - MAT_OPTION_MIN] = value;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacClearLog(EntryLog *log) {
  PetscFunctionBegin;
  while (log->first) {
    Insertion *next = log->first->next;

    PetscCall(PetscFree(log->first));
    log->first = next;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyRows(Mat from, Mat to) {
  PetscInt start, end, count;
  const PetscScalar *values;
  const PetscInt *columns;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(from, &start, &end));
  for (PetscInt row = start; row < end; row++) {
    PetscCall(MatGetRow(from, row, &count, &columns, &values));
    PetscCall(MatSetValues(to, 1, &row, count, columns, values, INSERT_VALUES));
    PetscCall(MatRestoreRow(from, row, &count, &columns, &values));
  }
  PetscCall(MatAssemblyBegin(to, MAT_FLUSH_ASSEMBLY));
  PetscCall(MatAssemblyEnd(to, MAT_FLUSH_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Replay(const EntryLog *log, Mat A) {
  PetscFunctionBegin;
  for (const Insertion *i = log->first; i; i = i->next)
    PetscCall(MatSetValues(A, i->num_rows, i->indices, i->num_columns, i->indices + i->num_rows,
                           i->has_values ? i->values : NULL, i->mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PreallocateByTrial(Mat value, const EntryLog *log, Mat A) {
  Mat trial;

  PetscFunctionBegin;
  PetscCall(MatSumacCreateLike(A, MATPREALLOCATOR, &trial));
  PetscCall(MatSetBlockSizes(trial, 1, 1));
  PetscCall(MatSetUp(trial));
  if (value) PetscCall(CopyRows(value, trial));
  PetscCall(Replay(log, trial));
  PetscCall(MatAssemblyBegin(trial, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(trial, MAT_FINAL_ASSEMBLY));
  PetscCall(MatPreallocatorPreallocate(trial, PETSC_FALSE, A));
  PetscCall(MatDestroy(&trial));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a matrix takes along into its new type. */
typedef struct {
  Mat value; /* NULL for zero. */
  DM dm;     /* Whose pattern it gets, or NULL. */
  EntryLog log;
} Luggage;

static PetscErrorCode ChangeType(Mat A, const char why[], Luggage *luggage) {
  MatNullSpace null_space, near_null_space;
  char vec_type[64];
  Mat_Sumac *sumac;
  VecType type;

  PetscFunctionBegin;
  if (why) PetscCall(MatSumacAnnounce(A, "a matrix is assembled as aij", why));
  PetscCall(MatShellGetContext(A, &sumac));
  *luggage = (Luggage){.dm = sumac->dm, .log = sumac->log};
  sumac->log.first = NULL;
  if (sumac->num_summands > 0 || sumac->diagonal) PetscCall(MatSumacGetEntries(A, NULL, &luggage->value));
  PetscCall(MatGetNullSpace(A, &null_space));
  PetscCall(MatGetNearNullSpace(A, &near_null_space));
  PetscCall(MatGetVecType(A, &type));
  PetscCall(PetscStrncpy(vec_type, type, sizeof vec_type));
  PetscObject kept[] = {(PetscObject)luggage->value, (PetscObject)luggage->dm, (PetscObject)null_space,
                        (PetscObject)near_null_space};
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(kept); i++) PetscCall(PetscObjectReference(kept[i]));
  PetscCall(MatAssemblyEnd(A, MAT_FLUSH_ASSEMBLY)); /* PETSc forgets whether values were added or inserted. */
  PetscCall(MatSumacSetAssembledType(A, vec_type));
  PetscCall(MatSetNullSpace(A, null_space));
  PetscCall(MatSetNearNullSpace(A, near_null_space));
  PetscCall(MatNullSpaceDestroy(&null_space));
  PetscCall(MatNullSpaceDestroy(&near_null_space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the logged values to be assembled. */
static PetscErrorCode Unpack(Luggage *luggage, Mat A) {
  PetscFunctionBegin;
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  if (luggage->value) PetscCall(CopyRows(luggage->value, A));
  for (int i = 0; i < MAT_OPTION_MAX - MAT_OPTION_MIN; i++)
    if (luggage->log.is_set[i]) PetscCall(MatSetOption(A, (MatOption)(MAT_OPTION_MIN + i), luggage->log.values[i]));
  PetscCall(Replay(&luggage->log, A));
  PetscCall(MatSumacClearLog(&luggage->log));
  PetscCall(MatDestroy(&luggage->value));
  PetscCall(DMDestroy(&luggage->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Become(Mat A, const char why[]) {
  Luggage luggage = {0};

  PetscFunctionBegin;
  PetscCall(ChangeType(A, why, &luggage));
  PetscCall(luggage.dm ? MatSumacPreallocate(luggage.dm, A) : PreallocateByTrial(luggage.value, &luggage.log, A));
  PetscCall(Unpack(&luggage, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacBecomeAssembled(Mat A, const char why[]) {
  PetscFunctionBegin;
  PetscCall(Become(A, why));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyBegin_Sumac(Mat A, MatAssemblyType type) {
  PetscMPIInt first_with_values;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(PluginFindRank(PetscObjectComm((PetscObject)A), sumac->log.first != NULL, &first_with_values));
  if (first_with_values < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Become(A, entry_by_entry));
  PetscCall(MatAssemblyBegin(A, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Defines a preallocation, which is collective and discards the matrix's value, as that of the new type. */
#define Preallocation(name, parameters, arguments)                                                                     \
  static PetscErrorCode name##_Sumac parameters {                                                                      \
    Luggage luggage = {0};                                                                                             \
                                                                                                                       \
    PetscFunctionBegin;                                                                                                \
    PetscCall(MatSumacZero(A));                                                                                        \
    PetscCall(ChangeType(A, entry_by_entry, &luggage));                                                                \
    PetscCall(name arguments);                                                                                         \
    PetscCall(Unpack(&luggage, A));                                                                                    \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  }

// clang-format off
Preallocation(MatSeqAIJSetPreallocation, (Mat A, PetscInt count, const PetscInt counts[]), (A, count, counts))
Preallocation(MatMPIAIJSetPreallocation, (Mat A, PetscInt d, const PetscInt ds[], PetscInt o, const PetscInt os[]),
              (A, d, ds, o, os))
Preallocation(MatSeqAIJSetPreallocationCSR, (Mat A, const PetscInt i[], const PetscInt j[], const PetscScalar v[]),
              (A, i, j, v))
Preallocation(MatMPIAIJSetPreallocationCSR, (Mat A, const PetscInt i[], const PetscInt j[], const PetscScalar v[]),
              (A, i, j, v))
Preallocation(MatSetPreallocationCOO, (Mat A, PetscCount count, PetscInt rows[], PetscInt columns[]),
              (A, count, rows, columns))

PetscErrorCode MatSumacComposePreallocations(Mat A, bool present) {
  // clang-format on
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &size));
#define Compose(name, applies)                                                                                         \
  PetscCall(PetscObjectComposeFunction((PetscObject)A, #name "_C", present && (applies) ? name##_Sumac : NULL))
  Compose(MatSeqAIJSetPreallocation, size == 1);
  Compose(MatSeqAIJSetPreallocationCSR, size == 1);
  Compose(MatMPIAIJSetPreallocation, size > 1);
  Compose(MatMPIAIJSetPreallocationCSR, size > 1);
  Compose(MatSetPreallocationCOO, true);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetFallback(Mat A) {
  PetscFunctionBegin;
  PetscCall(MatSetOperation(A, MATOP_SET_VALUES, CompatMatOperation(MatSetValues_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_SET_OPTION, CompatMatOperation(MatSetOption_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_ASSEMBLY_BEGIN, CompatMatOperation(MatAssemblyBegin_Sumac)));
  PetscCall(MatSumacComposePreallocations(A, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}
