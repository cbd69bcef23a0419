# Small enough to train every configuration to the end on a CPU, so that searches can be replayed on it.
base: tiny
set:
  epochs: 0.25
  batch_size: 32
  warmup_steps: 20
  unanswerable_weight: 1
vary:
  contextual_encoder: [lstm, conv_transformer]
  convolution: [none, after_attention]
  characters: [false, true]
  match_features: [false, true]
  optimizer: [adadelta, adam, adamw]
