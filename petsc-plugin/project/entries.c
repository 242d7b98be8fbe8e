/* Which entries of a local vector a projection writes. */
#include "project/host_mesh.h"

static bool ChoosesComponents(const Target *target) {
  return target->mode == INSERT_BC_VALUES && target->components && target->num_components > 0;
}

/* Auxiliary fields on faces make PETSc project on the faces. */
static PetscErrorCode CheckAuxiliaryMesh(const HostMesh *host, const Target *target) {
  PetscInt dim, cell_height = 0;
  PetscBool is_plex;
  DM aux_dm = NULL;
  Vec aux;

  PetscFunctionBegin;
  PetscCall(DMGetAuxiliaryVec(host->dm, target->label, target->num_values > 0 ? target->values[0] : 0, 0, &aux));
  if (aux) PetscCall(VecGetDM(aux, &aux_dm));
  if (!aux_dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDimension(aux_dm, &dim));
  PetscCall(PetscObjectTypeCompare((PetscObject)aux_dm, DMPLEX, &is_plex));
  if (is_plex) PetscCall(DMPlexGetVTKCellHeight(aux_dm, &cell_height));
  PluginCheck(dim == host->cells.dim && cell_height == 0, PETSC_ERR_SUP,
              "the auxiliary fields are on a mesh of another dimension.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EntriesCheckTarget(const HostMesh *host, const Target *target, PetscInt field) {
  PetscInt count;

  PetscFunctionBegin;
  if (host->has_own_section) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CheckAuxiliaryMesh(host, target));
  PetscCall(PetscSectionGetFieldComponents(host->section, field, &count));
  for (PetscInt i = 0; ChoosesComponents(target) && i < target->num_components; i++)
    PluginCheck(target->components[i] > (i > 0 ? target->components[i - 1] : -1) && target->components[i] < count,
                PETSC_ERR_SUP, "the listed components are not some of the %d of field %d in rising order.", (int)count,
                (int)field);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool TakesEntry(const Target *target, bool is_constrained, PetscInt component) {
  bool is_listed = !ChoosesComponents(target);

  if (target->mode == INSERT_ALL_VALUES || target->mode == ADD_ALL_VALUES) return true;
  if (target->mode != INSERT_BC_VALUES) return !is_constrained;
  for (PetscInt i = 0; !is_listed && i < target->num_components; i++) is_listed = target->components[i] == component;
  return is_constrained && is_listed;
}

PetscErrorCode EntriesMarkPoint(const HostMesh *host, const Target *target, PetscInt field, PetscInt point,
                                bool is_wanted[]) {
  PetscInt start, end, first, size, num_components, num_constrained;
  const PetscInt *constrained = NULL;

  PetscFunctionBeginHot;
  PetscCall(PetscSectionGetChart(host->section, &start, &end));
  if (point < start || point >= end) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSectionGetFieldOffset(host->section, point, field, &first));
  PetscCall(PetscSectionGetFieldDof(host->section, point, field, &size));
  PetscCall(PetscSectionGetFieldComponents(host->section, field, &num_components));
  PetscCall(PetscSectionGetFieldConstraintDof(host->section, point, field, &num_constrained));
  if (num_constrained > 0) PetscCall(PetscSectionGetFieldConstraintIndices(host->section, point, field, &constrained));
  for (PetscInt i = 0, next = 0; i < size; i++) {
    const bool is_constrained = constrained && next < num_constrained && constrained[next] == i;

    next += is_constrained;
    is_wanted[first + i] = TakesEntry(target, is_constrained, i % num_components);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EntriesMarkPoints(const HostMesh *host, const Target *target, PetscInt field, IS points,
                                 bool is_wanted[]) {
  PetscErrorCode code = PETSC_SUCCESS;
  const PetscInt *list;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(points, &count));
  PetscCall(ISGetIndices(points, &list));
  for (PetscInt i = 0; i < count && !code; i++) code = EntriesMarkPoint(host, target, field, list[i], is_wanted);
  PetscCall(ISRestoreIndices(points, &list));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EntriesMarkAll(const HostMesh *host, const Target *target, bool is_wanted[]) {
  PetscInt start, end, num_constrained;
  PetscSection section;

  PetscFunctionBegin;
  memset(is_wanted, TakesEntry(target, false, 0), (size_t)host->space->length);
  PetscCall(PetscSectionGetChart(host->section, &start, &end));
  for (PetscInt field = 0; field < host->num_fields; field++) {
    PetscCall(PetscSectionGetField(host->section, field, &section));
    for (PetscInt point = start; point < end; point++) {
      PetscCall(PetscSectionGetConstraintDof(section, point, &num_constrained));
      if (num_constrained > 0) PetscCall(EntriesMarkPoint(host, target, field, point, is_wanted));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
