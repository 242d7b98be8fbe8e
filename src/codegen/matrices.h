/* The matrices of a space along one axis, in the form that kernels/term/line.h applies. */
#ifndef SUMAC_CODEGEN_MATRICES_H
#define SUMAC_CODEGEN_MATRICES_H

#include "codegen/description.h"

/* `at` is left for the caller to set. */
SumacMatrix sumac_matrix_form(const SumacKernelDescription *kernel, int space, int axis, bool derivative);

/* Prints a matrix's entries, each followed by a comma. There are as many as sumac_matrix_count_numbers() says. */
void sumac_write_matrix(const SumacKernelDescription *kernel, int space, int axis, bool derivative, FILE *out);
int sumac_matrix_count_numbers(const SumacKernelDescription *kernel, int space, SumacMatrix form);

#endif
