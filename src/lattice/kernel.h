#ifndef SUMAC_LATTICE_KERNEL_H
#define SUMAC_LATTICE_KERNEL_H

#include "lattice/lattice.h"
#include "qfunction/qfunction.h"

typedef struct SumacLatticeGalleryEntry SumacLatticeGalleryEntry;

/* The arrays that a kernel is compiled for, without their values. */
typedef struct {
  int count;
  SumacLatticeArray arrays[SUMAC_MAX_LATTICE_ARRAYS];
  int num_sums; /* The values of all that are sums. */
} SumacLatticeSignature;

struct SumacLatticeKernelData {
  SumacLattice lattice;
  SumacLatticeKind kind;
  SumacQFunction qfunction;
  const SumacLatticeGalleryEntry *entry; /* Of one from the gallery. */

  SumacLatticeSignature signature;
  SumacModule module;
  void *run, *finish_sums;
  SumacBuffer block_sums;
};

/* generate.c */

typedef struct {
  SumacLatticeKernel kernel;
  const SumacLatticeSignature *signature;
} SumacLatticeSubject;

void sumac_write_lattice_kernel(const void *subject, const SumacTarget *target, FILE *out);

/* gallery.c: each accepts any kernel that is not from the gallery. */

SumacStatus sumac_gallery_check_parameters(SumacLatticeKernel kernel, size_t size, const void *parameters);
SumacStatus sumac_gallery_check_call(SumacLatticeKernel kernel, const SumacLatticeSignature *signature);

/* Changes a copy of the kernel's parameters into those for cells that no operator has written since they streamed. */
void sumac_gallery_adapt_to_streamed(SumacLatticeKernel kernel, SumacReal *parameters);

#endif
