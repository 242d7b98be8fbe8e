/* From the Jacobian at a point to all else that fields need. Whatever of it a term does not use, the compiler drops. */
#ifndef SUMAC_KERNELS_TERM_JACOBIAN_H
#define SUMAC_KERNELS_TERM_JACOBIAN_H

typedef struct {
  SumacLane position[3], normal[3];
  SumacLane jacobian[3][3];  /* [direction][coordinate] */
  SumacLane cofactors[3][3]; /* Row d is det J times the gradient of the reference coordinate d. */
  SumacLane det;             /* Of the cell or of the face, and positive unless the measure is signed. */
  SumacLane inverse_det;
  SumacLane mirror;                    /* -1 in a mirrored cell where SUMAC_UNDOES_MIRRORS, and otherwise 1. */
  SumacLane measure, measure_over_det; /* With the quadrature weight. */
  SumacLane tangents[2][3];            /* Of a face, as SUMAC_JACOBIAN gives them. */
  SumacLane thinness;                  /* Of a face: 1 over the cell's extent along the normal. */
  SumacLane weight;
} SumacPointGeometry;

SUMAC_INLINE SumacLane sumac_dot(const SumacLane *a, const SumacLane *b) {
  SumacLane sum = SUMAC_EMPTY_SUM;
  SUMAC_UNROLLED (i, SUMAC_DIM) sum += a[i] * b[i];
  return sum;
}

SUMAC_INLINE void sumac_cofactors(SumacLane jacobian[3][3], SumacLane cofactors[3][3]) {
  SUMAC_UNROLLED (d, SUMAC_DIM) {
    SUMAC_UNROLLED (i, SUMAC_DIM) {
      const int e = (d + 1) % SUMAC_DIM, f = (d + 2) % 3, j = (i + 1) % SUMAC_DIM, k = (i + 2) % 3;
      if (SUMAC_DIM == 1)
        cofactors[d][i] = sumac_splat(1);
      else if (SUMAC_DIM == 2)
        cofactors[d][i] = d == i ? jacobian[e][j] : -jacobian[e][j];
      else
        cofactors[d][i] = jacobian[e][j] * jacobian[f][k] - jacobian[e][k] * jacobian[f][j];
    }
  }
}

SUMAC_INLINE void sumac_normalize(const SumacLane *vector, SumacLane *unit) {
  const SumacLane length = sumac_lanes_sqrt(sumac_dot(vector, vector));
  SUMAC_UNROLLED (i, SUMAC_DIM) unit[i] = vector[i] / length;
}

/* Sets the cofactors and the signed determinant. A surface's normal makes its Jacobian square. */
SUMAC_INLINE void sumac_invert(SumacPointGeometry *p) {
  if (SUMAC_CELL_DIM == 2 && SUMAC_DIM == 3) {
    SUMAC_UNROLLED (i, 3) p->jacobian[2][i] = sumac_splat(0);
    sumac_cofactors(p->jacobian, p->cofactors);
    sumac_normalize(p->cofactors[2], p->jacobian[2]);
  }
  if (SUMAC_CELL_DIM == 1 && SUMAC_DIM > 1)
    sumac_normalize(p->jacobian[0], p->cofactors[0]);
  else
    sumac_cofactors(p->jacobian, p->cofactors);
  p->det = sumac_dot(p->jacobian[SUMAC_CELL_DIM - 1], p->cofactors[SUMAC_CELL_DIM - 1]);
}

/* The same from stored numbers: the Jacobian, or its determinant alone where SUMAC_NEEDS_JACOBIAN is 0, and then the
 * position if the term takes it. */
SUMAC_INLINE void sumac_load_geometry(const SumacGeometryLane *numbers, int stride, SumacPointGeometry *p) {
  SUMAC_UNROLLED (i, SUMAC_DIM) {
    SUMAC_UNROLLED (d, SUMAC_CELL_DIM)
      p->jacobian[d][i] = sumac_load_lanes(numbers + SUMAC_NEEDS_JACOBIAN * (d * SUMAC_DIM + i) * stride);
    if (SUMAC_NEEDS_POSITION)
      p->position[i] =
          sumac_load_lanes(numbers + ((SUMAC_NEEDS_JACOBIAN ? SUMAC_CELL_DIM * SUMAC_DIM : 1) + i) * stride);
  }
  sumac_invert(p);
  if (!SUMAC_NEEDS_JACOBIAN) p->det = sumac_load_lanes(numbers);
}

/* Maps orthonormal tangents of the reference face, whose cross product is its normal. In a frame that mirrors the cell
 * `turn` is -1. */
SUMAC_INLINE void sumac_map_tangents(const SumacReal n[3], SumacLane turn, SumacPointGeometry *p) {
  const bool about_2 = SUMAC_CELL_DIM < 3 || fabs(n[0]) > 0.5;
  const SumacReal scale = 1 / sqrt(n[1] * n[1] + (about_2 ? n[0] * n[0] : n[2] * n[2]));
  const SumacReal a[3] = {about_2 ? -scale * n[1] : 0, scale * (about_2 ? n[0] : -n[2]), about_2 ? 0 : scale * n[1]};
  SUMAC_UNROLLED (i, SUMAC_DIM) {
    p->tangents[0][i] = p->tangents[1][i] = SUMAC_EMPTY_SUM;
    SUMAC_UNROLLED (d, SUMAC_CELL_DIM) {
      const int e = (d + 1) % 3, f = (d + 2) % 3;
      p->tangents[0][i] += a[d] * turn * p->jacobian[d][i];
      p->tangents[1][i] += (n[e] * a[f] - n[f] * a[e]) * p->jacobian[d][i];
    }
  }
}

