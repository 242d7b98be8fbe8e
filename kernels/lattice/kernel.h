/* The kernel of an operator or a functor. The generated file defines the velocity set, SUMAC_IS_OPERATOR, and a list of
 * the arrays of each use, as X(number, type, size, stride of a cell, stride of a value). */
#include "lattice/arguments.h"
#include "lattice/flow.h"
#include "lattice/slots.h"

typedef struct {
  SumacLatticeArguments arguments;
  double parameters[SUMAC_ROOM((SUMAC_PARAMETER_BYTES + 7) / 8)];
} SumacLatticeLaunch;

#define SUMAC_ALL_ARRAYS(X) SUMAC_INPUTS(X) SUMAC_POSITIONS(X) SUMAC_OUTPUTS(X) SUMAC_SUMS(X)
#define SUMAC_ARRAY_ENTRY(n, Type, cell, k, cell_stride, value_stride)                                                 \
  ((Type *)a->arrays[n])[(long long)(cell) * (cell_stride) + (long long)(k) * (value_stride)]

/* What the QFunction sees of one cell. */
#define SUMAC_DECLARE(n, Type, size, ...) Type sumac_##n[size];
typedef struct {
  SumacPopulation sumac_f[SUMAC_Q];
  SUMAC_ALL_ARRAYS(SUMAC_DECLARE)
} SumacCell;

/* Defined behind the kernel, so that no macro of the user's can reach the kernel. */
SUMAC_INLINE void sumac_call_on_cell(const void *sumac_parameters, SumacCell *sumac_cell);

SUMAC_INLINE SumacTile sumac_get_tile(const SumacLatticeArguments *a, int number) {
  if (a->is_backward) number = a->num_tiles - 1 - number;
  if (a->tiles) return a->tiles[number];
  SumacTile tile = {a->first.index + number, a->first.mask};
  const int left = a->storage.num_cells - tile.index * SUMAC_TILE;
  if (left < SUMAC_TILE) tile.mask &= (1U << left) - 1;
  return tile;
}

SUMAC_INLINE SumacPopulation *sumac_array_of(const SumacLatticeArguments *a, int i, const int at[3], int first_axis) {
  const int velocity[3] = {SUMAC_VELOCITY(i, 0), SUMAC_VELOCITY(i, 1), SUMAC_VELOCITY(i, 2)};
  return (SumacPopulation *)sumac_find_array(&a->storage, i, velocity, at, first_axis, sizeof(SumacPopulation));
}

#if SUMAC_GPU
#include "lattice/gpu.h"
#else
#include "lattice/cpu.h"
#endif

/* The check of one of the QFunction's arguments, in the manner of signature.h. */
#define SUMAC_CHECK_ARRAY(declaration, Entry, size, what)                                                              \
  {                                                                                                                    \
    typedef struct {                                                                                                   \
      declaration;                                                                                                     \
    } SumacArgument;                                                                                                   \
    SUMAC_REQUIRE(sizeof(SumacArgument) == size * sizeof(Entry),                                                       \
                  #declaration " must have " #size " values, as " what);                                               \
    typedef struct {                                                                                                   \
      declaration, sumac_entry;                                                                                        \
    } SumacWithEntry;                                                                                                  \
    SUMAC_REQUIRE(SUMAC_HAS_TYPE(SUMAC_ENTRY, Entry), #declaration " must be an array of " #Entry ", as " what);       \
  }
