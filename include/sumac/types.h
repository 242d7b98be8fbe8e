/** @file
 *  Numbers, statuses and the choices that several objects share. */
#ifndef SUMAC_TYPES_H
#define SUMAC_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SUMAC_VERSION_MAJOR 0
#define SUMAC_VERSION_MINOR 1
#define SUMAC_VERSION_PATCH 0

#ifdef __cplusplus
#define SUMAC_API extern "C" __attribute__((visibility("default")))
#else
#define SUMAC_API extern __attribute__((visibility("default")))
#endif

/** Every value in the interface and in QFunctions. Always double. */
typedef double SumacReal;
/** An offset into a rank's own array, or the number of a cell or an element there. */
typedef int32_t SumacIndex;
/** A length, a stride or a count of bytes. */
typedef int64_t SumacSize;

typedef enum {
  SUMAC_SUCCESS = 0,
  SUMAC_ERROR_ARGUMENT = 1,    /**< A value is out of range, sizes disagree, or calls come in the wrong order. */
  SUMAC_ERROR_UNSUPPORTED = 2, /**< The request is sound, but past a limit or not something that Sumac does. */
  SUMAC_ERROR_MEMORY = 3,      /**< The host or the device has no memory left. */
  SUMAC_ERROR_FILE = 4,        /**< A file could not be read or written. */
  SUMAC_ERROR_COMPILE = 5,     /**< A kernel does not compile, or there is no compiler. */
  SUMAC_ERROR_DEVICE = 6       /**< The back end is absent, or its driver reported a failure. */
} SumacStatus;

/** What becomes of the values that a result array already holds. */
typedef enum { SUMAC_OVERWRITE = 0, SUMAC_ADD = 1 } SumacMode;

/** What is taken of a field with n components at a point of a d-dimensional space. */
typedef enum {
  SUMAC_VALUE = 0,      /**< u[n] */
  SUMAC_GRADIENT = 1,   /**< grad_u[n][d] */
  SUMAC_DIVERGENCE = 2, /**< div_u[1], for n = d */
  SUMAC_CURL = 3        /**< curl_u[3] for n = d = 3, and curl_u[1] for n = d = 2 */
} SumacEvaluation;

#endif
