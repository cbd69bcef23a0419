# For the best ensemble of fine-tuned encoders: a short search, then full schedules. Unless --from
# names one, start_from becomes an axis of the encoders that the machine and the time can afford.
base: pretrained
finalists: 4
set:
  epochs: 3
include_base: true
vary:
  rate_scale: {min: 0.6, max: 1.6, log: true}
  dropped_layers: [0, 2]
  frozen_layers: [0, 2]
  excerpt_tokens: [48, 64, 96]
  batch_size: [16, 24, 32]
  dropout: [0, 0.1]
