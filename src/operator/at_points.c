#include "operator/at_points.h"

#include "basis/basis.h"
#include "codegen/points.h"

SumacStatus SumacTermCreateAtPoints(SumacPoints points, SumacQFunction qfunction, SumacLinearity linearity,
                                    SumacTerm *term) {
  SUMAC_TRY(SumacTermCreate(points->geometry, qfunction, linearity, term));
  SumacTermDescription *d = &(*term)->description;
  (*term)->points = sumac_points_retain(points);
  d->at_points = true;
  d->geometry_nodes = points->geometry->nodes;
  d->points = points->geometry->points;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_points_check_field(SumacTerm term, SumacRestriction restriction, SumacBasis basis) {
  const SumacTermDescription *d = &term->description;
  SumacDevice device = term->qfunction->device;
  const int f = d->call.num_arguments;
  SUMAC_CHECK_ARGUMENT(restriction->points == (basis ? NULL : term->points), device, "field %d of %s %s", f,
                       d->call.name,
                       term->points && !basis ? "has no basis, so it needs a restriction at the term's own points"
                                              : "has a restriction at points, which needs a term at them and no basis");
  if (!term->points || !basis) return SUMAC_SUCCESS;
  const SumacTabulation *own = basis->tabulation;
  SUMAC_CHECK_ARGUMENT(!own || own->in_modes, device,
                       "the basis of field %d of %s is known only at its own points. Call SumacBasisSetPolynomials()",
                       f, d->call.name);
  SUMAC_CHECK_ARGUMENT((own ? own->simplex_dim : 0) == (d->rule ? d->rule->simplex_dim : 0), device,
                       "the basis of field %d of %s is on another reference cell than the geometry's", f, d->call.name);
  return SUMAC_SUCCESS;
}

static bool is_space_at_points(const SumacTermDescription *d, int field) {
  return d->fields[field].space == field && !sumac_has_basis(&d->fields[field]);
}

/* An active field at the points has an offset for each point that an item has room for. With about as many of those as
 * a cell has nodes, neither a nearly empty item nor a crowded cell's many items cost much more than they must. */
void sumac_points_complete(SumacTerm term) {
  enum { LEAST_ROOM = 16, MOST_ROOM = 128 };
  SumacTermDescription *d = &term->description;
  int room = LEAST_ROOM;
  for (int f = 0; f < d->call.num_arguments; f++)
    while (sumac_has_basis(&d->fields[f]) && room < SUMAC_MIN(term->restrictions[f]->num_nodes, MOST_ROOM)) room *= 2;
  for (int f = 0; f < d->call.num_arguments; f++) {
    if (!is_space_at_points(d, f)) continue;
    d->item_room = room;
    term->at_points[f] = sumac_restriction_retain(term->restrictions[f]);
  }
}

typedef struct {
  SumacIndex cell;
  SumacSpan span;
} Item;

static int compare_items(const void *first, const void *second) {
  const SumacSpan *a = &((const Item *)first)->span, *b = &((const Item *)second)->span;
  return a->count != b->count ? b->count - a->count : a->first - b->first;
}

/* Items that run side by side wait for the longest, so they are sorted by size. That is done only among those nearby,
 * to keep the mesh's order for the caches. */
static SumacStatus list_items(SumacTerm term) {
  enum { NEARBY = 512, MOST_POINTS = 256 };
  const SumacSize size = term->description.item_room > 0 ? term->description.item_room : MOST_POINTS;
  SumacDevice device = term->qfunction->device;
  const SumacSlotList *list = &term->points->list;
  const SumacIndex num_cells = term->geometry->restriction->num_elements;
  SumacSize count = 0;
  for (SumacIndex cell = 0; cell < num_cells; cell++) count += sumac_divide_up(list->counts[cell], size);
  SUMAC_SCOPED Item *items = NULL;
  SUMAC_NEW(device, count, items);
  Item *next = items;
  for (SumacIndex cell = 0; cell < num_cells; cell++) {
    const SumacSize all = list->counts[cell];
    for (SumacSize done = 0; done < all; done += size)
      *next++ = (Item){cell, {list->offsets[cell] + (int)done, (int)SUMAC_MIN(size, all - done)}};
  }
  for (SumacSize i = 0; i < count; i += NEARBY)
    qsort(items + i, (size_t)SUMAC_MIN(NEARBY, count - i), sizeof *items, compare_items);

  free(term->cells);
  free(term->spans);
  term->spans = NULL;
  SUMAC_NEW(device, count, term->cells);
  SUMAC_NEW(device, count, term->spans);
  term->count = (SumacIndex)count;
  for (SumacSize i = 0; i < count; i++) {
    term->cells[i] = items[i].cell;
    term->spans[i] = items[i].span;
  }
  return SUMAC_SUCCESS;
}

static SumacStatus restrict_to_items(SumacTerm term, int space) {
  SumacRestriction r = term->at_points[space], cut;
  const SumacSize room = term->description.item_room;
  SUMAC_SCOPED SumacIndex *offsets = NULL;
  SUMAC_NEW(r->device, term->count * room, offsets);
  for (SumacSize i = 0; i < term->count; i++)
    for (int q = 0; q < room; q++)
      offsets[i * room + q] =
          q < term->spans[i].count ? sumac_slot_entry(r, term->spans[i].first + q) : SUMAC_NO_OFFSET;
  SUMAC_TRY(SumacRestrictionCreate(r->device, term->count, (int)room, r->num_components, r->component_stride, r->length,
                                   offsets, &cut));
  SumacRestrictionDestroy(&term->restrictions[space]);
  term->restrictions[space] = cut;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_points_cut(SumacTerm term) {
  const SumacTermDescription *d = &term->description;
  const SumacIndex repeated = term->points->list.repeated;
  for (int f = 0; f < d->call.num_arguments; f++) {
    if (term->at_points[f]) SUMAC_TRY(sumac_restriction_check_capacity(term->at_points[f]));
    if (d->fields[f].kind != SUMAC_FIELD_STORED) continue;
    SUMAC_TRY(sumac_restriction_check_capacity(term->restrictions[f]));
    SUMAC_CHECK_ARGUMENT(sumac_role(d, f) == SUMAC_ROLE_PASSIVE || repeated == SUMAC_NONE, term->points->device,
                         "point %d is in several slots, so the stored output %d of %s has no one value there", repeated,
                         f, d->call.name);
  }
  SUMAC_TRY(list_items(term));
  for (int f = 0; f < d->call.num_arguments; f++)
    if (term->at_points[f]) SUMAC_TRY(restrict_to_items(term, f));
  term->revision = term->points->revision;
  return SUMAC_SUCCESS;
}

SumacStatus sumac_points_upload_spans(SumacPart *part, const SumacIndex *items, SumacSize padded) {
  SumacDevice device = part->term->qfunction->device;
  SUMAC_SCOPED SumacSpan *spans = NULL;
  SUMAC_NEW(device, padded, spans);
  for (SumacSize i = 0; i < padded; i++) spans[i] = part->term->spans[items[i]];
  return sumac_buffer_upload(device, padded * (SumacSize)sizeof *spans, spans, &part->spans);
}
