/* Lamé's constants, for programs and for their QFunctions. */
#ifndef MATERIAL_H
#define MATERIAL_H

#include <math.h>
#include <sumac.h>

typedef struct {
  SumacReal lambda, mu;
} Material;

#endif
