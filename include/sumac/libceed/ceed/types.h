/** @file
 *  What a QFunction file that was written for libCEED takes from it. Every kernel has this header. A program that
 *  includes such a file, and has no libCEED, finds it by `-I<prefix>/include/sumac/libceed`. See docs/libceed.md. */
#ifndef SUMAC_LIBCEED_TYPES_H
#define SUMAC_LIBCEED_TYPES_H

#ifdef SUMAC_JIT

#define CEED_RUNNING_JIT_PASS 1
#define CEED_QFUNCTION(name) SUMAC_INLINE int name
#define CEED_QFUNCTION_HELPER SUMAC_INLINE
#define CEED_Q_VLA 1 /* A kernel calls the function at one point at a time. */

#else

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** Begins a QFunction, and defines `name_loc`, which Sumac takes for the path of its file. */
#define CEED_QFUNCTION(name)                                                                                           \
  __attribute__((unused)) static const char name##_loc[] = __FILE__ ":" #name;                                         \
  __attribute__((unused)) static inline int name
/** Begins a function that a QFunction calls. */
#define CEED_QFUNCTION_HELPER static inline
/** The number of points, as the last size of an array. */
#define CEED_Q_VLA Q

#endif

/** Marks the loop over the points. Sumac vectorizes across cells, so it does nothing. */
#define CeedPragmaSIMD

typedef double CeedScalar;
typedef int32_t CeedInt;
typedef int8_t CeedInt8;
typedef int64_t CeedSize;

/** The rounding of a CeedScalar that libCEED's QFunctions reckon with. */
#define CEED_EPSILON 1e-16

typedef enum { CEED_NOTRANSPOSE, CEED_TRANSPOSE } CeedTransposeMode;

/** What a QFunction returns. Any value but the first makes its outputs at that point NaN. */
typedef enum {
  CEED_ERROR_SUCCESS = 0,
  CEED_ERROR_MINOR = 1,
  CEED_ERROR_DIMENSION = 2,
  CEED_ERROR_INCOMPLETE = 3,
  CEED_ERROR_INCOMPATIBLE = 4,
  CEED_ERROR_ACCESS = 5,
  CEED_ERROR_MAJOR = -1,
  CEED_ERROR_BACKEND = -2,
  CEED_ERROR_UNSUPPORTED = -3
} CeedErrorType;

#endif
