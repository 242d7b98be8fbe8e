/* The modes of a line of nodes, by which the Schwarz smoother diagonalizes a cell's matrix. */
#include "pc/pc.h"

#include <petscblaslapack.h>

/* The matrices of -u'' and of u. The two end nodes have a second cell of the same length beyond them. */
static PetscErrorCode IntegrateLine(const PlexElement *line, PetscScalar stiffness[], PetscScalar mass[]) {
  PetscReal points[PLEX_MAX_NODES], weights[PLEX_MAX_NODES];
  const int size = line->line_size;

  PetscFunctionBegin;
  PetscCall(PetscDTGaussQuadrature(size, -1, 1, points, weights));
  for (int k = 0; k < size * size; k++) {
    const int i = k / size, j = k % size, cells = k == 0 || k == size * size - 1 ? 2 : 1;

    stiffness[k] = mass[k] = 0;
    for (const PetscReal *x = points; x < points + size; x++) {
      const PetscReal weight = cells * weights[x - points];

      stiffness[k] += weight * PlexElementEvaluate(line, i, x, 0) * PlexElementEvaluate(line, j, x, 0);
      mass[k] += weight * PlexElementEvaluate(line, i, x, -1) * PlexElementEvaluate(line, j, x, -1);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LineModesCompute(const PlexElement *element, LineModes *modes) {
  PetscScalar mass[PLEX_MAX_NODES * PLEX_MAX_NODES] = {0}, work[8 * PLEX_MAX_NODES];
  PetscBLASInt size = element->line_size, problem = 1, room = PETSC_STATIC_ARRAY_LENGTH(work), info = 0;
  PlexElement line = *element;

  PetscFunctionBegin;
  line.shape = PlexGetBox(1);
  PetscCall(IntegrateLine(&line, modes->vectors, mass));
  for (int i = 0; i < size; i++) {
    modes->masses[i] = mass[i * size + i];
    modes->ratios[i] = modes->vectors[i * size + i] / modes->masses[i];
  }
  SUMAC_HOLD_TRAPS(true);
  LAPACKsygv_(&problem, "V", "U", &size, modes->vectors, &size, mass, &size, modes->values, work, &room, &info);
  PluginCheck(info == 0, PETSC_ERR_LIB, "LAPACK found no modes for a line of %d nodes.", (int)size);
  PetscFunctionReturn(PETSC_SUCCESS);
}
