/* Whether a space can take the Schwarz smoother, and whether its cells are stretched or skewed enough to repay it. */
#include "pc/pc.h"

bool SpaceTakesSchwarz(const Space *space) {
  bool takes = space->num_shapes == 1 && !space->interior && !space->constraint;

  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++) {
    const PlexElement *element = &field->element;

    if (PlexFieldExists(field))
      takes &= element->line_size > 1 && element->shape->dim > 1 && fabs(fabs(element->line[0]) - 1) < 1e-10 &&
               element->mapping == SUMAC_MAPPING_IDENTITY;
  }
  return takes;
}

/* Returns tr G tr G⁻¹ / dim², for the metric G at the cell's centre. That is 1 for a cube, and about 4 for one that is
 * stretched 4:1. `corners` is [coordinate][vertex]. */
static PetscReal MeasureDistortion(int dim, int space_dim, const PetscScalar corners[]) {
  PetscReal g[3][3] = {{0}}, trace = 0, minors = 0, determinant = 0;

  for (int c = 0; c < space_dim; c++) {
    PetscReal axes[3] = {0};

    for (int v = 0; v < 1 << dim; v++)
      for (int d = 0; d < dim; d++) axes[d] += (v >> d & 1 ? 1 : -1) * (corners[(c << dim) + v] - corners[c << dim]);
    for (int k = 0; k < 9; k++) g[k / 3][k % 3] += axes[k / 3] * axes[k % 3];
  }
  for (int d = 0; d < dim; d++) trace += g[d][d];
  if (dim == 2) g[2][2] = trace;
  for (int d = 0, e = 1, f = 2; d < 3; d++, e = (e + 1) % 3, f = (f + 1) % 3) {
    if (d < dim) minors += g[e][e] * g[f][f] - g[e][f] * g[f][e];
    determinant += g[0][d] * (g[1][e] * g[2][f] - g[1][f] * g[2][e]);
  }
  return determinant > 0 ? trace * minors / determinant / (dim * dim) : 0;
}

/* Counts the cells that the rank has, and those that are distorted. */
static PetscErrorCode CountDistorted(const PlexCoordinates *coordinates, double counts[2]) {
  const PetscReal distorted = 4;
  const PlexField *field = coordinates->fields;
  const int dim = field->element.shape->dim, space_dim = field->element.num_components;
  PLUGIN_SCOPED_BY(PlexElementDestroy) PlexElement linear = {0};
  PLUGIN_SCOPED PetscScalar *corners = NULL;

  PetscFunctionBegin;
  PetscCall(PlexElementCreateLagrange(field->element.shape, 1, 1, &linear));
  PetscCall(PlexCoordinatesLocate(coordinates, &linear, &corners));
  for (SumacSize cell = 0; cell < field->num_cells; cell++) {
    const PetscReal distortion = MeasureDistortion(dim, space_dim, corners + (cell * space_dim << dim));

    counts[0] += distortion > 0;
    counts[1] += distortion > distorted;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormHasDistortedCells(const FrozenForm *form, bool *has) {
  const double share = 0.1;
  double counts[2] = {0, 0};

  PetscFunctionBegin;
  PluginCallAgreed(form->comm, CountDistorted(&form->mesh->coordinates, counts));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, counts, 2, MPI_DOUBLE, MPI_SUM, form->comm));
  *has = counts[1] > share * counts[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}
