/* Entries fall into classes that are equal up to their sign. A point that contradicts a class splits it, and nothing
 * ever joins two, so a solve needs only a few kernels. */
#include "ds/sampler.h"

/* Entries that differ by this share, as those of a symmetric tangent may after rounding, count as equal. */
static const double rounding = 4e-15;

static PetscErrorCode FindDiagonals(Structure *structure, int num_jets) {
  int *diagonals;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(num_jets, &diagonals));
  for (int jet = 0; jet < num_jets; jet++) diagonals[jet] = -1;
  for (int k = 0; k < structure->count; k++)
    if (structure->entries[k].jets.row == structure->entries[k].jets.column)
      diagonals[structure->entries[k].jets.row] = k;
  for (Entry *entry = structure->entries; entry < structure->entries + structure->count; entry++) {
    entry->diagonals[0] = entry->jets.is_coupling ? -1 : diagonals[entry->jets.row];
    entry->diagonals[1] = entry->jets.is_coupling ? -1 : diagonals[entry->jets.column];
  }
  PetscCall(PetscFree(diagonals));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StructureRenew(Structure *structure, const Integral *integral) {
  const int count = integral->num_entries;
  PLUGIN_SCOPED EntryPlace *places = NULL;
  bool is_same = structure->entries && count == structure->count;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &places));
  PetscCall(IntegralListEntries(integral, places));
  for (int k = 0; is_same && k < count; k++)
    is_same = places[k].row == structure->entries[k].jets.row && places[k].column == structure->entries[k].jets.column;
  if (is_same) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(structure->entries));
  *structure = (Structure){.has_grown = true};
  PetscCall(PetscMalloc1(count + 1, &structure->entries));
  for (int k = 0; k < count; k++) structure->entries[k] = (Entry){.jets = places[k], .leader = -1, .sign = 1};
  structure->count = count;
  const PetscErrorCode code = FindDiagonals(structure, IntegralCountJets(integral));
  if (code) PetscCall(PetscFree(structure->entries));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsNear(SumacReal value, SumacReal other, double scale) {
  return value == other || (isfinite(scale) && fabs(value - other) <= rounding * scale);
}

/* Cancellation can leave an entry of a tangent with the rounding of its neighbours. That is ignored only if it is below
 * the rounding of both its diagonal entries, so that no large coefficient hides a small one. */
static bool EntryEquals(const Structure *structure, const SumacReal values[], int k, SumacReal other) {
  if (values[k] == other) return true;
  const int *diagonals = structure->entries[k].diagonals;
  double scale = fabs(values[k]);

  if (diagonals[0] >= 0 && diagonals[1] >= 0)
    scale = fmax(scale, fmin(fabs(values[diagonals[0]]), fabs(values[diagonals[1]])));
  return isfinite(values[k]) && IsNear(values[k], other, scale);
}

/* Moves entry k to a class that has left the same one at this point, or else founds one. Until the point is done, the
 * leader of a new class keeps its sign in the old one. */
static void SplitClass(Structure *structure, const SumacReal values[], int k) {
  Entry *entries = structure->entries, *entry = &entries[k];

  structure->has_grown = true;
  for (int j = 0; j < k; j++) {
    if (!entries[j].is_new || entries[j].old_leader != entry->leader) continue;
    for (int sign = -1; sign <= 1; sign += 2) {
      const bool fits_the_past = entry->leader < 0 || sign == entry->sign * entries[j].sign;

      if (!fits_the_past || !EntryEquals(structure, values, k, sign * values[j])) continue;
      entry->leader = j;
      entry->sign = sign;
      return;
    }
  }
  entry->varies = entry->leader >= 0 && entries[entry->leader].varies;
  entry->value = entry->leader >= 0 ? entry->sign * entries[entry->leader].value : 0;
  entry->is_new = true;
  entry->old_leader = entry->leader;
  entry->leader = k;
}

void StructureObserve(Structure *structure, const SumacReal values[]) {
  Entry *entries = structure->entries;

  for (int k = 0; k < structure->count; k++) {
    const int leader = entries[k].leader;

    if (leader < 0 ? values[k] == 0
                   : leader == k || EntryEquals(structure, values, k, entries[k].sign * values[leader]))
      continue;
    SplitClass(structure, values, k);
  }
  for (int k = 0; k < structure->count; k++) {
    Entry *entry = &entries[k];

    if (entry->leader != k) continue;
    entry->sign = 1;
    entry->is_new = false;
    if (!structure->has_point) entry->value = values[k];
    if (entry->varies || (isfinite(values[k]) && IsNear(values[k], entry->value, fabs(values[k])))) continue;
    entry->varies = structure->has_grown = true;
  }
  structure->has_point = true;
}

void StructurePlace(Structure *structure) {
  structure->num_stored = structure->num_parameters = 0;
  structure->has_grown = false;
  for (int k = 0; k < structure->count; k++) {
    Entry *entry = &structure->entries[k];

    if (entry->leader != k) continue;
    if (structure->num_parameters == TERM_MAX_PARAMETERS) entry->varies = true;
    entry->place = entry->varies ? structure->num_stored++ : structure->num_parameters++;
  }
}
