/* Element matrices, a column at a time, by the product's own stages on unit vectors. */
#include "operator/operator.h"

#include <sumac/private/terms.h>

/* About this many entries are held at once. */
enum { CHUNK_ENTRIES = 1 << 21 };

typedef struct {
  SumacElementMatrixFn *function;
  void *context;
  bool only_by_ghosts;
} Receiver;

/* With no buffer for the matrices, only their rows and columns are handed over. */
static SumacStatus hand_over(SumacOperator op, const SumacPart *part, SumacBuffer *matrices, Receiver receiver) {
  SumacDevice device = op->device;
  SUMAC_SCOPED_OFFSETS x = {0};
  SUMAC_SCOPED_OFFSETS y = {0};
  SUMAC_TRY(sumac_host_offsets_create(part, SUMAC_ROLE_INPUT, &x));
  SUMAC_TRY(sumac_host_offsets_create(part, SUMAC_ROLE_OUTPUT, &y));
  const SumacSize size = (SumacSize)x.size * y.size, lanes = sumac_device_target(device)->lanes;
  const SumacIndex first = receiver.only_by_ghosts ? part->begin[SUMAC_PHASE_GHOSTS] : 0;
  if (size == 0) return SUMAC_SUCCESS;
  const SumacSize chunk = SUMAC_MIN(sumac_divide_up(CHUNK_ENTRIES, size * lanes) * lanes, part->count);
  SUMAC_SCOPED SumacIndex *columns = NULL;
  SUMAC_SCOPED SumacIndex *rows = NULL;
  SUMAC_SCOPED SumacReal *values = NULL;
  SUMAC_NEW(device, x.size, columns);
  SUMAC_NEW(device, y.size, rows);
  if (matrices) {
    SUMAC_NEW(device, chunk * size, values);
    SUMAC_TRY(sumac_buffer_reserve(device, chunk * size * (SumacSize)sizeof *values, matrices));
  }

  for (SumacSize begin = first; begin < part->count; begin += chunk) {
    const int end = (int)SUMAC_MIN(begin + chunk, part->count);
    if (matrices) {
      const SumacLaunch launch = {.out = matrices->data, .begin = (int)begin, .end = end};
      SUMAC_TRY(sumac_kernel_launch(op, part, SUMAC_KERNEL_MATRIX, launch));
      SUMAC_TRY(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, (end - begin) * size, matrices->data, values));
    }
    for (SumacIndex place = (SumacIndex)begin; place < end; place++) {
      sumac_host_offsets_get(&x, place, columns);
      sumac_host_offsets_get(&y, place, rows);
      const int result = receiver.function(receiver.context, y.size, rows, x.size, columns,
                                           values ? values + (place - begin) * size : NULL);
      SUMAC_CHECK_ARGUMENT(result == 0, device, "the receiver of the element matrices of %s stopped with %d",
                           part->term->qfunction->name, result);
    }
  }
  return SUMAC_SUCCESS;
}

static SumacStatus hand_over_all(SumacOperator op, SumacBuffer *matrices, Receiver receiver) {
  SUMAC_CHECK_ARGUMENT(receiver.function, op->device, "the receiver of the element matrices is NULL");
  for (const SumacPart *part = op->parts; part; part = part->next) SUMAC_TRY(hand_over(op, part, matrices, receiver));
  return SUMAC_SUCCESS;
}

static SumacStatus set_up(SumacOperator op) {
  SUMAC_TRY(SumacOperatorSetUp(op, SUMAC_ASSEMBLY));
  return sumac_operator_check_arrays(op, false);
}

static SumacStatus assemble(SumacOperator op, Receiver receiver) {
  SUMAC_TRY(set_up(op));
  SumacBuffer matrices = {0};
  const SumacStatus status = hand_over_all(op, &matrices, receiver);
  sumac_buffer_free(op->device, &matrices);
  return status;
}

SumacStatus SumacOperatorAssemble(SumacOperator op, SumacElementMatrixFn *receive, void *context) {
  return assemble(op, (Receiver){receive, context, false});
}

SumacStatus SumacOperatorAssembleByGhosts(SumacOperator op, SumacElementMatrixFn *receive, void *context) {
  return assemble(op, (Receiver){receive, context, true});
}

SumacStatus SumacOperatorListElements(SumacOperator op, SumacElementMatrixFn *receive, void *context) {
  SUMAC_TRY(sumac_operator_fix(op));
  return hand_over_all(op, NULL, (Receiver){receive, context, false});
}

SumacStatus SumacOperatorGetElementMatrices(SumacOperator op, SumacReal *values) {
  SUMAC_TRY(set_up(op));
  for (const SumacPart *part = op->parts; part; part = part->next) {
    const SumacSize size = (SumacSize)sumac_count_dofs(&part->description, SUMAC_ROLE_INPUT) *
                           sumac_count_dofs(&part->description, SUMAC_ROLE_OUTPUT);
    if (size == 0) continue;
    SUMAC_CHECK_ARGUMENT(values, op->device, "the array for the element matrices is NULL");
    SUMAC_TRY(sumac_kernel_launch(op, part, SUMAC_KERNEL_MATRIX, (SumacLaunch){.out = values, .end = part->count}));
    values += part->count * size;
  }
  return SUMAC_SUCCESS;
}
