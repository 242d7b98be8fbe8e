/** @file An operator is a frozen form between two spaces, applied to PETSc's vectors across ranks.
 *
 *  The same form between other spaces gives a block of it, or the same integrals at a lower degree. */
#ifndef SUMAC_PLUGIN_OPERATOR_OPERATOR_H
#define SUMAC_PLUGIN_OPERATOR_OPERATOR_H

#include "form/frozen.h"
#include "sys/queue.h"

/* operator.c */

/** The vectors that an operator reads, or those that it writes. */
typedef struct {
  Space *space; /* Both sides may have the same one. */
  SumacReal *staging;
} OperatorSide;

/** The assembled entries that an operator keeps, for its products and for PETSc's COO interface. */
typedef struct {
  bool is_predicted;
  SumacProductTimes times; /* Of the slowest rank. */
  int block_size;
  SumacAssembly plan;
  SumacSparse latest; /* The rank's share, with the values of */
  int64_t fill;       /* this fill, or 0. */
} OperatorEntries;

typedef struct {
  PetscInt references;
  int64_t id; /* Unique in the process. */
  MPI_Comm comm;
  FrozenForm *form;
  PluginDevice *device;
  bool symmetric;   /* Certainly so. */
  bool couples_all; /* One term couples all the fields of its two spaces, in all of the rank's cells. */
  bool has_sides, sides_share_entries; /* It has a term on interior faces, and one of those a continuous field. */
  bool *has_term;                      /* For each of the form's terms, whether the core operator has it. */
  SumacOperator core;
  OperatorSide x, y;
  bool ready[SUMAC_SINGLE_PRODUCT + 1];
  double flops;
  OperatorEntries entries;
  char backend[256];
} Operator;

/** Creates the operator of `form` from x to y, with a reference to each, and seals both spaces. A field that a space
 * lacks is zero as an input, and dropped as an output. Destroy the result even on failure. Collective. */
PetscErrorCode OperatorCreate(FrozenForm *form, Space *x, Space *y, Operator **op);

/** Drops a reference. Collective. */
PetscErrorCode OperatorDestroy(Operator **handle);

/** An unchanged application's matrix keeps the flags that it has without Sumac, by which PETSc chooses its solvers. */
static inline bool OperatorShowsSymmetry(const Operator *op) { return op->symmetric && !op->form->like_petsc; }

/** Tells whether each entry of the matrix is a sum of entries of cells' matrices, as PETSc's own pattern has them. */
static inline bool OperatorIsPlain(const Operator *op) {
  return !op->has_sides && !op->x.space->constraint && !op->y.space->constraint;
}

/** Adds the kernels of `action` to a list of PluginCompile(). Not collective. */
PetscErrorCode OperatorListKernels(Operator *op, SumacAction action, SumacKernelList list);

/** Makes `action` ready, compiling each kernel on one rank only. Applying does this when needed. Collective. */
PetscErrorCode OperatorSetUp(Operator *op, SumacAction action);

/** Runs a product, transpose or diagonal. `in` is NULL for the diagonal, and where no term has an input. Collective. */
PetscErrorCode OperatorApply(Operator *op, SumacAction action, SumacMode mode, Vec in, Vec out);

/** The same on the arrays of a queue that has the operator's device. */
PetscErrorCode OperatorApplyQueued(Queue *queue, Operator *op, SumacAction action, SumacMode mode, const SumacReal *in,
                                   SumacReal *out);

/** The same for a product or a transpose, which may leave the queue an open sum. */
PetscErrorCode OperatorApplyOpen(Queue *queue, Operator *op, SumacAction action, SumacMode mode, const SumacReal *in,
                                 SumacReal *out);

/** The same for a product of vectors that lie on the operator's device. It sets `open` only if it leaves a sum. */
PetscErrorCode OperatorApplyOpenToVectors(Operator *op, Vec in, Vec out, SumacOpenSum *open);

/** Each of the first two as a product by `entries` from OperatorGetEntries(). */
PetscErrorCode OperatorMultiply(Operator *op, SumacSparse entries, SumacMode mode, Vec in, Vec out);
PetscErrorCode OperatorMultiplyQueued(Queue *queue, Operator *op, SumacSparse entries, SumacMode mode,
                                      const SumacReal *in, SumacReal *out);

