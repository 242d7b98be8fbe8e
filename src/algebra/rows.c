/* The kernels that go along a sparse matrix's rows: its products, exact and rounded, and its diagonal. */
#include "algebra/algebra.h"

static void write_products(const void *subject, const SumacTarget *target, FILE *out) {
  (void)subject, (void)target;
  fputs("#include \"algebra/sparse_apply.h\"\n", out);
}

static const SumacGenerator rounded_products = {.write = write_products, .in_single = true};

SumacStatus SumacKernelListAddRounded(SumacKernelList list) {
  return sumac_kernel_list_add(list, rounded_products, NULL);
}

SumacStatus SumacSparseRound(SumacSparse matrix, SumacReal scale, SumacSparse *rounded) {
  SumacDevice device = matrix->device;
  const SumacSize count = SumacSparseCount(matrix);
  if (!device->rounded.binary) SUMAC_TRY(sumac_module_load(device, rounded_products, &device->rounded));
  if (!*rounded) {
    SUMAC_NEW(device, 1, *rounded);
    **rounded = (struct SumacSparseData){1,
                                         sumac_device_retain(device),
                                         matrix->rows,
                                         matrix->columns,
                                         matrix->num_blocks,
                                         .exact = SumacSparseRetain(matrix)};
  }
  SUMAC_TRY(sumac_buffer_reserve(device, count * (SumacSize)sizeof(float), &(*rounded)->values));
  (*rounded)->scale = 1 / scale;
  return sumac_module_run(device, device->rounded, "sumac_round", count,
                          &(SumacRoundArguments){matrix->values.data, (*rounded)->values.data, scale, count});
}

static SumacSparseApplyArguments on_rows(SumacSparse matrix, SumacSparseApplyArguments arguments) {
  arguments.matrix = sumac_sparse_view(matrix);
  arguments.count = arguments.out_ghosts ? sumac_count_entries(matrix->rows) : arguments.matrix.owned_rows;
  return arguments;
}

/* A GPU's thread takes up to eight columns of an average row, or four where it would otherwise have too few threads. */
static SumacStatus multiply(SumacSparse matrix, SumacSparseApplyArguments given) {
  enum { MOST_TEAM_BITS = 5, MANY_ROWS = 1 << 14, MANY_THREADS = 1 << 17 };
  SumacSparseApplyArguments a = on_rows(matrix, given);
  const SumacSize rows = sumac_count_entries(matrix->rows);
  a.at_once = matrix->rows.size % 3 == 0 && rows > MANY_ROWS ? 3 : 1;
  a.scale = matrix->scale;
  for (a.team_bits = a.at_once > 1 ? 2 : 0; a.team_bits < MOST_TEAM_BITS; a.team_bits++)
    if ((rows << a.team_bits) * ((rows << a.team_bits) / a.at_once < MANY_THREADS ? 4 : 8) >= SumacSparseCount(matrix))
      break;
  const SumacSize threads = a.count / a.at_once << a.team_bits;
  if (matrix->exact)
    return sumac_module_run(matrix->device, matrix->device->rounded, "sumac_sparse_apply", threads, &a);
  return sumac_algebra_run(matrix->device, "sumac_sparse_apply", threads, &a);
}

SumacStatus SumacSparseApply(SumacSparse matrix, SumacMode mode, const SumacReal *in, const SumacReal *in_ghosts,
                             SumacReal *out, SumacReal *out_ghosts) {
  return multiply(
      matrix, (SumacSparseApplyArguments){
                  .in = in, .in_ghosts = in_ghosts, .out = out, .out_ghosts = out_ghosts, .add = mode == SUMAC_ADD});
}

SumacStatus SumacSparseRelax(SumacSparse matrix, const SumacRelaxation *step) {
  return multiply(matrix, (SumacSparseApplyArguments){
                              .in = step->d, .out = step->defect, .relax = sumac_relax_arguments(0, step), .add = 1});
}

SumacStatus SumacSparseGetDiagonal(SumacSparse matrix, SumacReal *diagonal, SumacReal *ghosts) {
  SumacSparseApplyArguments a = on_rows(matrix, (SumacSparseApplyArguments){.out = diagonal, .out_ghosts = ghosts});
  return sumac_algebra_run(matrix->device, "sumac_sparse_diagonal", a.count, &a);
}

SumacStatus SumacSparseShift(SumacSparse matrix, const SumacReal *shifts) {
  SumacSparseApplyArguments a = on_rows(matrix, (SumacSparseApplyArguments){.in = shifts});
  return sumac_algebra_run(matrix->device, "sumac_sparse_shift", a.count, &a);
}
