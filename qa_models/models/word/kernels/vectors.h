// The widest vectors of this processor, in float32 and bfloat16, through GCC's vector extensions.
// Arithmetic is always in float32; bfloat16 is how numbers are stored and multiplied.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#if defined(__AVX512BW__) && defined(__AVX512VL__)
#include <immintrin.h>
#define AVX512
constexpr int LANES = 16;
#elif defined(__AVX__)
constexpr int LANES = 8;
#else
constexpr int LANES = 4;
#endif

#define INLINE static inline __attribute__((always_inline))

using Index = int64_t;
using BFloat16 = uint16_t;  // the upper half of a float32
using Floats = float __attribute__((vector_size(4 * LANES)));
using Bits = uint32_t __attribute__((vector_size(4 * LANES)));
using Halves = uint16_t __attribute__((vector_size(2 * LANES)));

constexpr Index parts(Index size, Index each) { return (size + each - 1) / each; }

INLINE Floats widen(Floats x) { return x; }
INLINE Floats widen(Halves x) { return Floats(__builtin_convertvector(x, Bits) << 16); }

INLINE Halves narrow(Floats x) {
#ifdef __AVX512BF16__
  return Halves(_mm512_cvtneps_pbh(x));
#else
  Bits bits = Bits(x), to_even = bits + 0x7fff + (bits >> 16 & 1);
  return __builtin_convertvector((x == x ? to_even : bits | 0x400000) >> 16, Halves);
#endif
}

// `load` and `store` touch at most `left` numbers. The lanes beyond them are loaded as zeros.
#ifdef AVX512
INLINE __mmask16 first(Index left) { return left < LANES ? (1u << left) - 1 : 0xffff; }
INLINE Floats load(const float* from, Index left) {
  return _mm512_maskz_loadu_ps(first(left), from);
}
INLINE Floats load(const BFloat16* from, Index left) {
  return widen(Halves(_mm256_maskz_loadu_epi16(first(left), from)));
}
INLINE void store(float* to, Floats x, Index left) { _mm512_mask_storeu_ps(to, first(left), x); }
INLINE void store(BFloat16* to, Floats x, Index left) {
  _mm256_mask_storeu_epi16(to, first(left), __m256i(narrow(x)));
}
#else
template <class T>
INLINE void copy(void* to, const void* from, Index left) {
  if (left >= LANES) std::memcpy(to, from, LANES * sizeof(T));  // one instruction
  else std::memcpy(to, from, left * sizeof(T));
}
template <class T>
INLINE Floats load(const T* from, Index left) {
  std::conditional_t<sizeof(T) == 4, Floats, Halves> x{};
  copy<T>(&x, from, left);
  return widen(x);
}
INLINE void store(float* to, Floats x, Index left) { copy<float>(to, &x, left); }
INLINE void store(BFloat16* to, Floats x, Index left) {
  Halves halves = narrow(x);
  copy<BFloat16>(to, &halves, left);
}
#endif

INLINE float sum(Floats x) {
#ifdef AVX512
  return _mm512_reduce_add_ps(x);
#else
  float total = 0;
  for (int lane = 0; lane < LANES; ++lane) total += x[lane];
  return total;
#endif
}

INLINE Bits lane_numbers() {
  Bits numbers{};
  for (int lane = 0; lane < LANES; ++lane) numbers[lane] = lane;
  return numbers;
}

// 2 to the x, to a relative 3e-7. NaN stays NaN, so that a diverged model is seen to be so.
INLINE Floats power_of_two(Floats x) {
  constexpr float LIMIT = 100, ROUNDER = 0x1.8p23f + 127;  // leaves an exponent in the low bits
  x = x < -LIMIT ? -LIMIT : x;
  x = x > LIMIT ? LIMIT : x;
  Floats rounded = x + ROUNDER, rest = x - (rounded - ROUNDER);
  Floats series = rest * 1.32764718e-3f + 9.67554133e-3f;
  for (float term : {5.55071327e-2f, 2.40221197e-1f, 6.93146967e-1f, 1.00000007f})
    series = series * rest + term;
  return series * Floats(Bits(rounded) << 23);
}

constexpr float LOG2_E = 1.44269504f;
INLINE Floats sigmoid(Floats x) { return 1 / (1 + power_of_two(x * -LOG2_E)); }
INLINE Floats tanh(Floats x) { return 2 / (1 + power_of_two(x * (-2 * LOG2_E))) - 1; }

// Calls a template with float or BFloat16, as Python's `half` says.
#define IN_PRECISION(half, function, ...) \
  (half ? function<BFloat16>(__VA_ARGS__) : function<float>(__VA_ARGS__))
