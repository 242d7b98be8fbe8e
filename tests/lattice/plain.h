/* A plain lattice with two arrays, which shares no code with the library. Populations are [direction][cell]. */
#ifndef SUMAC_TESTS_LATTICE_PLAIN_H
#define SUMAC_TESTS_LATTICE_PLAIN_H

#include <sumac/lattice.h>

/* Each takes a description as SumacLatticeGetDescription() gives it. */
int plain_count_cells(const SumacLatticeDescription *box);
void plain_locate(const SumacLatticeDescription *box, int cell, int x[3]);

/* Pushes each population to its neighbour in a second array, or back from a wall, and copies that array to the first.
 */
void plain_stream(const SumacLatticeDescription *box, double *f);

/* The QFunction `mix` and the gallery's `bounce_back`, on one cell. */
void plain_mix(const SumacLatticeDescription *box, double offset, int turn, int cell, double *f);
void plain_reverse(const SumacLatticeDescription *box, int cell, double *f);

/* A set that reaches over three cells and has no resting population, and one in one dimension. */
extern const SumacVelocitySet far_set, line_set;

#endif
