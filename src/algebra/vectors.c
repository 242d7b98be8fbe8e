#include "algebra/algebra.h"

#include "restriction/sum.h"

/* The threads that share a dot product depend on the length alone, and so does the order of its sum. */
enum { MOST_DOT_THREADS = 1024 * SUMAC_ITEM_THREADS, NARROWEST_WARP = 32 };

static void write_algebra(const void *subject, const SumacTarget *target, FILE *out) {
  (void)subject, (void)target;
  fputs("#include \"algebra/sparse.h\"\n", out);
}

SumacStatus SumacKernelListAddAlgebra(SumacKernelList list) {
  return sumac_kernel_list_add(list, (SumacGenerator){.write = write_algebra}, NULL);
}

SumacStatus SumacDeviceLoadAlgebra(SumacDevice device) {
  if (device->algebra.binary) return SUMAC_SUCCESS;
  const SumacSize parts = sumac_target_is_gpu(sumac_device_target(device)) ? MOST_DOT_THREADS / NARROWEST_WARP : 0;
  SUMAC_TRY(sumac_buffer_reserve(device, (1 + parts) * (SumacSize)sizeof(SumacDots), &device->dots));
  return sumac_module_load(device, (SumacGenerator){.write = write_algebra}, &device->algebra);
}

SumacStatus sumac_algebra_run(SumacDevice device, const char *name, SumacSize count, void *arguments) {
  SUMAC_TRY(SumacDeviceLoadAlgebra(device));
  return sumac_module_run(device, device->algebra, name, count, arguments);
}

SumacStatus SumacVectorCombine(SumacDevice device, SumacSize length, SumacReal take, const SumacReal *u,
                               SumacOpenSum of_u, const SumacReal *v, SumacReal keep, SumacReal *out) {
  return sumac_algebra_run(device, "sumac_combine", length,
                           &(SumacCombineArguments){u, v, out, take, keep, length, sumac_sum_view(of_u)});
}

SumacStatus SumacVectorRootOfRatio(SumacDevice device, SumacSize length, const SumacReal *u, const SumacReal *v,
                                   SumacReal *out) {
  return sumac_algebra_run(device, "sumac_root_of_ratio", length,
                           &(SumacCombineArguments){.u = u, .v = v, .out = out, .count = length});
}

SumacStatus SumacVectorSign(SumacDevice device, SumacSize length, const SumacReal *u, SumacReal *out) {
  return sumac_algebra_run(device, "sumac_sign", length, &(SumacCombineArguments){.u = u, .out = out, .count = length});
}

SumacStatus SumacVectorDot(SumacDevice device, SumacSize length, const SumacReal *u, const SumacReal *v,
                           SumacOpenSum of_v, SumacDots *dots) {
  const SumacTarget *target = sumac_device_target(device);
  *dots = (SumacDots){0};
  if (length == 0) return SUMAC_SUCCESS;
  SUMAC_TRY(SumacDeviceLoadAlgebra(device));
  SumacReal *sums = device->dots.data, *parts = sumac_target_is_gpu(target) ? sums + SUMAC_NUM_DOTS : sums;
  const SumacSize threads =
      SUMAC_MIN(sumac_divide_up(length, SUMAC_ITEM_THREADS) * SUMAC_ITEM_THREADS, MOST_DOT_THREADS);
  SUMAC_TRY(
      sumac_algebra_run(device, "sumac_dot", threads, &(SumacDotArguments){u, v, parts, length, sumac_sum_view(of_v)}));
  if (parts != sums)
    SUMAC_TRY(sumac_algebra_run(device, "sumac_finish_dot", SUMAC_ITEM_THREADS,
                                &(SumacDotArguments){.u = parts, .sums = sums, .count = threads / target->warp}));
  return device->runtime->copy(device, SUMAC_DEVICE_TO_HOST, sizeof *dots, sums, dots);
}

SumacStatus SumacVectorInvert(SumacDevice device, SumacSize length, SumacSize first, SumacReal *diagonal,
                              SumacReal *noise) {
  return sumac_algebra_run(device, "sumac_invert", length, &(SumacInvertArguments){diagonal, noise, length, first});
}

SumacRelaxArguments sumac_relax_arguments(SumacSize length, const SumacRelaxation *step) {
  return (SumacRelaxArguments){.inverse = step->inverse,
                               .b = step->b,
                               .d = step->d,
                               .defect = step->defect,
                               .next_d = step->next_d,
                               .x = step->x,
                               .keep = step->keep,
                               .take = step->take,
                               .count = length,
                               .starts = step->starts,
                               .adds_d = step->adds_d,
                               .open = sumac_sum_view(step->open)};
}

SumacStatus SumacVectorRelax(SumacDevice device, SumacSize length, const SumacRelaxation *step) {
  SumacRelaxArguments arguments = sumac_relax_arguments(length, step);
  return sumac_algebra_run(device, "sumac_relax", length, &arguments);
}
