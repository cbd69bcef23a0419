# Every recipe of the two source reports.
compare:
  - bidaf
  - transformer
  - bidaf-char
  - bidaf-char-transformer
  - bidaf-char-transformer-modeling
  - bidaf-conv
  - bidaf-char-conv
  - bidaf-char-transformer-conv
  - bidaf-char-conv-pretrain
  - bidaf-char-small
  - bidaf-big
  - qanet
  - qanet-modified-1
  - qanet-modified-2
