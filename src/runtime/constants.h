/* Prints the constants that kernels/interface.h declares. */
#ifndef SUMAC_RUNTIME_CONSTANTS_H
#define SUMAC_RUNTIME_CONSTANTS_H

#include "kernels/interface.h"
#include "runtime/support.h"

/* Defines each constant of a group. The values are given as ".NAME = value", and one that is left out is 0. */
#define SUMAC_WRITE_CONSTANTS(out, GROUP, ...)                                                                         \
  do {                                                                                                                 \
    FILE *const stream_ = (out);                                                                                       \
    const struct { GROUP(SUMAC_DECLARE_CONSTANT) } constants_ = {__VA_ARGS__};                                         \
    GROUP(SUMAC_PRINT_CONSTANT)                                                                                        \
  } while (0)

#define SUMAC_DECLARE_CONSTANT(NAME) SumacSize NAME;
#define SUMAC_PRINT_CONSTANT(NAME) fprintf(stream_, "#define SUMAC_" #NAME " %" PRId64 "\n", constants_.NAME);

#endif
