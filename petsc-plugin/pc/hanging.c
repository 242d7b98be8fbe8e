/* The hanging nodes of a space of lower degree.
 *
 * Such a node takes the value that the fine space has at its place. That is a sum E of the values at the fine anchors,
 * which the interpolation P gives from the coarse entries. So the coarse constraint is E P. An anchor's cell may be on
 * another rank, so PETSc multiplies the two. All indices here are those of the fine space. */
#include "pc/pc.h"

/* Gives the functions of one element at the nodes of another, as [node][function]. */
static PetscErrorCode TabulateAtNodes(const PlexElement *functions, const PlexElement *of_nodes, PetscReal **values) {
  PLUGIN_SCOPED PetscReal *nodes = NULL;

  PetscFunctionBegin;
  PetscCall(PlexElementGetNodes(of_nodes, &nodes));
  PetscCall(PlexElementTabulate(functions, of_nodes->num_nodes, nodes, values, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rows of one factor. */
typedef struct {
  PlexRows rows;
  PetscInt *entries; /* That each row is for. */
  PetscInt *wanted;  /* For each entry: positive while it needs a row. */
} Factor;

static void FactorDestroy(Factor *factor) {
  (void)PlexRowsDestroy(&factor->rows);
  (void)PetscFree(factor->entries);
  (void)PetscFree(factor->wanted);
}

/* With no `constraint`, dependent entries are left out. On a balanced tree no anchor needs one. */
static PetscErrorCode AddEntryToRow(const Space *fine, const Constraint *constraint, SumacIndex entry, PetscReal weight,
                                    PlexRows *rows) {
  const PlexRowTerm *term;
  PlexRowTerm own;

  PetscFunctionBeginHot;
  if (fabs(weight) < 1e-13 || (!constraint && entry >= SpaceCountIndependent(fine))) PetscFunctionReturn(PETSC_SUCCESS);
  for (const PlexRowTerm *end = ConstraintGetTerms(constraint, entry, &own, &term); term < end; term++)
    PetscCall(PlexRowsAddTerm(rows, term->column, weight * term->weight));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives each wanted entry of `to` the row that interpolates `from` at its node. */
static PetscErrorCode AddRowsOfField(const Space *fine, const Constraint *constraint, const PlexField *sealed_from,
                                     const PlexField *sealed_to, Factor *factor) {
  const SumacSize num_from = sealed_from->element.num_nodes, num_to = sealed_to->element.num_nodes;
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField from = {0};
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField to = {0};
  PLUGIN_SCOPED PetscReal *values = NULL;

  PetscFunctionBegin;
  PetscCall(PlexFieldCopy(sealed_from, &from));
  PetscCall(PlexFieldCopy(sealed_to, &to));
  if (num_from != num_to) PetscCall(TabulateAtNodes(&from.element, &to.element, &values));
  for (SumacSize i = 0; i < PlexFieldCountOffsets(&to); i++) {
    const SumacIndex entry = to.offsets[i];

    if (entry < 0 || factor->wanted[entry] <= 0) continue;
    factor->wanted[entry] = 0;
    factor->entries[factor->rows.count] = entry;
    PetscCall(PlexRowsAddRow(&factor->rows));
    for (SumacSize n = 0; n < num_from; n++)
      PetscCall(AddEntryToRow(fine, constraint, from.offsets[i / num_to * num_from + n],
                              values ? values[i % num_to * num_from + n] : n == i % num_to, &factor->rows));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode AddRows(const Space *fine, const Space *from, const Space *to, Factor *factor) {
  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(fine->comm, SpaceCountWithGhosts(fine) + 1, &factor->entries));
  for (int f = 0; f < fine->num_fields; f++)
    PluginCallAgreed(fine->comm, AddRowsOfField(fine, from == fine ? fine->constraint : NULL, &from->fields[f],
                                                &to->fields[f], factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the ranks that have an anchor in a cell, the last gives its row. Collective. */
static PetscErrorCode ClaimAnchors(const Space *fine, const PlexRows *sums, PetscInt claims[]) {
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(fine->comm, &rank));
  for (PetscInt k = 0; sums->count > 0 && k < sums->starts[sums->count]; k++) claims[sums->terms[k].column] = 1;
  PetscCall(ExchangeAgreeOnLargest(fine->exchange, claims));
  for (int f = 0; f < fine->num_fields; f++) {
    PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};

    PluginCallAgreed(fine->comm, PlexFieldCopy(&fine->fields[f], &field));
    for (SumacSize i = 0; i < PlexFieldCountOffsets(&field); i++)
      if (field.offsets[i] >= 0 && claims[field.offsets[i]] > 0) claims[field.offsets[i]] = 2 + rank;
  }
  PetscCall(ExchangeAgreeOnLargest(fine->exchange, claims));
  for (SumacSize i = 0; i < SpaceCountIndependent(fine); i++) claims[i] = claims[i] == 2 + rank;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A square one has its rows at their entries, and the other one after another. Collective. */
static PetscErrorCode CreateFactorMatrix(const Space *fine, const Factor *factor, bool is_square, Mat *A) {
  const PlexRows *rows = &factor->rows;
  const PetscInt count = rows->count > 0 ? rows->starts[rows->count] : 0;
  PLUGIN_SCOPED PetscInt *indices = NULL;
  PLUGIN_SCOPED PetscScalar *values = NULL;
  PetscInt end = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Scan(&rows->count, &end, 1, MPIU_INT, MPI_SUM, fine->comm));
  PetscCall(PluginCallocAgreed(fine->comm, 2 * count + 1, &indices));
  PetscCall(PluginCallocAgreed(fine->comm, count + 1, &values));
  for (PetscInt row = 0; row < rows->count; row++) {
    for (PetscInt k = rows->starts[row]; k < rows->starts[row + 1]; k++) {
      indices[k] =
          is_square ? ExchangeGlobalIndex(fine->exchange, (SumacIndex)factor->entries[row]) : end - rows->count + row;
      indices[count + k] = ExchangeGlobalIndex(fine->exchange, (SumacIndex)rows->terms[k].column);
      values[k] = rows->terms[k].weight;
    }
  }
  PetscCall(MatCreate(fine->comm, A));
  PetscCall(MatSetSizes(*A, is_square ? fine->length : rows->count, fine->length, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSumacHide(*A));
  PetscCall(MatSetPreallocationCOO(*A, count, indices, indices + count));
  PetscCall(MatSetValuesCOO(*A, values, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeRow(Mat product, PetscInt row, PlexRows *rows) {
  PetscErrorCode code = PETSC_SUCCESS;
  const PetscScalar *weights;
  const PetscInt *columns;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(PlexRowsAddRow(rows));
  PetscCall(MatGetRow(product, row, &count, &columns, &weights));
  for (PetscInt k = 0; k < count && !code; k++)
    if (fabs(weights[k]) > 1e-13) code = PlexRowsAddTerm(rows, columns[k], weights[k]);
  PetscCall(MatRestoreRow(product, row, &count, &columns, &weights));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeRows(Mat product, const Factor *sums, PlexNumbering *numbering) {
  PetscInt first;

  PetscFunctionBegin;
  PetscCall(MatGetOwnershipRange(product, &first, NULL));
  for (PetscInt row = 0; row < sums->rows.count; row++) {
    numbering->numbers[sums->entries[row]] = PlexNumberOfRow(row);
    PetscCall(TakeRow(product, first + row, &numbering->rows));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCoarsenHangingNodes(const Space *fine, Space *coarse) {
  PLUGIN_SCOPED_BY(PlexNumberingDestroy) PlexNumbering numbering = {0};
  PLUGIN_SCOPED_BY(FactorDestroy) Factor sums = {0};
  PLUGIN_SCOPED_BY(FactorDestroy) Factor interpolation = {0};
  PLUGIN_SCOPED_OBJECT Mat E = NULL;
  PLUGIN_SCOPED_OBJECT Mat P = NULL;
  PLUGIN_SCOPED_OBJECT Mat product = NULL;
  const SumacSize count = SpaceCountWithGhosts(fine);

  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(fine->comm, count + 1, &sums.wanted));
  PetscCall(PluginCallocAgreed(fine->comm, count + 1, &interpolation.wanted));
  for (SumacSize i = SpaceCountIndependent(fine); i < count; i++) sums.wanted[i] = 1;
  PetscCall(AddRows(fine, fine, coarse, &sums));
  PetscCall(ClaimAnchors(fine, &sums.rows, interpolation.wanted));
  PetscCall(AddRows(fine, coarse, fine, &interpolation));
  PetscCall(CreateFactorMatrix(fine, &sums, false, &E));
  PetscCall(CreateFactorMatrix(fine, &interpolation, true, &P));
  PetscCall(MatMatMult(E, P, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &product));
  PetscCall(SpaceBeginNumbering(fine, fine->length, 0, &numbering));
  PluginCallAgreed(fine->comm, TakeRows(product, &sums, &numbering));
  PetscCall(SpaceRenumber(coarse, &numbering));
  PetscFunctionReturn(PETSC_SUCCESS);
}
