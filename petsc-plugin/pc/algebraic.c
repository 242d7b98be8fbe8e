/* What algebraic multigrid needs besides a matrix: its settings, and null spaces. */
#include "pc/pc.h"

enum { MOST_MODES = 6 };

/* The threshold lets aggregates follow stretched cells. With it, only aggressive coarsening keeps the levels sparse in
 * 3D, while in 2D it would double the iterations. The square of a high-order graph takes longer than all the rest, and
 * soon overflows 32-bit indices. */
Coarsening PcChooseCoarsening(const PcAlgebraic *algebraic) {
  if (!algebraic->is_linear) return (Coarsening){.threshold = -1};
  const int dim = MatSumacGetForm(algebraic->pmat)->mesh->coordinates.fields->element.shape->dim;

  return (Coarsening){.threshold = 0.01, .aggressive_levels = dim == 3 ? CYCLE_MOST_LEVELS : 0};
}

PetscErrorCode PcChooseAlgebraic(PC pc, const PcAlgebraic *algebraic) {
  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCGAMG));
  PetscCall(PCGAMGSetReuseInterpolation(pc, PETSC_TRUE));
  PetscCall(CoarseningSet(PcChooseCoarsening(algebraic), pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasOption(KSP ksp, const char name[], PetscBool *has) {
  const char *prefix;

  PetscFunctionBegin;
  PetscCall(KSPGetOptionsPrefix(ksp, &prefix));
  PetscCall(PetscOptionsHasName(NULL, prefix, name, has));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PcAdaptAlgebraic(PC pc, const PcDiagnosis *diagnosis) {
  PetscBool is_mg, is_gamg, is_chebyshev, is_users;
  PetscInt count = 0;
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCMG, &is_mg));
  if (is_mg) PetscCall(PCMGGetCoarseSolve(pc, &ksp));
  if (is_mg) PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCGAMG, &is_gamg));
  if (is_gamg) PetscCall(PCMGGetLevels(pc, &count));
  /* A matrix that GAMG cannot coarsen gets SOR, which fails on an empty row. */
  if (count == 1 && diagnosis->has_zeros) {
    PetscCall(PCMGGetCoarseSolve(pc, &ksp));
    PetscCall(HasOption(ksp, "-pc_type", &is_users));
    if (!is_users) PetscCall(KSPGetPC(ksp, &pc));
    if (!is_users) PetscCall(PCSetType(pc, PCJACOBI));
  }
  for (PetscInt l = 1; l < count && diagnosis->asymmetry > 0; l++) {
    PetscCall(PCMGGetSmoother(pc, l, &ksp));
    PetscCall(HasOption(ksp, "-ksp_type", &is_users));
    PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPCHEBYSHEV, &is_chebyshev));
    if (is_users || !is_chebyshev) continue;
    PetscCall(KSPSetType(ksp, KSPSUMACCHEBYSHEV));
    PetscCall(KSPChebyshevEstEigSet(ksp, 0, 0.1, 0, 1.1));
    PetscCall(KSPSetFromOptions(ksp));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the vectors orthonormal, also to the constant if that is to be in the space, and destroys them. */
