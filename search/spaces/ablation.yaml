# The parts that the two source reports add to BiDAF, around one base recipe.
base: fast
include_base: true
vary:
  contextual_encoder: [lstm, conv_transformer, qanet]
  modeling_encoder: [lstm, conv_transformer, qanet]
  convolution: [none, before_attention, after_attention]
  convolution_kernel:
    choices: [3, 5, 7]
    when:
      convolution: [before_attention, after_attention]
  characters: [false, true]
  pretraining: [none, context]
  optimizer: [adadelta, adam, adamw]
first: # the parts of each report's best model
  - {characters: true, convolution: after_attention, pretraining: context}
  - {characters: true, contextual_encoder: qanet, modeling_encoder: qanet, optimizer: adamw}
