/* Operators and functors. */
#include "lattice/kernel.h"

/* The blocks that share a sum depend on the cells alone, and so does the order of the sum. */
enum { MOST_SUMMING_BLOCKS = 2048, MOST_VALUES = 256 };

static SumacStatus create(SumacLattice lattice, SumacLatticeKind kind, const char *where, const char *name,
                          SumacStatus (*read)(SumacDevice, const char *, const char *, SumacQFunction *),
                          SumacLatticeKernel *kernel) {
  *kernel = NULL;
  SUMAC_CHECK_ARGUMENT(kind == SUMAC_LATTICE_OPERATOR || kind == SUMAC_LATTICE_FUNCTOR, lattice->device,
                       "a lattice's kernel is an operator or a functor, not of the kind %d", (int)kind);
  SUMAC_NEW(lattice->device, 1, *kernel);
  (*kernel)->lattice = sumac_lattice_retain(lattice);
  (*kernel)->kind = kind;
  const SumacStatus status = read(lattice->device, where, name, &(*kernel)->qfunction);
  if (status != SUMAC_SUCCESS) SumacLatticeKernelDestroy(kernel);
  return status;
}

SumacStatus SumacLatticeKernelCreateFromFile(SumacLattice lattice, SumacLatticeKind kind, const char *path,
                                             const char *name, SumacLatticeKernel *kernel) {
  return create(lattice, kind, path, name, SumacQFunctionCreateFromFile, kernel);
}

SumacStatus SumacLatticeKernelCreateFromString(SumacLattice lattice, SumacLatticeKind kind, const char *source,
                                               const char *name, SumacLatticeKernel *kernel) {
  return create(lattice, kind, source, name, SumacQFunctionCreateFromString, kernel);
}

void SumacLatticeKernelDestroy(SumacLatticeKernel *kernel) {
  SumacLatticeKernel k = *kernel;
  *kernel = NULL;
  if (!k) return;
  sumac_module_release(k->lattice->device, &k->module);
  sumac_buffer_free(k->lattice->device, &k->block_sums);
  SumacQFunctionDestroy(&k->qfunction);
  SumacLatticeDestroy(&k->lattice);
  free(k);
}

SumacStatus SumacLatticeKernelSetParameters(SumacLatticeKernel kernel, size_t size, const void *parameters) {
  SUMAC_CHECK(size <= SUMAC_MAX_PASSED_BYTES, kernel->lattice->device, SUMAC_ERROR_UNSUPPORTED,
              "%zu bytes of parameters for %s are past the limit of %d. Pass large tables as fields", size,
              kernel->qfunction->name, SUMAC_MAX_PASSED_BYTES);
  SUMAC_TRY(sumac_gallery_check_parameters(kernel, size, parameters));
  return SumacQFunctionSetParameters(kernel->qfunction, size, parameters);
}

static SumacStatus check_array(SumacLatticeKernel kernel, int number, const SumacLatticeArray *array) {
  SumacDevice device = kernel->lattice->device;
  const char *name = kernel->qfunction->name;
  SUMAC_CHECK_ARGUMENT((unsigned)array->use <= SUMAC_LATTICE_POSITION && (unsigned)array->type <= SUMAC_LATTICE_INT32 &&
                           (unsigned)array->layout <= SUMAC_LATTICE_ARRAY_OF_STRUCTURES && array->size > 0,
                       device, "array %d of %s has the use %d, the size %d, the type %d and the layout %d", number,
                       name, (int)array->use, array->size, (int)array->type, (int)array->layout);
  SUMAC_CHECK_ARGUMENT(array->use != SUMAC_LATTICE_SUM || array->type == SUMAC_LATTICE_DOUBLE, device,
                       "array %d of %s is a sum, whose type must be double", number, name);
  return SUMAC_SUCCESS;
}

static SumacStatus read_signature(SumacLatticeKernel kernel, int num_arrays, const SumacLatticeArray *arrays,
                                  bool has_cells, SumacLatticeSignature *signature) {
  SumacDevice device = kernel->lattice->device;
  const char *name = kernel->qfunction->name;
  SUMAC_CHECK_ARGUMENT(num_arrays == 0 || (num_arrays > 0 && arrays), device, "%s cannot take %d arrays from %s", name,
                       num_arrays, arrays ? "a list" : "NULL");
  SUMAC_CHECK(num_arrays <= SUMAC_MAX_LATTICE_ARRAYS, device, SUMAC_ERROR_UNSUPPORTED,
              "the %d arrays of %s are past the limit of %d", num_arrays, name, SUMAC_MAX_LATTICE_ARRAYS);
  const SumacLatticeArray position = {
      .use = SUMAC_LATTICE_POSITION, .size = kernel->lattice->set.dim, .type = SUMAC_LATTICE_INT32};
  signature->count = num_arrays;
  for (int n = 0, values = 0; n < num_arrays; n++) {
    SumacLatticeArray *array = &signature->arrays[n];
    *array = arrays[n].use == SUMAC_LATTICE_POSITION ? position : arrays[n];
    SUMAC_TRY(check_array(kernel, n, array));
    const bool is_used = array->use == SUMAC_LATTICE_SUM || (has_cells && array->use != SUMAC_LATTICE_POSITION);
    SUMAC_CHECK_ARGUMENT(array->values || !is_used, device, "array %d of %s is NULL", n, name);
    SUMAC_CHECK(array->size <= MOST_VALUES - values, device, SUMAC_ERROR_UNSUPPORTED,
                "the arrays of %s are past the limit of %d values at a cell", name, MOST_VALUES);
    values += array->size;
    if (array->use == SUMAC_LATTICE_SUM) signature->num_sums += array->size;
    array->values = NULL;
  }
  return SUMAC_SUCCESS;
}

