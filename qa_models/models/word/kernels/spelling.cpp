// A character CNN and its maximum over each word, without a matrix product: what a character adds
// to every channel from each place in the window is looked up.
//
// Shapes: U words, W characters of a word, K places in the window, A the alphabet, D channels.
//   characters [U, W]    tables [A, K, D]    pooled, winners [U, D]
#include "vectors.h"

// `winners` receives where each channel's best window starts.
extern "C" void spelling_forward(Index, Index words, Index W, Index K, Index D,
                                 const Index* characters, const float* tables, float* pooled,
                                 float* winners) {
#pragma omp parallel for
  for (Index word = 0; word < words; ++word)
    for (Index d = 0; d < D; d += LANES) {
      Floats best{}, winner{};
      for (Index start = 0; start + K <= W; ++start) {
        const Index* window = characters + word * W + start;
        Floats total{};
        for (Index k = 0; k < K; ++k) total += load(tables + (window[k] * K + k) * D + d, D - d);
        if (start == 0) best = total;
        winner = total > best ? float(start) : winner;
        best = total > best ? total : best;
      }
      store(pooled + word * D + d, best, D - d);
      store(winners + word * D + d, winner, D - d);
    }
}

// Adds to `gradient`, which is the tables'.
extern "C" void spelling_backward(Index, Index words, Index W, Index K, Index D,
                                  const Index* characters, const float* winners,
                                  const float* incoming, float* gradient) {
  for (Index word = 0; word < words; ++word)
    for (Index d = 0; d < D; ++d) {
      const Index* window = characters + word * W + Index(winners[word * D + d]);
      for (Index k = 0; k < K; ++k) gradient[(window[k] * K + k) * D + d] += incoming[word * D + d];
    }
}