/** Names the device, and says if vectors are copied to reach it. The operator owns the result. Not collective. */
const char *OperatorGetBackend(Operator *op);

/** Describes the operator to an ASCII viewer. Collective. */
PetscErrorCode OperatorView(Operator *op, PetscViewer viewer);

/* terms.c */

/** Adds the form's terms to `core`, and finds out whether the operator is symmetric on this rank. */
PetscErrorCode OperatorAddTerms(Operator *op);

/** Points the core operator to the values that its form has loaded. */
PetscErrorCode OperatorBindValues(Operator *op);

/* update.c: all are collective. */

/** Work on an operator that has its new values, before it is made ready for `action`. Collective. */
typedef struct {
  PetscErrorCode (*run)(Operator *op, SumacAction action, void *context);
  void *context;
} OperatorStep;

/** Makes `*op`, which starts as NULL, the form as it is now, ready for `action`. The form is frozen anew only if its
 *  structure has changed. After a failure `*op` is NULL. */
PetscErrorCode OperatorUpdate(const Form *form, FormUse use, const PluginOptions *options, PetscReal time,
                              SumacAction action, Operator **op);
PetscErrorCode OperatorUpdateWithStep(const Form *form, FormUse use, const PluginOptions *options, PetscReal time,
                                      SumacAction action, const OperatorStep *step, Operator **op);

/** The same for the form that stores what a matrix reads. The kernels of that one's `action` are compiled with its own.
 */
PetscErrorCode OperatorUpdateBeside(const Form *storing, const PluginOptions *options, PetscReal time, Operator *matrix,
                                    SumacAction action, Operator **op);

/** Gives the place of an operator that `object` keeps under that name until its end. */
PetscErrorCode OperatorGetAttached(PetscObject object, const char key[], Operator ***op);

/* entries.c: all are collective. */

/** Tells whether the operator can keep its entries, as it cannot where its points move. Not collective. */
bool OperatorTakesEntries(const Operator *op);

/** For such an operator, finds the block size and the times in its `entries`, once. */
PetscErrorCode OperatorPredictTimes(Operator *op);

/** Gives a reference to its entries, which never change while that lasts. NULL stands for the loaded values. */
PetscErrorCode OperatorGetEntries(Operator *op, FormValues *values, SumacSparse *entries);

/** Frees what the operator itself keeps of them. Not collective. */
void OperatorDropEntries(Operator *op);

/* elements.c: none communicates. */

/** An element's matrix, as `values[row][column]`. Rows and columns are the rank's entries, or SUMAC_NO_OFFSET. */
typedef struct {
  int num_rows, num_columns;
  const SumacIndex *rows, *columns;
  const SumacReal *values;
} ElementMatrix;

typedef PetscErrorCode ElementVisitFn(const ElementMatrix *element, void *context);

/** Visits the matrix of each cell and face, between independent entries. Its values are NULL unless asked for. */
PetscErrorCode OperatorVisitElements(const Operator *op, bool with_values, ElementVisitFn *visit, void *context);

/** Adds what the diagonal's kernel misses to `sums`, which is on the host and has the independent entries. That is all
 *  of it where sides share entries. */
PetscErrorCode OperatorCompleteDiagonal(const Operator *op, SumacReal sums[]);

/** SumacAssemblyCreate() for operators with the same spaces, with their constraints. */
PetscErrorCode OperatorsPlanAssembly(const Operator *first, int count, const SumacOperator cores[], int size,
                                     bool is_lean, SumacAssembly *plan, SumacSparse *matrix);

/* assembly.c: both sides need an exchange, and all are collective. */

/** Counts the entries of the rank's element matrices, and refuses more than PETSc can index. */
PetscErrorCode OperatorCountEntries(Operator *op, PetscCount *count);

/** Replaces the entries of A by those of the operator, with `values` as in OperatorGetEntries(). Unless it
 * `has_pattern`, A gets one. A matrix for a GPU always does, and so does that of interior faces, for which a DM's
 * pattern has no room. */
PetscErrorCode OperatorAssemble(Operator *op, FormValues *values, bool has_pattern, Mat A);

/** The same for the entries between a row and a column with the same number in `blocks`, which has the ghosts too. */
PetscErrorCode OperatorAssembleBlocks(Operator *op, const PetscInt blocks[], Mat A);

#endif