static bool same_signature(const SumacLatticeSignature *a, const SumacLatticeSignature *b) {
  for (int n = 0; n < a->count; n++) {
    const SumacLatticeArray *x = &a->arrays[n], *y = &b->arrays[n];
    if (x->use != y->use || x->size != y->size || x->type != y->type || x->layout != y->layout) return false;
  }
  return a->count == b->count;
}

static SumacStatus load(SumacLatticeKernel kernel, const SumacLatticeSignature *signature) {
  SumacDevice device = kernel->lattice->device;
  const SumacLatticeSubject subject = {kernel, signature};
  kernel->run = kernel->finish_sums = NULL;
  SUMAC_TRY(sumac_gallery_check_call(kernel, signature));
  SUMAC_TRY(sumac_module_load(device,
                              (SumacGenerator){sumac_write_lattice_kernel, &subject, kernel->qfunction->files, false},
                              &kernel->module));
  kernel->qfunction->size_is_fixed = true;
  kernel->signature = *signature;
  if (signature->num_sums > 0 && sumac_target_is_gpu(sumac_device_target(device))) {
    SUMAC_TRY(sumac_buffer_reserve(device, signature->num_sums * MOST_SUMMING_BLOCKS * (SumacSize)sizeof(SumacReal),
                                   &kernel->block_sums));
    SUMAC_TRY(sumac_module_find(device, kernel->module, "sumac_lattice_sums", 0, &kernel->finish_sums));
  }
  return sumac_module_find(device, kernel->module, "sumac_lattice", 0, &kernel->run);
}

static SumacStatus launch(SumacLatticeKernel kernel, SumacSelection selection, bool is_written,
                          const SumacLatticeArray *arrays) {
  SumacDevice device = kernel->lattice->device;
  const SumacTarget *target = sumac_device_target(device);
  const bool is_gpu = sumac_target_is_gpu(target), has_sums = kernel->signature.num_sums > 0;
  /* Small blocks give up their registers sooner. A sum's tree needs the full one. */
  const int threads = is_gpu && !has_sums ? 2 * target->warp : SUMAC_LATTICE_THREADS;
  const int blocks = (int)sumac_divide_up(selection.num_tiles, threads / SUMAC_TILE);
  if (blocks == 0 && !has_sums) return SUMAC_SUCCESS;

  struct { /* A kernel takes as much of this as its parameters fill. */
    SumacLatticeArguments arguments;
    SumacReal parameters[SUMAC_MAX_PASSED_BYTES / sizeof(SumacReal)];
  } all;
  SumacLatticeArguments *a = &all.arguments;
  *a = (SumacLatticeArguments){.storage = kernel->lattice->storage,
                               .tiles = selection.cells ? selection.cells->device_tiles.data : NULL,
                               .first = selection.first,
                               .num_tiles = selection.num_tiles,
                               .is_written = is_written,
                               .num_blocks = has_sums ? SUMAC_MAX(1, SUMAC_MIN(blocks, MOST_SUMMING_BLOCKS)) : blocks,
                               .block_sums = kernel->block_sums.data};
  /* Every other sweep of a GPU starts where the last one ended, with the cells that are still in its cache. */
  a->is_backward = a->storage.is_shifted && !has_sums && is_gpu;
  for (int n = 0; n < kernel->signature.count; n++) a->arrays[n] = arrays[n].values;
  memcpy(all.parameters, kernel->qfunction->parameters, sizeof all.parameters);
  if (!is_written) sumac_gallery_adapt_to_streamed(kernel, all.parameters);

  SumacGrid grid = {.blocks = a->num_blocks, .threads = threads};
  SUMAC_TRY(device->runtime->launch(device, kernel->run, grid, (void *[]){&all}));
  grid.blocks = 1;
  return kernel->finish_sums ? device->runtime->launch(device, kernel->finish_sums, grid, (void *[]){&all})
                             : SUMAC_SUCCESS;
}

static SumacStatus apply(SumacLatticeKernel kernel, SumacSelection selection, int num_arrays,
                         const SumacLatticeArray *arrays) {
  SumacLatticeSignature signature = {0};
  bool is_written;
  SUMAC_TRY(read_signature(kernel, num_arrays, arrays, selection.num_tiles > 0, &signature));
  if (!kernel->run || !same_signature(&signature, &kernel->signature)) SUMAC_TRY(load(kernel, &signature));
  SUMAC_TRY(sumac_links_check(kernel->lattice, selection));
  SUMAC_TRY(sumac_journal_visit(kernel->lattice, selection, kernel->kind == SUMAC_LATTICE_OPERATOR, &is_written));
  return launch(kernel, selection, is_written, arrays);
}

SumacStatus SumacLatticeKernelApply(SumacLatticeKernel kernel, SumacLatticeCells cells, int num_arrays,
                                    const SumacLatticeArray *arrays) {
  if (!cells) return apply(kernel, sumac_select_all(kernel->lattice), num_arrays, arrays);
  SUMAC_CHECK_ARGUMENT(cells->lattice == kernel->lattice, kernel->lattice->device,
                       "the cells for %s are those of another lattice", kernel->qfunction->name);
  return apply(kernel, (SumacSelection){.cells = cells, .num_tiles = cells->num_tiles}, num_arrays, arrays);
}

SumacStatus SumacLatticeKernelApplyToCell(SumacLatticeKernel kernel, SumacIndex cell, int num_arrays,
                                          const SumacLatticeArray *arrays) {
  SUMAC_TRY(sumac_lattice_check_cell(kernel->lattice, cell));
  const SumacTile tile = {cell / SUMAC_TILE, 1U << cell % SUMAC_TILE};
  return apply(kernel, (SumacSelection){.first = tile, .num_tiles = 1}, num_arrays, arrays);
}
