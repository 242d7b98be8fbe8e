/* The map from the reference cell, at the points of one line along axis 2.
 *
 * A cell's numbers are, by SUMAC_GEOMETRY,
 *   affine                   [coordinate][the centre, then the derivative in each direction]
 *   multilinear, quadratic   [coordinate][power on axis 2][power on axis 1][power on axis 0], of a polynomial
 *   stored                   [number][point]: the Jacobian as [direction][coordinate], or its determinant alone where
 *                            SUMAC_NEEDS_JACOBIAN is 0, and then the position if the term takes it. */
#ifndef SUMAC_KERNELS_TERM_GEOMETRY_H
#define SUMAC_KERNELS_TERM_GEOMETRY_H

enum {
  SUMAC_POWERS = SUMAC_GEOMETRY == SUMAC_GEOMETRY_QUADRATIC ? 3 : 2,
  SUMAC_POWERS_0 = SUMAC_DIM > 1 ? SUMAC_POWERS : 1,
  SUMAC_POWERS_1 = SUMAC_DIM > 2 ? SUMAC_POWERS : 1,
  /* Along a line of a trilinear cell the determinant is a polynomial of degree 2. */
  SUMAC_EXPANDS_DET = SUMAC_GEOMETRY == SUMAC_GEOMETRY_MULTILINEAR && SUMAC_DIM == 3 && !SUMAC_NEEDS_JACOBIAN
};

/* Polynomials in the coordinate along the line: the position, and its derivatives on the two other axes. */
typedef struct {
  SumacLane position[3][SUMAC_POWERS], across[2][3][SUMAC_POWERS];
  SumacLane det[3]; /* Where SUMAC_EXPANDS_DET. */
  SumacReal weight;
  int line;
} SumacLineGeometry;

typedef struct {
  SumacLane position[3], normal[3];
  SumacLane cofactors[3][3]; /* Row d is det J times the gradient of the reference coordinate d. */
  SumacLane det;             /* Of the cell or of the face, and positive. */
  SumacLane inverse_det;
  SumacLane measure, measure_over_det; /* With the quadrature weight. */
} SumacPointGeometry;

SUMAC_INLINE SumacLane sumac_polynomial(int powers, const SumacLane *c, SumacReal x) {
  return powers == 1 ? c[0] : powers == 2 ? c[0] + x * c[1] : c[0] + x * (c[1] + x * c[2]);
}

SUMAC_INLINE SumacLane sumac_slope(int powers, const SumacLane *c, SumacReal x) {
  return powers == 1 ? sumac_splat(0) : powers == 2 ? c[1] : c[1] + (2 * x) * c[2];
}

SUMAC_INLINE void sumac_expand_det(SumacLineGeometry *g) {
  SUMAC_UNROLLED (power, 3) g->det[power] = SUMAC_EMPTY_SUM;
  SUMAC_UNROLLED (i, 3) {
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    SUMAC_UNROLLED (b, 2) {
      const SumacLane cofactor = g->across[1][j][b] * g->position[k][1] - g->across[1][k][b] * g->position[j][1];
      SUMAC_UNROLLED (a, 2) g->det[a + b] += g->across[0][i][a] * cofactor;
    }
  }
}

SUMAC_INLINE void sumac_line_geometry(const SumacBatch *batch, int i0, int i1, SumacLineGeometry *g) {
  const SumacReal x0 = sumac_points_0[i0], x1 = sumac_points_1[i1];
  g->weight = sumac_weights_0[i0] * sumac_weights_1[i1];
  g->line = i0 * SUMAC_POINTS_1 + i1;
  SUMAC_UNROLLED (i, SUMAC_DIM) {
    if (SUMAC_GEOMETRY == SUMAC_GEOMETRY_AFFINE) {
      const SumacLane *c = batch->geometry + i * (SUMAC_DIM + 1);
      g->position[i][0] = c[0];
      SUMAC_UNROLLED (d, SUMAC_DIM - 1) {
        g->across[d][i][0] = c[1 + d];
        g->position[i][0] += (d == 0 ? x0 : x1) * c[1 + d];
      }
      g->position[i][1] = c[SUMAC_DIM];
    } else if (SUMAC_GEOMETRY != SUMAC_GEOMETRY_STORED) {
      SUMAC_UNROLLED (k, SUMAC_POWERS) {
        SumacLane values[3], slopes[3];
        SUMAC_UNROLLED (j, SUMAC_POWERS_1) {
          const SumacLane *c = batch->geometry + ((i * SUMAC_POWERS + k) * SUMAC_POWERS_1 + j) * SUMAC_POWERS_0;
          values[j] = sumac_polynomial(SUMAC_POWERS_0, c, x0);
          slopes[j] = sumac_slope(SUMAC_POWERS_0, c, x0);
        }
        g->position[i][k] = sumac_polynomial(SUMAC_POWERS_1, values, x1);
        g->across[0][i][k] = sumac_polynomial(SUMAC_POWERS_1, slopes, x1);
        g->across[1][i][k] = sumac_slope(SUMAC_POWERS_1, values, x1);
      }
    }
  }
  if (SUMAC_EXPANDS_DET) sumac_expand_det(g);
}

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

