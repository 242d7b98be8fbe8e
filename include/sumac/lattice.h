/** @file
 *  Lattice Boltzmann kernels on a box of cells, which stream in place. The rules of <sumac.h> hold here too.
 *
 *  A lattice holds one copy of its populations, and a table with a pointer for each direction. An operator reads a cell
 *  through the table and writes each result into the slot of the opposite direction. Streaming swaps the pointers of
 *  opposite directions and shifts them by the neighbour's offset, so no data moves.
 *
 *  A kernel is made around a QFunction of one cell. It takes its parameters if it has any, the populations, and arrays:
 *
 *      SUMAC_QFUNCTION(absorb)(const Sponge *sponge, SumacPopulation f[SUMAC_Q], const float strength[1]) {
 *        SUMAC_EACH_DIRECTION (i) f[i] += strength[0] * (sponge->density * SUMAC_LATTICE_WEIGHT(i) - f[i]);
 *      }
 *
 *  The cell at (x, y, z) has the index x + size[0] * (y + size[1] * z). docs/lattice.md has the rest. */
#ifndef SUMAC_LATTICE_H
#define SUMAC_LATTICE_H

#include <sumac/qfunction.h>

typedef struct SumacLatticeData *SumacLattice;
typedef struct SumacLatticeCellsData *SumacLatticeCells;
typedef struct SumacLatticeKernelData *SumacLatticeKernel;

/** Populations are double or float. An array may be any of the three. */
typedef enum { SUMAC_LATTICE_DOUBLE = 0, SUMAC_LATTICE_FLOAT = 1, SUMAC_LATTICE_INT32 = 2 } SumacLatticeType;

/** Populations are always a structure of arrays. An array may be either. */
typedef enum {
  SUMAC_LATTICE_STRUCTURE_OF_ARRAYS = 0, /**< [value][cell] */
  SUMAC_LATTICE_ARRAY_OF_STRUCTURES = 1  /**< [cell][value] */
} SumacLatticeLayout;

/** Either a name alone, which is "D2Q9", "D3Q19" or "D3Q27", or up to 64 velocities, each with its opposite. */
typedef struct {
  const char *name;
  int dim, num_directions;
  const int *velocities;    /**< [direction][dim], each from -8 to 8. */
  const SumacReal *weights; /**< [direction]. NULL stands for zeros, which the gallery's flows cannot use. */
} SumacVelocitySet;

typedef struct {
  SumacVelocitySet set;
  SumacIndex size[3];   /**< Cells along each axis of the set. */
  bool periodic[3];     /**< On any other axis, a population that leaves comes back to its cell, reversed. */
  SumacIndex origin[3]; /**< The position of cell 0. */
  SumacLatticeType type;
  SumacLatticeLayout layout;
} SumacLatticeDescription;

/** Creates a lattice whose populations are the weights: a fluid at rest, of density 1. */
SUMAC_API SumacStatus SumacLatticeCreate(SumacDevice device, const SumacLatticeDescription *description,
                                         SumacLattice *lattice);
SUMAC_API void SumacLatticeDestroy(SumacLattice *lattice);

/** Returns the description with its set spelled out, and with a size of 1 on the other axes. The lattice owns it. */
SUMAC_API const SumacLatticeDescription *SumacLatticeGetDescription(SumacLattice lattice);

/** Returns the bytes of the populations in the device's memory, with their padding. */
SUMAC_API SumacSize SumacLatticeGetBytes(SumacLattice lattice);

/** Each copies all populations, as [direction][cell]. Those that are set count as written by an operator. */
SUMAC_API SumacStatus SumacLatticeSetPopulations(SumacLattice lattice, const SumacReal *populations);
SUMAC_API SumacStatus SumacLatticeGetPopulations(SumacLattice lattice, SumacReal *populations);

/** Takes each population to the neighbour in its direction. A cell that no operator has written since the last
 *  streaming sends its populations back, as a wall does. */
SUMAC_API SumacStatus SumacLatticeStream(SumacLattice lattice);

/** Makes the lattice a part of a larger one. Link k is the population that leaves the box from `cells[k]` in
 *  `directions[k]`. It is handed to the caller, who hands in what arrives in the opposite direction. Call this once. */
SUMAC_API SumacStatus SumacLatticeSetLinks(SumacLattice lattice, SumacIndex num_links, const SumacIndex *cells,
                                           const int *directions);

/** Stream a lattice that has links. Between the two, kernels can run on cells that have none. Each array has one
 *  population of the lattice's type for each link, in the device's memory. */
SUMAC_API SumacStatus SumacLatticeStreamBegin(SumacLattice lattice, void *leaving);
SUMAC_API SumacStatus SumacLatticeStreamEnd(SumacLattice lattice, const void *arriving);

/** Creates the set of the cells in a list, whose order and repetitions do not matter. */
SUMAC_API SumacStatus SumacLatticeCellsCreate(SumacLattice lattice, SumacIndex count, const SumacIndex *indices,
                                              SumacLatticeCells *cells);
SUMAC_API void SumacLatticeCellsDestroy(SumacLatticeCells *cells);

