// The screen for correct rounding, over every_float.c. It must be good to DOUBT of the value. Where
// that leaves the rounding open it matches no result, so that the input goes to MPFR.

#define DOUBT 0x1p-44
#define UNDECIDED 0x7f800001u  // a signalling NaN

// A polynomial through the first nodes serves a block, if it also meets the others.
enum { FITTED = 6, NODES = 8 };
static const int nodes[NODES] = {0, BLOCK - 1, 353, 671, 97, 926, 211, 810};

INLINE unsigned decided(double want, double floor) {
  double doubt = DOUBT * smaller(larger(fabs(want), floor), 0x1p130);
  unsigned bits = want != want ? UNSPECIFIED : __builtin_bit_cast(unsigned, (float)want);
  return (float)(want - doubt) < (float)(want + doubt) ? UNDECIDED : bits;
}

INLINE double interpolated(const double *differences, double at) {
  double sum = differences[FITTED - 1];
  for (int n = FITTED - 2; n >= 0; n--) sum = __builtin_fma(sum, at - nodes[n], differences[n]);
  return sum;
}

// Turns the first values into Newton's divided differences.
INLINE int is_smooth(double *values) {
  double least = smaller(fabs(values[0]), fabs(values[1]));
  int fits = values[0] * values[1] > 0 && fabs(values[0] - values[1]) < least;
  for (int order = 1; order < FITTED; order++)
    for (int n = FITTED - 1; n >= order; n--)
      values[n] = (values[n] - values[n - 1]) * (1.0 / (nodes[n] - nodes[n - order]));
  for (int n = FITTED; n < NODES; n++)
    fits &= fabs(interpolated(values, nodes[n]) - values[n]) <= DOUBT / 16 * least;
  return fits;
}

INLINE void fill_for_rounding(Result result, const Word *x, double *want, unsigned *bits) {
  if (result.is_integer) return fill_reference(result, x, want, bits);
  Word at_nodes[NODES];
  ALIGNED double values[NODES];
  for (int n = 0; n < NODES; n++) at_nodes[n] = x[nodes[n]];
  result.reference(at_nodes, values, NODES);

  double first = x[0].number, last = x[BLOCK - 1].number, floor = ULP_FLOOR(first);
  int is_monotone = first != first || (result.is_monotone(first) && result.is_monotone(last));
  unsigned at_first = decided(values[0], floor);
  if (is_monotone && at_first != UNDECIDED && at_first == decided(values[1], floor)) {
    for (int i = 0; i < BLOCK; i++) want[i] = values[0], bits[i] = at_first;
    return;
  }
  // In a longer block, the nodes could miss a whole wave.
  if ((is_monotone || fabs(last - first) < 0.125) && is_smooth(values))
    for (int i = 0; i < BLOCK; i++) want[i] = interpolated(values, i);
  else
    result.reference(x, want, BLOCK);
  for (int i = 0; i < BLOCK; i++) bits[i] = decided(want[i], floor);
}

long double erfcl(long double);
