/* The points at which PETSc's own loops call the functions, and what the functions get there.
 *
 * On a face that is turned against its cell, PETSc pairs the basis at one point with the position and the Jacobian at
 * another. An application's answer depends on that pairing, so the geometry is taken from PETSc and paired likewise. */
#include "ds/integral.h"

#include "sys/access.h"

#include <petscdmfield.h>

PetscErrorCode SitesCreate(const Integral *integral, IS items, Sites *sites) {
  const bool on_faces = IntegralIsOnFaces(integral);
  PLUGIN_SCOPED_OBJECT PetscQuadrature of_affine = NULL;
  PetscInt degree;
  DMField coordinates;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexGetFE(integral->state->dm, integral->fields[0], &fe));
  PetscCall((on_faces ? PetscFEGetFaceQuadrature : PetscFEGetQuadrature)(fe, &sites->quadrature));
  PluginCheck(sites->quadrature, PETSC_ERR_SUP, "a field has no quadrature on faces.");
  PetscCall(PetscQuadratureGetData(sites->quadrature, NULL, NULL, &sites->num_points, NULL, NULL));
  PetscCall(ISGetLocalSize(items, &sites->count));
  if (sites->count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISGetIndices(items, &sites->numbers));
  PetscCall(PetscObjectReference((PetscObject)items));
  sites->items = items;
  PetscCall(DMGetCoordinateField(integral->state->dm, &coordinates));
  PetscCall(DMFieldGetDegree(coordinates, items, NULL, &degree));
  if (degree <= 1) PetscCall(DMFieldCreateDefaultQuadrature(coordinates, items, &of_affine));
  /* The geometry points into its quadrature, which the coordinates keep. */
  PetscCall(
      CompatCreateGeometry(coordinates, items, of_affine ? of_affine : sites->quadrature, on_faces, &sites->geometry));
  if (on_faces) sites->geometry->dim = integral->cell_dim - 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SitesDestroy(Sites *sites) {
  PetscFunctionBegin;
  PetscCall(PetscFEGeomDestroy(&sites->geometry));
  if (sites->items) PetscCall(ISRestoreIndices(sites->items, &sites->numbers));
  PetscCall(ISDestroy(&sites->items));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An affine map is only given at the first point. */
static PetscFEGeom GetCellMap(const PetscFEGeom *all, bool on_faces, PetscInt item, PetscInt point) {
  const size_t at = (size_t)item * (size_t)all->numPoints + (all->isAffine ? 0 : (size_t)point);
  const size_t size = (size_t)(all->dimEmbed * all->dimEmbed);

  return (PetscFEGeom){.dim = on_faces ? all->dimEmbed : all->dim,
                       .dimEmbed = all->dimEmbed,
                       .J = (on_faces ? all->suppJ[0] : all->J) + at * size,
                       .invJ = (on_faces ? all->suppInvJ[0] : all->invJ) + at * size,
                       .detJ = (on_faces ? all->suppDetJ[0] : all->detJ) + at};
}

PetscErrorCode SitesGet(const Sites *sites, const Integral *integral, PetscInt item, PetscInt point, Site *site) {
  const bool on_faces = IntegralIsOnFaces(integral);
  PetscFEGeom *all = sites->geometry, own = {.v = site->position};
  const PetscReal *places, *weights;

  PetscFunctionBegin;
  *site = (Site){.cell = sites->numbers[item], .point = point};
  PetscCall(PetscQuadratureGetData(sites->quadrature, NULL, NULL, NULL, &places, &weights));
  PetscCall(PetscFEGeomGetPoint(all, item, 0, NULL, &own));
  PetscCall(PetscFEGeomGetPoint(all, item, point, all->dim > 0 ? &places[point * all->dim] : site->normal, &own));
  for (PetscInt d = 0; d < integral->dim; d++) {
    site->position[d] = own.v[d];
    site->normal[d] = on_faces ? own.n[d] : 0;
  }
  site->determinant = *own.detJ;
  site->weight = weights[point];
  if (on_faces) {
    const PetscInt *support;

    PetscCall(DMPlexGetSupport(integral->state->dm, sites->numbers[item], &support));
    site->cell = support[0];
    site->face = all->face[item][0];
    if (CompatReversesFace(all, item)) site->point = sites->num_points - 1 - point;
  }
  site->map = GetCellMap(all, on_faces, item, point);
  site->test_map = GetCellMap(all, on_faces, item, site->point);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyCellToHost(DM dm, PetscInt cell, PluginDevice *device, const SumacReal *from,
                                     SumacReal to[]) {
  PetscInt count, *closure = NULL, first, size;
  SumacStatus status = SUMAC_SUCCESS;
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMPlexGetTransitiveClosure(dm, cell, PETSC_TRUE, &count, &closure));
  for (PetscInt i = 0; i < count && !status; i++) {
    PetscCall(PetscSectionGetOffset(section, closure[2 * i], &first));
    PetscCall(PetscSectionGetDof(section, closure[2 * i], &size));
    if (size > 0) status = SumacDeviceCopy(device->core, SUMAC_DEVICE_TO_HOST, size, from + first, to + first);
  }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, cell, PETSC_TRUE, &count, &closure));
  PluginCallCore(device, status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A vector on a GPU is stood in for by one on the host, whose other pages are never touched. */
static PetscErrorCode GetClosure(DM dm, Vec vec, PetscInt cell, PluginDevice *device, PetscInt size,
                                 PetscScalar closure[]) {
  PLUGIN_SCOPED PetscScalar *array = NULL;
  PLUGIN_SCOPED_OBJECT Vec on_host = NULL;
  VecType type;

  PetscFunctionBegin;
  PetscCall(VecGetType(vec, &type));
  if (device->is_gpu && PluginIsGpuVecType(type) && PluginDeviceReaches(device, type)) {
    SumacReal *staging = NULL;
    PetscInt length;
    Access access;

    PetscCall(VecGetLocalSize(vec, &length));
    PetscCall(PetscMalloc1(length, &array));
    PetscCall(VecCreateSeqWithArray(PETSC_COMM_SELF, 1, length, array, &on_host));
    PetscCall(AccessBegin(device, vec, ACCESS_READ, &staging, &access));
    const PetscErrorCode code = CopyCellToHost(dm, cell, device, access.array, array);
    PetscCall(AccessEnd(device, &access));
    SumacDeviceFree(device->core, &staging);
    PetscCall(code);
  }
  PetscCall(DMPlexVecGetClosure(dm, NULL, on_host ? on_host : vec, cell, &size, &closure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `gradients` may be NULL. */
static PetscErrorCode EvaluateFields(const Site *site, const Integral *integral, PetscDS ds,
                                     const PetscScalar closure[], SumacReal values[], SumacReal gradients[]) {
  PetscFEGeom map = site->map;
  PetscTabulation *tables;
  PetscInt num_fields;

  PetscFunctionBegin;
  PetscCall(PetscDSGetNumFields(ds, &num_fields));
  PetscCall((IntegralIsOnFaces(integral) ? PetscDSGetFaceTabulation : PetscDSGetTabulation)(ds, &tables));
  for (PetscInt f = 0; f < num_fields; f++) {
    PetscTabulation table = tables[f];
    const size_t first = (size_t)((site->face * table->Np + site->point) * table->Nb * table->Nc);
    const bool has_gradients = gradients && table->K > 0;
    PetscFE fe;

    for (PetscInt i = 0; i < table->Nb * table->Nc; i++) {
      const PetscInt c = i % table->Nc;

      values[c] += table->T[0][first + i] * closure[i / table->Nc];
      for (PetscInt d = 0; has_gradients && d < table->cdim; d++)
        gradients[c * integral->dim + d] += table->T[1][(first + i) * table->cdim + d] * closure[i / table->Nc];
    }
    PetscCall(PetscDSGetDiscretization(ds, f, (PetscObject *)&fe));
    PetscCall(PetscFEPushforward(fe, &map, 1, values));
    if (has_gradients) PetscCall(PetscFEPushforwardGradient(fe, &map, 1, gradients));
    closure += table->Nb;
    values += table->Nc;
    if (gradients) gradients += table->Nc * integral->dim;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EvaluateVector(const Site *site, const Integral *integral, DM dm, PetscDS ds, Vec vec,
                                     PluginDevice *device, SumacReal values[], SumacReal gradients[]) {
  PLUGIN_SCOPED PetscScalar *closure = NULL;
  PetscInt size, wanted;

  PetscFunctionBegin;
  PetscCall(DMPlexVecGetClosure(dm, NULL, vec, site->cell, &size, NULL));
  PetscCall(PetscDSGetTotalDimension(ds, &wanted));
  PetscCall(PetscCalloc1(PetscMax(size, wanted), &closure));
  PetscCall(GetClosure(dm, vec, site->cell, device, size, closure));
  PetscCall(EvaluateFields(site, integral, ds, closure, values, gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SiteEvaluate(const Site *site, const Integral *i, PluginDevice *device, SumacReal point[]) {
  const PointLayout *at = &i->layout;
  const State *state = i->state;
  PetscDS aux;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(point, at->end));
  PetscCall(EvaluateVector(site, i, state->dm, i->ds, state->u, device, point, point + at->gradient));
  if (state->rate) PetscCall(EvaluateVector(site, i, state->dm, i->ds, state->rate, device, point + at->rate, NULL));
  if (i->aux) PetscCall(DMGetDS(i->aux_dm, &aux));
  if (i->aux)
    PetscCall(EvaluateVector(site, i, i->aux_dm, aux, i->aux, device, point + at->aux, point + at->aux_gradient));
  PetscCall(PetscArraycpy(point + at->position, site->position, i->dim));
  PetscCall(PetscArraycpy(point + at->normal, site->normal, at->end - at->normal));
  point[at->determinant] = site->determinant;
  PetscFunctionReturn(PETSC_SUCCESS);
}