typedef enum {
  SUMAC_LATTICE_OPERATOR = 0, /**< Changes `SumacPopulation f[SUMAC_Q]`. */
  SUMAC_LATTICE_FUNCTOR = 1   /**< Reads `const SumacPopulation f[SUMAC_Q]`. */
} SumacLatticeKind;

/** Each reads a QFunction as its namesake in <sumac/qfunction.h> does. */
SUMAC_API SumacStatus SumacLatticeKernelCreateFromFile(SumacLattice lattice, SumacLatticeKind kind, const char *path,
                                                       const char *name, SumacLatticeKernel *kernel);
SUMAC_API SumacStatus SumacLatticeKernelCreateFromString(SumacLattice lattice, SumacLatticeKind kind,
                                                         const char *source, const char *name,
                                                         SumacLatticeKernel *kernel);

/** Takes a kernel from the gallery. Its parameters are an array of SumacReal, and so are its arrays.
 *
 *  | Name        | Kind     | Parameters                         | Arrays                            |
 *  |-------------|----------|------------------------------------|-----------------------------------|
 *  | equilibrium | operator |                                    | inputs density[1], velocity[dim]  |
 *  | bgk         | operator | τ                                  |                                   |
 *  | trt         | operator | τ, Λ                               |                                   |
 *  | forced_bgk  | operator | τ, force[3]                        |                                   |
 *  | forced_trt  | operator | τ, Λ, force[3]                     |                                   |
 *  | bounce_back | operator |                                    |                                   |
 *  | moving_wall | operator | velocity[3]                        |                                   |
 *  | moments     | functor  | the collision's force[3], or zeros | outputs density[1], velocity[dim] | */
SUMAC_API SumacStatus SumacLatticeKernelCreateFromGallery(SumacLattice lattice, SumacLatticeKind kind, const char *name,
                                                          SumacLatticeKernel *kernel);

SUMAC_API void SumacLatticeKernelDestroy(SumacLatticeKernel *kernel);

/** Copies the struct of parameters, of at most 2,048 bytes. New values compile nothing. */
SUMAC_API SumacStatus SumacLatticeKernelSetParameters(SumacLatticeKernel kernel, size_t size, const void *parameters);

typedef enum {
  SUMAC_LATTICE_INPUT = 0,   /**< `size` values for every cell of the lattice. */
  SUMAC_LATTICE_OUTPUT = 1,  /**< The same, and zero on entry. It may be the very array of an input. */
  SUMAC_LATTICE_SUM = 2,     /**< `size` doubles in all: an output, summed in the same order on every call. */
  SUMAC_LATTICE_POSITION = 3 /**< The cell's `const int x[SUMAC_DIM]`. The other members are not used. */
} SumacLatticeUse;

/** An argument of the QFunction behind the populations, which declares it with this type and size. */
typedef struct {
  SumacLatticeUse use;
  int size;
  void *values; /**< In the device's memory. */
  SumacLatticeType type;
  SumacLatticeLayout layout;
} SumacLatticeArray;

/** Runs a kernel on `cells`, or with NULL on all. Outputs keep their values at the other cells. The first call compiles
 *  it, even for no cells.
 *
 *  The QFunction sees what the last operator wrote to a cell, or else what streaming brought. Cells of both sorts in
 *  one call are refused. */
SUMAC_API SumacStatus SumacLatticeKernelApply(SumacLatticeKernel kernel, SumacLatticeCells cells, int num_arrays,
                                              const SumacLatticeArray *arrays);
SUMAC_API SumacStatus SumacLatticeKernelApplyToCell(SumacLatticeKernel kernel, SumacIndex cell, int num_arrays,
                                                    const SumacLatticeArray *arrays);

/* What a kernel's QFunction can use. The values here only let a program include its file, and the functions exist in
 * kernels alone. */

typedef double SumacPopulation;
#define SUMAC_Q 27
#define SUMAC_VELOCITY(direction, axis) ((direction) - (axis))
#define SUMAC_OPPOSITE(direction) (direction)
#define SUMAC_LATTICE_WEIGHT(direction) ((SumacPopulation)(direction))
#define SUMAC_SOUND_SPEED_SQUARED (1.0 / 3)

/** A loop that is always unrolled, so that the velocities are constants and the CPU can use SIMD. */
#define SUMAC_EACH_DIRECTION(i) for (int i = 0; i < SUMAC_Q; i++) /* NOLINT(bugprone-macro-parentheses) */

/** Returns the density, and gives the velocity. */
SumacPopulation sumac_get_moments(const SumacPopulation f[SUMAC_Q], SumacPopulation u[SUMAC_DIM]);
void sumac_set_equilibrium(SumacPopulation density, const SumacPopulation u[SUMAC_DIM], SumacPopulation f[SUMAC_Q]);

/** Relaxes with two times, which for BGK are equal. `force` has SUMAC_DIM values, or is NULL. */
void sumac_collide(SumacPopulation even_tau, SumacPopulation odd_tau, const SumacPopulation *force,
                   SumacPopulation f[SUMAC_Q]);

#endif
