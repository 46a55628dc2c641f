
// One lane of AVX-512's instructions, from the "Operation" sections and the tables of special cases
// in Intel's Software Developer's Manual, volume 2. MXCSR is at its default. A float lane is
// widened, which is exact. None of this calls the library, whose functions are under test.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define LANE static __attribute__((noinline)) double

static inline bool is_regular(double x) { return x != 0 && __builtin_fabs(x) < INFINITY; }
static inline double two_to(long n) { return as_double((n + 1023) << 52); }

LANE vgetexp(double x) {
  if (x != x) return x;
  if (!is_regular(x)) return x == 0 ? -INFINITY : INFINITY;
  ulong bits = as_ulong(x) << 1 >> 1;
  return bits >> 52 ? (long)(bits >> 52) - 1023 : 63 - __builtin_clzl(bits) - 1074;
}

LANE vgetmant(double x, int control) {
  if (x != x) return x;
  if (control & 8 && x < 0) return NAN;
  double sign = control & 4 ? 1 : __builtin_copysign(1, x);
  if (!is_regular(x)) return sign;
  ulong bits = as_ulong(x) << 1 >> 1;
  if (!(bits >> 52)) bits <<= __builtin_clzl(bits) - 11;
  double m = as_double(bits << 12 >> 12 | as_ulong(1.0));
  int interval = control & 3;
  bool halved = interval == 1 ? (long)vgetexp(x) & 1 : interval == 3 ? m >= 1.5 : interval == 2;
  return sign * (halved ? m / 2 : m);
}

LANE vscalef(double x, double power) {
  if (power != power) return power;
  if (__builtin_fabs(power) == INFINITY) {
    double factor = power > 0 ? INFINITY : 0;
    return x != x ? factor : x * factor;
  }
  if (!is_regular(x)) return x;
  double m = vgetmant(x, 0), exponent = vgetexp(x) + __builtin_floor(power);
  if (exponent > 1023) return m * INFINITY;
  if (exponent < -1100) return m * 0;
  // Only the last product can round.
  return exponent < 0 ? m * two_to((long)exponent + 100) * two_to(-100) : m * two_to(exponent);
}
