// Dropout whose mask is a hash of a seed and the position, so that it is neither drawn nor stored.
#include "vectors.h"

namespace {

constexpr Index CHUNK = 4096;

// Wellons's "lowbias32" mixer, with a second key between its rounds.
INLINE Bits hash(Bits x, uint64_t seed) {
  x += uint32_t(seed);
  x = (x ^ x >> 16) * 0x7feb352du + uint32_t(seed >> 32);
  x = (x ^ x >> 15) * 0x846ca68bu;
  return x ^ x >> 16;
}

template <class T>
void drop(Index size, uint64_t seed, double probability, const void* x_, void* y_) {
  const T* x = (const T*)x_;
  T* y = (T*)y_;
  const uint32_t lowest_kept = probability * 0x1p32;
  const float scale = 1 / (1 - probability);
  const Bits lanes = lane_numbers();
#pragma omp parallel for if (size > 8 * CHUNK)
  for (Index start = 0; start < size; start += CHUNK)
    for (Index at = start; at < std::min(size, start + CHUNK); at += LANES) {
      Floats factor = hash(lanes + uint32_t(at), seed) >= lowest_kept ? scale : Floats{};
      store(y + at, load(x + at, size - at) * factor, size - at);
    }
}

}  // namespace

extern "C" void dropout(Index half, Index size, Index seed, double probability, const void* x,
                        void* y) {
  IN_PRECISION(half, drop, size, seed, probability, x, y);
}