/* Whatever of this a term does not use, the compiler drops. */
SUMAC_INLINE void sumac_point_geometry(const SumacBatch *batch, const SumacLineGeometry *g, int q,
                                       SumacPointGeometry *p) {
  const SumacReal x2 = sumac_numbers[SUMAC_POINTS_2_AT + q], weight = g->weight * sumac_numbers[SUMAC_WEIGHTS_2_AT + q];
  const SumacLane *stored = batch->geometry + q * SUMAC_POINT_LINES + g->line;
  const bool is_stored = SUMAC_GEOMETRY == SUMAC_GEOMETRY_STORED, det_alone = is_stored && !SUMAC_NEEDS_JACOBIAN;
  const int across_powers = SUMAC_GEOMETRY == SUMAC_GEOMETRY_AFFINE ? 1 : SUMAC_POWERS;
  SumacLane jacobian[3][3];
  SUMAC_UNROLLED (i, SUMAC_DIM) {
    if (!is_stored)
      p->position[i] = sumac_polynomial(SUMAC_POWERS, g->position[i], x2);
    else if (SUMAC_NEEDS_POSITION)
      p->position[i] = stored[((det_alone ? 1 : SUMAC_DIM * SUMAC_DIM) + i) * SUMAC_POINTS];
    SUMAC_UNROLLED (d, SUMAC_DIM) {
      if (is_stored)
        jacobian[d][i] = stored[det_alone ? 0 : (d * SUMAC_DIM + i) * SUMAC_POINTS];
      else if (d == SUMAC_DIM - 1)
        jacobian[d][i] = sumac_slope(SUMAC_POWERS, g->position[i], x2);
      else
        jacobian[d][i] = sumac_polynomial(across_powers, g->across[d][i], x2);
    }
  }
  sumac_cofactors(jacobian, p->cofactors);
  SumacLane det = det_alone ? stored[0] : sumac_dot(jacobian[SUMAC_DIM - 1], p->cofactors[SUMAC_DIM - 1]);
  if (SUMAC_EXPANDS_DET) det = sumac_polynomial(3, g->det, x2);
  p->inverse_det = sumac_reciprocal(det);
  if (SUMAC_FACE_SIDE == 0) {
    p->measure_over_det = sumac_splat(SUMAC_ORIENTATION * weight);
    p->det = (SumacReal)SUMAC_ORIENTATION * det;
    p->measure = p->measure_over_det * det;
  } else {
    SumacLane outward[3];
    SUMAC_UNROLLED (i, SUMAC_DIM) outward[i] = (SumacReal)SUMAC_FACE_SIDE * p->inverse_det * p->cofactors[0][i];
    const SumacLane length = sumac_lanes_sqrt(sumac_dot(outward, outward));
    SUMAC_UNROLLED (i, SUMAC_DIM) p->normal[i] = outward[i] / length;
    p->det = sumac_lanes_sqrt(sumac_dot(p->cofactors[0], p->cofactors[0]));
    p->measure = weight * p->det;
    p->measure_over_det = p->measure * p->inverse_det;
  }
  if (SUMAC_SCALES_ONCE) {
    p->inverse_det *= p->measure_over_det;
    p->measure_over_det = sumac_splat(1);
  }
}

#endif