/* Takes the signed determinant, of the kernel's directions. */
SUMAC_INLINE void sumac_find_mirror(SumacPointGeometry *p) {
  p->mirror = SUMAC_UNDOES_MIRRORS ? (SumacReal)SUMAC_ORIENTATION * sumac_lanes_sign(p->det) : sumac_splat(1);
}

/* Turns the determinant into the measure of the cell, or of the face that has this normal in the reference cell. */
SUMAC_INLINE void sumac_orient(const SumacReal normal[3], SumacPointGeometry *p) {
  p->inverse_det = sumac_reciprocal(p->det);
  sumac_find_mirror(p);
  if (SUMAC_FACE_SIDE == 0) {
    p->det = (SumacReal)SUMAC_ORIENTATION * p->mirror * p->det;
    return;
  }
  SumacLane across[3], outward[3];
  SUMAC_UNROLLED (i, SUMAC_DIM) {
    across[i] = SUMAC_EMPTY_SUM;
    SUMAC_UNROLLED (d, SUMAC_IS_TABULATED ? SUMAC_CELL_DIM : 1) across[i] += normal[d] * p->cofactors[d][i];
    outward[i] = p->inverse_det * across[i];
  }
  sumac_normalize(outward, p->normal);
  /* A reference cell's extent along a face's normal is 2 over that normal's 1-norm. */
  p->thinness =
      (SumacReal)(0.5 * (fabs(normal[0]) + fabs(normal[1]) + fabs(normal[2]))) * sumac_dot(outward, p->normal);
  p->det = sumac_lanes_sqrt(sumac_dot(across, across));
  if (SUMAC_NEEDS_TANGENTS) sumac_map_tangents(normal, sumac_dot(across, p->normal) / p->det, p);
}

/* The reference cell's edges have the length 2. */
SUMAC_INLINE SumacLane sumac_cell_size(const SumacPointGeometry *p) {
  SumacLane size;
  SUMAC_EACH_LANE (l) {
    const SumacReal det = 1 / fabs(SUMAC_LANE(p->inverse_det, l));
    SUMAC_LANE(size, l) = 2 * (SUMAC_CELL_DIM == 1 ? det : SUMAC_CELL_DIM == 2 ? sqrt(det) : cbrt(det));
  }
  return size;
}

/* A simplex has one more coordinate, for its first vertex, which is minus the sum of the others. With half the weight
 * on each, a regular simplex has the metric of the cube with its edge. */
SUMAC_INLINE SumacLane sumac_metric_entry(const SumacPointGeometry *p, int i, int j) {
  SumacLane sum = SUMAC_EMPTY_SUM, last_i = SUMAC_EMPTY_SUM, last_j = SUMAC_EMPTY_SUM;
  SUMAC_UNROLLED (d, SUMAC_CELL_DIM) {
    const SumacLane along_i = p->inverse_det * p->cofactors[d][i], along_j = p->inverse_det * p->cofactors[d][j];
    sum += (SumacReal)(d < SUMAC_SIMPLEX_DIM ? 0.5 : 1) * along_i * along_j;
    if (d < SUMAC_SIMPLEX_DIM) last_i += along_i, last_j += along_j;
  }
  return SUMAC_SIMPLEX_DIM > 0 ? sum + (SumacReal)0.5 * last_i * last_j : sum;
}

SUMAC_INLINE SumacLane sumac_face_size(const SumacPointGeometry *inside, const SumacPointGeometry *outside) {
  SumacLane thinness = inside->thinness;
  if (SUMAC_HAS_OUTSIDE) {
    SUMAC_EACH_LANE (l) {
      const SumacReal a = SUMAC_LANE(thinness, l), b = SUMAC_LANE(outside->thinness, l);
      SUMAC_LANE(thinness, l) = a > b ? a : b;
    }
  }
  return sumac_reciprocal(thinness);
}

/* Both sides of a face take the same measure, so that what leaves one cell enters the other to the last bit. */
SUMAC_INLINE void sumac_weigh_outside(const SumacPointGeometry *inside, SumacPointGeometry *outside) {
  outside->measure = inside->measure;
  outside->measure_over_det = inside->measure * outside->inverse_det;
}

SUMAC_INLINE void sumac_weigh(SumacReal weight, SumacPointGeometry *p) {
  p->weight = sumac_splat(weight);
  p->measure = weight * p->det;
  p->measure_over_det = SUMAC_FACE_SIDE == 0 ? (SUMAC_ORIENTATION * weight) * p->mirror : p->measure * p->inverse_det;
  if (SUMAC_SCALES_ONCE) {
    p->inverse_det *= p->measure_over_det;
    p->measure_over_det = sumac_splat(1);
  }
}

#endif
