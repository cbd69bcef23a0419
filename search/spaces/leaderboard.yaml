# For the best ensemble: a short search among cheap variants of one recipe, then full schedules.
base: fast
finalists: 6
set:
  epochs: 10
  dropout: 0.2
include_base: true
vary:
  hidden_size: [64, 80]
  contextual_layers: [1, 2]
  modeling_layers: [1, 2, 3]
  self_attention: [false, true]
  span_head: [independent, joint]
  character_kernel: [5, "3,5"]
first:
  - {self_attention: true, modeling_layers: 1, span_head: joint}
  - {contextual_layers: 2, character_kernel: "3,5"}
