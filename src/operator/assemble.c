/* Element matrices, a column at a time, by the product's own stages on unit vectors. */
#include "operator/operator.h"

/* About this many entries are held at once. */
enum { CHUNK_ENTRIES = 1 << 21 };

static SumacStatus assemble_part(SumacOperator op, const SumacPart *part, SumacBuffer *matrices,
                                 SumacElementMatrixFn *receive, void *context) {
  SumacDevice device = op->device;
  SUMAC_SCOPED_OFFSETS x = {0};
  SUMAC_SCOPED_OFFSETS y = {0};
  SUMAC_TRY(sumac_host_offsets_create(part, SUMAC_ROLE_INPUT, &x));
  SUMAC_TRY(sumac_host_offsets_create(part, SUMAC_ROLE_OUTPUT, &y));
  const SumacSize size = (SumacSize)x.size * y.size, lanes = sumac_device_target(device)->lanes;
  if (size == 0) return SUMAC_SUCCESS;
  const SumacSize chunk = SUMAC_MIN(sumac_divide_up(CHUNK_ENTRIES, size * lanes) * lanes, part->count);
  SUMAC_SCOPED SumacIndex *columns = NULL;
  SUMAC_SCOPED SumacIndex *rows = NULL;
  SUMAC_SCOPED SumacReal *values = NULL;
  SUMAC_NEW(device, x.size, columns);
  SUMAC_NEW(device, y.size, rows);
  SUMAC_NEW(device, chunk * size, values);
  SUMAC_TRY(sumac_buffer_reserve(device, chunk * size * (SumacSize)sizeof *values, matrices));

  for (SumacSize begin = 0; begin < part->count; begin += chunk) {
    const SumacLaunch launch = {
        .out = matrices->data, .begin = (int)begin, .end = (int)SUMAC_MIN(begin + chunk, part->count)};
    SUMAC_TRY(sumac_kernel_launch(op, part, SUMAC_KERNEL_MATRIX, launch));
    SUMAC_TRY(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, (launch.end - begin) * size, matrices->data, values));
    for (SumacIndex place = launch.begin; place < launch.end; place++) {
      sumac_host_offsets_get(&x, place, columns);
      sumac_host_offsets_get(&y, place, rows);
      const int result = receive(context, y.size, rows, x.size, columns, values + (place - begin) * size);
      SUMAC_CHECK_ARGUMENT(result == 0, device, "the receiver of the element matrices of %s stopped with %d",
                           part->term->qfunction->name, result);
    }
  }
  return SUMAC_SUCCESS;
}

SumacStatus SumacOperatorAssemble(SumacOperator op, SumacElementMatrixFn *receive, void *context) {
  SUMAC_CHECK_ARGUMENT(receive, op->device, "the receiver of the element matrices is NULL");
  SUMAC_TRY(SumacOperatorSetUp(op, SUMAC_ASSEMBLY));
  SUMAC_TRY(sumac_operator_check_arrays(op, false));
  SumacBuffer matrices = {0};
  SumacStatus status = SUMAC_SUCCESS;
  for (const SumacPart *part = op->parts; part && status == SUMAC_SUCCESS; part = part->next)
    status = assemble_part(op, part, &matrices, receive, context);
  sumac_buffer_free(op->device, &matrices);
  return status;
}
