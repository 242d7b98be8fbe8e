/* What algebraic multigrid needs besides a matrix: its settings, and null spaces. */
#include "pc/pc.h"

enum { MOST_MODES = 6 };

/* The threshold lets aggregates follow stretched cells. With it, only aggressive coarsening keeps the levels sparse. */
PetscErrorCode PcChooseAlgebraic(PC pc) {
  enum { ALL_LEVELS = 20 };
  PetscReal threshold = 0.01;

  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCGAMG));
  PetscCall(PCGAMGSetThreshold(pc, &threshold, 1));
  PetscCall(PCGAMGSetReuseInterpolation(pc, PETSC_TRUE));
  PetscCall(CompatSetGamgFromOptions(pc, ALL_LEVELS));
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

/* The first `dim` modes are translations. Each later one turns a component towards the next. */
static void SetMode(const Space *space, const PlexField *field, const PetscScalar positions[], int mode,
                    PetscScalar values[]) {
  const SumacSize dim = field->element.num_components, nodes = field->element.num_nodes;
  const SumacSize from = mode % dim, to = (from + 1) % dim;

  for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++) {
    const SumacSize component = i / nodes % dim, entry = field->offsets[i];
    const PetscScalar *x = &positions[i - component * nodes];

    if (entry < 0 || entry >= space->length) continue;
    if (component == from) values[entry] = mode < dim ? 1 : -x[to * nodes];
    if (component == to && mode >= dim) values[entry] = x[from * nodes];
  }
}

static PetscErrorCode SetModes(const FrozenForm *form, const Space *space, const PlexField *sealed, int count,
                               Vec modes[]) {
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};
  PLUGIN_SCOPED PetscScalar *positions = NULL;
  PetscScalar *values;

  PetscFunctionBegin;
  if (!PlexFieldExists(sealed)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexCoordinatesLocate(&form->mesh->coordinates, &sealed->element, &positions));
  PetscCall(PlexFieldCopy(sealed, &field));
  for (int mode = 0; mode < count; mode++) {
    PetscCall(VecGetArray(modes[mode], &values));
    SetMode(space, &field, positions, mode, values);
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

PetscErrorCode PcCreateRigidModes(const FrozenForm *form, const Space *space, Mat A, MatNullSpace *modes) {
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

static PetscErrorCode PassNullSpace(PetscErrorCode (*get)(Mat, MatNullSpace *),
                                    PetscErrorCode (*set)(Mat, MatNullSpace), Mat pmat, IS origin,
                                    MatNullSpace substitute, Mat A) {
  MatNullSpace space;
  PetscBool has_constant;
  const Vec *wholes;
  PetscInt count;
  Vec *parts;

  PetscFunctionBegin;
  PetscCall(get(pmat, &space));
  if (!space) {
    PetscCall(set(A, substitute));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatNullSpaceGetVecs(space, &has_constant, &count, &wholes));
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)A), count, &parts));
  for (PetscInt i = 0; i < count; i++) PetscCall(MatSumacInject(A, SIDE_X, origin, wholes[i], &parts[i]));
  PetscCall(CreateNullSpace(A, has_constant, count, parts, &space));
  PetscCall(PetscFree(parts));
  PetscCall(set(A, space));
  PetscCall(MatNullSpaceDestroy(&space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PcPassNullSpaces(Mat pmat, IS origin, MatNullSpace modes, Mat A) {
  PetscFunctionBegin;
  PetscCall(PassNullSpace(MatGetTransposeNullSpace, MatSetTransposeNullSpace, pmat, origin, NULL, A));
  PetscCall(PassNullSpace(MatGetNullSpace, MatSetNullSpace, pmat, origin, NULL, A));
  PetscCall(PassNullSpace(MatGetNearNullSpace, MatSetNearNullSpace, pmat, origin, modes, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
