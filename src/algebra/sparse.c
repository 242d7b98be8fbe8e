#include "algebra/algebra.h"

/* Kernels count within a block row by int. */
static SumacStatus check_pattern(SumacDevice device, const SumacEntries *pattern) {
  SumacSize longest = 0;
  for (SumacIndex row = 0; row < pattern->rows.count; row++)
    longest = SUMAC_MAX(longest, pattern->starts[row + 1] - pattern->starts[row]);
  SUMAC_CHECK(SUMAC_MAX(sumac_count_entries(pattern->rows), sumac_count_entries(pattern->columns)) <= INT32_MAX &&
                  longest * pattern->rows.size * pattern->columns.size <= INT32_MAX,
              device, SUMAC_ERROR_UNSUPPORTED,
              "a sparse matrix is past the limit of 2147483647 rows, columns, or values in a row. Use more ranks");
  return SUMAC_SUCCESS;
}

SumacStatus SumacSparseCreate(SumacDevice device, const SumacEntries *pattern, SumacSparse *matrix) {
  SUMAC_TRY(check_pattern(device, pattern));
  SUMAC_NEW(device, 1, *matrix);
  SumacSparse m = *matrix;
  *m = (struct SumacSparseData){.references = 1,
                                .device = sumac_device_retain(device),
                                .rows = pattern->rows,
                                .columns = pattern->columns,
                                .num_blocks = pattern->starts[pattern->rows.count]};
  SUMAC_TRY(sumac_buffer_upload(device, ((SumacSize)m->rows.count + 1) * (SumacSize)sizeof(SumacSize), pattern->starts,
                                &m->starts));
  SUMAC_TRY(sumac_buffer_upload(device, m->num_blocks * (SumacSize)sizeof(SumacIndex), pattern->indices, &m->indices));
  return sumac_buffer_reserve(device, SumacSparseCount(m) * (SumacSize)sizeof(SumacReal), &m->values);
}

/* NOLINTNEXTLINE(misc-no-recursion): an exact matrix refers to no other. */
void SumacSparseDestroy(SumacSparse *matrix) {
  SumacSparse m = *matrix;
  *matrix = NULL;
  if (!m || --m->references > 0) return;
  sumac_buffer_free(m->device, &m->starts);
  sumac_buffer_free(m->device, &m->indices);
  sumac_buffer_free(m->device, &m->values);
  sumac_buffer_free(m->device, &m->places);
  SumacSparseDestroy(&m->exact);
  SumacDeviceDestroy(&m->device);
  free(m);
}

SumacSparse SumacSparseRetain(SumacSparse matrix) {
  if (matrix) matrix->references++;
  return matrix;
}

SumacSize SumacSparseCount(SumacSparse matrix) { return matrix->num_blocks * matrix->rows.size * matrix->columns.size; }

SumacSize SumacSparseCountBytes(SumacSparse matrix) {
  return matrix->starts.bytes + matrix->indices.bytes + matrix->values.bytes;
}

const SumacReal *SumacSparseGetValues(SumacSparse matrix) { return matrix->values.data; }

SumacSparseView sumac_sparse_view(SumacSparse matrix) {
  SumacSparse pattern = matrix->exact ? matrix->exact : matrix;
  return (SumacSparseView){.starts = pattern->starts.data,
                           .indices = pattern->indices.data,
                           .values = matrix->values.data,
                           .num_block_rows = matrix->rows.count,
                           .height = matrix->rows.size,
                           .width = matrix->columns.size,
                           .owned_rows = matrix->rows.owned * matrix->rows.size,
                           .owned_columns = matrix->columns.owned * matrix->columns.size};
}

SumacStatus SumacSparseSetValues(SumacSparse matrix, const SumacReal *values) {
  return SumacDeviceCopy(matrix->device, SUMAC_HOST_TO_DEVICE, SumacSparseCount(matrix), values, matrix->values.data);
}

