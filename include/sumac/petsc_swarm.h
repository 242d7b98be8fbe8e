/** @file
 *  Terms and interpolation at the particles of a DMSwarm whose cell DM is a DMPlex.
 *
 *  The DM of the fields has the mesh of that cell DM, and may have other coordinates, such as curved ones. A particle
 *  is sought in the cell that the swarm names, and then in those of the rank that touch it. Fields of the swarm that
 *  Sumac reads or writes hold PETSC_REAL, and nobody else may have them out meanwhile. */
#ifndef SUMAC_PETSC_SWARM_H
#define SUMAC_PETSC_SWARM_H

#include <petscdmswarm.h>
#include <sumac/petsc.h>

/** Makes the term a sum over the particles in its cells. Its outputs are multiplied by the swarm's field `weights`, or
 *  with NULL by 1, and by no measure of the cell. Each residual or fill takes the particles of that moment. The term
 *  does not keep the swarm alive. Call it once. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermSetSwarm(DMSumacTerm term, DM swarm, const char weights[]);

/** Adds a passive input with the values of a field of the term's swarm. Logically collective. */
SUMAC_API PetscErrorCode DMSumacTermAddSwarmInput(DMSumacTerm term, const char name[]);

/** Adds an output that DMSumacComputeResidual() writes to a field of the term's swarm, with no weight. Logically
 *  collective. */
SUMAC_API PetscErrorCode DMSumacTermAddSwarmOutput(DMSumacTerm term, const char name[]);

/** Creates the `sumac` matrix from the DM's global vectors to `evaluation` of a field at the particles, laid out as a
 *  field of the swarm is. Essential values count as zero. MatMult() interpolates, and MatMultTranspose() deposits. It
 *  takes its options under the DM's prefix, and keeps a reference to both DMs. Collective. */
SUMAC_API PetscErrorCode DMSumacCreateSwarmInterpolation(DM dm, PetscInt field, SumacEvaluation evaluation, DM swarm,
                                                         Mat *B);

/** Brings up to date, after DMSwarmMigrate() or any other change, the swarm's interpolations and all matrices whose
 *  last fill had a term at it. Interpolations get their new number of rows. The others are filled again, with the same
 *  form and time. Nothing is compiled. Collective. */
SUMAC_API PetscErrorCode DMSumacUpdateSwarm(DM swarm);

#endif
