/* Copies the populations that cross to another part of the lattice out of their slots, and into them. */
#include "lattice/arguments.h"

SUMAC_KERNEL(sumac_pack, SumacLinkArguments, l) {
  SUMAC_EACH_ITEM (k, l.count) ((SumacPopulation *)l.buffer)[k] = *(const SumacPopulation *)(l.homes + l.slots[k]);
}

SUMAC_KERNEL(sumac_unpack, SumacLinkArguments, l) {
  SUMAC_EACH_ITEM (k, l.count) *(SumacPopulation *)(l.homes + l.slots[k]) = ((const SumacPopulation *)l.buffer)[k];
}
