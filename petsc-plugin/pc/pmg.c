/* p-multigrid. Every level has the finest one's forms, with its points and its data, so each is the Galerkin product.
 */
#include "pc/pc.h"

enum { MOST_LEVELS = 8 };

struct Level {
  int degree; /* The highest of its fields. */
  bool has_jumps;
  Derivation derivation; /* The rest is empty on the finest level. */
  Mat A;
  Operator *transfer;
  Mat transfers[2];         /* To the finer level, for each side of its matrix: the interpolation, and the restriction's
                               transpose. */
  SchwarzOperators schwarz; /* The finest level may have these too. */
};

static int FindDegree(const Space *space) {
  int degree = 0;

  for (int f = 0; f < space->num_fields; f++) degree = PetscMax(degree, space->fields[f].element.degree);
  return degree;
}

/* Follows a level's origin through that of the level above. */
static PetscErrorCode TraceOrigin(const Space *fine, IS own, IS *origin) {
  const PetscInt *above, *indices;
  PetscInt count, *traced;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(own, &count));
  PetscCall(PluginCallocAgreed(fine->comm, count, &traced));
  PetscCall(ISGetIndices(*origin, &above));
  PetscCall(ISGetIndices(own, &indices));
  for (PetscInt i = 0; i < count; i++) traced[i] = above[indices[i] - fine->exchange->first];
  PetscCall(ISRestoreIndices(own, &indices));
  PetscCall(ISRestoreIndices(*origin, &above));
  PetscCall(ISDestroy(origin));
  PetscCall(ISCreateGeneral(fine->comm, count, traced, PETSC_OWN_POINTER, origin));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *const neighbour_keys[] = {[SIDE_X] = "SumacCoarse", [SIDE_Y] = "SumacFine"};

