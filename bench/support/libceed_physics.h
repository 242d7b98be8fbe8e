/* The bake-off problems for libCEED, which stores the geometry at each point: one number for mass, six for diffusion.
 * An array is [value][point], and a gradient's values are [reference coordinate][component]. */
#include <ceed/types.h>

/* Gives the Jacobian's cofactors, as [reference coordinate][coordinate], and returns its determinant. */
CEED_QFUNCTION_HELPER CeedScalar Cofactors(const CeedScalar *jacobian, CeedInt stride, CeedScalar cofactors[3][3]) {
  for (int d = 0; d < 3; d++) {
    const CeedScalar *e = jacobian + (d + 1) % 3 * 3 * stride, *f = jacobian + (d + 2) % 3 * 3 * stride;
    for (int i = 0; i < 3; i++)
      cofactors[d][i] =
          e[(i + 1) % 3 * stride] * f[(i + 2) % 3 * stride] - e[(i + 2) % 3 * stride] * f[(i + 1) % 3 * stride];
  }
  return jacobian[0] * cofactors[0][0] + jacobian[stride] * cofactors[0][1] + jacobian[2 * stride] * cofactors[0][2];
}

CEED_QFUNCTION(Measure)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  for (CeedInt q = 0; q < count; q++) {
    CeedScalar cofactors[3][3];
    out[0][q] = in[1][q] * Cofactors(in[0] + q, count, cofactors);
  }
  return 0;
}

CEED_QFUNCTION(Metric)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  for (CeedInt q = 0; q < count; q++) {
    CeedScalar c[3][3];
    const CeedScalar scale = in[1][q] / Cofactors(in[0] + q, count, c);
    for (int k = 0; k < 6; k++) {
      const int d = (k > 2) + (k > 4), e = k - 2 * d + (k > 4); /* The upper triangle, by rows. */
      out[0][k * count + q] = scale * (c[d][0] * c[e][0] + c[d][1] * c[e][1] + c[d][2] * c[e][2]);
    }
  }
  return 0;
}

CEED_QFUNCTION_HELPER int Mass(int components, CeedInt count, const CeedScalar *u, const CeedScalar *measure,
                               CeedScalar *v) {
  for (int c = 0; c < components; c++) {
    CeedPragmaSIMD for (CeedInt q = 0; q < count; q++) v[c * count + q] = measure[q] * u[c * count + q];
  }
  return 0;
}

CEED_QFUNCTION_HELPER int Diffusion(int components, CeedInt count, const CeedScalar *u, const CeedScalar *g,
                                    CeedScalar *v) {
  const CeedInt step = components * count;
  for (int c = 0; c < components; c++) {
    CeedPragmaSIMD for (CeedInt q = 0; q < count; q++) {
      const CeedInt at = c * count + q;
      const CeedScalar x = u[at], y = u[at + step], z = u[at + 2 * step];
      const CeedScalar xy = g[count + q], xz = g[2 * count + q], yz = g[4 * count + q];
      v[at] = g[q] * x + xy * y + xz * z;
      v[at + step] = xy * x + g[3 * count + q] * y + yz * z;
      v[at + 2 * step] = xz * x + yz * y + g[5 * count + q] * z;
    }
  }
  return 0;
}

CEED_QFUNCTION(Mass1)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  return Mass(1, count, in[0], in[1], out[0]);
}

CEED_QFUNCTION(Mass3)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  return Mass(3, count, in[0], in[1], out[0]);
}

CEED_QFUNCTION(Diffusion1)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  return Diffusion(1, count, in[0], in[1], out[0]);
}

CEED_QFUNCTION(Diffusion3)(void *context, CeedInt count, const CeedScalar *const *in, CeedScalar *const *out) {
  (void)context;
  return Diffusion(3, count, in[0], in[1], out[0]);
}
