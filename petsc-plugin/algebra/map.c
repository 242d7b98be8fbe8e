#include "algebra/algebra.h"

#include "sys/compile.h"

bool LinearMapTakesArrays(const LinearMap *map, const PluginDevice *device) {
  return MatHasOnlyOperators(map->mat, device) && !MatSumacGetData(map->mat)->diagonal;
}

PetscErrorCode LinearMapSetMat(LinearMap *map, Mat mat) {
  PetscFunctionBegin;
  if (map->mat == mat) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectReference((PetscObject)mat));
  PetscCall(LinearMapReset(map));
  map->mat = mat;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SumacAction InDouble(SumacAction action) { return action == SUMAC_SINGLE_PRODUCT ? SUMAC_PRODUCT : action; }

static PetscErrorCode ApplyOperators(Queue *queue, LinearMap *map, SumacAction action, SumacMode mode,
                                     bool may_stay_open, const SumacReal *in, SumacReal *out) {
  PetscInt lengths[2];
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(map->mat, &sumac));
  PetscCall(MatGetLocalSize(map->mat, &lengths[SIDE_Y], &lengths[SIDE_X]));
  for (Summand *s = sumac->summands; s < sumac->summands + sumac->num_summands; s++, mode = SUMAC_ADD) {
    const bool is_direct = s->scale == 1;
    const SumacMode own_mode = is_direct ? mode : SUMAC_OVERWRITE;
    const bool stays_open =
        is_direct ? may_stay_open && s + 1 == sumac->summands + sumac->num_summands : action != SUMAC_DIAGONAL;
    SumacSparse entries;

    if (!is_direct && !map->product.first)
      PetscCall(ArraysCreate(queue, 1, PetscMax(lengths[SIDE_X], lengths[SIDE_Y]), &map->product));
    SumacReal *result = is_direct ? out : map->product.first;
    PetscCall(SummandGetEntries(map->mat, s, InDouble(action), &entries));
    PetscCall(FormValuesLoad(s->values));
    PetscCall(entries
                  ? OperatorMultiplyQueued(queue, s->op, entries, own_mode, in, result)
                  : (stays_open ? OperatorApplyOpen : OperatorApplyQueued)(queue, s->op, action, own_mode, in, result));
    if (!is_direct)
      PetscCall(QueueCombine(queue, lengths[action == SUMAC_TRANSPOSE ? SIDE_X : SIDE_Y], s->scale, map->product.first,
                             NULL, mode == SUMAC_ADD, out));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToVectors(Queue *queue, LinearMap *map, SumacAction action, SumacMode mode,
                                     const SumacReal *in, SumacReal *out) {
  const bool is_transposed = action == SUMAC_TRANSPOSE;
  PluginFailure *failure = QueueGetFailure(queue);

  PetscFunctionBegin;
  if (!map->vecs[SIDE_X]) PetscCall(MatCreateVecs(map->mat, &map->vecs[SIDE_X], &map->vecs[SIDE_Y]));
  Vec x = map->vecs[is_transposed ? SIDE_Y : SIDE_X], y = map->vecs[is_transposed ? SIDE_X : SIDE_Y];
  if (action != SUMAC_DIAGONAL) PluginDefer(failure, AccessCopy(queue->device, x, ACCESS_WRITE, (SumacReal *)in));
  if (mode == SUMAC_ADD) PluginDefer(failure, AccessCopy(queue->device, y, ACCESS_WRITE, out));
  PetscCall(action == SUMAC_DIAGONAL ? MatGetDiagonal(map->mat, y)
            : mode == SUMAC_ADD      ? (is_transposed ? MatMultTransposeAdd : MatMultAdd)(map->mat, x, y, y)
                                     : (is_transposed ? MatMultTranspose : MatMult)(map->mat, x, y));
  PluginDefer(failure, AccessCopy(queue->device, y, ACCESS_READ, out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeTranspose(Queue *queue, LinearMap *map) {
  PetscFunctionBegin;
  QueueCallAgreed(queue, SumacSparseTranspose(map->sparse, &map->transpose));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LinearMapTranspose(Queue *queue, LinearMap *map) {
  PetscFunctionBegin;
  if (map->has_current_transpose) PetscFunctionReturn(PETSC_SUCCESS);
  const PetscErrorCode code = ComputeTranspose(queue, map);
  if (code) SumacSparseDestroy(&map->transpose);
  PetscCall(code);
  map->has_current_transpose = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplySparse(Queue *queue, LinearMap *map, SumacAction action, SumacMode mode, const SumacReal *in,
                                  SumacReal *out) {
  const bool is_transposed = action == SUMAC_TRANSPOSE;
  Exchange *fetch = action == SUMAC_DIAGONAL ? NULL : map->exchanges[is_transposed ? SIDE_Y : SIDE_X];
  Exchange *sum = map->exchanges[is_transposed ? SIDE_X : SIDE_Y];
  const Access from = QueueAccess(queue, in), to = QueueAccess(queue, out);
  SumacReal *out_ghosts = sum ? sum->out_ghosts : NULL;

  PetscFunctionBegin;
  if (is_transposed) PetscCall(LinearMapTranspose(queue, map));
  PetscCall(ExchangeFetchBegin(fetch, &from));
  PetscCall(ExchangeFetchEnd(fetch, &from));
  QueueCall(queue, action == SUMAC_DIAGONAL
                       ? SumacSparseGetDiagonal(map->sparse, out, out_ghosts)
                       : SumacSparseApply(is_transposed                    ? map->transpose
                                          : action == SUMAC_SINGLE_PRODUCT ? map->rounded
                                                                           : map->sparse,
                                          mode, in, fetch ? fetch->in_ghosts : map->zeros.first, out, out_ghosts));
  PetscCall(ExchangeSumBegin(sum, &to));
  PetscCall(ExchangeSumEnd(sum, &to));
  if (action != SUMAC_DIAGONAL)
    PetscCall(CompatLogFlops(queue->device->is_gpu, 2 * (double)SumacSparseCount(map->sparse)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(Queue *queue, LinearMap *map, SumacAction action, SumacMode mode, bool may_stay_open,
                            const SumacReal *in, SumacReal *out) {
  if (!map->mat) return ApplySparse(queue, map, action, mode, in, out);
  if (LinearMapTakesArrays(map, queue->device) && (action != SUMAC_DIAGONAL || MatSumacHasDiagonalKernel(map->mat)))
    return ApplyOperators(queue, map, action, mode, may_stay_open, in, out);
  return ApplyToVectors(queue, map, action, mode, in, out);
}

PetscErrorCode LinearMapApply(Queue *queue, LinearMap *map, SumacAction action, SumacMode mode, const SumacReal *in,
                              SumacReal *out) {
  return Apply(queue, map, action, mode, false, in, out);
}

PetscErrorCode LinearMapApplyOpen(Queue *queue, LinearMap *map, SumacAction action, SumacMode mode, const SumacReal *in,
                                  SumacReal *out) {
  return Apply(queue, map, action, mode, true, in, out);
}

PetscErrorCode LinearMapHasSingle(Queue *queue, LinearMap *map, bool *has) {
  PetscMPIInt rank;

  PetscFunctionBegin;
  *has = !map->mat;
  if (!map->mat || !LinearMapTakesArrays(map, queue->device)) PetscFunctionReturn(PETSC_SUCCESS);
  Mat_Sumac *sumac = MatSumacGetData(map->mat);
  for (Summand *s = sumac->summands; s < sumac->summands + sumac->num_summands; s++) {
    SumacSparse entries;

    PetscCall(SummandGetEntries(map->mat, s, SUMAC_PRODUCT, &entries));
    *has |= !entries && SumacOperatorHasSingleProduct(s->op->core);
  }
  PetscCall(PluginFindRank(queue->comm, *has, &rank));
  *has = rank >= 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListRoundedKernels(SumacKernelList list, void *device) {
  return PluginRaiseStatus(((PluginDevice *)device)->core, SumacKernelListAddRounded(list));
}

PetscErrorCode LinearMapRound(Queue *queue, LinearMap *map, PetscReal scale) {
  PetscFunctionBegin;
  if (!map->rounded) PetscCall(PluginCompile(queue->comm, queue->device, ListRoundedKernels, queue->device));
  QueueCallAgreed(queue, SumacSparseRound(map->sparse, scale, &map->rounded));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LinearMapReset(LinearMap *map) {
  PetscFunctionBegin;
  PetscCall(MatDestroy(&map->mat));
  for (Side side = SIDE_X; side <= SIDE_Y; side++) {
    PetscCall(VecDestroy(&map->vecs[side]));
    PetscCall(ExchangeDestroy(&map->exchanges[side]));
  }
  ArraysDestroy(&map->product);
  ArraysDestroy(&map->zeros);
  SumacSparseDestroy(&map->sparse);
  SumacSparseDestroy(&map->transpose);
  SumacSparseDestroy(&map->rounded);
  *map = (LinearMap){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