/* One level may be on a GPU and the next on the host. */
static PetscErrorCode CreateTransferVectors(Mat transfer, Vec *coarse, Vec *fine) {
  Vec *vecs[] = {[SIDE_X] = coarse, [SIDE_Y] = fine};
  Mat neighbour;

  PetscFunctionBegin;
  for (Side side = SIDE_X; side <= SIDE_Y; side++) {
    PetscCall(PetscObjectQuery((PetscObject)transfer, neighbour_keys[side], (PetscObject *)&neighbour));
    PetscCall(MatCreateVecs(neighbour, vecs[side], NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMatrices(Mat fine, Level *level) {
  const Space *space = level->derivation.spaces[SIDE_X];
  PetscInt size, lengths[2] = {space->length, space->length};

  PetscFunctionBegin;
  PetscCall(SpaceFindBlockSize(space, &size));
  PetscCall(MatSumacCreateBeside(fine, lengths, (PetscInt[]){size, size}, &level->A));
  PetscCall(MatSumacHide(level->A));
  PetscCall(MatGetLocalSize(fine, &lengths[SIDE_Y], NULL));
  for (Mat *transfer = level->transfers; transfer < level->transfers + 2; transfer++) {
    PetscCall(MatSumacCreateBeside(fine, lengths, (PetscInt[]){1, 1}, transfer));
    PetscCall(MatSumacHide(*transfer));
    PetscCall(MatSetVecType(*transfer, VECSTANDARD)); /* For its entries, which meet those of summands on the host. */
    PetscCall(PetscObjectCompose((PetscObject)*transfer, neighbour_keys[SIDE_X], (PetscObject)level->A));
    PetscCall(PetscObjectCompose((PetscObject)*transfer, neighbour_keys[SIDE_Y], (PetscObject)fine));
    PetscCall(MatSetOperation(*transfer, MATOP_CREATE_VECS, CompatMatOperation(CreateTransferVectors)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Pmg *pmg;
  const Mat_Sumac *finest;
  bool is_single;
} Hierarchy;

/* All that the default cycle runs. The finest level's diagonal is checked even where it is the only level. */
static PetscErrorCode ListKernelsOfHierarchy(SumacKernelList list, void *context) {
  const Hierarchy *hierarchy = context;
  const Pmg *pmg = hierarchy->pmg;
  PluginDevice *device = hierarchy->finest->summands->op->device;
  const SumacAction product = hierarchy->is_single ? SUMAC_SINGLE_PRODUCT : SUMAC_PRODUCT;

  PetscFunctionBegin;
  PluginCallCore(device, SumacKernelListAddAlgebra(list));
  if (hierarchy->is_single) PluginCallCore(device, SumacKernelListAddRounded(list));
  for (int l = 0; l < pmg->count; l++) {
    const Level *level = &pmg->levels[l];
    const bool is_last = l == pmg->count - 1;

    for (int k = 0; k < hierarchy->finest->num_summands; k++) {
      Operator *op = l == 0 ? hierarchy->finest->summands[k].op : level->derivation.ops[k];

      PetscCall(OperatorListKernels(op, is_last ? SUMAC_ASSEMBLY : product, list));
      if (l == 0 || !is_last) PetscCall(OperatorListKernels(op, SUMAC_DIAGONAL, list));
      if (l == 0 && pmg->schwarz.cells)
        PetscCall(OperatorListKernels(pmg->schwarz.broken.ops[k], SUMAC_DIAGONAL, list));
    }
    if (level->schwarz.solve) PetscCall(OperatorListKernels(level->schwarz.prepare, SUMAC_PRODUCT, list));
    if (level->schwarz.solve) PetscCall(OperatorListKernels(level->schwarz.solve, product, list));
    if (l > 0) PetscCall(OperatorListKernels(level->transfer, SUMAC_PRODUCT, list));
    if (l > 0) PetscCall(OperatorListKernels(level->transfer, SUMAC_TRANSPOSE, list));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Eigenvalues that the user gives are meant for Jacobi. */
static PetscErrorCode ChooseSmoother(Pmg *pmg, Mat pmat, Space *space, const CycleSettings *settings) {
  bool is_schwarz = settings->choice == PC_SUMAC_SMOOTHER_SCHWARZ;

  PetscFunctionBegin;
  PetscCheck(!is_schwarz || SpaceTakesSchwarz(space), space->comm, PETSC_ERR_SUP,
             "sumac: the smoother schwarz needs continuous Lagrange elements on quadrilaterals or hexahedra, with no "
             "constraints or interior faces. Use -pc_sumac_smoother jacobi.");
  if (settings->choice == PC_SUMAC_SMOOTHER_AUTO && settings->smoothers[SMOOTHER_JACOBI].spectrum.given[1] == 0 &&
      SpaceTakesSchwarz(space))
    PetscCall(FormHasDistortedCells(MatSumacGetForm(pmat), &is_schwarz));
  if (!is_schwarz) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SchwarzCreate(pmat, space, &pmg->schwarz));
  for (int l = 0; l + 1 < pmg->count; l++) {
    Level *level = &pmg->levels[l];

    PetscCall(SchwarzCreateLevel(&pmg->schwarz, l == 0 ? space : level->derivation.spaces[SIDE_X], &level->schwarz));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PmgCreateLevels(Pmg *pmg, Mat pmat, Space *space, const Cycle *cycle, PcAlgebraic *algebraic) {
  Space *fine = space, *coarse = NULL;
  Mat last = pmat;
  FrozenForm *form = MatSumacGetForm(last);
  PetscInt size;
  VecType type;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(MOST_LEVELS, &pmg->levels));
  pmg->levels[pmg->count++] = (Level){.degree = FindDegree(fine), .has_jumps = SpaceHasJumps(fine)};
  PetscCall(SpaceCoarsen(fine, &coarse));
  while (coarse) {
    Level *level = &pmg->levels[pmg->count++];

    level->degree = FindDegree(coarse);
    level->derivation.spaces[SIDE_X] = coarse;
    level->derivation.spaces[SIDE_Y] = SpaceRetain(coarse);
    PetscCall(DerivationCreateOperators(&level->derivation, pmat));
    PetscCall(CreateMatrices(last, level));
    last = level->A;
    PluginCallLogged(SUMAC_SetUp, TransferCreate(form, coarse, fine, &level->transfer));
    PetscCall(pmg->origin ? TraceOrigin(fine, coarse->origin, &pmg->origin)
                          : ISDuplicate(coarse->origin, &pmg->origin));
    fine = coarse;
    coarse = NULL;
    PetscCall(SpaceCoarsen(fine, &coarse));
  }
  if (cycle && pmg->count > 1) PetscCall(ChooseSmoother(pmg, pmat, space, &cycle->settings));
  PetscCall(MatGetSize(pmat, &size, NULL));
  const bool is_single = cycle && CycleExpectsSingle(&cycle->settings, form->device, size);
  PetscCall(PluginCompile(form->comm, form->device, ListKernelsOfHierarchy,
                          &(Hierarchy){pmg, MatSumacGetData(pmat), is_single}));
  for (int l = 1; l < pmg->count; l++) {
    PetscCall(OperatorSetUp(pmg->levels[l].transfer, SUMAC_PRODUCT));
    PetscCall(OperatorSetUp(pmg->levels[l].transfer, SUMAC_TRANSPOSE));
  }
  /* The results of PETSc's GAMG may vary from run to run on a GPU, and with the threads of Kokkos. */
  PetscCall(MatGetVecType(last, &type));
  pmg->ends_on_host = !cycle && pmg->count > 1 && !PluginIsPlainVecType(type) && form->deterministic;
  if (pmg->ends_on_host) PetscCall(MatSetVecType(last, VECSTANDARD));
  *algebraic = (PcAlgebraic){.A = last, .space = fine, .origin = pmg->origin};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With scalings S, and s on the coarse level, the transfer is S⁻¹ P s. It leaves zeroed rows and columns alone. */
static PetscErrorCode ScaleTransfer(Level *level, Side side, Vec scaling) {
  Mat transfer = level->transfers[side];
  Vec inverse, coarse;

  PetscFunctionBegin;
  PetscCall(MatSumacBeginFill(transfer));
  PetscCall(MatSumacEndFill(transfer, level->transfer, NULL));
  if (!scaling) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacInject(transfer, SIDE_X, level->derivation.spaces[side]->origin, scaling, &coarse));
  PetscCall(MatSumacInject(transfer, SIDE_Y, NULL, scaling, &inverse));
  PetscCall(VecReciprocal(inverse));
  PetscCall(MatDiagonalScale(transfer, inverse, coarse));
  PetscCall(VecDestroy(&inverse));
  PetscCall(VecDestroy(&coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoarsenEntries(const Level *level, Mat entries) {
  PLUGIN_SCOPED_OBJECT Mat coarse = NULL;
  PLUGIN_SCOPED_OBJECT Mat on_host = NULL;
  Mat interpolation;

  PetscFunctionBegin;
  PetscCall(MatSumacGetEntries(level->transfers[SIDE_X], FOR_ANY_USE,
                               "pmg needs its interpolation for a boundary form or an assembled summand",
                               &interpolation));
  PetscCall(MatConvert(entries, MATAIJ, MAT_INITIAL_MATRIX, &on_host));
  PetscCall(MatPtAP(on_host, interpolation, MAT_INITIAL_MATRIX, PETSC_DEFAULT, &coarse));
  PetscCall(MatSumacAddAssembled(level->A, 1, coarse, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shift is lumped: each coarse entry takes its own, for all the fine entries that it stands for. */
static PetscErrorCode CoarsenDiagonal(const Level *level, Vec diagonal) {
  Vec ones, weights, coarse;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(level->transfers[SIDE_X], &weights, &ones));
  PetscCall(VecSet(ones, 1));
  PetscCall(OperatorApply(level->transfer, SUMAC_TRANSPOSE, SUMAC_OVERWRITE, ones, weights));
  PetscCall(MatSumacInject(level->A, SIDE_Y, level->derivation.spaces[SIDE_Y]->origin, diagonal, &coarse));
  PetscCall(VecPointwiseMult(coarse, coarse, weights));
  PetscCall(MatSumacAddDiagonal(level->A, 1, coarse));
  PetscCall(VecDestroy(&ones));
  PetscCall(VecDestroy(&weights));
  PetscCall(VecDestroy(&coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillLevel(Level *level, Mat fine) {
  const Mat_Sumac *sumac = MatSumacGetData(fine);

  PetscFunctionBegin;
  PetscCall(ScaleTransfer(level, SIDE_X, sumac->summands->right));
  PetscCall(ScaleTransfer(level, SIDE_Y, sumac->summands->left));
  PetscCall(MatSumacReset(level->A));
  PetscCall(DerivationAddSummands(&level->derivation, fine, level->A));
  if (MatSumacGetAssembled(sumac)) PetscCall(CoarsenEntries(level, sumac->assembled));
  if (sumac->diagonal) PetscCall(CoarsenDiagonal(level, sumac->diagonal));
  PetscCall(DerivationEndFill(level->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PmgFill(Pmg *pmg, Mat pmat) {
  PetscFunctionBegin;
  PetscCall(PluginGetState((PetscObject)pmat, &pmg->state));
  for (int l = 1; l < pmg->count; l++) PetscCall(FillLevel(&pmg->levels[l], l == 1 ? pmat : pmg->levels[l - 1].A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PmgSetCycle(Pmg *pmg, Mat amat, Mat pmat, bool suits_schwarz, Cycle *cycle) {
  const bool is_schwarz = pmg->schwarz.cells && suits_schwarz && MatHasOnlyOperators(pmat, cycle->queue->device) &&
                          !MatSumacGetData(pmat)->diagonal;

  PetscFunctionBegin;
  if (is_schwarz) PetscCall(SchwarzFill(cycle->queue, pmat, &pmg->schwarz));
  for (int l = 0; l + 1 < pmg->count; l++) {
    const Level *level = &pmg->levels[l];

    PetscCall(CycleSetLevel(cycle, l, l == 0 ? amat : level->A, l == 0 ? pmat : level->A, level[1].transfers,
                            is_schwarz ? &level->schwarz : NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseSolvers(const Pmg *pmg, const PcAlgebraic *algebraic, PC mg) {
  const char *prefix;
  PetscInt count;
  PetscBool is_mg;
  KSP ksp;
  PC pc;

  PetscFunctionBegin;
  PetscCall(PCSetType(mg, PCMG));
  PetscCall(PCMGSetLevels(mg, pmg->count, NULL));
  for (int l = 1; l < pmg->count; l++) {
    const SmootherSettings *jacobi =
        &cycle_default_smoothers[l + 1 == pmg->count ? SMOOTHER_JACOBI_FINEST : SMOOTHER_JACOBI];

    PetscCall(PCMGGetSmoother(mg, l, &ksp));
    PetscCall(KSPSetType(ksp, KSPSUMACCHEBYSHEV));
    PetscCall(KSPSetTolerances(ksp, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, jacobi->steps));
    PetscCall(KSPChebyshevEstEigSet(ksp, 0, jacobi->spectrum.transform[1], 0, jacobi->spectrum.transform[3]));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, PCJACOBI));
  }
  /* With one level, PETSc would take it for a smoother. */
  PetscCall(PCMGGetCoarseSolve(mg, &ksp));
  PetscCall(PCGetOptionsPrefix(mg, &prefix));
  PetscCall(KSPSetOptionsPrefix(ksp, prefix));
  PetscCall(KSPAppendOptionsPrefix(ksp, "mg_coarse_"));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PcChooseAlgebraic(pc, algebraic));
  PetscCall(PCSetFromOptions(mg));
  PetscCall(PetscObjectTypeCompare((PetscObject)mg, PCMG, &is_mg));
  if (is_mg) PetscCall(PCMGGetLevels(mg, &count));
  PetscCheck(is_mg && count == pmg->count, PetscObjectComm((PetscObject)mg), PETSC_ERR_ARG_INCOMP,
             "sumac: pmg is multigrid with %d levels, which -%spc_type and -%spc_mg_levels cannot change. Use "
             "-pc_sumac_type assembled or lor for another preconditioner.",
             pmg->count, prefix, prefix);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PmgSetInner(const Pmg *pmg, Mat amat, PcAlgebraic *algebraic, bool is_new, PC inner) {
  const int last = pmg->count - 1;
  Mat entries;
  KSP ksp;

  PetscFunctionBegin;
  PetscCall(PcGetEntries(algebraic, &entries));
  PetscCall(PCSetOperators(inner, amat, algebraic->pmat));
  if (is_new) PetscCall(ChooseSolvers(pmg, algebraic, inner));
  for (int l = 0; l <= last; l++) {
    const Level *level = &pmg->levels[l];
    Mat A = l == last ? entries : l == 0 ? algebraic->pmat : level->A;

    PetscCall(PCMGGetSmoother(inner, last - l, &ksp));
    PetscCall(KSPSetOperators(ksp, l == 0 ? amat : A, A));
    if (l > 0) PetscCall(PCMGSetInterpolation(inner, last - l + 1, level->transfers[SIDE_X]));
    if (l > 0) PetscCall(PCMGSetRestriction(inner, last - l + 1, level->transfers[SIDE_Y]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PmgNoteRefill(Pmg *pmg, Mat pmat, Cycle *cycle) {
  PetscObjectState state;

  PetscFunctionBegin;
  PetscCall(PluginGetState((PetscObject)pmat, &state));
  if (state == pmg->state) PetscFunctionReturn(PETSC_SUCCESS);
  for (int l = 1; l + 1 < pmg->count; l++) PetscCall(PluginIncreaseState((PetscObject)pmg->levels[l].A));
  if (cycle && pmg->count > 1) PetscCall(CycleSetUpMatrixFree(cycle, NULL));
  pmg->state = state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PmgView(const Pmg *pmg, PetscViewer viewer) {
  PetscFunctionBegin;
  for (int l = 0; l < pmg->count; l++)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  level %d: degree %d%s, %s\n", pmg->count - 1 - l, pmg->levels[l].degree,
                                     pmg->levels[l].has_jumps ? ", discontinuous" : "",
                                     l + 1 < pmg->count ? "matrix-free" : "assembled"));
  if (pmg->ends_on_host)
    PetscCall(
        PetscViewerASCIIPrintf(viewer, "  level 0 is solved on the host, unless -mat_sumac_deterministic is false\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PmgReset(Pmg *pmg) {
  PetscFunctionBegin;
  for (int l = 0; l < pmg->count; l++) {
    Level *level = &pmg->levels[l];

    PetscCall(MatDestroy(&level->A));
    PetscCall(MatDestroy(&level->transfers[SIDE_X]));
    PetscCall(MatDestroy(&level->transfers[SIDE_Y]));
    PetscCall(OperatorDestroy(&level->transfer));
    PetscCall(OperatorDestroy(&level->schwarz.prepare));
    PetscCall(OperatorDestroy(&level->schwarz.solve));
    PetscCall(DerivationReset(&level->derivation));
  }
  PetscCall(PetscFree(pmg->levels));
  PetscCall(SchwarzReset(&pmg->schwarz));
  PetscCall(ISDestroy(&pmg->origin));
  *pmg = (Pmg){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