static PetscErrorCode CreateNullSpace(Mat A, PetscBool has_constant, PetscInt count, Vec vecs[], MatNullSpace *space) {
  PetscInt kept = 0, size;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &size, NULL));
  for (PetscInt i = 0; i < count; i++) {
    PetscScalar product;
    PetscReal norm;
    Vec vec = vecs[i];

    PetscCall(VecNormalize(vec, NULL));
    PetscCall(VecSum(vec, &product));
    if (has_constant) PetscCall(VecShift(vec, -product / (PetscReal)size));
    for (PetscInt j = 0; j < kept; j++) {
      PetscCall(VecDot(vec, vecs[j], &product));
      PetscCall(VecAXPY(vec, -product, vecs[j]));
    }
    PetscCall(VecNormalize(vec, &norm));
    if (norm > 1e-7) vecs[kept++] = vec;
    if (!(norm > 1e-7)) PetscCall(VecDestroy(&vec));
  }
  *space = NULL;
  if (has_constant || kept > 0)
    PetscCall(MatNullSpaceCreate(PetscObjectComm((PetscObject)A), has_constant, kept, vecs, space));
  for (PetscInt i = 0; i < kept; i++) PetscCall(VecDestroy(&vecs[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first `dim` modes are translations. Each later one turns a component towards the next. Under a basis
 * transform, `turned` gets the dependent entries. */
static void SetMode(const Space *space, const PlexField *field, const PetscScalar positions[], int mode,
                    PetscScalar values[], PetscScalar turned[]) {
  const SumacSize dim = field->element.num_components, nodes = field->element.num_nodes;
  const SumacSize from = mode % dim, to = (from + 1) % dim;

  for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++) {
    const SumacSize component = i / nodes % dim, entry = field->offsets[i];
    const PetscScalar *x = &positions[i - component * nodes];
    PetscScalar value = component == from ? 1 : 0;

    if (mode >= dim) value = component == from ? -x[to * nodes] : component == to ? x[from * nodes] : 0;
    if (entry >= 0 && entry < space->length) values[entry] = value;
    if (turned && entry >= SpaceCountIndependent(space)) turned[entry - SpaceCountIndependent(space)] = value;
  }
}

static PetscErrorCode SetModes(const FrozenForm *form, const Space *space, const PlexField *sealed, int count,
                               Vec modes[]) {
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};
  const PlexRows *rows = space->constraint ? &space->constraint->rows : NULL;
  PLUGIN_SCOPED PetscScalar *positions = NULL;
  PLUGIN_SCOPED PetscScalar *turned = NULL;
  PetscScalar *values;

  PetscFunctionBegin;
  if (!PlexFieldExists(sealed)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexCoordinatesLocate(&form->mesh->coordinates, &sealed->element, &positions));
  PetscCall(PlexFieldCopy(sealed, &field));
  if (rows && rows->are_pointwise) PetscCall(PetscCalloc1(rows->count + 1, &turned));
  for (int mode = 0; mode < count; mode++) {
    PetscCall(VecGetArray(modes[mode], &values));
    SetMode(space, &field, positions, mode, values, turned);
    for (PetscInt row = 0; turned && row < rows->count; row++)
      for (const PlexRowTerm *term = PlexRowBegin(rows, row); term < PlexRowBegin(rows, row + 1); term++)
        if (term->column < space->length) values[term->column] += term->weight * turned[row];
    PetscCall(VecRestoreArray(modes[mode], &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetAllModes(const FrozenForm *form, const Space *space, int count, Vec modes[]) {
  PetscFunctionBegin;
  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++)
    PluginCallAgreed(space->comm, SetModes(form, space, field, count, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateRigidModes(const FrozenForm *form, const Space *space, Mat A, MatNullSpace *modes) {
  const int dim = form->mesh->coordinates.fields->element.num_components, count = dim == 2 ? 3 : MOST_MODES;
  const PlexField *field = SpaceGetOnlyField(space);
  Vec vecs[MOST_MODES];

  PetscFunctionBegin;
  *modes = NULL;
  if (!field || dim == 1 || field->element.num_components != dim || !PlexElementIsNodal(&field->element))
    PetscFunctionReturn(PETSC_SUCCESS);
  for (int mode = 0; mode < count; mode++) {
    PetscCall(MatCreateVecs(A, &vecs[mode], NULL));
    PetscCall(VecZeroEntries(vecs[mode]));
  }
  const PetscErrorCode code = SetAllModes(form, space, count, vecs);
  for (int mode = 0; code && mode < count; mode++) PetscCall(VecDestroy(&vecs[mode]));
  PetscCall(code);
  PetscCall(CreateNullSpace(A, PETSC_FALSE, count, vecs, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Vectors of unlike types mix only through an index set. */
static PetscErrorCode RestrictNullSpace(MatNullSpace whole, IS origin, Mat A, MatNullSpace *part) {
  PLUGIN_SCOPED_OBJECT IS all = NULL;
  PLUGIN_SCOPED Vec *parts = NULL;
  PetscInt count, start, end;
  PetscBool has_constant;
  const Vec *wholes;

  PetscFunctionBegin;
  if (!whole) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(ISCreateStride(PetscObjectComm((PetscObject)A), end - start, start, 1, &all));
  PetscCall(MatNullSpaceGetVecs(whole, &has_constant, &count, &wholes));
  PetscCall(PluginCallocSmall(count + 1, &parts));
  for (PetscInt i = 0; i < count; i++)
    PetscCall(MatSumacInject(A, SIDE_X, origin ? origin : all, wholes[i], &parts[i]));
  PetscCall(CreateNullSpace(A, has_constant, count, parts, part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PcCreateModes(void *algebraic, Mat entries, MatNullSpace *modes) {
  PcAlgebraic *a = algebraic;
  MatNullSpace given;

  PetscFunctionBegin;
  PetscCall(MatGetNearNullSpace(a->pmat, &given));
  if (given) PetscFunctionReturn(RestrictNullSpace(given, a->origin, entries, modes));
  if (a->space && !a->rigid) PetscCall(CreateRigidModes(MatSumacGetForm(a->pmat), a->space, entries, &a->rigid));
  PetscCall(PetscObjectReference((PetscObject)a->rigid));
  *modes = a->rigid;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PassNullSpace(PetscErrorCode (*get)(Mat, MatNullSpace *),
                                    PetscErrorCode (*set)(Mat, MatNullSpace), const PcAlgebraic *algebraic, Mat A) {
  PLUGIN_SCOPED_OBJECT MatNullSpace part = NULL;
  MatNullSpace whole;

  PetscFunctionBegin;
  PetscCall(get(algebraic->pmat, &whole));
  PetscCall(RestrictNullSpace(whole, algebraic->origin, A, &part));
  PetscCall(set(A, part));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PcGetEntries(PcAlgebraic *algebraic, Mat *entries) {
  PLUGIN_SCOPED_OBJECT MatNullSpace modes = NULL;

  PetscFunctionBegin;
  *entries = algebraic->A;
  if (!MatIsSumac(algebraic->A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacGetEntries(algebraic->A, FOR_GPU, NULL, entries));
  PetscCall(PassNullSpace(MatGetTransposeNullSpace, MatSetTransposeNullSpace, algebraic, *entries));
  PetscCall(PassNullSpace(MatGetNullSpace, MatSetNullSpace, algebraic, *entries));
  PetscCall(PcCreateModes(algebraic, *entries, &modes));
  PetscCall(MatSetNearNullSpace(*entries, modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
