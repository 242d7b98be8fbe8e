/* The kernels of kernels/lattice/gallery.h, and what they ask of their set, parameters and arrays. */
#include "lattice/kernel.h"

#include <math.h>

struct SumacLatticeGalleryEntry {
  const char *name;
  SumacLatticeKind kind;
  int order;        /* Up to which the weights must have a Gaussian's moments. */
  const char *what; /* The parameters, for messages. */
  int num_parameters;
  int num_rates;    /* The leading ones: τ, and then Λ. */
  bool has_moments; /* As its arrays. */
};

static const SumacLatticeGalleryEntry entries[] = {
    {"equilibrium", SUMAC_LATTICE_OPERATOR, 4, "none", 0, 0, true},
    {"bgk", SUMAC_LATTICE_OPERATOR, 4, "tau", 1, 1, false},
    {"trt", SUMAC_LATTICE_OPERATOR, 4, "tau and the magic number", 2, 2, false},
    {"forced_bgk", SUMAC_LATTICE_OPERATOR, 4, "tau and force[3]", 4, 1, false},
    {"forced_trt", SUMAC_LATTICE_OPERATOR, 4, "tau, the magic number and force[3]", 5, 2, false},
    {"bounce_back", SUMAC_LATTICE_OPERATOR, -1, "none", 0, 0, false},
    {"moving_wall", SUMAC_LATTICE_OPERATOR, 2, "velocity[3]", 3, 0, false},
    {"moments", SUMAC_LATTICE_FUNCTOR, -1, "force[3]", 3, 0, true}};

static SumacStatus create(SumacLattice lattice, SumacLatticeKind kind, const SumacLatticeGalleryEntry *entry,
                          SumacLatticeKernel *kernel) {
  const int wrong_order = sumac_velocities_first_wrong_order(&lattice->set);
  SUMAC_CHECK_ARGUMENT(kind == entry->kind, lattice->device, "the gallery's %s is %s", entry->name,
                       entry->kind == SUMAC_LATTICE_OPERATOR ? "an operator" : "a functor");
  SUMAC_CHECK(wrong_order > entry->order, lattice->device, SUMAC_ERROR_UNSUPPORTED,
              "%s needs weights that sum to 1 and are isotropic to order %d, and those of %s fail at order %d",
              entry->name, entry->order, lattice->set.name, wrong_order);
  const SumacEmbeddedFile *file = sumac_embedded_files;
  while (strcmp(file->name, "lattice/gallery.h") != 0) file++;
  SUMAC_TRY(SumacLatticeKernelCreateFromString(lattice, kind, file->text, entry->name, kernel));
  (*kernel)->entry = entry;
  /* A functor's force is zero until it is set. Nothing else has a default that could be right. */
  if (kind == SUMAC_LATTICE_FUNCTOR) (*kernel)->qfunction->parameter_bytes = entry->num_parameters * sizeof(SumacReal);
  return SUMAC_SUCCESS;
}

SumacStatus SumacLatticeKernelCreateFromGallery(SumacLattice lattice, SumacLatticeKind kind, const char *name,
                                                SumacLatticeKernel *kernel) {
  *kernel = NULL;
  for (size_t r = 0; name && r < sizeof entries / sizeof *entries; r++)
    if (strcmp(name, entries[r].name) == 0) return create(lattice, kind, &entries[r], kernel);
  return SUMAC_ERROR(lattice->device, SUMAC_ERROR_ARGUMENT,
                     "the lattices' gallery has no '%s'. It has equilibrium, bgk, trt, forced_bgk, forced_trt, "
                     "bounce_back, moving_wall and moments",
                     name ? name : "");
}

static SumacStatus check_size(SumacLatticeKernel kernel, size_t size) {
  const SumacLatticeGalleryEntry *entry = kernel->entry;
  SUMAC_CHECK_ARGUMENT(size == entry->num_parameters * sizeof(SumacReal), kernel->lattice->device,
                       "%s takes %zu bytes of parameters (%s), and has been given %zu", entry->name,
                       entry->num_parameters * sizeof(SumacReal), entry->what, size);
  return SUMAC_SUCCESS;
}

SumacStatus sumac_gallery_check_parameters(SumacLatticeKernel kernel, size_t size, const void *parameters) {
  const SumacLatticeGalleryEntry *entry = kernel->entry;
  SumacDevice device = kernel->lattice->device;
  if (!entry || !parameters) return SUMAC_SUCCESS;
  SUMAC_TRY(check_size(kernel, size));
  const SumacReal *values = parameters;
  for (int k = 0; k < entry->num_parameters; k++)
    SUMAC_CHECK_ARGUMENT(isfinite(values[k]), device, "parameter %d of %s is %g", k, entry->name, values[k]);
  if (entry->num_rates == 0) return SUMAC_SUCCESS;
  const SumacReal tau = kernel->lattice->bytes == sizeof(float) ? (float)values[0] : values[0];
  SUMAC_CHECK_ARGUMENT(tau > 0.5, device, "tau of %s is %g, and must be above 1/2 for a positive viscosity",
                       entry->name, tau);
  SUMAC_CHECK_ARGUMENT(entry->num_rates < 2 || values[1] > 0, device,
                       "the magic number of %s is %g, and must be positive, as 3/16 is", entry->name, values[1]);
  return SUMAC_SUCCESS;
}

SumacStatus sumac_gallery_check_call(SumacLatticeKernel kernel, const SumacLatticeSignature *signature) {
  const SumacLatticeGalleryEntry *entry = kernel->entry;
  if (!entry) return SUMAC_SUCCESS;
  SUMAC_TRY(check_size(kernel, kernel->qfunction->parameter_bytes));
  SumacDevice device = kernel->lattice->device;
  SUMAC_CHECK_ARGUMENT(entry->has_moments || signature->count == 0, device, "%s takes no arrays", entry->name);
  const bool reads = entry->kind == SUMAC_LATTICE_OPERATOR;
  bool fits = signature->count == 2;
  for (int n = 0; fits && n < 2; n++) {
    const SumacLatticeArray *array = &signature->arrays[n];
    fits = array->type == SUMAC_LATTICE_DOUBLE && array->size == (n == 0 ? 1 : kernel->lattice->set.dim) &&
           reads == (array->use == SUMAC_LATTICE_INPUT);
  }
  SUMAC_CHECK_ARGUMENT(fits || !entry->has_moments, device,
                       "%s takes two %s of doubles: the density, of size 1, and the velocity, of size %d", entry->name,
                       reads ? "inputs" : "outputs or sums", kernel->lattice->set.dim);
  return SUMAC_SUCCESS;
}

/* Before a collision the momentum lacks the half of the force that it has too much afterwards. */
void sumac_gallery_adapt_to_streamed(SumacLatticeKernel kernel, SumacReal *parameters) {
  if (!kernel->entry || strcmp(kernel->entry->name, "moments") != 0) return;
  for (int d = 0; d < 3; d++) parameters[d] = -parameters[d];
}