static SumacStatus download_pattern(SumacSparse matrix, SumacEntries *pattern) {
  void *starts = NULL, *indices = NULL;
  SumacStatus status = sumac_buffer_download(matrix->device, &matrix->starts, &starts);
  if (status == SUMAC_SUCCESS) status = sumac_buffer_download(matrix->device, &matrix->indices, &indices);
  *pattern = (SumacEntries){matrix->rows, matrix->columns, starts, indices, NULL};
  return status;
}

SumacStatus SumacSparseUnshare(SumacSparse *matrix) {
  if ((*matrix)->references == 1) return SUMAC_SUCCESS;
  SUMAC_SCOPED_ENTRIES pattern = {0};
  __attribute__((cleanup(SumacSparseDestroy))) SumacSparse own = NULL;
  SUMAC_TRY(download_pattern(*matrix, &pattern));
  SUMAC_TRY(SumacSparseCreate((*matrix)->device, &pattern, &own));
  SumacSparseDestroy(matrix);
  *matrix = SumacSparseRetain(own);
  return SUMAC_SUCCESS;
}

SumacStatus SumacSparseGetEntries(SumacSparse matrix, bool with_values, SumacEntries *entries) {
  SUMAC_TRY(download_pattern(matrix, entries));
  SUMAC_NEW(matrix->device, SumacSparseCount(matrix), entries->values);
  return SumacDeviceCopy(matrix->device, SUMAC_DEVICE_TO_HOST, with_values ? SumacSparseCount(matrix) : 0,
                         matrix->values.data, entries->values);
}

/* Two transposes put the indices in order. */
static SumacStatus create_product(SumacSparse left, SumacSparse right, SumacSparse *product) {
  SumacDevice device = left->device;
  SUMAC_SCOPED_ENTRIES first = {0};
  SUMAC_SCOPED_ENTRIES second = {0};
  SUMAC_SCOPED_ENTRIES unordered = {0};
  SUMAC_CHECK_ARGUMENT(left->columns.count == right->rows.count && left->columns.size == right->rows.size, device,
                       "the factors of a sparse product have unlike blocks");
  SUMAC_TRY(download_pattern(left, &first));
  SUMAC_TRY(download_pattern(right, &second));
  SUMAC_TRY(sumac_pattern_multiply(device, &first, &second, &unordered));
  SumacEntriesFree(&first);
  SumacEntriesFree(&second);
  SUMAC_TRY(sumac_pattern_transpose(device, &unordered, &first));
  SumacEntriesFree(&unordered);
  SUMAC_TRY(sumac_pattern_transpose(device, &first, &second));
  return SumacSparseCreate(device, &second, product);
}

SumacStatus SumacSparseMultiply(SumacSparse left, SumacSparse right, SumacSparse *product) {
  if (!*product) SUMAC_TRY(create_product(left, right, product));
  if (!sumac_target_is_gpu(sumac_device_target(left->device)))
    SUMAC_TRY(sumac_buffer_reserve(left->device, right->columns.count * (SumacSize)sizeof(int), &(*product)->places));
  SumacSparseProductArguments arguments = {sumac_sparse_view(left), sumac_sparse_view(right),
                                           sumac_sparse_view(*product), (*product)->places.data,
                                           SumacSparseCount(*product)};
  return sumac_algebra_run(left->device, "sumac_sparse_multiply", arguments.count, &arguments);
}

static SumacStatus create_transpose(SumacSparse matrix, SumacSparse *transpose) {
  SUMAC_SCOPED_ENTRIES pattern = {0};
  SUMAC_SCOPED_ENTRIES transposed = {0};
  SUMAC_TRY(download_pattern(matrix, &pattern));
  SUMAC_TRY(sumac_pattern_transpose(matrix->device, &pattern, &transposed));
  return SumacSparseCreate(matrix->device, &transposed, transpose);
}

SumacStatus SumacSparseTranspose(SumacSparse matrix, SumacSparse *transpose) {
  if (!*transpose) SUMAC_TRY(create_transpose(matrix, transpose));
  SumacSparseProductArguments arguments = {
      .left = sumac_sparse_view(matrix), .result = sumac_sparse_view(*transpose), .count = SumacSparseCount(matrix)};
  return sumac_algebra_run(matrix->device, "sumac_sparse_transpose", arguments.count, &arguments);
}
