#ifndef SUMAC_CODEGEN_TERM_H
#define SUMAC_CODEGEN_TERM_H

#include "codegen/description.h"

/* The generator of a term's kernel, "sumac_term". Its subject is a SumacKernelDescription. */
void sumac_write_term(const void *description, const SumacTarget *target, FILE *out);

/* Whether the kernel stores each result in a place of its own, rather than adding it to the output. */
static inline bool sumac_stores_results(const SumacTarget *target, bool deterministic) {
  return sumac_target_is_gpu(target) && deterministic;
}

#endif
