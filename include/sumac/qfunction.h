/** @file
 *  A QFunction D is the physics at one point, as a C function that Sumac compiles at run time:
 *
 *      SUMAC_QFUNCTION(diffusion)(const Material *material, const SumacReal grad_u[SUMAC_DIM],
 *                                 SumacReal flux[SUMAC_DIM]) {
 *        for (int d = 0; d < SUMAC_DIM; d++) flux[d] = material->conductivity * grad_u[d];
 *      }
 *
 *  The pointer to the parameters comes first, and is left out where there are none. Each field then has one array, with
 *  its size: const for an input, and zero on entry for an output. docs/qfunctions.md has the whole language. */
#ifndef SUMAC_QFUNCTION_H
#define SUMAC_QFUNCTION_H

#include <sumac/device.h>

/** Begins a QFunction. A program may also include the file that holds it, to share the struct of parameters. */
#define SUMAC_QFUNCTION(name)                                                                                          \
  __attribute__((unused)) static const char name##_sumac_file[] = __FILE__;                                            \
  __attribute__((unused)) static inline void name

/** The path of the file that holds a QFunction, as the compiler saw it, in a program that includes that file. */
#define SUMAC_QFUNCTION_FILE(name) name##_sumac_file

/** In a kernel, the dimension of the space. The value here only lets a program include a QFunction's file. */
#define SUMAC_DIM 3

/** In a kernel, how many values a field has at a point. `field` is a literal, from 0. The value here is as above. */
#define SUMAC_SIZE(field) 3

typedef struct SumacQFunctionData *SumacQFunction;

/** Reads the QFunction `name` from a file, with the files that it includes. Later changes to them have no effect. */
SUMAC_API SumacStatus SumacQFunctionCreateFromFile(SumacDevice device, const char *path, const char *name,
                                                   SumacQFunction *qfunction);

/** The same from source text, whose includes are relative to the working directory. */
SUMAC_API SumacStatus SumacQFunctionCreateFromString(SumacDevice device, const char *source, const char *name,
                                                     SumacQFunction *qfunction);

/** Where a QFunction's text is, and what the preprocessor is told about it. */
typedef struct {
  const char *path; /**< Of its file, or NULL if `text` has the source. */
  const char *text;
  int num_folders, num_definitions;
  const char *const *folders;     /**< Searched in order for included files, as by a compiler's -I. */
  const char *const *definitions; /**< Each "NAME" or "NAME=value", as by a compiler's -D. */
} SumacQFunctionSource;

/** Either of the two above, with include folders and definitions. */
SUMAC_API SumacStatus SumacQFunctionCreate(SumacDevice device, const SumacQFunctionSource *source, const char *name,
                                           SumacQFunction *qfunction);

/** Takes a QFunction from the gallery. Each has one input and one output, and an array of SumacReal as parameters.
 *
 *  | Name       | Form                            | Input, output      | Parameters | Default     |
 *  |------------|---------------------------------|--------------------|------------|-------------|
 *  | mass       | ρ u·v                           | value, value       | ρ          | 1           |
 *  | diffusion  | κ ∇u:∇v                         | gradient, gradient | κ          | 1           |
 *  | elasticity | λ (∇·u)(∇·v) + 2μ ε(u):ε(v)     | gradient, gradient | λ, μ       | 1, 1        |
 *  | advection  | (b·∇u)·v, which is unsymmetric  | gradient, value    | b[3]       | 1, 0, 0     |
 *
 *  Two more are energy densities, with a gradient as their input and one value as their output. There F = 1 + ∇u,
 *  and J = det F.
 *
 *  | Name          | Energy                                                              | Parameters | Default     |
 *  |---------------|---------------------------------------------------------------------|------------|-------------|
 *  | neo_hookean   | λ/2 ln²J + μ/2 (F:F − 3) − μ ln J                                   | λ, μ       | 1, 1        |
 *  | mooney_rivlin | λ/2 ln²J + μ₁/2 (F:F − 3) + μ₂/2 (cof F:cof F − 3) − (μ₁ + 2μ₂) ln J | λ, μ₁, μ₂  | 1, 0.5, 0.5 |
 */
SUMAC_API SumacStatus SumacQFunctionCreateFromGallery(SumacDevice device, const char *name, SumacQFunction *qfunction);

/** Creates a QFunction with the text and the present parameters of `model`, which may be another device's. It reads no
 *  file, and its parameters are its own from then on. */
SUMAC_API SumacStatus SumacQFunctionCreateCopy(SumacDevice device, SumacQFunction model, SumacQFunction *qfunction);

SUMAC_API void SumacQFunctionDestroy(SumacQFunction *qfunction);

/** Exempts the QFunction's terms from SumacOperatorCheck(), which spares a kernel, and from the compiler's check of
 *  indices. Call it before a term is made. It is for generated text that is right by construction: a false declaration
 *  then gives wrong results. */
SUMAC_API void SumacQFunctionTrustLinearity(SumacQFunction qfunction);

/** Tells whether the QFunction has libCEED's form, `CEED_QFUNCTION(name)(ctx, Q, in, out)`. Its term then maps no field
 *  to the physical cell and weighs no output, and a gradient is [reference coordinate][component]. */
SUMAC_API bool SumacQFunctionUsesReferenceSpace(SumacQFunction qfunction);

/** Copies the struct of parameters, of at most 64 KiB. Call it before the QFunction is first compiled, and again
 *  whenever the values change: every operator that uses the QFunction sees them, and nothing is compiled. */
SUMAC_API SumacStatus SumacQFunctionSetParameters(SumacQFunction qfunction, size_t size, const void *parameters);

/** What an array is to a QFunction that is applied alone. */
typedef enum {
  SUMAC_ARRAY_INPUT = 0,   /**< [size][point] */
  SUMAC_ARRAY_OUTPUT = 1,  /**< [size][point]. It may be the very array of an input. */
  SUMAC_ARRAY_UNIFORM = 2, /**< [size]: an input that is the same at all points. */
  SUMAC_ARRAY_SUM = 3      /**< [size]: an output, summed over the points in the same order on every call. */
} SumacArrayUse;

typedef struct {
  SumacArrayUse use;
  int size;          /**< Of the QFunction's argument. */
  SumacReal *values; /**< In the device's memory. */
} SumacArray;

/** Calls the QFunction at `num_points` points in one pass, with no geometry and no weight, and with SUMAC_DIM = `dim`.
 *  `arrays` has one entry for each of its array arguments. With no points, it is compiled and its sums are zero. */
SUMAC_API SumacStatus SumacQFunctionApply(SumacQFunction qfunction, int dim, SumacSize num_points, int num_arrays,
                                          const SumacArray *arrays);

#endif
